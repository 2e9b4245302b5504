"""Tables that are read one part at a time: Parquet files, and Dask frames."""

import operator
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial, reduce
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ordim.core.answers import MAX_CATEGORIES
from ordim.core.arrays import Floats
from ordim.core.cancelling import checkpoint
from ordim.core.errors import InputError, OrdimWarning
from ordim.core.notes import Note, warn
from ordim.core.parallel import single_blas
from ordim.core.text import listed
from ordim.survey.formats.contents import Variable
from ordim.survey.formats.sources import parquet_description, parquet_files

Result = TypeVar("Result")
Work = Callable[[int, pd.DataFrame], Result | None]
Merge = Callable[[Result, Result], Result]
Score = Callable[[pd.DataFrame], Floats]
Prepare = Callable[[pd.DataFrame], Score]
"""Makes the function that scores a part, given a digest of the whole table."""
Digest = tuple[pd.DataFrame, Floats]
"""Rows, each with a random number. Those with the lowest numbers are an even sample."""

ROWS_TO_JUDGE = 5000
"""So many rows show how a table is coded."""
_CELLS_PER_PART = 2_000_000
_READ_BUFFER = 2**16


class ParquetFolder:
    """Answers in Parquet files, which an estimator reads a few rows at a time.

    An estimator also takes the folder's bare path, and then reads every column.

    Parameters
    ----------
    path : str or path
        A folder, with its subfolders, or one file. Files and folders whose names begin with "_" or "."
        are passed over. The others are read in the order of their names, with part.9 before part.10.
    columns : sequence of str, optional
        The items, and any column of weights. By default, all the columns of the first file.

    Examples
    --------
    >>> panel = ordim.ParquetFolder("panel", columns=["q1", "q2", "q3", "weight"])
    >>> model = ordim.CATPCA().fit(panel, survey_weight="weight")
    """

    def __init__(self, path: str | os.PathLike[str], columns: Sequence[str] | None = None) -> None:
        self.path = Path(path)
        self.files = parquet_files(self.path)
        if not self.files:
            problem = "holds no .parquet file" if self.path.is_dir() else "does not exist"
            raise InputError(f"{path} {problem}. Pass a table of answers, or a folder of Parquet files.")
        self.columns = _data_columns(self.files[0]) if columns is None else list(columns)
        described, _ = parquet_description(_schema(self.files[0]).metadata or {})
        self.variables = {n: each for n, each in described.items() if n in self.columns and _says_more(each)}

    def select(self, columns: Sequence[str]) -> "ParquetFolder":
        return ParquetFolder(self.path, columns)

    def fold(self, work: Work[Result], merge: Merge[Result]) -> Result | None:
        """Merge, in order, what `work` makes of each part and its number. Skips empty parts and None."""
        results = (_attempt(work, k, frame, where) for k, (frame, where) in enumerate(self._parts()))
        return reduce(partial(_merged, merge), results, None)

    def scores(self, prepare: Prepare, names: np.ndarray) -> Floats:
        """The scores of every row, in one array."""
        sample = digest(self)
        if sample is None:
            return np.empty((0, len(names)))
        score = prepare(sample)
        return np.concatenate(self.fold(lambda _, part: [score(part)], operator.add) or [])

    def _parts(self) -> Iterator[tuple[pd.DataFrame, str]]:
        n_rows = max(1, _CELLS_PER_PART // max(1, len(self.columns)))
        for file in self.files:
            if absent := sorted(set(self.columns) - set(_data_columns(file))):
                raise InputError(f"{file} has no column {listed(absent)}. Every file needs every item.")
            try:
                # Buffered reading keeps a large row group from being loaded whole.
                with pq.ParquetFile(file, buffer_size=_READ_BUFFER, pre_buffer=False) as reader:
                    start, (_, attrs) = 0, parquet_description(reader.schema_arrow.metadata or {})
                    for batch in reader.iter_batches(n_rows, columns=self.columns, use_threads=False):
                        frame = batch.to_pandas(ignore_metadata=True, split_blocks=True, use_threads=False)
                        frame.attrs = attrs
                        yield frame[self.columns], f"{file}, after row {start:,}" if start else str(file)
                        start += len(frame)
            except (pa.ArrowException, OSError) as error:
                raise _unreadable(file, error) from error


class DaskFrame:
    """A Dask DataFrame, computed by whichever scheduler Dask is set to use."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame
        self.columns = list(frame.columns)
        self.variables: dict[str, Variable] = {}

    def select(self, columns: Sequence[Any]) -> "DaskFrame":
        return DaskFrame(self.frame[list(columns)])

    def fold(self, work: Work[Result], merge: Merge[Result]) -> Result | None:
        return _folded(self.frame.to_delayed(), work, merge).compute()

    def scores(self, prepare: Prepare, names: np.ndarray) -> Any:
        """The scores of every row, as a lazy Dask DataFrame with the same index and partitions."""
        from dask import delayed
        from dask.graph_manipulation import clone

        blank = pd.DataFrame(columns=names, dtype=float)

        def framed(part: pd.DataFrame, score: Score) -> pd.DataFrame:
            with single_blas():
                return pd.DataFrame(score(part) if len(part) else blank.to_numpy(), part.index, names)

        # The digest reads copies of the tasks, or else every partition would wait in memory for its scores.
        sample = _folded(clone(self.frame.to_delayed()), _part_digest, _merged_digests)
        score = delayed(lambda found: found and prepare(found[0]))(sample)
        return self.frame.map_partitions(framed, score, meta=dict.fromkeys(names, float))


Partitions = ParquetFolder | DaskFrame


def _says_more(variable: Variable) -> bool:
    """Whether a column has labels or missing codes."""
    return bool(variable.label or variable.value_labels or variable.missing_values or variable.missing_ranges)


def _folded(parts: Sequence[Any], work: Work[Result], merge: Merge[Result]) -> Any:
    from dask import delayed

    attempt, merged = delayed(partial(_attempt, work)), delayed(partial(_merged, merge))
    level = [attempt(k, part, f"partition {k}") for k, part in enumerate(parts)]
    # A fixed tree gives the same sums whichever worker is first, and holds few results at a time.
    while len(level) > 1:
        level = [merged(*level[k : k + 2]) for k in range(0, len(level), 2)]
    return level[0]


def digest(parts: Partitions) -> pd.DataFrame | None:
    """An even sample of the rows, and a row for each answer that it lacks. A small table is its own."""
    found = parts.fold(_part_digest, _merged_digests)
    return None if found is None else found[0]


def _part_digest(number: int, part: pd.DataFrame) -> Digest:
    return _thinned(part, np.random.default_rng(number).random(len(part)))


def _merged_digests(first: Digest, second: Digest) -> Digest:
    return _thinned(pd.concat([first[0], second[0]], ignore_index=True), np.append(first[1], second[1]))


def _thinned(rows: pd.DataFrame, keys: Floats) -> Digest:
    n_even = ROWS_TO_JUDGE - ROWS_TO_JUDGE // 10
    if len(rows) <= ROWS_TO_JUDGE:
        return rows, keys
    kept = keys <= np.partition(keys, n_even)[n_even]
    for _, column in rows.items():
        seen = column[kept].unique()
        if len(seen) <= MAX_CATEGORIES:
            new = np.flatnonzero(~column.isin(seen))
            kept[new[~column.iloc[new].duplicated()][:MAX_CATEGORIES]] = True
    return rows[kept], keys[kept]


def partitions_of(data: Any) -> Partitions | None:
    """`data` as parts, or None if it is held in memory."""
    if isinstance(data, str | os.PathLike):
        return ParquetFolder(data)
    # Whoever has a Dask frame has imported Dask, and nobody else should have to.
    dask = sys.modules.get("dask.dataframe")
    if dask is not None and isinstance(data, dask.DataFrame):
        return DaskFrame(data)
    return data if isinstance(data, ParquetFolder) else None


def warn_from_worker(note: Note) -> None:
    """Warn in the user's session, even from a worker of a cluster."""
    if distributed := sys.modules.get("distributed"):
        with suppress(ValueError):  # This is no worker.
            distributed.get_worker()
            distributed.warn(OrdimWarning(note))
            return
    warn([note])


def _attempt(work: Work[Result], number: int, frame: pd.DataFrame, where: str) -> Result | None:
    checkpoint()
    if not len(frame):
        return None
    try:
        with single_blas():
            return work(number, frame)
    except InputError as error:
        raise type(error)(f"In {where}: {error}") from error


def _merged(merge: Merge[Result], first: Result | None, second: Result | None = None) -> Result | None:
    if first is None or second is None:
        return second if first is None else first
    return merge(first, second)


def _schema(file: Path) -> pa.Schema:
    try:
        return pq.read_schema(file)
    except (pa.ArrowException, OSError) as error:
        raise _unreadable(file, error) from error


def _data_columns(file: Path) -> list[str]:
    """A file's columns, less those that hold the index of the frame that wrote it."""
    schema = _schema(file)
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    return [name for name in schema.names if name not in index]


def _unreadable(file: Path, error: Exception) -> InputError:
    return InputError(f"Cannot read {file} as Parquet ({error}). Other kinds of file go through read_survey.")
