"""What the text of a cell is: a number, a date, a blank or words."""

import html
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from string import ascii_lowercase

import numpy as np

from ordim.core.text import number, printable

BLANKS = frozenset({"", ".", "NA", "NaN", "nan", "NULL", "<NA>", "#N/A", "#NULL!"})
"""What statistics programs and databases write for no value."""

SPECIAL_VALUES = tuple(f".{letter}" for letter in f"{ascii_lowercase}_")
"""Stata's and SAS's missing values, as a table holds them among numbers."""

NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,2})?"
_NUMBER = re.compile(NUMBER)
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?\d\d(\d\d)?\b|\d\d?:\d\d"
    r"|\d\d?[ -][^\W\d]{3,9}\.?[ -]\d{4}|[^\W\d]{3,9} \d\d?, \d{4}"
)
_MARKUP = re.compile(r"</?(?:a|b|br|div|em|font|h\d|i|li|p|span|strong|sub|sup|u|ul)\b[^<>]*>", re.I)
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u00ad\ufeff]")


def as_number(text: str) -> float | None:
    """The number in a cell, with a decimal point or a decimal comma."""
    plain = unicodedata.normalize("NFKC", text).strip().replace("−", "-").replace(",", ".")
    return float(plain) + 0.0 if _NUMBER.fullmatch(plain) else None


def as_wording(value: object) -> str:
    """A cell as people write it: 3, not 3.0."""
    return number(value) if isinstance(value, float) else str(value)


def in_full(value: object) -> str:
    """A cell with all its digits, and without an exponent."""
    return (
        np.format_float_positional(value, trim="-") if isinstance(value, float | np.floating) else str(value)
    )


def commas_may_be_thousands(texts: Iterable[str]) -> bool:
    """Whether a column has commas, all of them placed as in 1,234."""
    with_comma = [text.strip() for text in texts if "," in text]
    return bool(with_comma) and all(_THOUSANDS.fullmatch(text) for text in with_comma)


def is_date(text: str) -> bool:
    return bool(_DATE.match(text.strip()))


@lru_cache(maxsize=4096)
def tidy(text: str) -> str:
    """One line with single spaces, without the formatting that survey tools leave in their exports."""
    plain = _INVISIBLE.sub("", html.unescape(_MARKUP.sub(" ", text)) if "<" in text or ";" in text else text)
    return " ".join(printable(unicodedata.normalize("NFC", plain)).split())


def spelling(text: str) -> str:
    """What two spellings of one answer or name share, whatever their case, spaces and final stop."""
    return unicodedata.normalize("NFKC", tidy(text)).casefold().replace("’", "'").rstrip(". ")


def plain_name(name: str) -> str:
    """A name in letters, digits and underscores alone, without a grid's stem or accents on Latin letters."""
    row = unicodedata.normalize("NFKD", name.rstrip("]").rpartition(" [")[2])
    bare = unicodedata.normalize("NFC", re.sub(r"(?<=[A-Za-z])[\u0300-\u036f]+", "", row))
    letters = "".join(each for each in bare if each.isascii() or each.isalpha())
    return re.sub(r"[\W_]+", "_", letters).strip("_")
