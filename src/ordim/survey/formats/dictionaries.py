"""The parts of SPSS's and Stata's dictionaries that pyreadstat does not reach.

The layouts are those of PSPP's manual ("System File Format") and of Stata's ``help dta``, format 118.
"""

import mmap
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

_SAV_LAYOUT, _SAV_WEIGHT, _SAV_VARIABLES = 64, 76, 176
_SAV_VARIABLE_RECORD = 2
_DTA_NAME = 129
_DTA_NAMES, _DTA_LABEL_NAMES, _DTA_LONG_TEXTS, _DTA_LABELS = 3, 6, 10, 11


def spss_weight(path: Path) -> int:
    """Which of the numeric variables WEIGHT BY names, counted from 0, or -1."""
    with path.open("rb") as file:
        order, slots = _numeric_slots(file)
        file.seek(_SAV_WEIGHT)
        (slot,) = struct.unpack(f"{order}i", file.read(4))
    return slots.index(slot) if slot in slots else -1


def set_spss_weight(path: Path, numeric_variable: int) -> None:
    with path.open("r+b") as file:
        order, slots = _numeric_slots(file)
        file.seek(_SAV_WEIGHT)
        file.write(struct.pack(f"{order}i", slots[numeric_variable]))


def _numeric_slots(file: BinaryIO) -> tuple[str, list[int]]:
    """The byte order, and the place of each numeric variable among the records. A text takes several."""
    order = "<" if file.read(_SAV_VARIABLES)[_SAV_LAYOUT] else ">"
    slots, slot = [], 0
    while len(record := file.read(32)) == 32:
        kind, width, has_label, n_missing = struct.unpack_from(f"{order}4i", record)
        if kind != _SAV_VARIABLE_RECORD:
            break
        slot += 1
        if not width:
            slots.append(slot)
        n_bytes = struct.unpack(f"{order}I", file.read(4))[0] if has_label else 0
        file.seek(n_bytes + -n_bytes % 4 + 8 * abs(n_missing), 1)
    return order, slots


def set_stata_names(path: Path, names: Sequence[str]) -> None:
    """Name a file's variables, and each one's value labels after it.

    pyreadstat refuses some valid names, and gives the labels names that may collide or be too long.
    """
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as content:
        start = content.find(b"</timestamp></header><map>") + len(b"</timestamp></header><map>")
        sections = struct.unpack_from("=14Q", content, start)
        labels = sections[_DTA_LABELS] + len(b"<value_labels>")
        for j, name in enumerate(names):
            places = [sections[_DTA_NAMES] + len(b"<varnames>") + j * _DTA_NAME]
            label_name = sections[_DTA_LABEL_NAMES] + len(b"<value_label_names>") + j * _DTA_NAME
            if content[label_name]:
                (n_bytes,) = struct.unpack_from("=i", content, labels + len(b"<lbl>"))
                places += [label_name, labels + len(b"<lbl>") + 4]
                labels = places[-1] + _DTA_NAME + 3 + n_bytes + len(b"</lbl>")
            for place in places:
                content[place : place + _DTA_NAME] = name.encode().ljust(_DTA_NAME, b"\0")


def with_latin1_long_texts(content: bytes) -> bytes:
    """A Stata file in which the long texts (strLs) are recoded from Latin-1 to UTF-8.

    pyreadstat recodes every other text, and takes these for UTF-8 whatever it is told.
    """
    order = ">" if b"<byteorder>MSF" in content[:64] else "<"
    start = content.index(b"</timestamp></header><map>") + len(b"</timestamp></header><map>")
    sections = struct.unpack_from(f"{order}14Q", content, start)
    head = struct.Struct(f"{order}{11 if b'<release>117' in content[:64] else 15}sBI")
    first = place = sections[_DTA_LONG_TEXTS] + len(b"<strls>")
    records = bytearray()
    while content.startswith(b"GSO", place):
        key, kind, n_bytes = head.unpack_from(content, place)
        place += head.size + n_bytes
        text = content[place - n_bytes : place].decode("latin1").encode()
        records += head.pack(key, kind, len(text)) + text
    moved = [at + len(records) - (place - first) if at > first else at for at in sections]
    new_map = struct.pack(f"{order}14Q", *moved)
    return b"".join(
        [content[:start], new_map, content[start + len(new_map) : first], records, content[place:]]
    )
