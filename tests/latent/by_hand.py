"""The models written out slowly and plainly. This shares no code with the package."""

import itertools

import numpy as np
import pandas as pd
from scipy.special import expit, softmax


def frame(codes):
    return pd.DataFrame(np.asarray(codes) + 1.0).add_prefix("q")


def choose(probabilities, rng):
    """One category for each row of probabilities."""
    return np.argmax(np.log(probabilities) + rng.gumbel(size=np.shape(probabilities)), axis=-1)


def draw(tables, classes, rng):
    """Answers of people in these classes, from a classes × answers table for each item."""
    return frame(np.column_stack([choose(np.asarray(table)[classes], rng) for table in tables]))


def blanked(answers, share, seed=0):
    return answers.mask(np.random.default_rng(seed).random(answers.shape) < share)


def class_likelihoods(answers, tables):
    """Rows × classes, for answers coded from 1."""
    likelihoods = np.ones((len(answers), len(tables[0])))
    for column, table in zip(np.asarray(answers, float).T, tables, strict=True):
        # A blank becomes code 0, which is equally likely in every class.
        likelihoods *= np.vstack([np.ones(len(table)), np.transpose(table)])[np.fmax(column, 0).astype(int)]
    return likelihoods


def row_log_likelihoods(answers, shares, tables):
    return np.log(np.sum(class_likelihoods(answers, tables) * shares, axis=1))


def tables_of(model):
    """The classes × answers tables of a fitted latent class model."""
    return [model.probabilities_.loc[item.name].to_numpy().T for item in model.items_]


def adjacent_category_tables(intercepts, slopes, design):
    return [
        softmax(np.add(own, np.outer(np.dot(design, slope), np.arange(len(own)))), axis=1)
        for own, slope in zip(intercepts, slopes, strict=True)
    ]


def graded_tables(slopes, intercepts, traits):
    """For each item, the answer probabilities at each row of traits."""
    return [
        -np.diff(expit(np.add.outer(traits @ slope, own)), prepend=1, append=0)
        for slope, own in zip(slopes, intercepts, strict=True)
    ]


def even_grid(correlations, n_per_side):
    """Evenly spaced traits, and their normal weights."""
    traits = np.array(list(itertools.product(np.linspace(-6, 6, n_per_side), repeat=len(correlations))))
    return traits, softmax(-np.sum(traits @ np.linalg.inv(correlations) * traits, axis=1) / 2)


def graded_parts(model):
    return model.slopes_.to_numpy(), [model.intercepts_[item.name].to_numpy() for item in model.items_]


def jacobian(function, point, step=1e-5):
    """Central differences, with the derivatives on the last axis."""
    shifts = step * np.eye(len(point))
    return np.stack([(function(point + h) - function(point - h)) / (2 * step) for h in shifts], axis=-1)


def covariance(row_logs, point, kind="observed", weights=None):
    """Of maximum likelihood estimates, from numerical derivatives of the rows' log-likelihoods."""
    scores = jacobian(row_logs, point)
    weights = np.ones(len(scores)) if weights is None else weights / weights.mean()
    if kind == "outer":
        return np.linalg.inv(scores.T @ scores)
    bread = np.linalg.inv(-jacobian(lambda near: weights @ jacobian(row_logs, near, 1e-4), point, 1e-4))
    return bread if kind == "observed" else bread @ (scores.T * weights**2) @ scores @ bread


def errors_of(function, point, covariances):
    """The delta method."""
    gradients = jacobian(function, point)
    return np.sqrt(np.sum(gradients @ covariances * gradients, axis=-1))
