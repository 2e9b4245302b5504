"""Confirmatory models and invariance against lavaan, and the whole scales job."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import ordim
from benchmarks.harness import DATA, Row, UnavailableError, dataset, race, run_alone, time_in_r, timed

SCALES = {letter: [f"{letter}{k}" for k in range(1, 6)] for letter in "ACENO"}
STEPS = """{
    steps <- list("", "thresholds", c("thresholds", "loadings"), c("thresholds", "loadings", "intercepts"))
    fits <- lapply(steps, function(equal) cfa(as.character(measEq.syntax(
        model, data = x, ordered = names(x)[1:25], parameterization = "delta", ID.fac = "std.lv",
        ID.cat = "Wu.Estabrook.2016", group = "gender", group.equal = equal
    )), x, ordered = names(x)[1:25], group = "gender"))
    list(fits[[4]], lavTestLRT(fits[[1]], fits[[2]], fits[[3]], fits[[4]]))
}"""


def in_lavaan(scales: dict[str, list[str]]) -> str:
    return "model <- '" + "; ".join(f"{name} =~ {' + '.join(own)}" for name, own in scales.items()) + "'"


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


def _confirmatory(name: str, answers: pd.DataFrame, scales: dict[str, list[str]]) -> list[Row]:
    ours, model = timed(lambda: ordim.ConfirmatoryFactorAnalysis(scales).fit(answers))
    fit = "fitMeasures(cfa(model, x, ordered = TRUE, std.lv = TRUE))"
    peer = time_in_r("lavaan", answers, fit, 'result[["chisq.scaled"]]', in_lavaan(scales))
    return [
        against(
            f"Confirmatory model with its fit indices, {name}",
            ours,
            model.statistics_["chi_square"],
            peer,
            20,
        )
    ]


def confirmatory_bfi() -> list[Row]:
    return _confirmatory("bfi", dataset("bfi").loc[:, "A1":"O5"].dropna(), SCALES)


def confirmatory_big_five() -> list[Row]:
    if not (path := DATA.parent / "surveys" / "big5_openpsychometrics.csv").exists():
        raise UnavailableError("the Big Five file is not beside ORDIM_DATA")
    answers = pd.read_csv(path, sep="\t").loc[:, "E1":"O10"].query("E1 > 0")
    return _confirmatory(
        "Big Five", answers, {letter: [f"{letter}{k}" for k in range(1, 11)] for letter in "ENACO"}
    )


def confirmatory_memory() -> list[Row]:
    program = (
        "import sys, ordim, pandas; x = pandas.read_csv(sys.argv[1]); scales = {scales}; "
        "assert ordim.ConfirmatoryFactorAnalysis(scales).fit(x).loadings_.shape == (135, 27)"
    )
    items = list(dataset("spi"))
    # The items that load most on each of 27 factors make five to a scale.
    pattern = ordim.FactorAnalysis(27, rotation="oblimin").fit(dataset("spi")).loadings_.abs().to_numpy()
    places = linear_sum_assignment(np.repeat(pattern, 5, axis=1), maximize=True)[1] // 5
    scales = {f"s{k}": [items[j] for j in np.flatnonzero(places == k)] for k in range(27)}
    run = run_alone(program.format(scales=scales), DATA / "spi.csv")
    measured = f"{run.seconds:.1f} s in {run.gigabytes:.2f} GB"
    return [
        Row(
            "Confirmatory model of all 135 spi items, in a new process",
            measured,
            "1.5 GB",
            run.gigabytes <= 1.5,
        )
    ]


def invariance() -> Iterator[Row]:
    answers = dataset("bfi").loc[:, "A1":"gender"].dropna()
    ours, result = timed(lambda: ordim.invariance(answers, SCALES, "gender"))
    peer = time_in_r(
        "semTools", answers, STEPS, 'fitMeasures(result[[1]], "chisq.scaled")[[1]]', in_lavaan(SCALES)
    )
    yield against(
        "Invariance with the items' tests, bfi", ours, result.table["chi_square"].iloc[-1], peer, 30
    )


def whole_job() -> Iterator[Row]:
    for name in ("bfi", "spi"):
        dataset(name)
        run = run_alone("import sys, ordim; ordim.scales(sys.argv[1])", DATA / f"{name}.csv")
        yield Row(f"scales, {name}, in a new process", f"{run.seconds:.1f} s in {run.gigabytes:.1f} GB")


BENCHMARKS = [confirmatory_bfi, confirmatory_big_five, confirmatory_memory, invariance, whole_job]
