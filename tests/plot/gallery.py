"""Simulated charts of every kind, at the sizes that are hardest to draw."""

from dataclasses import replace

import numpy as np

from ordim.core.charts import Chart, Ellipses, Heatmap, Intervals, Line, Plane, Points, Stacks
from ordim.plot.export import Picture

SENTENCE = "I often trust people at work and worry about things that could go wrong in my life"
AGREEMENT = ["Strongly disagree", "Disagree", "Neither", "Agree", "Strongly agree"]
HOSTILE = [
    "$5-$10",
    "<script>alert(1)</script>",
    "_first",
    "a\x00\x1b[31m\nb\ud800",
    "Příliš žluťoučký",
    "非常に満足",
    r"$\frac{ & =1+1",
    "word" * 200,
]


def names(n, stem="q"):
    return [f"{stem}{j + 1}" for j in range(n)]


def wordings(n=500):
    rng = np.random.default_rng(0)
    return {
        name: " ".join(rng.choice(SENTENCE.split(), rng.integers(3, 9))).capitalize() for name in names(n)
    }


def arrows(n, rng):
    angles = rng.choice([0.3, 1.5, 2.2, 3.5, 5.4], n) + rng.normal(0, 0.25, n)
    lengths = rng.uniform(0.15, 0.8, n)
    return Points(lengths * np.cos(angles), lengths * np.sin(angles), labels=names(n), arrows=True)


def gallery():
    rng = np.random.default_rng(1)

    def map_of(*layers):
        return Plane(layers, "Dimension 1", "Dimension 2", is_map=True)

    def stacks(n, title):
        return Stacks(rng.dirichlet(np.ones(5), n), names(n), AGREEMENT, title)

    def profiles(n, n_classes):
        lines = [Line(np.arange(n), rng.uniform(1, 5, n), name) for name in names(n_classes, "Class ")]
        return Plane(lines, y_label="Mean answer", ticks=names(n))

    few = arrows(25, rng)
    shapes = np.tile([[0.002, 0.001], [0.001, 0.003]], (25, 1, 1))
    crowd = Points(*rng.normal(0, 0.3, (2, 2000)), "Respondents", weights=rng.integers(1, 4, 2000))
    steps = np.arange(1.0, 9)
    curves = [np.log(steps + 1) * (0.03 + k / 200) for k in range(14)]
    near = np.sort(rng.random(2000))
    estimates = np.sort(rng.uniform(-0.01, 0.2, 14))[::-1]
    panels = {
        "25 arrows": [map_of(Ellipses(np.column_stack([few.x, few.y]), shapes), few)],
        "135 arrows": [map_of(arrows(135, rng))],
        "Biplot": [map_of(crowd, few)],
        "One dimension": [
            Plane([Points(rng.normal(size=12), np.zeros(12), labels=names(12))], "Dimension 1", is_map=True)
        ],
        "Lines": [
            Plane(
                [Line(steps, y, f"method-{k}", y - 0.005, y + 0.005) for k, y in enumerate(curves)]
                + [Line(np.array([5, 5]), np.array([0, 0.2]), "Chosen", style="guide")],
                "Dimensions",
                "Recovery",
            )
        ],
        "Shepard": [
            Plane(
                [Points(near, near**2 + rng.normal(0, 0.1, 2000)), Line(near, near**2, style="smooth")],
                "Dissimilarity",
                "Distance",
            )
        ],
        "Small panels": [
            Plane(
                [Line(np.arange(5), np.sort(rng.normal(size=5)))],
                "",
                "Quantification",
                name,
                AGREEMENT if j < 4 else list("12345"),
            )
            for j, name in enumerate(names(24))
        ],
        "Profiles": [profiles(25, 4)],
        "Short profiles": [profiles(8, 9)],
        "Loadings": [Heatmap(rng.uniform(-1, 1, (25, 5)), names(25), names(5, "Dimension "))],
        "Long loadings": [Heatmap(rng.uniform(-1, 1, (500, 8)), names(500), names(8, "Dimension "))],
        "Correlations": [Heatmap(np.corrcoef(rng.normal(size=(135, 9))), names(135), names(135))],
        "Agreement": [Heatmap(rng.random((14, 14)), names(14, "method-"), names(14, "method-"), (0, 1))],
        "Classes": [stacks(25, f"Class {k} (11%)") for k in range(1, 7)],
        "Long classes": [stacks(135, f"Class {k} (11%)") for k in range(1, 10)],
        "Intervals": [
            Intervals(
                estimates, estimates - 0.02, estimates + 0.02, names(14, "method-"), estimates > 0.16, label
            )
            for label in ("Recovery", "Spearman")
        ],
    }
    return {title: Chart(title, "Simulated.", each) for title, each in panels.items()}


def awkward():
    """Charts with unknown, constant, extreme or no values, and with text that could be taken for code."""
    gaps, same, nothing = np.array([1, np.nan, 3, 4, np.inf]), np.full(5, 2.0), np.empty(0)
    steps, unknown, five = np.arange(5.0), np.full(5, np.nan), HOSTILE[:5]
    panels = {
        "Gaps": [
            Plane(
                [
                    Line(steps, gaps, "a", gaps - 1, gaps + 1),
                    Points(gaps, steps, "b", five, gaps, arrows=True),
                ]
            ),
            Plane(
                [
                    Ellipses(np.array([[0, np.nan], [1, 1]]), np.zeros((2, 2, 2))),
                    Points(gaps, gaps, weights=gaps),
                ]
            ),
            Heatmap(np.column_stack([gaps, unknown]), five, ["a", "b"], (0, 4)),
            Stacks(np.column_stack([unknown, unknown]), names(5), ["a", "b"]),
            Intervals(gaps, unknown, gaps + 1, names(5)),
        ],
        "Unknown": [
            Plane([Points(unknown, unknown, labels=five)], is_map=True),
            Plane([Line(steps, unknown)]),
        ],
        "Constant": [
            Plane([Points(same, same, labels=five)], is_map=True),
            Plane([Line(same[:1], 0 * same[:1])]),
        ],
        "Upright map": [Plane([Points(same, steps)], is_map=True)],
        "Extremes": [
            Plane([Line(steps * 1e-9, 1e12 + steps * 1e9)]),
            Plane([Line(1e5 * steps, -2e5 + steps / 100)]),
        ],
        "Empty": [
            Plane([]),
            Plane([Points(nothing, nothing, arrows=True)]),
            Intervals(nothing, nothing, nothing, []),
        ],
        "No panels": [],
        "Hostile": [
            Plane([Line(steps, steps + k, text) for k, text in enumerate(HOSTILE)], *HOSTILE[:3], ticks=five),
            Heatmap(np.eye(len(HOSTILE)), HOSTILE, HOSTILE, title=HOSTILE[-1]),
            Stacks(np.eye(len(HOSTILE)), HOSTILE, HOSTILE),
        ],
    }
    return {title: Chart(title, "Simulated.", each) for title, each in panels.items()}


def as_svg(chart, questions=None):
    return Picture(replace(chart, questions=questions or chart.questions)).files(["svg"])["svg"].decode()
