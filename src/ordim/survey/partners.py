"""The items that went together in a fit, by which a later wave's flipped or exchanged items show."""

import numpy as np

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.errors import InputError
from ordim.core.text import clipped, listed
from ordim.survey.evidence import ENOUGH_ROWS, STATE_A_MATCH

Partners = tuple[tuple[str, str, float], ...]
"""Pairs of items that clearly went together in the fit, with their correlations."""

_ROWS_TO_CORRELATE = 1000
_CLEAR = 3.5
"""How many standard errors a correlation must lie from 0."""


def find_partners(answers: Answers) -> Partners:
    """Each rating's two closest items, and the closest that is reversed if it is not, or the other way."""
    ratings = [j for j, item in enumerate(answers.items) if item.ordered and item.is_rating]
    codes = answers.codes[:: -(-answers.n_rows // _ROWS_TO_CORRELATE), ratings]
    if len(codes) < ENOUGH_ROWS or len(ratings) < 2:
        return ()
    given = codes >= 0
    centred = (codes - (codes * given).sum(axis=0) / given.sum(axis=0).clip(1)) * given
    centred /= np.linalg.norm(centred, axis=0).clip(1e-9)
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
    place = {name: j for j, name in enumerate(answers.names)}
    pairs = [(place[a], place[b], r) for a, b, r in partners if a in place and b in place]
    if not pairs:
        return
    first, second, before = map(np.array, zip(*pairs, strict=True))
    codes = answers.codes[:: -(-answers.n_rows // _ROWS_TO_CORRELATE)]
    both = (codes[:, first] >= 0) & (codes[:, second] >= 0)
    n_both = both.sum(axis=0)
    x, y = (_centred(codes[:, side] * both, both) for side in (first, second))
    opposed = -np.sign(before) * (x * y).sum(axis=0)
    is_clear = np.arctanh(opposed.clip(0, 0.99)) * np.sqrt((n_both - 3).clip(0)) >= _CLEAR
    is_clear &= (opposed >= 0.75 * np.abs(before)) & (n_both >= ENOUGH_ROWS)
    if is_clear.any():
        names = answers.names
        shown = (
            f"{clipped(names[j], 40)} with {clipped(names[k], 40)}"
            for j, k, _ in np.compress(is_clear, pairs, 0).astype(int)
        )
        raise InputError(
            f"The correlation of {listed(shown)} has the opposite sign to that in the fit: some of these "
            "items seem to be turned round, or to be other questions. Give the answers as people gave them, "
            f"or list a flipped item's codes from the other end in a --codebook. {STATE_A_MATCH}"
        )


def _centred(codes: np.ndarray, both: np.ndarray) -> Floats:
    centred = (codes - codes.sum(axis=0) / both.sum(axis=0).clip(1)) * both
    return centred / np.linalg.norm(centred, axis=0).clip(1e-9)
