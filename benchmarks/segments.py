"""Segments on simulated surveys: their number, the verdict, three-step estimates, tests, and speed."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import ordim
from benchmarks.harness import DATA, Row, UnavailableError, dataset, run_alone, timed
from ordim.latent.estimators.outcomes import three_step
from ordim.measures.clusters import adjusted_rand
from ordim.study.segments.profiles import column_profiles, column_variable
from tests.simulated import correlated, likert, segmented, skewed_trait, ticked, with_level

N_SURVEYS = 20
N_SAMPLES = 400


def number_and_members() -> Iterator[Row]:
    designs = {
        "3 segments, 1,000 × 12": lambda seed: segmented(seed=seed),
        "3 close segments, 1,000 × 12": lambda seed: segmented(gap=0.5, seed=seed),
        "3 segments, 200 × 12": lambda seed: segmented(200, gap=0.8, seed=seed),
        "5 segments down to 5 %, 1,500 × 16": lambda seed: segmented(
            1500, (0.35, 0.3, 0.2, 0.1, 0.05), 16, 0.8, seed=seed
        ),
        "2 segments, 1,000 × 8 yes/no items": lambda seed: ticked(1000, items=8, chance=0.8, seed=seed),
    }
    for name, draw in designs.items():
        found = []
        for seed in range(N_SURVEYS):
            answers, truth = draw(seed)
            result = ordim.segment(answers)
            rand = adjusted_rand(truth, result.scores["segment"].to_numpy(int) - 1, np.ones(len(truth)))
            found.append((result.n_classes == truth.max() + 1, result.verdict == "distinct", rand))
        right, distinct, rand = np.sum(found, axis=0)
        yield Row(
            name,
            (
                f"number right in {right:.0f} of {N_SURVEYS}; distinct in {distinct:.0f}; ARI "
                f"{rand / N_SURVEYS:.2f}"
            ),
        )


def no_segments() -> Iterator[Row]:
    designs = {
        "One factor, 1,000 × 12": lambda seed: likert(1000, 12, 1, seed=seed),
        "One factor, 200 × 6": lambda seed: likert(200, 6, 1, seed=seed),
        "One factor, yes/no, 500 × 8": lambda seed: likert(500, 8, 1, 2, seed=seed),
        "One factor, skewed, 1,000 × 10": lambda seed: correlated(
            1000, 1, 0, 10, cuts=(0.5, 1, 1.5, 2), seed=seed
        ),
        "One factor that is not normal, 3,000 × 12": lambda seed: skewed_trait(seed=seed),
        "Three factors, 1,000 × 12": lambda seed: likert(1000, seed=seed),
        "Only a level, 1,000 × 12": lambda seed: with_level(np.zeros((1000, 12)), seed=seed),
        "Noise, 500 × 10": lambda seed: likert(500, 10, 1, loading=0, seed=seed),
    }
    for name, draw in designs.items():
        verdicts = pd.Series([ordim.segment(draw(seed)).verdict for seed in range(N_SURVEYS)])
        yield Row(name, ", ".join(f"{verdict} in {n}" for verdict, n in verdicts.value_counts().items()))


def _in_true_order(model: ordim.LatentClass, answers: pd.DataFrame, truth: np.ndarray) -> np.ndarray:
    return linear_sum_assignment(-np.eye(truth.max() + 1)[truth].T @ model.transform(answers))[1]


def three_step_means() -> Iterator[Row]:
    designs = {
        "2 classes, yes/no, 2,000": (lambda seed: ticked(seed=seed), False),
        "2 classes, yes/no, 1,000": (lambda seed: ticked(1000, seed=seed), False),
        "2 classes, yes/no, 500": (lambda seed: ticked(500, seed=seed), False),
        "3 classes, five points, 2,000": (lambda seed: segmented(2000, items=8, gap=0.55, seed=seed), False),
        "2 classes, yes/no, 2,000, weights that follow the outcome": (
            lambda seed: ticked(4000, seed=seed),
            True,
        ),
    }
    for name, (draw, weighted) in designs.items():
        found = []
        for seed in range(N_SAMPLES):
            (answers, truth), rng = draw(seed), np.random.default_rng([1, seed])
            outcome, weights = (truth == 1) + rng.standard_normal(len(truth)), None
            if weighted:
                chances = np.where(outcome > 0.5, 0.75, 0.25)
                kept = rng.random(len(truth)) < chances
                answers, truth, outcome, weights = (
                    answers[kept],
                    truth[kept],
                    outcome[kept],
                    1 / chances[kept],
                )
            model = ordim.LatentClass(truth.max() + 1, response="ordinal", n_init=5, standard_errors="none")
            order = _in_true_order(model.fit(answers, survey_weight=weights), answers, truth)
            table = ordim.class_outcomes(model, answers, outcome, survey_weight=weights).iloc[order]
            means, assigned = np.eye(len(order))[1], model.predict(answers)
            plain = np.diff(
                [
                    np.average(outcome, weights=(assigned == k) * (weights if weighted else 1))
                    for k in order[:2]
                ]
            )[0]
            covers = ((table["low"] <= means) & (means <= table["high"])).mean()
            found.append((model.statistics_["entropy R2"], table["mean"].diff().iloc[1], plain, covers))
        entropy, gap, plain, covers = np.mean(found, axis=0)
        measured = (
            f"entropy R² {entropy:.2f}; gap {gap:.3f} (by likeliest class {plain:.2f}); cover {covers:.1%}"
        )
        yield Row(f"A gap of 1: {name}", measured)


def _stepmix(n_classes: int, **options: Any) -> Any:
    try:
        from stepmix.stepmix import StepMix
    except ImportError as error:
        raise UnavailableError("StepMix is not installed") from error
    return StepMix(n_classes, random_state=0, verbose=0, progress_bar=0, **options)


def against_stepmix() -> Iterator[Row]:
    answers, truth = ticked(shares=(0.6, 0.4))
    outcome = truth + np.random.default_rng(1).standard_normal(len(truth))
    for ours, theirs in (("modal", "modal"), ("proportional", "soft")):
        peer = _stepmix(
            2,
            measurement="binary",
            structural="gaussian_unit",
            n_steps=3,
            correction="BCH",
            assignment=theirs,
            n_init=20,
            abs_tol=1e-12,
            max_iter=5000,
        )
        seconds, _ = timed(lambda peer=peer: peer.fit(answers, outcome[:, None]), 1)
        own, table = timed(
            lambda ours=ours: ordim.class_outcomes(
                ordim.LatentClass(2, n_init=20).fit(answers), answers, outcome, assignment=ours
            )
        )
        expected = np.sort(peer.get_parameters()["structural"]["means"][:, 0])
        gap = np.abs(np.sort(table["mean"]) - expected).max()
        measured = f"StepMix {expected.round(5)}, within {gap:.0e}; {own:.3f} s against {seconds:.1f} s"
        yield Row(f"Three-step means, {ours}", measured, "within 0.001", gap < 1e-3)


def levels_of_the_tests() -> Iterator[Row]:
    """Columns that have nothing to do with the segments, at the 5 % level."""
    for name, n, design in (
        ("300 people", 300, {}),
        ("1,000, with weights and clusters", 1000, {"weight": "w", "cluster": "psu"}),
    ):
        found = []
        for seed in range(N_SAMPLES):
            (answers, _), rng = segmented(n, items=8, gap=0.7, seed=seed), np.random.default_rng([1, seed])
            # Neighbours in this order are alike, and so are the people of a cluster.
            answers = answers.iloc[np.argsort(answers["q1"] + rng.normal(0, 2, n))]
            psu = np.arange(n) // 10
            shared = rng.standard_normal(n // 10)[psu] * bool(design)
            columns = {
                "normal": rng.standard_normal(n) + shared,
                "skewed": np.exp(rng.standard_normal(n) + shared / 2),
                "4 % tick": pd.Categorical(rng.standard_normal(n) + shared / 2 > 1.8),
                "8 categories": pd.Categorical(
                    np.digitize(rng.standard_normal(n) + shared, np.linspace(-2, 2, 7))
                ),
            }
            table = answers.assign(w=rng.uniform(0.3, 2.5, n), psu=psu)[[*answers, *design.values()]]
            people = ordim.Survey.from_frame(table, **design).coded()
            steps = three_step(ordim.Segments(3, n_init=5, standard_errors="none").fit(people), people)[0]
            variables = [
                column_variable(pd.Series(own, name=key), people.counts) for key, own in columns.items()
            ]
            for own in column_profiles(variables, steps):
                found.append((own.name, own.test[-1] < 0.05, np.mean([any(row) for row in own.letters])))
        rates = pd.DataFrame(found).groupby(0, sort=False).mean().iterrows()
        yield Row(
            f"False alarms, {name}",
            "; ".join(f"{key}: test {a:.1%}, letters {b:.1%}" for key, (a, b) in rates),
        )


def sizes_against_stepmix() -> Iterator[Row]:
    """The peer only fits each size once, where ordim also fits the halves, and profiles the segments."""
    answers = dataset("bfi").loc[:, "A1":"O5"].dropna()
    ours, result = timed(lambda: ordim.segment(answers, range(1, 6), response="nominal"), 1)
    start = time.perf_counter()
    for size in range(1, 6):
        peer = _stepmix(size, measurement="categorical", n_init=20).fit(answers - 1)
    found, expected = result.sizes["log-likelihood"].iloc[-1], peer.score(answers - 1) * len(answers)
    measured = f"{ours:.1f} s; StepMix {time.perf_counter() - start:.0f} s; {found:.1f} and {expected:.1f}"
    yield Row("One to five nominal segments, complete bfi", measured)


def whole_job() -> Iterator[Row]:
    program = "import sys, ordim.cli.main as cli; cli.main()"
    with tempfile.TemporaryDirectory() as folder:
        for name in ("bfi", "spi"):
            dataset(name)
            run = run_alone(program, "segment", DATA / f"{name}.csv", "--typing", 8, "-o", Path(folder, name))
            yield Row(
                f"ordim segment with a typing tool, {name}", f"{run.seconds:.1f} s; {run.gigabytes:.1f} GB"
            )
    run = run_alone(
        "import ordim, tests.simulated as s; answers, truth = s.segmented(1_000_000, items=50, gap=0.4);"
        "print(ordim.segment(answers.astype('int8').assign(y=truth + 0.5), profile='y', typing=8).n_classes)"
    )
    yield Row(
        "ordim.segment, simulated 1,000,000 × 50",
        (f"{run.seconds:.0f} s; {run.gigabytes:.1f} GB; {run.output.strip()} segments"),
    )


BENCHMARKS = [
    number_and_members,
    no_segments,
    three_step_means,
    against_stepmix,
    levels_of_the_tests,
    sizes_against_stepmix,
    whole_job,
]
