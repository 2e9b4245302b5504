"""Turning bytes into text."""

from collections.abc import Iterable

import chardet

from ordim.core.errors import InputError
from ordim.core.notes import Note
from ordim.core.text import counted

# What Excel and survey tools write. A few repeated answers are too little evidence to rule out rarer ones.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (*range(1250, 1259), 874, 932, 949)),
    *("gb18030", "big5", "euc-jp", "koi8-r", "latin-1", "iso8859-2", "mac-roman"),
)


def decode(content: bytes, encoding: str | None = None) -> tuple[str, list[Note]]:
    """A text file's text, and a note if its encoding is a guess."""
    name, notes = _encoding(content, encoding)
    try:
        return content.decode(name).removeprefix("\ufeff"), notes
    except UnicodeError as error:
        raise InputError(f"it is not text in {name} ({error}). Name its encoding with `encoding`.") from error


def decode_texts(texts: Iterable[bytes], encoding: str | None) -> tuple[dict[bytes, str], list[Note]]:
    """The texts of a binary file by their bytes, and notes. A stray byte is spelt out: no two texts merge."""
    distinct = sorted(set(texts))
    name, notes = _encoding(b"\n".join([*distinct, b""]), encoding)
    decoded = {text: text.decode(name, "backslashreplace") for text in distinct}
    if n_spelt := sum(decoded[text] != text.decode(name, "ignore") for text in distinct):
        said = f"Bytes that are not {name} are spelt out, like \\xf6, in {counted(n_spelt, 'text')}."
        notes.append(Note("stray-bytes", said))
    return decoded, notes


def _encoding(content: bytes, named: str | None) -> tuple[str, list[Note]]:
    if named:
        try:
            "a".encode(named)
        except (LookupError, ValueError) as error:
            raise InputError(f"there is no encoding {named!r}. Name one such as utf-8 or cp1252.") from error
        return named, []
    name = chardet.detect(
        content, max_bytes=len(content) or 1, include_encodings=_ENCODINGS, prefer_superset=True
    )["encoding"]
    if name is None:
        raise InputError("it is not text. Give it the suffix of its format, such as .xlsx, .sav or .dta.")
    note = Note("encoding-guessed", f"Read the text as {name}. If accents look wrong, use `encoding`.")
    return name, [] if content.isascii() or name.lower().startswith("utf") else [note]
