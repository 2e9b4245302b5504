"""The cells that come out of a text file, whatever its dialect and encoding."""

import csv
import io

import pytest

from ordim.core.errors import InputError
from ordim.survey.formats.sources import read_file


def table(scale, n_rows=40, n_items=5):
    words = scale.split("|")
    rows = [[words[(i * j + i // 3) % len(words)] for j in range(n_items)] for i in range(n_rows)]
    return [[f"q{j}" for j in range(n_items)], *rows]


def written(rows, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    ("encoding", "scale"),
    [
        ("cp1252", "Per niente|Poco|Né poco né molto|Molto|Moltissimo"),
        ("cp1252", "1 – Never|2|3|4|5 – Always"),
        ("mac_roman", "Nicht wichtig|Kaum wichtig|Mäßig wichtig|Sehr wichtig|Überhaupt nicht"),
        ("cp1250", "Nigdy|Rzadko|Czasami|Często|Zgadzam się"),
        ("cp1251", "никогда|редко|иногда|часто|всегда"),
        ("cp1254", "Kesinlikle katılmıyorum|Katılmıyorum|Kararsızım|Katılıyorum"),
        ("cp1256", "لا أوافق بشدة|لا أوافق|محايد|أوافق|أوافق بشدة"),
        ("cp1257", "Visiškai nesutinku|Nesutinku|Nei sutinku|Sutinku|Visiškai sutinku"),
        ("gbk", "非常不同意|不同意|一般|同意|非常同意"),
        ("big5", "從不|很少|有時|經常|總是"),
        ("shift_jis", "全くそう思わない|そう思わない|どちらともいえない|満足|不満"),
        ("euc_kr", "전혀 그렇지 않다|그렇지 않다|보통이다|그렇다|매우 그렇다"),
    ],
)
def test_a_code_page_is_found_and_named(encoding, scale, write):
    grid = read_file(write(written(table(scale)), encoding=encoding))
    assert grid.head == table(scale) and "`encoding`" in grid.notes[0]


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("scale", ["1|2|3", "Pas d'accord|D'accord", "No, never|Yes, often", "1,5|2,25"])
def test_rows_that_end_early_and_hold_a_time(separator, scale, write):
    rows = [["2024-03-01 10:15", *row[: 20 - k % 17]] for k, row in enumerate(table(scale, n_items=20))]
    rows[0][0] = "when"
    assert read_file(write(written(rows, delimiter=separator))).head == rows


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("n_breaks", [1, 30, 300])
def test_questions_of_many_lines(separator, n_breaks, write):
    names, *rows = table("1|2|3")
    rows = [names, ["Dear all,\n" * n_breaks + name for name in names], *rows]
    assert read_file(write(written(rows, delimiter=separator))).head == rows


def test_quotes_that_r_escapes(write):
    rows = [[*row, 'a "so, so" day'] for row in table("1|2|3")]
    text = written(rows, quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\")
    assert read_file(write(text)).head == rows


def with_typed_quotes(n_rows, opened, closed):
    rows = [[*row, "fine"] for row in table("1|2|3", n_rows)]
    rows[opened][-1], rows[closed][-1] = '"Not bad', 'a screen of 5"'
    return rows, "".join("\t".join(row) + "\n" for row in rows)


def test_typed_quotes_between_tabs_are_text(write):
    rows, text = with_typed_quotes(40, 10, 20)
    assert read_file(write(text)).head == rows


def test_typed_quotes_far_down_never_swallow_respondents(write):
    with pytest.raises(InputError, match="quote in column 6 encloses whole rows"):
        read_file(write(with_typed_quotes(9000, 8950, 8960)[1])).body(1, 6)
