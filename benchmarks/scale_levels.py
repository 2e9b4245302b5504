"""The tests and intervals of the scales job, on simulated surveys whose truth is known."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import ordim
from benchmarks.harness import Row, dataset
from tests.simulated import correlated

N_SURVEYS = 400
LOADINGS = np.tile(np.linspace(0.55, 0.8, 5), 2)
SCALES = {"a": [f"q{j}" for j in range(1, 6)], "b": [f"q{j}" for j in range(6, 11)]}
EVEN, SKEWED, BINARY = (-1.3, -0.45, 0.45, 1.3), (0.0, 0.6, 1.1, 1.6), np.linspace(-0.8, 0.8, 10)[:, None]
# The cuts, the share of blanks, the spread of the log weights, and the people in a cluster.
SAMPLES = {
    "five points": (EVEN, 0.0, 0.0, 1),
    "skewed": (SKEWED, 0.0, 0.0, 1),
    "yes or no": (BINARY, 0.0, 0.0, 1),
    "15 % blank": (EVEN, 0.15, 0.0, 1),
    "weights": (EVEN, 0.0, 0.5, 1),
    "50 clusters, ρ = 0.2": (EVEN, 0.0, 0.0, 10),
}


def draw(n, rng, cuts=EVEN, blank=0.0, spread=0.0, size=1, gap=0.3, shift=0.0, slope=1.0):
    """Two factors that correlate 0.4, in two groups. `shift` and `slope` bias q2 in the second."""

    def normal(n_columns):
        share = 0.2 * (size > 1)
        between = rng.standard_normal((n // size, n_columns)).repeat(size, axis=0)
        return np.sqrt(share) * between + np.sqrt(1 - share) * rng.standard_normal((n, n_columns))

    group = np.arange(n) % 2
    factors = np.sqrt(0.4) * normal(1) + np.sqrt(0.6) * normal(2) + gap * group[:, None]
    common = factors.repeat(5, axis=1) * LOADINGS
    common[:, 1] = np.where(group, slope * common[:, 1] + shift, common[:, 1])
    answers = 1.0 + np.sum(
        (common + normal(10) * np.sqrt(1 - LOADINGS**2))[:, :, None] > np.array(cuts), axis=2
    )
    answers[rng.random(answers.shape) < blank] = np.nan
    frame = pd.DataFrame(answers, columns=[*SCALES["a"], *SCALES["b"]])
    return frame.assign(group=group, w=np.exp(spread * rng.standard_normal(n)), psu=np.arange(n) // size)


def levels() -> Iterator[Row]:
    for name, (cuts, blank, spread, size) in SAMPLES.items():
        rng, p_values, n_flagged = np.random.default_rng(1), [], 0
        design = {"weight": "w" if spread else None, "cluster": "psu" if size > 1 else None}
        for _ in range(N_SURVEYS):
            one = draw(500, rng, cuts, blank, spread, size, gap=0.0)
            model = ordim.ConfirmatoryFactorAnalysis(SCALES).fit(
                one, survey_weight=design["weight"], cluster=design["cluster"]
            )
            found = ordim.invariance(draw(500, rng, cuts, blank, spread, size), SCALES, "group", **design)
            p_values.append(
                [model.statistics_["p"], found.table["p"].iloc[0], *found.table["difference_p"].iloc[1:]]
            )
            n_flagged += bool(found.flagged)
        rates = 100 * np.mean(np.array(p_values) < 0.05, axis=0)[~np.isnan(p_values).all(axis=0)]
        measured = (
            ", ".join(f"{rate:.1f}" for rate in rates)
            + f" %; an item flagged in {100 * n_flagged / N_SURVEYS:.1f} %"
        )
        work = f"True model, 500 people, {name}: fit, configural, then each step"
        yield Row(work, measured, "2 to 9 %", all(rates >= 2) and all(rates <= 9))


def biased_items() -> Iterator[Row]:
    for name, bias in {
        "0.3 higher": {"shift": 0.3},
        "0.5 higher": {"shift": 0.5},
        "half the loading": {"slope": 0.5},
    }.items():
        for n in (500, 2000):
            rng = np.random.default_rng(2)
            flagged = [ordim.invariance(draw(n, rng, **bias), SCALES, "group").flagged for _ in range(100)]
            named, others = (
                sum("q2" in own for own in flagged),
                sum(bool(set(own) - {"q2"}) for own in flagged),
            )
            yield Row(f"One item {name}, {n:,} people", f"named in {named} of 100, another in {others}")


def random_halves() -> Iterator[Row]:
    answers, rng = dataset("bfi").loc[:, "A1":"O5"], np.random.default_rng(3)
    scales = {letter: f"{letter}1:{letter}5" for letter in "ACENO"}
    halves = (answers.assign(half=rng.permutation(len(answers)) % 2) for _ in range(100))
    n_clean = sum(not ordim.invariance(each, scales, "half").flagged for each in halves)
    yield Row("Random halves of bfi without a flagged item", f"{n_clean} of 100", "95", n_clean >= 95)


def coverage() -> Iterator[Row]:
    for name, (cuts, blank, spread, size) in SAMPLES.items():
        rng, design = (
            np.random.default_rng(4),
            {"weight": "w" if spread else None, "cluster": "psu" if size > 1 else None},
        )
        truth = ordim.scales(draw(400_000, rng, cuts, gap=0.0), SCALES).table.iloc[0]
        gap = ordim.invariance(draw(400_000, rng, cuts), SCALES, "group").means["gap"].iloc[1]
        covered = []
        for _ in range(N_SURVEYS // 2):
            result = ordim.scales(draw(500, rng, cuts, blank, spread, size, gap=0.0), SCALES, **design)
            scale, item = result.table.iloc[0], result.items.iloc[0]
            means = ordim.invariance(
                draw(500, rng, cuts, blank, spread, size), SCALES, "group", **design
            ).means.iloc[1]
            covered.append(
                [
                    *(scale[f"{key}_low"] < truth[key] < scale[f"{key}_high"] for key in ("alpha", "omega")),
                    abs(item["loading"] - LOADINGS[0]) < 1.96 * item["loading_error"],
                    *(means[f"{key}_low"] < gap < means[f"{key}_high"] for key in ("gap", "adjusted")),
                ]
            )
        rates = 100 * np.mean(covered, axis=0)
        work = f"Coverage, {name}: alpha, omega, a loading, the observed and the adjusted gap"
        yield Row(work, ", ".join(f"{rate:.0f}" for rate in rates) + " %", "90 % or more", rates.min() >= 90)


def finding() -> Iterator[Row]:
    for n in (300, 1000):
        shares = []
        for r in (0.3, 0.5, 0.7):
            truth = [{f"q{5 * k + j + 1}" for j in range(5)} for k in range(4)]
            found = [ordim.scales(correlated(n, 4, r, seed=seed)).scales.values() for seed in range(25)]
            are_pure = [
                len(own) == 4 and all(set(a) <= b for a, b in zip(own, truth, strict=True)) for own in found
            ]
            n_kept = np.mean([sum(map(len, own)) for own in found])
            shares.append(f"r = {r}: {sum(are_pure)} of 25, with {n_kept:.1f} of 20 items")
        yield Row(f"Four true scales found, {n:,} people", "; ".join(shares))


def item_response_tests() -> Iterator[Row]:
    for n_traits, name in ((1, "simple"), (2, "simple"), (1, "weights"), (1, "clusters")):
        rng, of_model, of_items = np.random.default_rng(5), [], []
        for _ in range(N_SURVEYS // 2):
            traits = rng.standard_normal((500, n_traits))
            if name == "clusters":
                traits = np.sqrt(0.8) * traits + np.sqrt(0.2) * rng.standard_normal((50, 1)).repeat(
                    10, axis=0
                )
            tendency = traits.repeat(10 // n_traits, axis=1) * 2.5 * LOADINGS + rng.logistic(size=(500, 10))
            frame = pd.DataFrame(np.digitize(tendency, [-2.5, -0.8, 0.8, 2.5])).add_prefix("q")
            more = {
                "weights": {"weight": np.exp(rng.normal(0, 0.5, 500))},
                "clusters": {"cluster": np.arange(500) // 10},
            }.get(name, {})
            survey = ordim.Survey.from_frame(frame.assign(**more), **{key: key for key in more})
            tables = ordim.LatentTrait(n_traits, standard_errors="none").fit(survey).diagnostics(survey)
            of_model.append(tables["Fit of the items' margins and pairs"].loc["p", "value"] < 0.05)
            of_items.append(np.mean(tables["Item fit"]["p"] < 0.05))
        rates = 100 * np.array([np.mean(of_model), np.mean(of_items)])
        work = f"True graded model, {n_traits} traits, {name}: C2 and S-X²"
        yield Row(work, f"{rates[0]:.1f} and {rates[1]:.1f} %", "at most 9 %", rates.max() <= 9)


BENCHMARKS = [levels, biased_items, random_halves, coverage, finding, item_response_tests]
