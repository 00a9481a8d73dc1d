"""Climate indices as NOAA's PSL, CPC and NCEI and Australia's Bureau of Meteorology write them."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from headwater.data.periods import season_step
from headwater.errors import InputError
from headwater.readers.context import Context
from headwater.readers.tables.cells import Cells
from headwater.readers.tables.dates import from_parts
from headwater.readers.tables.delimited import read_cells

# A value can fill its field and touch the one before it, as in "1.5-999.9".
_NUMBER = r"-?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d+)?"
_YEAR_ROW = re.compile(r"\s*[12]\d{3}[\s-][-\d\s.]*")
_CPC_MISSING = (-999.9, -99.99, -99.9, 99.99)
_Rows = dict[int, list[float]]  # by line


def _numbers(line: str) -> list[float]:
    return [float(found) for found in re.findall(_NUMBER, line)]


def _by_month(tables: dict[str, _Rows], missing: tuple[float, ...], months: int) -> Cells:
    """Running means are filed under their middle month, or of two, under the second."""
    names, lines, rows = [], [], []
    for name, table in tables.items():
        for line, row in table.items():
            if (
                len(row) > 13
                or (len(row) < 13 and line != max(table))
                or not 1000 <= row[0] <= 3000
            ):
                raise InputError(f"Line {line} must hold a year and twelve values.")
            names.append(name)
            lines.append(line)
            rows.append(row + [np.nan] * (13 - len(row)))
    array = np.array(rows).reshape(-1, 13)
    row_of, month = np.nonzero(~np.isnan(array[:, 1:]) & ~np.isin(array[:, 1:], missing))
    columns = {
        "date": pa.array(from_parts(array[row_of, 0].astype(int), month + 1 - months // 2)),
        "variable": pa.array(names, pa.string()).take(row_of),
        "value": pa.array(array[row_of, month + 1]),
    }
    return Cells(columns, np.array(lines)[row_of], step=season_step(months))


def _described(cells: Cells, words: str, context: Context) -> Cells:
    """Niño indices are temperatures, and their titles say whether they are anomalies."""
    if re.search(r"\bONI\b|\bni[nñ]o ?(anom|\d)", words, re.I) and not re.search(
        "standardi|multivariate", words, re.I
    ):
        anomaly = re.search(r"anom|\bONI\b", words, re.I)
        context.note("A Niño index was taken to be in degC.")
        return replace(
            cells, units={"": "degC"}, description="Niño SST" + " anomaly" * bool(anomaly)
        )
    return cells


def psl(text: str, context: Context) -> Cells:
    """The first and last year, a line for each year, the code for a missing value, then notes."""
    lines = [
        (n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip() and line[0] != "#"
    ]
    rows: _Rows = {}
    for number, line in lines[1:]:
        if not _YEAR_ROW.fullmatch(line):
            break
        rows[number] = _numbers(line)
    after = [line for _, line in lines[1 + len(rows) :]]
    if (
        not after
        or not re.fullmatch(_NUMBER, after[0].strip())
        or any(len(row) != 13 for row in rows.values())
    ):
        raise InputError(
            f"Line {max(rows, default=1)}, or the next, is amiss. A PSL index has twelve "
            "values a year, and then a line with its code for a missing value. Is the file "
            "truncated?"
        )
    notes = " ".join(after[1:])
    running = re.search(r"\b(\d)[ -]months? (running|seasons)", notes, re.I)
    months = (
        int(running[1])
        if running
        else 3
        if re.search(r"\bR?ONI\b", notes)
        else 2
        if "MEI" in notes
        else 1
    )
    if months > 1:
        context.note(f"The file's notes say that each value is a mean of {months} months.")
    name = context.options.variable or "value"
    return _described(_by_month({name: rows}, (float(after[0]),), months), notes, context)


def cpc(text: str, context: Context) -> Cells:
    """Seasons or months in rows, or else one or two tables of years by months."""
    if header := re.search(r"(?im)^[ \t]*(SEAS\s+YR|YR\s+MON|YR\s+MTH)\b.*$", text):
        # Each region's anomalies stand beside it, all under the heading ANOM.
        named = re.sub(r"(?i)(NINO\S+)(\s+)ANOM", r"\1\2\1_ANOM", header[0]).replace("MTH", "MON")
        cells = read_cells(text[: header.start()] + named + text[header.end() :])
        sea = "NINO" in named.upper() or bool(cells.column("total", "anom"))
        return replace(cells, units={"": "degC"} if sea else {}, missing=_CPC_MISSING)
    tables: dict[str, _Rows] = {}
    titles: list[str] = []
    rows = None
    for number, line in enumerate(text.split("\n"), 1):
        if re.match(r"(?i)\s*year\s+jan\s", line):
            name = "standardized" if "STANDARDIZED" in "".join(titles[-2:]).upper() else "value"
            if name in tables:
                raise InputError(f"Line {number} starts a second table. Keep one.")
            rows = tables[name] = {}
        elif rows is not None and re.match(r"\s*\d", line):
            if not _YEAR_ROW.fullmatch(line):
                raise InputError(f"Line {number} must hold a year and twelve values.")
            rows[number] = _numbers(line)
        elif line.strip():
            titles.append(line)
    context.note("The codes -999.9, -99.99, -99.9 and 99.99 mean missing, as in NOAA's indices.")
    return _described(_by_month(tables, _CPC_MISSING, 1), " ".join(titles), context)


def rmm(text: str, context: Context) -> Cells:
    """Two lines of notes, then the date, RMM1, RMM2, phase, amplitude and a label."""
    pattern = re.compile(
        r"\s*(\d{4})\s+(\d\d?)\s+(\d\d?)" + rf"\s+({_NUMBER})" * 4 + r"(\s+\D.*|\s*)"
    )
    rows = {}
    for number, line in enumerate(text.split("\n"), 1):
        if found := pattern.fullmatch(line):
            rows[number] = found.groups()[:7]
        elif re.match(r"\s*\d", line):
            raise InputError(
                f"Line {number} must hold a year, month, day, RMM1, RMM2, phase and amplitude."
            )
    table = np.array(list(rows.values()), float).reshape(-1, 7)
    table[:, 3:][np.abs(table[:, 3:]) >= 999] = np.nan
    headings = ("year", "month", "day", "RMM1", "RMM2", "phase", "amplitude")
    columns = {heading: pa.array(values) for heading, values in zip(headings, table.T, strict=True)}
    return Cells(columns, np.array(list(rows)), step="day")
