"""The works that a report cites, and the versions of the software."""

import platform
from collections.abc import Iterable
from importlib.metadata import version

from ordim.core.version import __version__
from ordim.report.content import Bullets

# How each is cited in the text, and its entry in the list.
_WORKS = {
    "asparouhov": (
        "Asparouhov & Muthén, 2010",
        "Asparouhov, T., & Muthén, B. (2010). Simple second order chi-square correction. Mplus "
        "technical appendix.",
    ),
    "bakk": (
        "Bakk et al., 2014",
        "Bakk, Z., Oberski, D. L., & Vermunt, J. K. (2014). Relating latent class assignments to external "
        "variables: Standard errors for correct inference. Political Analysis, 22, 520–540.",
    ),
    "bolck": (
        "Bolck et al., 2004",
        "Bolck, A., Croon, M., & Hagenaars, J. (2004). Estimating latent structure models with categorical "
        "variables: One-step versus three-step estimators. Political Analysis, 12, 3–27.",
    ),
    "epstein": (
        "Epstein, 1969",
        "Epstein, E. S. (1969). A scoring system for probability forecasts of ranked categories. "
        "Journal of Applied Meteorology, 8, 985–987.",
    ),
    "feldt": (
        "Feldt et al., 1987",
        "Feldt, L. S., Woodruff, D. J., & Salih, F. A. (1987). Statistical inference for coefficient alpha. "
        "Applied Psychological Measurement, 11, 93–103.",
    ),
    "gibson": (
        "Gibson, 1959",
        "Gibson, W. A. (1959). Three multivariate models: Factor analysis, latent structure analysis, and "
        "latent profile analysis. Psychometrika, 24, 229–252.",
    ),
    "gifi": ("Gifi, 1990", "Gifi, A. (1990). Nonlinear multivariate analysis. Wiley."),
    "goodman": (
        "Goodman, 1974",
        "Goodman, L. A. (1974). Exploratory latent structure analysis using both identifiable and "
        "unidentifiable models. Biometrika, 61, 215–231.",
    ),
    "green": (
        "Green & Yang, 2009",
        "Green, S. B., & Yang, Y. (2009). Reliability of summed item scores using structural equation "
        "modeling: An alternative to coefficient alpha. Psychometrika, 74, 155–167.",
    ),
    "hennig": (
        "Hennig, 2007",
        "Hennig, C. (2007). Cluster-wise assessment of cluster stability. Computational Statistics & Data "
        "Analysis, 52, 258–271.",
    ),
    "henseler": (
        "Henseler et al., 2015",
        "Henseler, J., Ringle, C. M., & Sarstedt, M. (2015). A new criterion for assessing discriminant "
        "validity in variance-based structural equation modeling. Journal of the Academy of Marketing "
        "Science, 43, 115–135.",
    ),
    "horn": (
        "Horn, 1965",
        "Horn, J. L. (1965). A rationale and test for the number of factors in factor analysis. "
        "Psychometrika, 30, 179–185.",
    ),
    "hotelling": (
        "Hotelling, 1933",
        "Hotelling, H. (1933). Analysis of a complex of statistical variables into principal components. "
        "Journal of Educational Psychology, 24, 417–441.",
    ),
    "kaiser": (
        "Kaiser, 1960",
        "Kaiser, H. F. (1960). The application of electronic computers to factor analysis. "
        "Educational and Psychological Measurement, 20, 141–151.",
    ),
    "kruskal": (
        "Kruskal, 1964",
        "Kruskal, J. B. (1964). Multidimensional scaling by optimizing goodness of fit to a nonmetric "
        "hypothesis. Psychometrika, 29, 1–27.",
    ),
    "likert": (
        "Likert, 1932",
        "Likert, R. (1932). A technique for the measurement of attitudes. Archives of Psychology, 140, 1–55.",
    ),
    "magidson": (
        "Magidson & Vermunt, 2001",
        "Magidson, J., & Vermunt, J. K. (2001). Latent class factor and cluster models, bi-plots, and "
        "related graphical displays. Sociological Methodology, 31, 223–264.",
    ),
    "maydeu": (
        "Maydeu-Olivares & Coffman, 2006",
        "Maydeu-Olivares, A., & Coffman, D. L. (2006). Random intercept item factor analysis. "
        "Psychological Methods, 11, 344–362.",
    ),
    "muthen": (
        "Muthén, 1984",
        "Muthén, B. (1984). A general structural equation model with dichotomous, ordered categorical, and "
        "continuous latent variable indicators. Psychometrika, 49, 115–132.",
    ),
    "olsson": (
        "Olsson, 1979",
        "Olsson, U. (1979). Maximum likelihood estimation of the polychoric correlation coefficient. "
        "Psychometrika, 44, 443–460.",
    ),
    "padua": (
        "Padua, 2011",
        "Padua, R. N. (2011). Correlation and factor analytic approach to multidimensional scaling.",
    ),
    "prokop": (
        "Prokop & Řezanková, n.d.",
        "Prokop, M., & Řezanková, H. (n.d.). Comparison of dimensionality reduction methods applied to "
        "ordinal data.",
    ),
    "rao": (
        "Rao & Wu, 1988",
        "Rao, J. N. K., & Wu, C. F. J. (1988). Resampling inference with complex survey data. Journal of the "
        "American Statistical Association, 83, 231–241.",
    ),
    "rao-scott": (
        "Rao & Scott, 1984",
        "Rao, J. N. K., & Scott, A. J. (1984). On chi-squared tests for multiway contingency tables with "
        "cell proportions estimated from survey data. The Annals of Statistics, 12, 46–60.",
    ),
    "samejima": (
        "Samejima, 1969",
        "Samejima, F. (1969). Estimation of latent ability using a response pattern of graded scores. "
        "Psychometrika Monograph, 17.",
    ),
    "satorra": (
        "Satorra, 2000",
        "Satorra, A. (2000). Scaled and adjusted restricted tests in multi-sample analysis of moment "
        "structures. In Innovations in multivariate statistical analysis (pp. 233–247). Kluwer.",
    ),
    "savalei": (
        "Savalei, 2021",
        "Savalei, V. (2021). Improving fit indices in structural equation modeling with categorical data. "
        "Multivariate Behavioral Research, 56, 390–407.",
    ),
    "takane": (
        "Takane et al., 1977",
        "Takane, Y., Young, F. W., & de Leeuw, J. (1977). Nonmetric individual differences multidimensional "
        "scaling: An alternating least squares method with optimal scaling features. Psychometrika, 42, "
        "7–67.",
    ),
    "velicer": (
        "Velicer, 1976",
        "Velicer, W. F. (1976). Determining the number of components from the matrix of partial "
        "correlations. Psychometrika, 41, 321–327.",
    ),
    "vermunt": (
        "Vermunt, 2010",
        "Vermunt, J. K. (2010). Latent class modeling with covariates: Two improved three-step approaches. "
        "Political Analysis, 18, 450–469.",
    ),
    "wu": (
        "Wu & Estabrook, 2016",
        "Wu, H., & Estabrook, R. (2016). Identification of confirmatory factor analysis models of different "
        "levels of invariance for ordered categorical outcomes. Psychometrika, 81, 1014–1045.",
    ),
    "yates": (
        "Yates, 1987",
        "Yates, A. (1987). Multivariate exploratory data analysis: A perspective on exploratory factor "
        "analysis. State University of New York Press.",
    ),
}
_LIBRARIES = ("NumPy", "SciPy", "pandas", "scikit-learn", "Numba")


def cite(key: str) -> str:
    """The work as the text cites it. A method may name a work that is not listed here, in those words."""
    return _WORKS[key][0] if key in _WORKS else key


def reference_list(paragraphs: Iterable[str]) -> Bullets:
    """The works that these paragraphs cite."""
    text = " ".join(paragraphs)
    return Bullets([entry for citation, entry in _WORKS.values() if citation in text])


def versions() -> dict[str, str]:
    return {"ordim": __version__, "Python": platform.python_version()} | {
        name: version(name) for name in _LIBRARIES
    }


def software_sentence(seed: int | None = None) -> str:
    return f"We used ordim {__version__}" + ("." if seed is None else f" with the seed {seed}.")
