"""The installed fonts that have a text's letters, for what Matplotlib draws."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import get_ident

import matplotlib
from fontTools import subset
from fontTools.ttLib import TTFont
from matplotlib.font_manager import FontProperties, findSystemFonts, fontManager
from matplotlib.ft2font import FT2Font

from ordim.core.notes import caution, warn
from ordim.plot.lettering import FONT, in_font

_UNPRINTABLE = "□"
_UNSHAPED = (
    range(0x20, 0x250),
    range(0x370, 0x460),
    range(0x2010, 0x2027),
    range(0x2190, 0x2194),
    range(0x2212, 0x221F),
)
"""Latin, Greek and Cyrillic letters, and the signs that figures use."""
# The words are the same for every chart, so that they are shown once.
_MISSING = caution(
    "missing-font",
    f"No installed font has some of the labels' letters, so PDF and PNG figures show {_UNPRINTABLE} for "
    "them. Install a font for their script, such as Noto Sans CJK for Chinese, Japanese and Korean (on "
    "Debian and Ubuntu, the package fonts-noto-cjk), and run again.",
)


def print_font(text: str, size: float, *, bold: bool) -> tuple[str, FontProperties]:
    """The text as `drawable` gives it, and its font for PDF and PNG."""
    if all(any(ord(letter) in letters for letters in _UNSHAPED) and in_font(letter) for letter in text):
        return text, FontProperties(fname=_slim_font(bold), size=size)
    shown, families = drawable(text)
    return shown, FontProperties(family=[FONT, *families], weight="bold" if bold else "normal", size=size)


@cache
def _slim_font(bold: bool) -> Path:
    """The font without its tables for shaping, which take half of a PDF's time when it is embedded."""
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    slim = Path(matplotlib.get_cachedir(), f"ordim-{matplotlib.__version__}-{name}")
    if not slim.exists():
        subsetter = subset.Subsetter(
            subset.Options(drop_tables=["GSUB", "GPOS", "GDEF", "MATH", "kern", "FFTM"])
        )
        subsetter.populate(unicodes=[code for letters in _UNSHAPED for code in letters])
        with TTFont(Path(matplotlib.get_data_path(), "fonts", "ttf", name), recalcTimestamp=False) as font:
            subsetter.subset(font)
            font.save(unfinished := slim.with_suffix(f".{os.getpid()}-{get_ident()}"))
        unfinished.replace(slim)
    return slim


def drawable(text: str) -> tuple[str, list[str]]:
    """The text with a box for each letter that no font has, and the further families that it needs."""
    families = {letter: _font_with(letter) for letter in text if letter != "\n"}
    if not all(families.values()):
        warn([_MISSING], stacklevel=1)
    shown = "".join(letter if families.get(letter, FONT) else _UNPRINTABLE for letter in text)
    return shown, sorted(set(families.values()) - {FONT, ""})


@cache
def _installed_fonts() -> list[tuple[str, frozenset[int]]]:
    """The families of installed text fonts with the characters of each, the fullest first."""
    # Matplotlib lists the fonts once, and would never see one that was installed since.
    for file in sorted(set(findSystemFonts()) - {font.fname for font in fontManager.ttflist}):
        with suppress(OSError, RuntimeError):
            fontManager.addfont(file)
    files = {
        font.name: font.fname for font in fontManager.ttflist if font.style == "normal" and font.weight == 400
    }
    fonts = []
    for name, file in sorted(files.items()):
        try:
            font = FT2Font(file)
        except (OSError, RuntimeError):  # Matplotlib's list of fonts outlives their files.
            continue
        if font.scalable and "lastresort" not in name.lower().replace(" ", ""):
            fonts.append((name, frozenset(font.get_charmap())))
    return sorted(fonts, key=lambda font: -len(font[1]))


@cache
def _font_with(letter: str) -> str:
    """The family of an installed font that has this letter, or "" if there is none."""
    if in_font(letter):
        return FONT
    return next((name for name, letters in _installed_fonts() if ord(letter) in letters), "")
