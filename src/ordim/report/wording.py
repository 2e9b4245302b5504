"""The words that a reader sees for the names of items and scores."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from ordim.core.charts import Chart, with_texts
from ordim.core.reversal import REVERSED, by_shown_name
from ordim.core.text import printable
from ordim.survey.words.cells import as_number

_LONGEST_CODE = 40
_HYPHEN = re.compile(r"(?<=[ (])-(?=\d+\.\d)")


@dataclass(frozen=True, eq=False)
class Wording:
    """The questions by item: in full, without a grid's stem, in short, and the answers at their two ends.

    `scores` holds the reader's name for each score, such as "Dimension 1" for ``catpca_1``.
    """

    labels: Mapping[str, str] = field(default_factory=dict)
    row_labels: Mapping[str, str] = field(default_factory=dict)
    short_labels: Mapping[str, str] = field(default_factory=dict)
    poles: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    scores: Mapping[str, str] = field(default_factory=dict)

    def question(self, name: str) -> str:
        """The item's own words."""
        return self._own_words.get(name, name)

    def as_asked(self, name: str) -> str:
        """The same without the mark of a reversal."""
        return self.question(name).removesuffix(REVERSED)

    def code(self, name: str) -> str:
        """The item's name, if that tells a reader of its question anything more."""
        bare, question = name.removesuffix(REVERSED), self.as_asked(name)
        return "" if question in bare or len(bare) > _LONGEST_CODE else bare

    def mention(self, name: str) -> str:
        """An item in a sentence: its question and its name, if these differ."""
        return f"“{self.question(name)}” ({code})" if (code := self.code(name)) else name

    def worded_poles(self, name: str) -> tuple[str, str] | None:
        """The answers at an item's two ends, unless they are bare numbers that say no more than its mean."""
        poles = self.poles.get(name, ("low", "high"))
        low, high = map(as_number, poles)
        is_plain = low is not None and high is not None and (low < high) != self.is_reversed(name)
        return None if poles == ("low", "high") or is_plain else poles

    def is_reversed(self, name: str) -> bool:
        return self.question(name).endswith(REVERSED)

    def named(self, text: str) -> str:
        """Printable text, with the reader's names for the scores."""
        return self._name_scores(printable(text))

    def prose(self, text: str) -> str:
        """The same for a sentence, in which an item that is named by its question stands in quotes."""
        return typeset(self._quote_items(self.named(text)))

    def chart(self, chart: Chart) -> Chart:
        """The chart as a reader sees it. Its caption may still name the columns of the scores."""
        named = with_texts(chart, self._name_scores) if self.scores else chart
        return replace(
            named, caption=typeset(chart.caption), questions={**self._own_words, **chart.questions}
        )

    @cached_property
    def _own_words(self) -> dict[str, str]:
        return by_shown_name(self.row_labels)

    @cached_property
    def _name_scores(self) -> Callable[[str], str]:
        names = {name: words for name, words in self.scores.items() if name not in self.row_labels}
        return _replacer(names, r"(?<![\w=])({})(?![\w=])", lambda found: names[found[1]])

    @cached_property
    def _quote_items(self) -> Callable[[str], str]:
        long = {name: name for name in self.row_labels if len(name) > _LONGEST_CODE or name.count(" ") > 2}
        # The notes on the data call such an item by its short label.
        long |= {short: name for name in long if "…" in (short := self.short_labels.get(name, ""))}
        questions = {printable(text): printable(self.question(name)) for text, name in long.items()}
        return _replacer(
            questions, "(“?)({})", lambda found: found[0] if found[1] else f"“{questions[found[2]]}”"
        )


def typeset(text: str) -> str:
    """A sentence with true minus signs, and no line break inside a figure."""
    return _HYPHEN.sub("−", printable(text)).replace(" %", "\u00a0%").replace("p < .", "p\u00a0<\u00a0.")


def _replacer(
    texts: Mapping[str, str], pattern: str, new: Callable[[re.Match[str]], str]
) -> Callable[[str], str]:
    if not texts:
        return str
    found = re.compile(pattern.format("|".join(map(re.escape, sorted(texts, key=len, reverse=True)))))
    return lambda text: found.sub(new, text)
