"""Dates and durations as SPSS, Stata and SAS hold them: as numbers, whose format says what they count."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from ordim.core.arrays import Floats
from ordim.survey.formats.contents import Program

TimeKind = Literal["date", "datetime", "duration"]

_DAY = 86_400
_WEEKS = 52


def _seconds_at(date: str) -> int:
    return int(np.datetime64(date, "s").astype(np.int64))


_FIRST, _END = _seconds_at("0001-01-01"), _seconds_at("10000-01-01")
_SPSS_ZERO, _STATA_ZERO = _seconds_at("1582-10-14"), _seconds_at("1960-01-01")


@dataclass(frozen=True)
class Clock:
    """Counts steps of `unit` seconds from `zero` (seconds since 1970), or else parts of years from 1960."""

    kind: TimeKind
    zero: int = 0
    unit: float = 1
    per_year: int = 0

    def seconds(self, numbers: Floats) -> Floats:
        if not self.per_year:
            return numbers * self.unit + self.zero
        known = np.abs(numbers) < 1e9
        years, parts = np.divmod(np.where(known, numbers, 0).astype(np.int64), self.per_year)
        months, days = (0, 7 * parts) if self.per_year == _WEEKS else (parts * 12 // self.per_year, 0)
        first = np.datetime64("1960-01") + (12 * years + months).astype("m8[M]")
        return np.where(known, first.astype("M8[s]").astype(np.int64) + days * _DAY, np.nan)

    def numbers(self, seconds: Floats) -> Floats:
        steps = (seconds - self.zero) / self.unit
        return np.round(steps) if self.unit < 1 else steps

    def read(self, numbers: pd.Series) -> pd.Series:
        """Dates or durations, which are blank outside the years 1 to 9999."""
        seconds = self.seconds(numbers.to_numpy(dtype=float))
        known = (seconds >= _FIRST) & (seconds < _END)
        whole, fraction = np.divmod(np.where(known, seconds, 0), 1)
        # Beside the seconds since 1582, a float is not sure of the microseconds.
        ticks = whole.astype(np.int64) * 10**6 + np.round(fraction * 1e5).astype(np.int64) * 10
        times = ticks.view("m8[us]" if self.kind == "duration" else "M8[us]")
        column = pd.Series(times, numbers.index).where(known)
        return column.dt.date if self.kind == "date" and not np.any(ticks % (_DAY * 10**6)) else column


_CLOCKS: dict[Program, dict[str, Clock]] = {
    "SPSS": {
        r"([AEJS]?DATE|QYR|MOYR|WKYR)[\d.]*": Clock("date", _SPSS_ZERO),
        r"(DATETIME|YMDHMS)[\d.]*": Clock("datetime", _SPSS_ZERO),
        r"[DM]?TIME[\d.]*": Clock("duration"),
    },
    "Stata": {
        r"%-?t?d.*": Clock("date", _STATA_ZERO, _DAY),
        r"%-?t[cC][HhMmSs:._]+([aA]\.?[mM]\.?)?": Clock("duration", unit=1e-3),
        r"%-?t[cC].*": Clock("datetime", _STATA_ZERO, 1e-3),
        **{
            rf"%-?t{letter}.*": Clock("date", per_year=n)
            for letter, n in {"w": _WEEKS, "m": 12, "q": 4, "h": 2}.items()
        },
    },
    "SAS": {
        r"(DATE|(MMDDYY|DDMMYY|YYMMDD)[BCDNPS]?|WEEKDAT[EX]|(IS|[BE])8601DA)[\d.]*": Clock(
            "date", _STATA_ZERO, _DAY
        ),
        r"(DATETIME|DATEAMPM|MDYAMPM|DTDATE|(IS|[BE])8601D[TN])[\d.]*": Clock("datetime", _STATA_ZERO),
        r"(TIME|TIMEAMPM|HHMM|TOD|(IS|[BE])8601TM)[\d.]*": Clock("duration"),
    },
}
FORMATS: dict[Program, dict[TimeKind, str]] = {
    "SPSS": {"date": "DATE11", "datetime": "DATETIME20", "duration": "TIME11"},
    "Stata": {"date": "%td", "datetime": "%tc", "duration": "%tcHH:MM:SS"},
}
"""The formats in which dates from elsewhere are written."""


def clock_of(program: Program, format: str) -> Clock | None:
    """What a column in this format counts, or None if it holds ordinary numbers."""
    clocks = _CLOCKS.get(program, {})
    return next((clock for pattern, clock in clocks.items() if re.fullmatch(pattern, format)), None)


def as_seconds(column: pd.Series) -> tuple[Floats, TimeKind]:
    """NumPy's dates as seconds since 1970, or its durations as seconds, and which they are."""
    if column.dtype.kind == "m":
        return column.to_numpy("m8[us]") / np.timedelta64(1, "s"), "duration"
    seconds = (column.to_numpy("M8[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    return seconds, "datetime" if np.any(seconds % _DAY > 0) else "date"


def is_zoned(column: pd.Series) -> bool:
    """Whether a column of pandas's or Arrow's dates has a time zone."""
    return getattr(getattr(column.dtype, "pyarrow_dtype", column.dtype), "tz", None) is not None


def duration_text(duration: pd.Timedelta) -> str:
    """Hours, minutes and seconds, such as 30:15:00."""
    seconds, microseconds = divmod(abs(duration) // pd.Timedelta(1, "us"), 10**6)
    sign = "-" if duration < pd.Timedelta(0) else ""
    fraction = f".{microseconds:06d}".rstrip(".0")
    return f"{sign}{seconds // 3600:02d}:{seconds // 60 % 60:02d}:{seconds % 60:02d}{fraction}"
