import pytest

from ordim import InputError
from ordim.core.files import check_folder, staged_file, staged_folder


def test_an_interrupted_write_leaves_the_earlier_files_whole(tmp_path):
    (tmp_path / "a.txt").write_text("earlier")
    with pytest.raises(KeyboardInterrupt), staged_folder(tmp_path) as stage:
        (stage / "a.txt").write_text("half")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.txt", "earlier")]


def test_an_input_is_not_overwritten_under_another_name(tmp_path):
    survey, link = tmp_path / "survey.csv", tmp_path / "link.csv"
    survey.write_text("answers")
    link.symlink_to(survey)
    with pytest.raises(InputError, match="is an input"), staged_file(survey, [link]) as path:
        path.write_text("scores")
    assert survey.read_text() == "answers"


def test_a_file_in_the_place_of_a_folder_is_refused(tmp_path):
    (tmp_path / "out").touch()
    check_folder(tmp_path / "new" / "deeper")
    with pytest.raises(InputError, match="is a file"):
        check_folder(tmp_path / "out" / "deeper")
