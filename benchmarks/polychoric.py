"""The polychoric matrix of spi against R's lavaan."""

import numpy as np

from benchmarks.harness import Row, dataset, race, time_in_r, timed
from ordim import association


def polychoric_of_spi() -> list[Row]:
    answers = dataset("spi")
    fit = 'lavCor(x, ordered = names(x), output = "cor", cor.smooth = FALSE)'
    theirs, their_norm = time_in_r("lavaan", answers, fit, "sqrt(sum(unclass(result)^2))")
    ours, matrix = timed(lambda: association(answers, "polychoric"), repeats=5)
    norm = np.linalg.norm(matrix)
    objective = f"norm of the matrix {norm:.5f} against {their_norm:.5f}"
    return [
        race("Polychoric matrix, spi", ours, "lavaan", theirs, 60, objective, abs(norm - their_norm) < 1e-4)
    ]


BENCHMARKS = [polychoric_of_spi]
