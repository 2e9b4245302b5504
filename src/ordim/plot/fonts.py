"""The installed fonts that have a text's letters, for what Matplotlib draws."""

from contextlib import suppress
from functools import cache

from matplotlib.font_manager import findSystemFonts, fontManager
from matplotlib.ft2font import FT2Font

from ordim.core.notes import caution, warn
from ordim.plot.lettering import FONT, in_font

_UNPRINTABLE = "□"
# The words are the same for every chart, so that they are shown once.
_MISSING = caution(
    "missing-font",
    f"No installed font has some of the labels' letters, so PDF and PNG figures show {_UNPRINTABLE} for "
    "them. Install a font for their script, such as Noto Sans CJK for Chinese, Japanese and Korean (on "
    "Debian and Ubuntu, the package fonts-noto-cjk), and run again.",
)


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
