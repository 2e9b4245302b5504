import json
from pathlib import Path


def test_the_tables(command):
    run = command("inspect", "example.csv")
    assert run.status == 0
    assert "100 rows and 27 columns" in run.out and "1 < 2 < 3 < 4 < 5 < 6 < 7" in run.out
    assert "an id" in run.out and "answered every item" in run.out


def test_json(command):
    data = json.loads(command("inspect", "example.csv", "--json").out)
    assert data["n_rows"] == 100 and [item["name"] for item in data["items"]] == [
        f"q{k}" for k in range(1, 25)
    ]
    first = data["items"][0]
    assert (first["label"], first["battery"], first["categories"]) == ("q1", "1", [1, 2, 3, 4, 5, 6, 7])
    assert first["n_missing"] == sum(
        line.split(",")[3] == "" for line in Path("example.csv").read_text().splitlines()
    )
    assert [column["name"] for column in data["skipped"]] == ["id", "group", "age"]


def test_a_codebook_is_written_edited_and_used(command):
    assert command("inspect", "example.csv", "--items", "q1:q3", "--write-codebook", "a.toml").status == 0
    Path("a.toml").write_text(Path("a.toml").read_text().replace("reversed = false", "reversed = true", 1))
    data = json.loads(command("inspect", "example.csv", "--codebook", "a.toml", "--json").out)
    assert data["chosen"] == ["q1", "q2", "q3"] and data["items"][0]["categories"] == [7, 6, 5, 4, 3, 2, 1]
    run = command("inspect", "example.csv", "--write-codebook", "example.csv")
    assert run.status == 2 and "is an input" in run.err


def test_a_file_without_a_battery_is_still_described(command):
    Path("a.csv").write_text("a,b,\x1b[31mc\n" + "Meh,Grand,x\nGrand,Oh,x\nOh,Meh,x\nOh,Oh,x\n" * 5)
    run = command("inspect", "a.csv")
    assert run.status == 0 and "'Grand', 'Meh' and 'Oh'" in run.out and "\x1b" not in run.out
    assert command("inspect", "a.csv", "--write-codebook", "a.toml").status == 0
    assert 'level = "nominal"' in Path("a.toml").read_text()


def test_a_missing_file_is_one_line(command):
    run = command("inspect", "absent.csv")
    assert (run.status, run.err) == (2, "Error: Cannot read absent.csv: there is no such file.\n")
