"""The second step: checking and correcting how the file was read."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from starlette.responses import JSONResponse, Response

from ordim.cli.app.draft import Draft
from ordim.cli.app.edits import Order
from ordim.cli.app.outline import Block, Item
from ordim.cli.app.pages.rendering import Visit, go, templates
from ordim.core.text import printable
from ordim.plot.style import ANSWERS, hex_colour, is_dark, look, shades
from ordim.survey.answers.turning import counted_as
from ordim.survey.answers.weights import ROLES

_LEAST_WORDED = 7
"""The narrowest part of a bar that holds its percentage."""


@dataclass(frozen=True)
class Part:
    """One answer's part of a bar, in percent."""

    start: float
    width: float
    colour: str
    title: str
    ink: str


class Bars:
    """A block's answers in their present order, as parts of bars. `values` are what they count as."""

    def __init__(self, draft: Draft, block: Block) -> None:
        order = draft.edits.orders[block.id]
        self._block, self._places = block, order.places
        # An order that awaits the user's word is shown as it would count.
        has_order = order.is_ordered or draft.is_in_doubt(block)
        scale = replace(draft.scale_of(block), level="ordinal") if has_order and block.answers else None
        values = counted_as(scale) if scale else []
        self.values = dict(zip(order.places, values, strict=False))
        self.is_changed = order != Order.first(block)
        rgbs = shades(ANSWERS, np.linspace(0, 1, len(order.places)))
        if not has_order:
            rgbs = np.array([list(bytes.fromhex(look(k, False).colour[1:])) for k in order.places], np.uint8)
        self.colours = {k: hex_colour(rgb) for k, rgb in zip(order.places, rgbs, strict=True)}
        self._inks = {
            k: "light" if is_dark(rgb) else "dark" for k, rgb in zip(order.places, rgbs, strict=True)
        }
        self.totals = [sum(own) for own in zip(*(item.counts for item in block.items), strict=True)]
        self.missing = [k for k in range(len(block.answers)) if k not in order.places]

    def n_answers(self, item: Item) -> int:
        return sum(item.counts[k] for k in self._places)

    def parts(self, item: Item) -> Iterator[Part]:
        start, total = 0.0, self.n_answers(item)
        for k in (k for k in self._places if item.counts[k]):
            width = 100 * item.counts[k] / total
            title = f"{printable(self._block.answers[k].text)}: {item.counts[k]:,}"
            yield Part(
                round(start, 2),
                round(width, 2),
                self.colours[k],
                title,
                self._inks[k] * (width >= _LEAST_WORDED),
            )
            start += width


def page(visit: Visit) -> Response:
    draft = visit.draft
    cards = sorted(draft.outline.cards, key=lambda card: not any(map(draft.edits.uses, card.blocks)))
    items = {item.position for item in draft.outline.items()}
    skipped = [column for k, column in draft.outline.columns.items() if k not in items]
    verdict = visit.workspace.verdict(draft)
    return visit.page(
        "reading.html", draft=draft, verdict=verdict, cards=cards, skipped=skipped, roles=ROLES, Bars=Bars
    )


def save(visit: Visit) -> Response:
    """A script gets the new address and the parts that changed, and a plain form the whole page."""
    old = visit.draft
    new = visit.workspace.revised(old, old.edits.after(visit.form, old.outline))
    if "parts" not in visit.form:
        return go(f"/readings/{new.id}/{'jobs' if 'next' in visit.form else ''}")
    return JSONResponse({"address": f"/readings/{new.id}/", "parts": dict(_changed(old, new))})


def verdict(visit: Visit) -> Response:
    """This takes longer than saving, on a large survey."""
    draft, found = visit.draft, visit.workspace.verdict(visit.draft)
    parts = {name: getattr(_parts(), name)(draft, found) for name in ("doubts", "summary", "notes")}
    return JSONResponse({"parts": parts})


def codebook(visit: Visit) -> Response:
    headers = {"content-disposition": 'attachment; filename="codebook.toml"'}
    return Response(visit.draft.codebook.to_text(), headers=headers, media_type="application/toml")


def _parts() -> Any:
    return templates().get_template("reading_parts.html").module


def _changed(old: Draft, new: Draft) -> Iterator[tuple[str, str]]:
    for block in new.outline.blocks():
        order = new.edits.orders[block.id]
        if (order, new.edits.uses(block)) != (old.edits.orders[block.id], old.edits.uses(block)):
            bars = Bars(new, block)
            yield f"key-{block.id}", _parts().key(new, block, bars)
            yield f"order-{block.id}", _parts().editor(new, block, bars)
            yield from ((f"bar-{item.position}", _parts().bar(item, bars)) for item in block.items)
    if new.edits.subset.column != old.edits.subset.column:
        yield "values", _parts().values(new)
    if list(new.named_scales) != list(old.named_scales):
        yield "scale-names", _parts().scale_names(new)
