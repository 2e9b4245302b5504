"""A report made ready for its files, so that all of them show the same tables and figures."""

from collections import Counter
from dataclasses import replace
from functools import cache

from ordim.core.charts import Chart, Charts
from ordim.core.text import file_stem
from ordim.plot.export import Picture
from ordim.report.content import Report, Table
from ordim.report.typesetting.tables import set_table

_MOST_CELLS = 8000
TOO_LARGE = "This table is too large for a page. It is in results.json, and in any tables.xlsx."
PRIVACY = "This report holds no respondent's id or free text."


class Edition:
    """Each table is set once, and each figure drawn once. Those that are folded away are numbered apart."""

    def __init__(self, report: Report) -> None:
        self.report, self.prose = report, report.wording.prose
        self.table = cache(lambda block: set_table(block, report.wording))
        self.picture = cache(lambda chart: Picture(self._worded[chart]))
        self.labels: dict[Table | Chart, str] = {}
        self._worded: dict[Chart, Chart] = {}
        times: Counter[str] = Counter()
        for block, is_folded in report.blocks():
            if isinstance(block, Table | Chart) and block not in self.labels:
                series = ("Table " if isinstance(block, Table) else "Figure ") + "S" * is_folded
                times[series] += 1
                self.labels[block] = f"{series}{times[series]}"
            if isinstance(block, Chart) and block not in self._worded:
                # A chart is found by its title, which must therefore be its own.
                times[stem := file_stem(block.title)] += 1
                title = f"{block.title} ({times[stem]})" if times[stem] > 1 else block.title
                self._worded[block] = replace(report.wording.chart(block), title=title)

    @property
    def charts(self) -> Charts:
        return Charts(self._worded.values())

    @property
    def pictures(self) -> list[Picture]:
        return list(map(self.picture, self._worded))

    @property
    def tables(self) -> list[Table]:
        """Those in view first."""
        tables = [block for block in self.labels if isinstance(block, Table)]
        return sorted(tables, key=lambda table: "S" in self.labels[table])

    def fits_a_page(self, table: Table) -> bool:
        return table.frame.size <= _MOST_CELLS
