"""The missing codes and the weight of an SPSS portable file, which pyreadstat does not hand over.

The layout is that of PSPP's manual ("Portable File Format").
"""

import math
import re
from decimal import Decimal

from ordim.core.errors import InputError

Code = float | str
Portable = tuple[bytes, list[list[tuple[Code, Code]]], str]
"""The file without its declarations of missing values, those as ranges by variable, and the weight."""

_LINE = 80
_SIGNATURE, _SIGNATURE_AT = b"SPSSPORT", 456
_NUMBER = re.compile(rb" *(?:\*.|(-?)([0-9A-T]*)(?:\.([0-9A-T]*))?([+-][0-9A-T]{1,2})?/)")
_BASE = 30


class _Fields:
    """Reads one field after another."""

    def __init__(self, stream: bytes, place: int) -> None:
        self.stream, self.place = stream, place

    def take(self, n_bytes: int) -> bytes:
        self.place += n_bytes
        return self.stream[self.place - n_bytes : self.place]

    def number(self) -> float:
        found = _NUMBER.match(self.stream, self.place)
        if found is None:
            raise ValueError("its list of variables is cut off or damaged")
        self.place = found.end()
        sign, whole, fraction, exponent = found.groups(b"")
        if not whole + fraction:
            return math.nan
        power = int(exponent or b"0", _BASE) - len(fraction)
        return float(int(sign + whole + fraction, _BASE) * Decimal(_BASE) ** power)

    def text(self) -> str:
        return self.take(abs(int(self.number()))).decode("latin1").rstrip(" ")


def open_portable(content: bytes) -> Portable:
    """pyreadstat blanks the declared codes, so it is given a copy that declares none."""
    stream = b"".join(line.ljust(_LINE) for line in content.splitlines())
    try:
        if not stream.startswith(_SIGNATURE, _SIGNATURE_AT):
            raise ValueError("it does not begin as a portable file does")
        kept, missing, weight = _without_missing(_Fields(stream, _SIGNATURE_AT + len(_SIGNATURE) + 1))
    except (ValueError, OverflowError) as error:
        raise InputError(f"it is not a whole SPSS file ({error}). Export it again.") from error
    return b"".join(kept[k : k + _LINE] + b"\r\n" for k in range(0, len(kept), _LINE)), missing, weight


def _without_missing(fields: _Fields) -> Portable:
    fields.text(), fields.text()  # The date and the time.
    kept, weight, width = [fields.stream[: fields.place]], "", 0.0
    missing: list[list[tuple[Code, Code]]] = []
    while (tag := fields.take(1)) not in (b"D", b"E", b"F"):
        start = fields.place - 1
        if tag in (b"8", b"9", b"A", b"B") and missing:
            code = fields.text() if width else fields.number()
            high = fields.number() if tag == b"B" else math.inf if tag == b"A" else code
            missing[-1].append((-math.inf if tag == b"9" else code, high))
            continue
        if tag == b"7":
            width = fields.number()
            fields.text(), [fields.number() for _ in range(6)]  # The name and the two formats.
            missing.append([])
        elif tag == b"6":
            weight = fields.text()
        elif tag in (b"4", b"5"):
            fields.number()
        else:
            fields.text()
        kept.append(fields.stream[start : fields.place])
    return b"".join([*kept, fields.stream[fields.place - 1 :]]), missing, weight
