"""Measuring text, and making it fit."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import accumulate, takewhile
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


def wrap(text: str, room: float, size: float) -> list[str]:
    """The whole text in lines that fit, broken at spaces where it has them."""
    lines: list[str] = []
    while text and width(text, size) > room:
        ends = takewhile(lambda end: size * end <= room, accumulate(map(_advance, text)))
        head = text[: max(1, len(list(ends)))]
        lines.append(text[: len(head) + 1].rpartition(" ")[0] or head)
        text = text[len(lines[-1]) :].lstrip()
    return [*lines, text] if text else lines
