"""Reading a table from whatever holds it. Each format's library is imported when it is needed."""

import csv
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from ordim.core.errors import InputError
from ordim.core.memory import require_memory
from ordim.core.notes import Note
from ordim.survey.formats.archives import (
    COMPRESSIONS,
    archived_sizes,
    data_suffix,
    decompress,
    is_workbook,
    unzip,
)
from ordim.survey.formats.contents import DataTable, Variable, check_size, make_table
from ordim.survey.formats.frames import arrow_frame, as_frame
from ordim.survey.formats.grid import Grid

PARQUET_KEY = b"ordim.variables"

_SIGNATURES = {
    rb"PK\x03\x04|PK\x05\x06": "zip",
    rb"\xd0\xcf\x11\xe0": "Excel",
    rb"\$FL[23]": "SPSS",
    rb"<stata_dta>": "Stata",
    rb"PAR1": "Parquet",
    rb"RD[XAB][23]\r?\n|X\n\0\0\0[\2\3]|B\n[\2\3]\0\0\0|A\r?\n[23]\r?\n\d{6}\r?\n": "R",
    **dict.fromkeys(COMPRESSIONS, "compressed"),
}
_OTHER_ARCHIVES = re.compile(rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd|.{257}ustar[\0 ][0 ][0\0]", re.S)
_SUFFIXES = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".ods"), "Excel"),
    **dict.fromkeys((".sav", ".zsav", ".por"), "SPSS"),
    **dict.fromkeys((".sas7bdat", ".xpt"), "SAS"),
    ".dta": "Stata",
    ".parquet": "Parquet",
    **dict.fromkeys((".rds", ".rda", ".rdata"), "R"),
}
_DATA_SUFFIXES = {*_SUFFIXES, ".xls", ".csv", ".tsv", ".tab", ".txt", ".dat"}


def read_file(path: Path, *, sheet: str | int | None = None, encoding: str | None = None) -> DataTable | Grid:
    """Read a file in any supported format, or a folder of Parquet files. Text and sheets give a grid."""
    with _unpacked(path, sheet) as (path, sheet, notes):
        contents = _read_unpacked(path, sheet, encoding)
    return replace(contents, notes=(*notes, *contents.notes)) if notes else contents


def table_sizes(path: Path) -> dict[str, int]:
    """What `sheet` can choose among: a file's sheets, tables or archived files, each with its size."""
    if file_format(path) == "zip" and len(files := archived_sizes(path, _DATA_SUFFIXES)) > 1:
        return files
    with _unpacked(path, None) as (path, _, _):
        if file_format(path) == "Excel":
            from ordim.survey.formats.workbook import sheet_sizes

            return sheet_sizes(path)
        if file_format(path) == "R":
            from ordim.survey.formats.r_files import frame_sizes

            return frame_sizes(path)
    return {}


def known_suffix(name: str) -> str:
    """The suffix by which a file of this name is read, or none. It is ours, whatever the name holds."""
    return next((suffix for suffix in _DATA_SUFFIXES if suffix == data_suffix(name)), "")


@contextmanager
def _unpacked(path: Path, sheet: str | int | None) -> Iterator[tuple[Path, str | int | None, list[Note]]]:
    """The file outside any archive, `sheet` unless it chose that file, and notes."""
    notes: list[Note] = []
    if file_format(path) not in ("zip", "compressed"):
        yield path, sheet, notes
        return
    with TemporaryDirectory(prefix="ordim-") as folder:
        if file_format(path) == "zip":
            path, sheet, notes = unzip(path, Path(folder), _DATA_SUFFIXES, sheet)
        if file_format(path) == "compressed":
            path = decompress(path, Path(folder))
        yield path, sheet, notes


def _read_unpacked(path: Path, sheet: str | int | None, encoding: str | None) -> DataTable | Grid:
    kind = file_format(path)
    if kind in ("zip", "compressed"):
        raise InputError("it is an archive inside an archive. Unpack it first.")
    if kind == "R":
        from ordim.survey.formats.r_files import read_r

        return read_r(path, sheet, encoding)
    if sheet is not None and kind != "Excel":
        raise InputError("it is not a workbook, so it has no sheets.")
    if kind == "Parquet":
        return _read_parquet(path)
    if kind == "Excel":
        from ordim.survey.formats.workbook import read_workbook

        return read_workbook(path, sheet)
    if kind == "text":
        from ordim.survey.formats.delimited import read_delimited

        return read_delimited(path, encoding)
    from ordim.survey.formats.labelled import read_sas, read_spss, read_stata

    return {"SPSS": read_spss, "Stata": read_stata, "SAS": read_sas}[kind](path, encoding)


@contextmanager
def naming_the_file(path: Path | None) -> Iterator[None]:
    """Turn what stops a file from being read into an error that names it. A frame has no path."""
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"Cannot read {path}: there is no such file.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (InputError, csv.Error) as error:
        raise InputError(f"Cannot {f'read {path}' if path else 'use the table'}: {error}") from error


def frame_table(frame: Any) -> DataTable:
    """The table of a pandas or Polars frame, or of an array. The frame's index is kept."""
    data = frame if isinstance(frame, pd.DataFrame) else as_frame(frame)
    with naming_the_file(None):
        return make_table(data, [Variable(str(name)) for name in data.columns])


def is_survey_file(source: Any) -> bool:
    """Whether `source` is the path of a file that can only be read whole."""
    if not isinstance(source, str | os.PathLike):
        return False
    with naming_the_file(Path(source)):
        return file_format(Path(source)) != "Parquet"


def file_format(path: Path) -> str:
    """Excel, SPSS, Stata, SAS, R, Parquet, zip, compressed or text: by the first bytes, or the suffix."""
    if path.is_dir():
        return "Parquet"
    with path.open("rb") as file:
        start = file.read(512)
    if not start:
        raise InputError("it is empty.")
    if _OTHER_ARCHIVES.match(start):
        raise InputError("it is packed as 7z, RAR, tar or Zstandard. Unpack it first.")
    by_suffix = _SUFFIXES.get(path.suffix.lower(), "text")
    kind = next((kind for signature, kind in _SIGNATURES.items() if re.match(signature, start)), by_suffix)
    return "Excel" if kind == "zip" and (by_suffix == "Excel" or is_workbook(path)) else kind


def parquet_files(path: Path) -> list[Path]:
    """The files of a table in parts, in the order of its rows: by name, with part.9 before part.10.

    Names that begin with "_" or "." are a writer's own records or its unfinished work.
    """
    if path.is_file():
        return [path]
    files = (file for file in path.rglob("*") if file.suffix.lower() in (".parquet", ".parq", ".pq"))
    names = [file.relative_to(path) for file in files if file.is_file()]
    kept = [name.as_posix() for name in names if not any(part.startswith(("_", ".")) for part in name.parts)]
    kept.sort(key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name))
    return [path / name for name in kept]


def _read_parquet(path: Path) -> DataTable:
    import pyarrow.dataset

    files = parquet_files(path)
    if not files:
        raise InputError("it is a folder without Parquet files. Name the survey's file.")
    try:
        dataset = pyarrow.dataset.dataset(
            list(map(str, files)),
            format="parquet",
            partitioning=_partitioning(path, files),
            partition_base_dir=str(path),
        )
        n_rows, n_columns = dataset.count_rows(), len(dataset.schema)
        check_size(n_rows, n_columns)
        require_memory(16 * n_rows * n_columns, "reading it", "Read a sample, or fit from a Dask frame.")
        data = arrow_frame(dataset.to_table())
    except InputError:
        raise
    except (pa.ArrowException, ValueError, KeyError) as error:
        raise InputError(f"it is not a whole Parquet file ({error}). Export it again.") from error
    data = data.reset_index(drop=not any(name and name != "__null_dask_index__" for name in data.index.names))
    described, data.attrs = parquet_description(dataset.schema.metadata or {})
    return make_table(data, [described.get(str(name), Variable(str(name))) for name in data.columns])


def _partitioning(folder: Path, files: list[Path]) -> Any:
    """The columns that folders such as ``site=007`` stand for. A number that would not read back is text."""
    import pyarrow.dataset

    is_number: dict[str, bool] = {}
    for part in (part for file in files for part in file.relative_to(folder).parts[:-1] if "=" in part):
        key, _, value = part.partition("=")
        is_plain = re.fullmatch(r"0|-?[1-9][0-9]{0,8}|__HIVE_DEFAULT_PARTITION__", value) is not None
        is_number[unquote(key)] = is_number.get(unquote(key), True) and is_plain
    if all(is_number.values()):
        return "hive"
    schema = pa.schema({key: pa.int32() if plain else pa.string() for key, plain in is_number.items()})
    return pyarrow.dataset.partitioning(schema, flavor="hive")


def parquet_description(metadata: Mapping[bytes, bytes]) -> tuple[dict[str, Variable], dict[Any, Any]]:
    """The variables that a Parquet file describes, and the `attrs` of the frame that it was written from."""
    try:
        attrs = dict(json.loads(metadata.get(b"PANDAS_ATTRS", b"{}")))
    except (ValueError, TypeError):
        attrs = {}
    return _described(metadata.get(PARQUET_KEY, b"[]")), attrs


def parquet_metadata(variables: list[Variable]) -> bytes:
    """Labels and missing codes, for which Parquet has no place of its own."""
    entries = [{**asdict(each), "value_labels": list(each.value_labels.items())} for each in variables]
    return json.dumps(entries).encode()


def _described(metadata: bytes) -> dict[str, Variable]:
    try:
        return {
            entry["name"]: Variable(
                entry["name"],
                label=str(entry["label"]),
                value_labels=dict(entry["value_labels"]),
                missing_values=tuple(entry["missing_values"]),
                missing_ranges=tuple((low, high) for low, high in entry["missing_ranges"]),
                measure=str(entry.get("measure", "")),
            )
            for entry in json.loads(metadata)
        }
    except (ValueError, KeyError, TypeError) as error:
        raise InputError("its labels are damaged. Export it again.") from error
