"""The separator and the quotes of a text file, by CleverCSV's measure of consistency."""

import csv
import re
from collections.abc import Sequence
from typing import Any

from clevercsv.consistency import ConsistencyDetector
from clevercsv.dialect import SimpleDialect

# Of two that fit equally well, the earlier is taken.
_SEPARATORS = ",\t;| "
_TITLE_LINES = 10


class _Detector(ConsistencyDetector):
    """CleverCSV counts the cells of a known type. Its own patterns admit no "d'accord" or "No, never"."""

    def __init__(self) -> None:
        super().__init__(skip=False)
        patterns = self._type_detector.patterns
        patterns["unicode_alphanum"] = re.compile(r"""(?=.*[^\W\d])(?!["'])(?:[^\t,;|]|[,;] )*""")
        patterns["unicode_alphanum_quoted"] = re.compile(r".*", re.S)


def find_dialect(lines: Sequence[str]) -> dict[str, Any]:
    """The options with which the module `csv` reads a file that begins with these lines."""
    sample = "".join(lines)
    quotings = [('"', "")]
    if "\\" in sample:
        quotings.append(('"', "\\"))
    if any(line.startswith("'") for line in lines[:_TITLE_LINES]):
        quotings.append(("'", ""))
    dialects = [SimpleDialect(mark, *quoting) for quoting in quotings for mark in _SEPARATORS]
    # Google Forms writes tabs and no quoting, so each of its lines is a whole row.
    if len({line.count("\t") for line in lines[:-1]}) == 1:
        dialects.append(SimpleDialect("\t", "", ""))
    scores = _Detector().compute_consistency_scores(sample, dialects)
    # The cells' types (T) outweigh the likeness of the rows (P), which triangles and drop-outs lack.
    best = max(dialects, key=lambda each: scores[each].P * (scores[each].T or 0) ** 3)
    return {
        "delimiter": best.delimiter,
        "quotechar": best.quotechar or '"',
        "quoting": csv.QUOTE_MINIMAL if best.quotechar else csv.QUOTE_NONE,
        "escapechar": best.escapechar or None,
        "skipinitialspace": True,
    }
