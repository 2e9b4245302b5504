"""Measuring text, and making it fit."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import accumulate
from pathlib import Path

import matplotlib
from matplotlib.ft2font import FT2Font, LoadFlags

from ordim.core.text import printable

FONT = "DejaVu Sans"
"""Matplotlib ships this font. It is wide, so text still fits where a browser takes another."""
BOLD_WIDENING = 1.14

_SURROGATES = re.compile("[\ud800-\udfff]")


@cache
def _font() -> FT2Font:
    font = FT2Font(str(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")))
    font.set_size(100, 72)
    return font


def in_font(character: str) -> bool:
    return _font().get_char_index(ord(character)) != 0


@cache
def _advance(character: str) -> float:
    """The width of a character, in font sizes."""
    if not in_font(character):
        return 0.0 if unicodedata.combining(character) else 1.15
    return _font().load_char(ord(character), LoadFlags.NO_HINTING).linearHoriAdvance / 65536 / 100


@lru_cache(maxsize=4096)
def width(text: str, size: float) -> float:
    return size * sum(map(_advance, text))


def widest(texts: Iterable[str], size: float) -> float:
    return max((width(text, size) for text in texts), default=0.0)


def clean(text: object) -> str:
    """One line that any file can hold."""
    return " ".join(_SURROGATES.sub("\ufffd", printable(text)).split())


def _head(text: str, room: float, size: float) -> str:
    """The longest beginning of `text` that fits."""
    return text[: sum(size * end <= room for end in accumulate(map(_advance, text)))]


def shorten(text: str, room: float, size: float, tail: float = 0.0) -> str:
    """The text, with an ellipsis if it is too wide. `tail` is the share of the room that its end keeps."""
    if width(text, size) <= room:
        return text
    room -= width("…", size)
    end = _head(text[::-1], room * tail, size)[::-1].lstrip()
    return f"{_head(text, room - width(end, size), size).rstrip()}…{end}"


def shorten_all(texts: Sequence[str], room: float, size: float) -> list[str]:
    """Shorten each text. Those that would then look alike lose their middles, and not their ends."""
    short = {text: shorten(text, room, size) for text in texts}
    times = Counter(short.values())
    return [short[text] if times[short[text]] == 1 else shorten(text, room, size, 0.7) for text in texts]


def wrap(text: str, room: float, size: float, most_lines: int = 2) -> list[str]:
    """The text in lines that fit, broken at spaces where it has them."""
    lines: list[str] = []
    while len(lines) < most_lines - 1 and width(text, size) > room:
        head = _head(text, room, size)
        line = text[: len(head) + 1].rpartition(" ")[0] or head
        lines.append(line)
        text = text[len(line) :].lstrip()
    return [*lines, shorten(text, room, size)] if text else lines
