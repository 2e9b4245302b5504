"""A report as a Word document, with real tables and sharp figures. What the page folds away comes last."""

import datetime
import io
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Cm, Pt, RGBColor
from PIL import Image

from ordim.core.cancelling import checkpoint
from ordim.core.charts import Chart
from ordim.core.parallel import thread_map
from ordim.core.text import printable
from ordim.core.version import __version__
from ordim.plot.cutting import PAGE_HEIGHT, page_cuts
from ordim.plot.export import Picture
from ordim.report.content import Block, Bullets, Detail, Table, Text
from ordim.report.typesetting.edition import PRIVACY, TOO_LARGE, Edition
from ordim.report.word_tables import STYLES, TABLE_SIZE, table_xml

_PAGE, _MARGIN = (Cm(21), Cm(29.7)), Cm(2)
_TEXT_WIDTH = 482.0
_FIRST_FIGURE_HEIGHT = 460.0
_WIDENING = 1.12
"""The columns' widths are measured in a font that is so much wider than Arial."""
_INK, _SOFT, _ACCENT = "1C2430", "566070", "0B5A94"
# Each style's size, colour, boldness, and space before and after.
_LOOKS = {
    "Normal": (10, _INK, False, 0, 6),
    "Title": (20, _INK, True, 0, 10),
    "Subtitle": (10, _ACCENT, False, 0, 4),
    "Heading 1": (14, _INK, True, 18, 6),
    "Heading 2": (11.5, _ACCENT, True, 14, 4),
    "Heading 3": (10, _INK, True, 10, 3),
    "Caption": (9.5, _INK, True, 10, 4),
    "Note": (8, _SOFT, False, 4, 10),
    "Caution": (9, "8A3F06", False, 0, 5),
    "Footer": (8, _SOFT, False, 0, 0),
}


def write_document(edition: Edition, path: Path) -> None:
    report, writer = edition.report, _Writer(edition)
    writer.say(" · ".join(filter(None, [report.title, report.sample])), "Subtitle")
    writer.say(edition.prose(report.opening.finding), "Title")
    writer.blocks([Text(sentence) for sentence in report.opening.certainty])
    for sentence in [*(f"Check first: {doubt}" for doubt in report.doubts), *report.opening.cautions]:
        writer.say(edition.prose(sentence), "Caution")
    if report.opening.picture:
        writer.figure(report.opening.picture, _FIRST_FIGURE_HEIGHT)
    if report.summary:
        writer.say("Summary", "Heading 1")
    writer.blocks([Text(sentence) for sentence in report.summary])
    folded = []
    for section in report.sections:
        folded += [block for block in section.blocks if isinstance(block, Detail) and not block.essential]
        if shown := [block for block in section.blocks if block not in folded]:
            writer.say(section.title, "Heading 1")
            writer.blocks(shown)
    if folded:
        writer.say("Supplement", "Heading 1").paragraph_format.page_break_before = True
        writer.blocks(folded)
    writer.document.save(str(path))


class _Writer:
    def __init__(self, edition: Edition) -> None:
        self._edition, self.document = edition, _empty_document(printable(edition.report.title))
        self._styles = {style.name: style.style_id for style in self.document.styles}

    def say(self, text: str, style: str = "Normal") -> Any:
        paragraph = self.document.add_paragraph(printable(text))
        # python-docx would search all the styles for each paragraph.
        paragraph.paragraph_format.element.style = self._styles[style]
        return paragraph

    def blocks(self, blocks: Sequence[Block]) -> None:
        for block in blocks:
            checkpoint()
            match block:
                case Text():
                    self.say(self._edition.prose(block.text))
                case Bullets():
                    if block.title:
                        self.say(block.title, "Heading 3")
                    for point in block.points:
                        self.say(self._edition.prose(point), "List Bullet")
                case Table():
                    self._table(block)
                case Chart():
                    self.figure(block)
                case Detail():
                    self.say(block.title, "Heading 2")
                    self.blocks(block.blocks)

    def figure(self, chart: Chart, first_height: float = PAGE_HEIGHT) -> None:
        picture = self._edition.picture(chart)
        self.say(f"{self._edition.labels[chart]}. {chart.title}", "Caption")
        width = min(picture.page.width, _TEXT_WIDTH)
        for png in _pieces(picture, first_height):
            paragraph = self.say("")
            paragraph.add_run().add_picture(png, Pt(width))
            next(paragraph.paragraph_format.element.iter(qn("wp:docPr"))).set("descr", printable(chart.title))
        paragraph.paragraph_format.keep_with_next = True
        self.say(picture.chart.caption, "Note")

    def _table(self, block: Table) -> None:
        label = self._edition.labels[block]
        if not self._edition.fits_a_page(block):
            self.say(f"{label}. {block.title}", "Caption")
            self.say(TOO_LARGE, "Note")
            return
        table, room = self._edition.table(block), _TEXT_WIDTH / TABLE_SIZE * _WIDENING
        for k, piece in enumerate(table.continued(room)):
            caption = self.say(f"{label}, continued" if k else f"{label}. {table.title}", "Caption")
            caption.paragraph_format.element.addnext(parse_xml(table_xml(piece, room, _TEXT_WIDTH)))
        self.say(f"Note. {table.note}" * bool(table.note), "Note")


def _empty_document(title: str) -> Any:
    document = docx.Document()
    about = document.core_properties
    about.title, about.author, about.comments, about.last_modified_by = title[:255], "", "", ""
    about.created = about.modified = datetime.datetime.now(datetime.UTC)
    section = document.sections[0]
    section.page_width, section.page_height = _PAGE
    section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = _MARGIN
    for name, (size, colour, is_bold, before, after) in _LOOKS.items():
        if name not in document.styles:
            document.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = document.styles["Normal"]
        style = document.styles[name]
        # The template's fonts, rules and spacing would overrule ours.
        for old in [*style.element.findall(qn("w:rPr")), *style.element.iter(qn("w:pBdr"))]:
            old.getparent().remove(old)
        font, spacing = style.font, style.paragraph_format
        font.name, font.size, font.bold, font.color.rgb = (
            "Arial",
            Pt(size),
            is_bold,
            RGBColor.from_string(colour),
        )
        spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(before), Pt(after), 1.1
        spacing.keep_with_next = is_bold
    for xml in STYLES:
        document.styles.element.append(parse_xml(xml))
    footer = section.footer.paragraphs[0]
    footer.text = f"Made by ordim {__version__}. {PRIVACY} Page "
    footer.paragraph_format.element.append(
        parse_xml(f'<w:fldSimple {nsdecls("w")} w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>')
    )
    return document


def _pieces(picture: Picture, first_height: float) -> Iterator[io.BytesIO]:
    """The PNG, cut so that each piece fits a page."""
    png, cuts = io.BytesIO(picture.files(["png"])["png"]), page_cuts(picture.page, first_height)
    if len(cuts) == 2:
        yield png
        return
    image = Image.open(png).convert("RGB")

    def encoded(ends: tuple[int, int]) -> io.BytesIO:
        image.crop((0, ends[0], image.width, ends[1])).save(piece := io.BytesIO(), "png", compress_level=3)
        return piece

    yield from thread_map(encoded, pairwise(round(cut * image.height / cuts[-1]) for cut in cuts))
