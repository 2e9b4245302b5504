import ast
import pickle
import re
import threading
import warnings
from pathlib import Path

import pytest

import ordim
from ordim.cli.flags import spelling
from ordim.core.notes import Note, caution, muted, reworded, warn
from ordim.methods import METHODS
from tests.simulated import likert

NOTE = caution("not-converged", 'Raise `max_iter`, or set `missing="mode"`.')


def test_a_note_is_text_that_keeps_its_code_severity_and_option():
    for note in (NOTE, pickle.loads(pickle.dumps(NOTE)), NOTE.prefixed("With 3 classes: ")):
        assert note.endswith('`missing="mode"`.')
        assert (note.code, note.severity, note.option) == ("not-converged", "caution", "max_iter")


@pytest.mark.parametrize(
    ("text", "worded"),
    [
        (NOTE, "Raise --max-iter, or set --missing mode."),
        (
            '`n_classes=range(1, 9)`, `merge_rare=False`, `with_match("a=b")`',
            "--classes 1:8, --no-merge-rare, --match a=b",
        ),
        ("`q1` and max_iter", "`q1` and max_iter"),
    ],
)
def test_the_command_line_spells_options_as_flags(text, worded):
    assert reworded(text, spelling) == worded


def test_no_message_outside_the_command_line_names_a_flag():
    def texts(node):
        if isinstance(node, ast.JoinedStr | ast.Constant):
            return [ast.unparse(node)]
        return [text for child in ast.iter_child_nodes(node) for text in texts(child)]

    files = [file for file in Path(ordim.__file__).parent.rglob("*.py") if "cli" not in file.parts[-4:]]
    every = [text for file in files for text in texts(ast.parse(file.read_text(encoding="utf-8")))]
    # A whole command, or the head of a file that ordim writes, is the same from anywhere.
    assert [
        text
        for text in every
        if re.search(r"(?<![\w-])--[a-z]{2}", text) and not re.search("ordim |{command}", text)
    ] == []


@pytest.mark.parametrize("name", METHODS)
def test_a_methods_notes_are_typed_and_warned_as_they_are_kept(name):
    with warnings.catch_warnings(record=True, action="always") as warned:
        model = METHODS[name].build(2, 0).fit(likert(25, 6, missing=0.3).assign(same=3, blank=None))
    assert model.notes_ and all(isinstance(note, Note) for note in model.notes_)
    assert [each.message.args[0].code for each in warned if each.category is ordim.OrdimWarning] == [
        note.code for note in model.notes_
    ]


def test_muting_leaves_other_threads_alone():
    with warnings.catch_warnings(record=True, action="always") as warned, muted():
        warn([Note("here", "Muted.")])
        other = threading.Thread(target=warn, args=[[NOTE]])
        other.start()
        other.join()
    assert [str(each.message) for each in warned] == [NOTE]
