"""What the user has said about the reading, and how a form changes it. Edits are never changed in place."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from starlette.datastructures import ImmutableMultiDict

from ordim.cli.app.outline import Block, Item, Outline
from ordim.survey.answers.weights import ROLES

Form = ImmutableMultiDict[str, Any]


@dataclass(frozen=True)
class Order:
    """A block's answers from the low end to the high, by their indices. The others are missing."""

    places: tuple[int, ...]
    is_ordered: bool
    is_confirmed: bool = False

    @classmethod
    def first(cls, block: Block) -> Self:
        return cls(tuple(range(len(block.scale.answers))), block.scale.level != "nominal")

    def after(self, action: str, answer: int) -> Self:
        """Only the user's word settles a doubt, as a correction may take several steps."""
        places = list(self.places)
        match action:
            case "up" | "down" if answer in places:
                k = places.index(answer)
                places.insert(max(k + (1 if action == "down" else -1), 0), places.pop(k))
            case "turn":
                places.reverse()
            case "missing" if answer not in places:
                places.append(answer)
            case "missing" if len(places) > 2:
                places.remove(answer)
            case "level":
                return replace(self, is_ordered=not self.is_ordered, is_confirmed=True)
            case "confirm":
                return replace(self, is_confirmed=True)
        return replace(self, places=tuple(places))


@dataclass(frozen=True)
class Subset:
    """Those with one of a column's `values`, or from `low` to `high`, who also meet a `condition`."""

    column: int | None = None
    values: tuple[int, ...] = ()
    low: str = ""
    high: str = ""
    condition: str = ""


@dataclass(frozen=True)
class Edits:
    """Items and columns go by position, and blocks by id.

    Attributes
    ----------
    scales
        What is written as each item's scale.
    codes
        What is written as the missing codes of a measurement.
    sample
        The columns of the weights and the design, by their options.
    is_same_sample
        Whether the scales that a loaded codebook says were found were found among these people.
    """

    chosen: frozenset[int]
    reversed: frozenset[int]
    scales: Mapping[int, str]
    orders: Mapping[int, Order]
    codes: Mapping[int, str] = field(default_factory=dict)
    keyed: bool = False
    is_same_sample: bool = True
    sample: Mapping[str, int] = field(default_factory=dict)
    subset: Subset = Subset()

    @classmethod
    def first(cls, outline: Outline) -> Self:
        items = list(outline.items())
        return cls(
            frozenset(item.position for item in items if item.rank is not None),
            frozenset(item.position for item in items if item.entry.reversed),
            {item.position: written_scales(item) for item in items if item.scales},
            {block.id: Order.first(block) for block in outline.blocks()},
            keyed=outline.keyed,
        )

    def uses(self, block: Block) -> bool:
        return any(item.position in self.chosen for item in block.items)

    def after(self, form: Form, outline: Outline) -> Self:
        """The form holds every tick and text, and may name an action on one block's answers."""
        orders, blocks = dict(self.orders), {str(block.id): block for block in outline.blocks()}
        action, _, rest = str(form.get("act", "")).partition("-")
        if block := blocks.get(rest.partition("-")[0]):
            answer = _among([rest.partition("-")[2] or "0"], range(len(block.answers)))
            orders[block.id] = orders[block.id].after(action, answer[0]) if answer else orders[block.id]
        positions = [item.position for item in outline.items()]
        columns = {key: _among(form.getlist(key), outline.columns) for key in ROLES}
        return type(self)(
            frozenset(_among(form.getlist("item"), positions)),
            frozenset(_among(form.getlist("reversed"), positions)),
            {k: text for k in positions if (text := _text(form, f"scale-{k}"))},
            orders,
            {int(k): text for k in blocks if (text := _text(form, f"codes-{k}"))},
            "keyed" in form,
            "same-sample" in form or not outline.found,
            {key: own[0] for key, own in columns.items() if own},
            self._subset_after(form, outline),
        )

    def _subset_after(self, form: Form, outline: Outline) -> Subset:
        column, condition = (
            next(iter(_among(form.getlist("subset"), outline.columns)), None),
            _text(form, "where"),
        )
        if column is None or column != self.subset.column:
            return Subset(column, condition=condition)
        values = _among(form.getlist("value"), range(len(outline.columns[column].values)))
        return Subset(column, tuple(values), _text(form, "low"), _text(form, "high"), condition)


def written_scales(item: Item) -> str:
    return "; ".join(sign + name for name, sign in item.scales)


def _text(form: Form, name: str) -> str:
    return " ".join(str(form.get(name, "")).split())


def _among(given: list[Any], allowed: Any) -> list[int]:
    texts = set(map(str, given))
    return [k for k in allowed if str(k) in texts]
