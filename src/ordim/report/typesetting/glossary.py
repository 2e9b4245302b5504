"""The figures that tables hold, by their columns' names: each one's heading, format and definition."""

from dataclasses import dataclass

from ordim.core.number_formats import (
    COEFFICIENT,
    COUNT,
    LOADING,
    ODDS,
    ONE,
    SHARE,
    THREE,
    TWO,
    WHOLE_SHARE,
    Format,
    P,
)
from ordim.core.text import capitalised


@dataclass(frozen=True)
class Term:
    """`meaning` goes on from the heading, as in "AIC is …". Terms that share one define it in full."""

    format: Format | None = None
    meaning: str = ""
    heading: str = ""


_CRITERIA = "The information criteria weigh fit against the number of parameters, and lower is better."
_CLOSE_FIT = "CFI and TLI are near 1 for a close fit, and RMSEA and SRMR are near 0."
_KMO = "KMO is the Kaiser-Meyer-Olkin measure of sampling adequacy, which should pass 0.6."
_STRESS = "Stress is the misfit of the distances, and 0 is perfect."
_BARTLETT = "Bartlett's test asks whether the items correlate at all."

TERMS = {
    **dict.fromkeys(
        [
            "respondents",
            "people",
            "complete respondents",
            "parameters",
            "answered",
            "failed",
            "missing",
            "enough",
        ],
        Term(COUNT),
    ),
    **dict.fromkeys(["mean", "eigenvalue", "Eigenvalue", "variance", "quantification"], Term(TWO)),
    **dict.fromkeys(["gap", "adjusted gap", "difference in points", "effect on the gap", "size"], Term(TWO)),
    **dict.fromkeys(["correlation", "residual correlation", "covariance", "scores", "factors"], Term(TWO)),
    **dict.fromkeys(["stability", "lowest stability", "mean probability", "Times the mean"], Term(TWO)),
    **dict.fromkeys(["all items equal", "flagged items freed", "separation", "F", "Wald"], Term(TWO)),
    **dict.fromkeys(
        ["share", "floor", "ceiling", "smallest class", "smallest share", "agreement"], Term(SHARE)
    ),
    **dict.fromkeys(
        ["top two", "bottom two", "share of straight-liners", "Share of orderings kept"], Term(SHARE)
    ),
    **dict.fromkeys(["percent", "percent of variance"], Term(ONE, heading="% of variance")),
    **dict.fromkeys(["% of stress", "% of total", "Cumulative %"], Term(ONE)),
    **dict.fromkeys(["AIC", "AIC3", "BIC", "CAIC", "SABIC", "ICL-BIC"], Term(ONE, _CRITERIA)),
    **dict.fromkeys(["CFI", "TLI", "RMSEA", "SRMR", "robust CFI", "robust RMSEA"], Term(THREE, _CLOSE_FIT)),
    **dict.fromkeys(["Stress-1", "Stress-2", "S-stress", "stress"], Term(THREE, _STRESS)),
    **dict.fromkeys(["χ²", "Δχ²", "log-likelihood", "log-posterior", "standardised X²"], Term(ONE)),
    **dict.fromkeys(["KMO, Pearson", "KMO, polychoric", "KMO, Spearman"], Term(TWO, _KMO)),
    **dict.fromkeys(["coefficient", "slope"], Term(COEFFICIENT)),
    "n": Term(COUNT, heading="n"),
    "p": Term(P, heading="p"),
    "d": Term(TWO, heading="d"),
    "r": Term(TWO, heading="r"),
    "df": Term(None, "is the degrees of freedom.", "df"),
    "SD": Term(TWO, "is the standard deviation."),
    "p of Δχ²": Term(P, heading="p of Δχ²"),
    "uncorrected p": Term(P, "has no correction for the number of pairs."),
    "bootstrap p": Term(P, "tests each number against the one before."),
    "LR": Term(ONE, "is twice the gain in log-likelihood over the row before."),
    "G2": Term(ONE, "is the likelihood-ratio chi-square.", "G²"),
    "X2": Term(ONE, "is Pearson's chi-square.", "X²"),
    "C2": Term(ONE, "tests the model against the items' margins and pairs."),
    "S-X²": Term(ONE, "tests an item's answers against the model, at each total score."),
    "SRMSR": Term(THREE, "is the root mean square of the residual correlations."),
    "RSQ": Term(THREE, "is the squared correlation of the distances with the disparities."),
    "Bartlett's chi-square": Term(ONE, _BARTLETT),
    "entropy R2": Term(TWO, "says how well the answers tell the classes apart, from 0 to 1.", "Entropy R²"),
    "relative entropy": Term(TWO),
    "classification error": Term(SHARE, "is the expected share of people in the wrong class."),
    "share assigned": Term(SHARE, "counts each person in their likeliest class."),
    "mean posterior": Term(TWO, "is how sure that class is, on average."),
    "starts at best": Term(COUNT, "counts the random starts that reached the best solution."),
    "held-out gain": Term(THREE),
    "odds ratio": Term(
        ODDS, "is exp(coefficient); an extreme one means that a class all but lacks the category."
    ),
    "outer-product SE": Term(COEFFICIENT, "is the standard error as poLCA estimates it."),
    "cumulative percent": Term(ONE, heading="Cumulative %"),
    "percent after rotation": Term(ONE, heading="% after rotation"),
    "variance after rotation": Term(TWO),
    "loading": Term(LOADING),
    "communality": Term(TWO, "is the share of an item's variance that the dimensions explain."),
    "random intercept": Term(TWO, "is the loading on how high each person answers."),
    "correlation with the score": Term(TWO),
    "alpha": Term(TWO, "is Cronbach's measure of reliability."),
    "ordinal alpha": Term(TWO, "is that of the polychoric correlations."),
    "omega": Term(TWO, "is the reliability by a factor model."),
    "ordinal omega": Term(
        TWO, "is the reliability of the responses that underlie the answers, by a factor model."
    ),
    "marginal reliability": Term(TWO, "is the share of the scores' variance that is not error."),
    **dict.fromkeys(["AVE", "HTMT", "root of the lower AVE", "item-rest", "alpha if dropped"], Term(TWO)),
    **dict.fromkeys(["omega hierarchical", "explained common variance"], Term(TWO)),
    **dict.fromkeys(["alpha, long", "alpha, short", "held-out alpha", "held-out r"], Term(TWO)),
    "r with the long form": Term(TWO, heading="r with the long form"),
    "r less shared error": Term(TWO, heading="r less shared error"),
    "share of samples": Term(WHOLE_SHARE, "is how often the item was kept in bootstrap samples."),
    "loss": Term(
        SHARE, "is the part of the whole questionnaire's variance that the short form cannot predict."
    ),
    "R² of the dropped items": Term(TWO),
    "R² from all kept items": Term(TWO),
    "recovery": Term(SHARE),
    "truth": Term(SHARE),
    "of ceiling": Term(WHOLE_SHARE),
    "spearman": Term(TWO),
    "median": Term(ONE),
    "off-scale": Term(COUNT),
}


def term(name: str) -> Term:
    if name in TERMS:
        return TERMS[name]
    if name.endswith((" p", " p-value")) or name.startswith("p of "):
        return Term(P, heading=name if name.startswith("p ") else "")
    if name.endswith("chi-square"):
        return Term(ONE)
    return Term(TWO if name.startswith("Kaiser-Meyer-Olkin") else None)


def heading(name: str) -> str:
    return term(name).heading or (capitalised(name) if name[:1].isascii() else name)


def definition(name: str) -> str:
    meaning = term(name).meaning
    return f"{heading(name)} {meaning}" if meaning[:1].islower() else meaning
