import pandas as pd
import pyreadstat

from tests.simulated import segmented


def test_from_a_file_to_named_segments_and_a_typed_list(command, tmp_path):
    answers, truth = segmented(300, items=8, gap=1.3)
    answers.assign(age=30 + 5 * truth + answers.index % 20, sex=["f", "m"] * 150).to_csv(
        "survey.csv", index=False
    )
    options = [
        "--profile",
        "age",
        "--covariates",
        "sex",
        "--reference",
        "sex=m",
        "--color",
        "sex",
        "--typing",
        3,
    ]
    run = command(
        "segment", "survey.csv", "--classes", "2:4", "--names", 'A, "B, or so", =C', *options, "-o", "out"
    )
    assert run.status == 0 and "Segment 2, B, or so (" in run.out and "categories, against m" in run.out
    written = {path.name for path in (tmp_path / "out").iterdir()}
    assert written >= {
        "segments.csv",
        "scores.csv",
        "model.ordim",
        "typing.ordim",
        "typing.xlsx",
        "report.html",
    }
    asked = pd.read_csv("out/tables/segment-agreement-by-number-of-questions.csv")["item"][:3]
    answers[asked].to_csv("short.csv", index=False)
    assert command("score", "out/typing.ordim", "short.csv", "-o", "typed.sav").status == 0
    typed, about = pyreadstat.read_sav("typed.sav")
    assert about.variable_value_labels["segment"] == {1: "A", 2: "B, or so", 3: "=C"}
    assert (typed["segment"] == pd.read_csv("out/scores.csv")["segment"]).mean() > 0.85

    run = command("segment", "survey.csv", "--classes", 3, "-o", "out")
    assert "from an earlier run" in run.err and "typing.ordim, typing.xlsx" in run.err


def test_the_wrong_number_of_names_is_one_line_with_the_flag_and_writes_nothing(command, tmp_path):
    run = command("segment", "example.csv", "--classes", 2, "--names", "a,b,c", "-o", "out")
    assert run.status == 2 and "Error: --names has 3 names for 2 segments." in run.err
    assert not (tmp_path / "out").exists()
