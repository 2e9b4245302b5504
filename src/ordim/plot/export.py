"""A chart as files: SVG for a report, PDF and PNG for a paper."""

from collections.abc import Collection
from functools import cached_property
from itertools import pairwise

from ordim.core.charts import Chart
from ordim.plot.cutting import page_cuts, piece
from ordim.plot.layout import lay_out
from ordim.plot.lettering import clean
from ordim.plot.style import PHONE_WIDTH
from ordim.plot.svg import write_svg


class Picture:
    """A chart that is laid out once, and drawn once in each format. Every run gives the same bytes."""

    def __init__(self, chart: Chart) -> None:
        self.chart, self.page = chart, lay_out(chart)
        self._files = {"svg": write_svg(self.page, clean(chart.title)).encode()}

    def files(self, formats: Collection[str]) -> dict[str, bytes]:
        """The contents of its file in each of these formats."""
        if undrawn := [suffix for suffix in formats if suffix not in self._files]:
            # Matplotlib's figures take a while to import, and a page needs none of them.
            from ordim.plot.printing import printed

            self._files |= printed(self.page, clean(self.chart.title), undrawn)
        return {suffix: self._files[suffix] for suffix in formats}

    @cached_property
    def pieces(self) -> list[bytes]:
        """The SVG in pieces that each fit a printed page, and that join up on a screen."""
        if len(cuts := page_cuts(self.page)) == 2:
            return [self._files["svg"]]
        return [
            write_svg(piece(self.page, *ends), clean(self.chart.title)).encode() for ends in pairwise(cuts)
        ]

    @cached_property
    def for_phone(self) -> bytes | None:
        """An SVG that is laid out anew for a narrow screen, unless the usual one fits there."""
        if self.page.width <= PHONE_WIDTH:
            return None
        return write_svg(lay_out(self.chart, PHONE_WIDTH), clean(self.chart.title)).encode()
