"""The items that went together in a fit, by which a later wave's flipped or exchanged items show."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints
from ordim.core.errors import InputError
from ordim.core.text import clipped, listed
from ordim.survey.answers.evidence import ENOUGH_ROWS, STATE_A_MATCH

Partners = tuple[tuple[str, str, float], ...]
"""Pairs of items that clearly went together in the fit, with their correlations."""

_ROWS_TO_CORRELATE = 1000
_STRENGTH_LEFT = 0.7
_CLEAR = 3.5
"""How many standard errors a correlation must lie from 0."""


def find_partners(answers: Answers) -> Partners:
    """Each rating's two closest items, and the closest that is reversed if it is not, or the other way."""
    ratings = [j for j, item in enumerate(answers.items) if item.ordered and item.is_rating]
    codes = answers.codes[:: -(-answers.n_rows // _ROWS_TO_CORRELATE), ratings]
    if len(codes) < ENOUGH_ROWS or len(ratings) < 2:
        return ()
    given = codes >= 0
    centred = _centred(codes * given, given)
    r = (centred.T @ centred).round(3)
    np.fill_diagonal(r, 0)
    strength = np.where(np.abs(r) >= max(0.25, _CLEAR / np.sqrt(len(codes))), np.abs(r), 0)
    turned = np.array([answers.items[j].reversed for j in ratings])
    across = strength * (turned[:, None] != turned)
    closest = np.column_stack([np.argsort(-strength, kind="stable")[:, :2], across.argmax(axis=1)])
    pairs = sorted({(min(j, k), max(j, k)) for j, row in enumerate(closest.tolist()) for k in row})
    names = [answers.items[j].name for j in ratings]
    return tuple((names[j], names[k], float(r[j, k])) for j, k in pairs if strength[j, k])


def refuse_turned(answers: Answers, partners: Partners) -> None:
    """Refuse a wave in which items that went together in the fit clearly go against each other."""
    first, second, before, now, n_both = _correlations(answers, partners)
    opposed = -np.sign(before) * now
    is_clear = (_standard_errors(opposed, n_both) >= _CLEAR) & (opposed >= 0.75 * np.abs(before))
    is_clear &= n_both >= ENOUGH_ROWS
    if not is_clear.any():
        return
    # Turning items leaves the strength of their theme as it was. Rows that were selected by their total
    # also show opposite signs, and have lost that strength.
    matrices = np.zeros((2, len(answers.items), len(answers.items)))
    matrices[:, first, second] = matrices[:, second, first] = before, now
    themes = connected_components(matrices[0] != 0)[1]
    for theme in np.unique(themes[first[is_clear]]):
        own = themes == theme
        was, left = np.linalg.eigvalsh(matrices[:, own][:, :, own])[:, -1]
        is_clear &= ~own[first] | (left >= _STRENGTH_LEFT * was)
    if is_clear.any():
        names = [clipped(name, 40) for name in answers.names]
        shown = (
            f"{names[j]} with {names[k]}" for j, k in zip(first[is_clear], second[is_clear], strict=True)
        )
        raise InputError(
            f"The correlation of {listed(shown)} has the opposite sign to that in the fit: some of these "
            "items seem to be turned round, or to be other questions. Give the answers as people gave them, "
            f"or list a flipped item's codes from the other end in a `codebook`. {STATE_A_MATCH}"
        )


def bear_out(answers: Answers, partners: Partners) -> bool:
    """Whether these pairs clearly correlate with the signs that they had in the fit."""
    _, _, before, now, n_both = _correlations(answers, partners)
    return len(now) > 0 and _standard_errors(np.sign(before) * now, n_both).sum() >= 2 * np.sqrt(len(now))


def _correlations(answers: Answers, partners: Partners) -> tuple[Ints, Ints, Floats, Floats, Ints]:
    """Each pair's two items, its correlation in the fit and now, and how many answered both."""
    place = {name: j for j, name in enumerate(answers.names)}
    pairs = np.reshape(
        [(place[a], place[b], r) for a, b, r in partners if a in place and b in place], (-1, 3)
    )
    first, second = pairs[:, :2].T.astype(np.int64)
    codes = answers.codes[:: -(-answers.n_rows // _ROWS_TO_CORRELATE) or 1]
    both = (codes[:, first] >= 0) & (codes[:, second] >= 0)
    x, y = (_centred(codes[:, side] * both, both) for side in (first, second))
    return first, second, pairs[:, 2], (x * y).sum(axis=0), both.sum(axis=0)


def _standard_errors(r: Floats, n: Ints) -> Floats:
    """How many standard errors each correlation lies above 0."""
    return np.arctanh(r.clip(-0.99, 0.99)) * np.sqrt((n - 3).clip(0))


def _centred(codes: np.ndarray, both: np.ndarray) -> Floats:
    centred = (codes - codes.sum(axis=0) / both.sum(axis=0).clip(1)) * both
    return centred / np.linalg.norm(centred, axis=0).clip(1e-9)
