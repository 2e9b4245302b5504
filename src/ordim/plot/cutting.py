"""Where a figure that is longer than a printed page is cut."""

from dataclasses import replace

import numpy as np

from ordim.plot.lettering import width
from ordim.plot.marks import Block, Mark, Texts, known_rows

PAGE_HEIGHT = 600.0
_TEXT_COST = 100


def page_cuts(page: Block, first: float = PAGE_HEIGHT) -> list[float]:
    """The top of each piece, and the bottom of the last. A cut goes between panels, or else between rows."""
    y = np.arange(0, page.height, 0.5)
    costs = np.zeros(len(y))
    for mark in page.marks if page.height > first else ():
        places = mark.xy[known_rows(mark.xy), 1]
        if isinstance(mark, Texts):
            for place, text in zip(mark.xy[:, 1], mark.texts, strict=True):
                reach = width(text, mark.size) if mark.angle else 0.62 * mark.size
                costs[slice(*np.searchsorted(y, [place - reach, place + reach]))] += _TEXT_COST
        if len(places):
            # A title stays with what lies below it.
            below = 3 * mark.size if isinstance(mark, Texts) and mark.bold else 0
            costs[slice(*np.searchsorted(y, [places.min() - 5, places.max() + 5 + below]))] += 1
    cuts, most = [0.0], first
    while page.height - cuts[-1] > most:
        window = np.flatnonzero((y > cuts[-1] + most / 2) & (y <= cuts[-1] + most))[::-1]
        cuts.append(float(y[window[costs[window].argmin()]]))
        most = PAGE_HEIGHT
    return [*cuts, page.height]


def piece(page: Block, top: float, bottom: float) -> Block:
    marks: list[Mark] = []
    for mark in page.marks:
        y = mark.xy[:, 1]
        if isinstance(mark, Texts):
            kept = np.flatnonzero((y >= top) & (y < bottom))
            marks.append(replace(mark, xy=mark.xy[kept], texts=[mark.texts[k] for k in kept.tolist()]))
        elif np.any(y >= top - 10) and np.any(y <= bottom + 10):
            marks.append(mark)
    shifted = Block()
    shifted.put(Block(page.width, page.height, marks), 0, -top)
    return Block(page.width, bottom - top, shifted.marks)
