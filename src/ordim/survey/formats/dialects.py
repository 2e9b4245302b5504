"""The separator and the quotes of a text file, by CleverCSV's measure of consistency."""

import csv
import re
from typing import Any

from clevercsv.consistency import ConsistencyDetector
from clevercsv.dialect import SimpleDialect

# Of two that fit equally well, the earlier is taken.
_DIALECTS = [
    *(SimpleDialect(mark, *quoting) for quoting in (('"', ""), ('"', "\\"), ("'", "")) for mark in ",\t;| "),
    SimpleDialect("\t", "", ""),
]
# CleverCSV counts the cells of a known type. Its own patterns of text admit no "d'accord" or "No, never".
_TEXT_TYPES = {
    "unicode_alphanum": re.compile(r"""(?=.*[^\W\d])(?!["'])(?:[^\t,;|]|[,;] )*"""),
    "unicode_alphanum_quoted": re.compile(r".*", re.S),
}


def find_dialect(sample: str, *, triangular: bool = False) -> dict[str, Any]:
    """The options with which the module `csv` reads a file that begins with these lines.

    A table is judged by how alike its rows are and by its cells' types, and a triangle by the types alone.
    """
    quotes = {'"', "", *(line[:1] for line in sample.splitlines())}
    dialects = [each for each in _DIALECTS if each.quotechar in quotes and each.escapechar in sample]
    detector = ConsistencyDetector(skip=not triangular)
    detector._type_detector.patterns.update(_TEXT_TYPES)
    scores = detector.compute_consistency_scores(sample, dialects)
    best = max(dialects, key=lambda each: (scores[each].T if triangular else scores[each].Q) or 0)
    return {
        "delimiter": best.delimiter,
        "quotechar": best.quotechar or '"',
        "quoting": csv.QUOTE_MINIMAL if best.quotechar else csv.QUOTE_NONE,
        "escapechar": best.escapechar or None,
        "skipinitialspace": True,
    }
