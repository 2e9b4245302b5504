import numpy as np
import pytest

import ordim
from tests.report.hostile import HOSTILE
from tests.simulated import likert

ANSWERS = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


@pytest.fixture(scope="session", params=["compare", "fit", "shorten", "segment", "scales", "describe"])
def report(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    frame = likert(80, 6, factors=2).map(lambda code: ANSWERS[int(code) - 1]).set_axis(HOSTILE, axis=1)
    frame.insert(0, "id", [f"secret-{k}" for k in range(80)])
    frame["comments"] = [f"Something private, number {k}, that I would not pass on." for k in range(80)]
    frame["group"] = np.tile(HOSTILE[:2], 40)
    frame.to_csv(folder / "<b>survey.csv", index=False)
    codebook = ordim.read_survey(folder / "<b>survey.csv").codebook
    frame.iloc[0, 1] = "Something private"
    frame.to_csv(folder / "<b>survey.csv", index=False)
    survey = ordim.read_survey(folder / "<b>survey.csv", codebook=codebook)
    jobs = {
        "compare": lambda: ordim.compare(
            survey, range(1, 3), methods="catpca,proxscal,item-drop,lca", by="group", where="id != secret-3"
        ),
        "fit": lambda: ordim.fit("catpca", survey, 2, by="group"),
        "segment": lambda: ordim.segment(
            survey, 2, profile="group", names=HOSTILE[:2], typing=3, color="group"
        ),
        "scales": lambda: ordim.scales(survey, {HOSTILE[2]: HOSTILE}, by="group"),
        "describe": lambda: ordim.describe(survey, "group"),
        "shorten": lambda: ordim.shorten(survey, 3),
    }
    return jobs[request.param]().write(folder / "out", office=True, figures="svg")
