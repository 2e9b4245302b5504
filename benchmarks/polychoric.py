"""The polychoric matrix of spi against R's EGAnet and lavaan."""

import numpy as np

from benchmarks.harness import Row, dataset, race, time_in_r, timed
from ordim import association


def _against(peer: str, fit: str, factor: float) -> list[Row]:
    answers = dataset("spi")
    theirs, their_norm = time_in_r(peer, answers, fit, "sqrt(sum(unclass(result)^2))")
    ours, matrix = timed(lambda: association(answers, "polychoric"), repeats=5)
    norm = np.linalg.norm(matrix)
    objective = f"norm of the matrix {norm:.5f} against {their_norm:.5f}"
    return [
        race("Polychoric matrix, spi", ours, peer, theirs, factor, objective, abs(norm - their_norm) < 1e-4)
    ]


def against_eganet() -> list[Row]:
    return _against("EGAnet", "polychoric.matrix(x)", 8)


def against_lavaan() -> list[Row]:
    return _against("lavaan", 'lavCor(x, ordered = names(x), output = "cor", cor.smooth = FALSE)', 60)


BENCHMARKS = [against_eganet, against_lavaan]
