"""Saving a fitted method, to score another wave with it later."""

import json
import os
from pathlib import Path

from ordim.core.errors import InputError
from ordim.core.text import printable
from ordim.estimator.reducer import Reducer
from ordim.estimator.result import FitResult
from ordim.methods import estimator_name
from ordim.store.archive import damaged, read_archive, write_archive
from ordim.store.format_1.upgrade import Upgrader
from ordim.store.packing import UnknownNameError, Unpacker, pack
from ordim.survey.answers.codebook import Codebook

_MODEL = "model.json"
_CODEBOOK = "codebook.txt"
_CONTENT_FAULTS = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    OverflowError,
    RuntimeError,
    MemoryError,
)


def save(estimator: Reducer, path: str | os.PathLike[str], *, codebook: Codebook | None = None) -> None:
    """Write a fitted estimator to a file that holds data only.

    The file has no respondent's answers, unless the estimator's `holds_answers_` is true. The same
    model always gives the same bytes, and a file at `path` is replaced only by a complete one.

    Parameters
    ----------
    estimator
        Any of ordim's estimators, fitted.
    path : str or path
        By custom, its name ends in ``.ordim``.
    codebook : Codebook, optional
        How to read a survey file for this model. By default, that of the `Survey` that was fitted.

    Examples
    --------
    >>> ordim.save(ordim.CATPCA().fit(first_wave), "model.ordim")
    >>> scores = ordim.load("model.ordim").transform(second_wave)
    """
    kind = type(estimator).__name__
    if estimator_name(type(estimator)) is None:
        raise InputError(f"Cannot save a {kind}: a model file holds one of ordim's own estimators.")
    if not estimator.__sklearn_is_fitted__():
        raise InputError(f"This {kind} is not fitted. Call fit, and then save it.")
    members: dict[str, bytes] = {}
    members[_MODEL] = json.dumps(pack(estimator, members, kind), allow_nan=False).encode()
    if codebook is None:
        codebook = estimator.codebook_
    if codebook is not None:
        members[_CODEBOOK] = codebook.to_text().encode()
    write_archive(Path(path), members)


def load(path: str | os.PathLike[str]) -> Reducer:
    """Read a model that `save` or ``ordim fit`` wrote. Nothing in the file is run as code.

    Returns
    -------
    estimator
        Ready for `transform`, `summary` and `charts`. Its `codebook_` is None if the file has none.

    Raises
    ------
    InputError
        If the file is no model, is damaged or too large, or comes from a newer ordim.
    """
    path = Path(path)
    version, members = read_archive(path)
    try:
        estimator = (Upgrader if version == 1 else Unpacker)(members)(json.loads(members[_MODEL]))
        if not isinstance(estimator, Reducer) or not isinstance(estimator.result_, FitResult):
            raise ValueError("it holds no fitted estimator")
        estimator.codebook_ = (
            Codebook.from_text(members[_CODEBOOK].decode()).as_record() if _CODEBOOK in members else None
        )
    except UnknownNameError as error:
        raise InputError(
            f"{path} holds {printable(error)[:200]}, which this ordim does not know. If a newer ordim saved "
            "it, upgrade."
        ) from error
    except _CONTENT_FAULTS as error:
        raise damaged(path, error) from error
    return estimator
