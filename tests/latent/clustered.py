"""Simulated stratified cluster samples, whose populations follow a latent model."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import log_ndtr

from ordim.core.answers import Answers
from ordim.core.design import Design
from ordim.survey.answers.coding import encode

N_STRATA = 8
SHIFTS = np.linspace(-0.5, 0.5, N_STRATA)
EFFECT = 0.8
SLOPES = np.array([1.0, 1.3, 1.6, 1.9, 1.2, 1.5])


@dataclass(frozen=True)
class Sampling:
    """Eight strata of ten clusters of 10 to 20 people.

    Unequal weights vary between and within clusters. A subpopulation is 60 % of the people in 80 % of the
    clusters, and the others have no weight.
    """

    name: str
    weighted: bool = False
    subpopulation: bool = False

    def people(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Each one's stratum and cluster."""
        clusters = np.repeat(np.arange(10 * N_STRATA), rng.integers(10, 21, 10 * N_STRATA))
        return clusters % N_STRATA, clusters

    def coded(
        self, values: np.ndarray, strata: np.ndarray, clusters: np.ndarray, rng: np.random.Generator
    ) -> Answers:
        weights = np.exp(0.55 * clustered(clusters, 0.5, rng) * self.weighted)
        if self.subpopulation:
            weights *= (rng.random(clusters.max() + 1) < 0.8)[clusters] & (rng.random(len(clusters)) < 0.6)
        answers = encode(pd.DataFrame(values + 1.0).add_prefix("q"), None, weights)
        return replace(answers, design=Design.of(strata, clusters, np.ones(len(strata))))


def clustered(clusters: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Standard normals, of whose variance this share lies between the clusters."""
    between, within = rng.standard_normal(clusters.max() + 1)[clusters], rng.standard_normal(len(clusters))
    return np.sqrt(share) * between + np.sqrt(1 - share) * within


def clustered_logistic(clusters: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """The same, carried over to the logistic distribution, so that the population follows a logit model."""
    normals = clustered(clusters, share, rng)
    return log_ndtr(normals) - log_ndtr(-normals)


def class_survey(
    sampling: Sampling, rng: np.random.Generator, item_share: float = 0.0, n_items: int = 6
) -> tuple[Answers, pd.DataFrame]:
    """Two classes, whose shares vary by stratum and cluster, and a covariate that does so too.

    `item_share` of the noise in each answer is its cluster's, as if from an interviewer.
    """
    strata, clusters = sampling.people(rng)
    covariate = SHIFTS[strata] + clustered(clusters, 0.4, rng)
    second = -0.8 + EFFECT * covariate + clustered_logistic(clusters, 0.25, rng) > 0
    noise = np.column_stack([clustered_logistic(clusters, item_share, rng) for _ in range(n_items)])
    values = np.where(second, 1.4, -1.4)[:, None] + noise > 0
    return sampling.coded(values, strata, clusters, rng), pd.DataFrame({"x": covariate})


def three_class_survey(sampling: Sampling, rng: np.random.Generator) -> Answers:
    """Classes of 50, 35 and 15 %, and ten items of whose noise clusters share 30 %."""
    strata, clusters = sampling.people(rng)
    logits = 1.4 * np.array([[1] * 10, [-1] * 10, [1] * 5 + [-1] * 5])
    classes = np.digitize(clustered(clusters, 0.25, rng), [0, 1.04])
    noise = np.column_stack([clustered_logistic(clusters, 0.3, rng) for _ in range(10)])
    return sampling.coded(logits[classes] + noise > 0, strata, clusters, rng)


def trait_survey(sampling: Sampling, rng: np.random.Generator) -> Answers:
    """Four-point items of one trait. Clusters share 30 % of the trait, and 15 % of each item's noise."""
    strata, clusters = sampling.people(rng)
    noise = np.column_stack([clustered_logistic(clusters, 0.15, rng) for _ in SLOPES])
    values = np.digitize(np.outer(clustered(clusters, 0.3, rng), SLOPES) + noise, [-1.5, 0, 1.5])
    return sampling.coded(values, strata, clusters, rng)
