"""Confirmatory models and invariance against lavaan, and the whole scales job."""

from collections.abc import Iterator

import ordim
from benchmarks.harness import DATA, Row, dataset, race, run_alone, time_in_r, timed

SCALES = {letter: [f"{letter}{k}" for k in range(1, 6)] for letter in "ACENO"}
MODEL = "model <- '" + "; ".join(f"{name} =~ {' + '.join(own)}" for name, own in SCALES.items()) + "'"
STEPS = """{
    steps <- list("", "thresholds", c("thresholds", "loadings"), c("thresholds", "loadings", "intercepts"))
    fits <- lapply(steps, function(equal) cfa(as.character(measEq.syntax(
        model, data = x, ordered = names(x)[1:25], parameterization = "delta", ID.fac = "std.lv",
        ID.cat = "Wu.Estabrook.2016", group = "gender", group.equal = equal
    )), x, ordered = names(x)[1:25], group = "gender"))
    list(fits[[4]], lavTestLRT(fits[[1]], fits[[2]], fits[[3]], fits[[4]]))
}"""


def against(work: str, ours: float, found: float, peer: tuple[float, float], factor: float) -> Row:
    seconds, expected = peer
    return race(
        work,
        ours,
        "lavaan",
        seconds,
        factor,
        f"χ² {found:.2f} and {expected:.2f}",
        abs(found / expected - 1) < 1e-4,
    )


def confirmatory() -> Iterator[Row]:
    answers = dataset("bfi").loc[:, "A1":"O5"].dropna()
    ours, model = timed(lambda: ordim.ConfirmatoryFactorAnalysis(SCALES).fit(answers))
    peer = time_in_r(
        "lavaan",
        answers,
        "fitMeasures(cfa(model, x, ordered = TRUE, std.lv = TRUE))",
        'result[["chisq.scaled"]]',
        MODEL,
    )
    yield against(
        "Confirmatory model with its fit indices, bfi", ours, model.statistics_["chi_square"], peer, 20
    )


def invariance() -> Iterator[Row]:
    answers = dataset("bfi").loc[:, "A1":"gender"].dropna()
    ours, result = timed(lambda: ordim.invariance(answers, SCALES, "gender"))
    peer = time_in_r("semTools", answers, STEPS, 'fitMeasures(result[[1]], "chisq.scaled")[[1]]', MODEL)
    yield against(
        "Invariance with the items' tests, bfi", ours, result.table["chi_square"].iloc[-1], peer, 30
    )


def whole_job() -> Iterator[Row]:
    for name in ("bfi", "spi"):
        dataset(name)
        run = run_alone("import sys, ordim; ordim.scales(sys.argv[1])", DATA / f"{name}.csv")
        yield Row(f"scales, {name}, in a new process", f"{run.seconds:.1f} s in {run.gigabytes:.1f} GB")


BENCHMARKS = [confirmatory, invariance, whole_job]
