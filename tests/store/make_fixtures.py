"""Write the model files of the present format version, with the scores that they must go on giving.

Run ``python -m tests.store.make_fixtures`` when a new format version is released. The files of a
released version are never written again: they stand for the files that users have.
"""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import ordim
from ordim.core.stored import RECORDS, saved_fields
from ordim.methods import METHODS, estimator_class, estimator_homes
from ordim.store.archive import FORMAT_VERSION
from tests.simulated import likert

FIXTURES = Path(__file__).parent / "fixtures"
FORMAT = Path(__file__).with_name("format.json")
WORDS = ["Never", "Rarely", "Sometimes", "Often"]


def wave(n, seed):
    """Simulated answers, of which one item is in words."""
    answers = likert(n, 6, factors=2, points=4, loading=0.8, missing=0.04, seed=seed)
    return answers.assign(q6=answers["q6"].map(dict(enumerate(WORDS, 1))))


def fitted_models():
    """One model of each method, and others that between them hold every kind of stored value."""
    answers = wave(60, seed=0)
    survey = ordim.Survey.from_frame(answers)
    rng = np.random.default_rng(0)
    measured = answers.assign(q1=answers["q1"] + rng.uniform(-0.4, 0.4, len(answers)))
    covariates = pd.DataFrame({"age": rng.integers(20, 70, 60), "group": np.resize(["A", "B"], 60)})
    levels = {"q2": "multiple_nominal", "q3": "spline", "q4": "numeric"}
    blurred = answers.drop(columns="q6") + rng.standard_normal((60, 5))
    straight = wave(300, seed=2)
    straight.iloc[:40] = [4, 4, 4, 4, 4, "Often"]
    scales = {"odd": ["q1", "q3", "q5"], "even": ["q2", "q4", "q6"]}
    level = {"random_intercept": True}
    with warnings.catch_warnings(action="ignore", category=ordim.OrdimWarning):
        segments = ordim.Segments(names=["One", "Other"]).fit(survey)
        return {name: method.build(2, seed=0).fit(survey) for name, method in METHODS.items()} | {
            "catpca-options": ordim.CATPCA(level=levels, rotation="promax", n_bootstrap=50).fit(measured),
            "lca-covariates": ordim.LatentClass().fit(answers, covariates=covariates),
            "confirmatory": ordim.ConfirmatoryFactorAnalysis(scales, correlated_residuals=[("q1", "q2")]).fit(
                survey
            ),
            "scale-sums": ordim.ScaleMeans(scales=scales, scoring="sum", under_half="blank").fit(survey),
            "segments": segments,
            "typing-tool": ordim.TypingTool(3, names=segments.names).fit(survey, segments.transform(survey)),
            "mds-items": ordim.MDS(objects="items").fit(answers),
            "pca-centered": ordim.Centered(ordim.PCA()).fit(answers),
            "lca-intercept": ordim.LatentClass(**level).fit(answers),
            "lc-cluster-straight-liners": ordim.LatentClass(response="ordinal", **level).fit(straight),
            "dfactor-intercept": ordim.DiscreteFactor(1, **level).fit(answers),
            "latent-trait-intercept": ordim.LatentTrait(1, **level).fit(answers),
            "latent-profile-intercept": ordim.LatentProfile(**level).fit(answers),
            "latent-profile-measured": ordim.LatentProfile(**level).fit(blurred),
            "factor-intercept": ordim.FactorAnalysis(1, **level).fit(answers),
        }


def record_fields():
    for name in estimator_homes():
        estimator_class(name)
    return {name: sorted(saved_fields(RECORDS[name])) for name in sorted(RECORDS)}


def main():
    lines = [f"  {json.dumps(name)}: {json.dumps(fields)}" for name, fields in record_fields().items()]
    FORMAT.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    folder = FIXTURES / f"version_{FORMAT_VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    answers = wave(8, seed=1)
    answers.to_csv(folder / "answers.csv", index=False)
    scores = {}
    for name, model in fitted_models().items():
        ordim.save(model, folder / f"{name}.ordim")
        scores[name] = pd.DataFrame(model.transform(answers), columns=model.get_feature_names_out())
    pd.concat(scores, axis=1).to_csv(folder / "scores.csv", index=False, float_format="%.10g")


if __name__ == "__main__":
    main()
