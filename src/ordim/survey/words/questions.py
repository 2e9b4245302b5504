"""The wording of questions: the stem that a grid shares, short labels, and adjective pairs."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ordim.survey.words.cells import tidy
from ordim.survey.words.vocabulary import fold, words

SHORT_LABEL = 32
CUT_SHORT = 60
"""A label of so many characters may have been cut by its file's format."""
_MOST = 0.6
_SHORTEST_PARAGRAPH = 20
_BRACKETED = re.compile(r"(?P<stem>.*?\S)\s*\[(?P<row>[^\[\]]*(?:\[[^\[\]]*\][^\[\]]*)*)\]", re.S)
_GRID_NAME = re.compile(r"(Q\d+(?:\.\d+)?)_\d+", re.I)
_LEADING_CODE = re.compile(r"^(\w+)\[\w+\]\.")
_ROW_CODE = re.compile(r"^\[[A-Za-z]{1,3}\d+[-_.]\w{1,3}\] (?=.+\]$)")
_SIDE = r"[^\W\d_]+(?:[ '’][^\W\d_]+){0,2}"
_PAIR = re.compile(rf"({_SIDE})\s*(?:[-–—:|/↔]+|<-+>|\.{{3,}}|…|\svs\.?\s|\sversus\s)\s*({_SIDE})", re.I)


@dataclass(frozen=True)
class Question:
    """A column's question. In a grid, `stem` is what it shares with its neighbours and `row` the rest."""

    text: str
    stem: str
    row: str


def split_questions(texts: Sequence[str], names: Sequence[str]) -> list[Question]:
    """The question of each column. A part is a stem only if the next or the previous column has it too."""
    options = [{}, *map(_possible_stems, texts, names), {}]
    questions = []
    for text, before, own, after in zip(texts, options, options[1:], options[2:], strict=False):
        stem = next((stem for stem in own if stem in before or stem in after), "")
        questions.append(Question(tidy(text), stem, own.get(stem, tidy(text))))
    return questions


def _possible_stems(text: str, name: str) -> dict[str, str]:
    """Each way to split a question into a stem and a row."""
    line = _ROW_CODE.sub("", _LEADING_CODE.sub(r"\1.", tidy(text)))
    stems = {}
    if line.endswith("]") and (found := _BRACKETED.fullmatch(line)):
        stems[found["stem"]] = found["row"].strip()
    stem, dash, row = line.partition(" - ")
    # One or two words before a dash are an adjective or a subscale, not a question.
    if dash and (len(stem.split()) > 2 or stem.endswith(("?", ":", "…"))):
        stems[stem] = row
    paragraphs = [paragraph for paragraph in map(tidy, text.splitlines()) if paragraph]
    if len(paragraphs) > 1:
        for stem, rest in ((paragraphs[0], paragraphs[1:]), (paragraphs[-1], paragraphs[:-1])):
            if len(stem) >= _SHORTEST_PARAGRAPH:
                stems.setdefault(stem, " ".join(rest))
    if numbered := _GRID_NAME.fullmatch(name):
        stems.setdefault(numbered[1], tidy(text))
    return stems


def own_words(labels: Mapping[str, str]) -> dict[str, str]:
    """Each item's question without its grid's stem, unless the stem is what tells two items apart."""
    rows = [question.row for question in split_questions(list(labels.values()), list(labels))]
    times = Counter(rows)
    return {
        name: row if row and times[row] == 1 else labels[name] for name, row in zip(labels, rows, strict=True)
    }


def short_labels(labels: Mapping[str, str]) -> dict[str, str]:
    """A distinct label of at most 32 characters for each item, from the words in which they differ."""
    texts = own_words(labels)
    if any(len(text) > SHORT_LABEL for text in texts.values()):
        texts = _without_common_start(texts)
    short = {name: _clipped(text) for name, text in texts.items()}
    for clash in [label for label, times in Counter(short.values()).items() if times > 1]:
        alike = _without_common_start({name: texts[name] for name in short if short[name] == clash})
        short.update({name: _clipped(text) for name, text in alike.items()})
    times = Counter(short.values())
    return {
        name: label if times[label] == 1 else _marked(label, name if len(name) <= 12 else str(k + 1))
        for k, (name, label) in enumerate(short.items())
    }


def _without_common_start(texts: Mapping[str, str]) -> dict[str, str]:
    """Drop the first word for as long as most texts share it, but never a negation or a last word."""
    rests = {name: text.split() for name, text in texts.items()}
    sharing, shortened = list(texts), set()
    while starts := Counter(rests[name][0] for name in sharing if len(rests[name]) > 1).most_common(1):
        word, times = starts[0]
        if times < max(2, _MOST * len(texts)) or fold(word) in words("negations"):
            break
        sharing = [name for name in sharing if rests[name][:1] == [word] and len(rests[name]) > 1]
        rests.update({name: rests[name][1:] for name in sharing})
        shortened.update(sharing)
    return {
        name: "…" + " ".join(rest).lstrip("….") if name in shortened else texts[name]
        for name, rest in rests.items()
    }


def _clipped(text: str, most: int = SHORT_LABEL) -> str:
    if len(text) <= most:
        return text
    cut = text[:most].rpartition(" ")[0]
    return (cut if 3 * len(cut) > 2 * most else text[: most - 1]).rstrip(" ,.;:(") + "…"


def _marked(label: str, mark: str) -> str:
    return f"{_clipped(label, SHORT_LABEL - len(mark) - 3)} ({mark})"


def adjective_pairs(rows: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """The two ends of items such as "cold - warm", if nearly all are such pairs and no end recurs often."""
    found = {name: _PAIR.fullmatch(row) for name, row in rows.items()}
    pairs = {name: (pair[1], pair[2]) for name, pair in found.items() if pair}
    varied = all(4 * len(set(side)) >= 3 * len(side) for side in zip(*pairs.values(), strict=True))
    return pairs if varied and 5 * len(pairs) >= 4 * len(rows) else {}
