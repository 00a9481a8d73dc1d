"""A file just past each limit is refused by name, within the parser's own memory and time."""

import io
import zipfile

import netCDF4
import numpy as np
import pytest

import headwater
from headwater.errors import InputError
from tests.readers.conftest import grib
from tests.readers.test_tables import workbook


def rows(count, cells="1"):
    return "".join(f"{day},{cells}\n" for day in np.arange(count).astype("M8[D]").astype(str))


def text(content):
    return lambda path: path.write_text(content())


def sized(megabytes):
    def write(path):
        with path.open("wb") as file:
            file.write(b"date,x\n")
            file.truncate(megabytes * 2**20)

    return write


def sheet_with(extra, repeats=1):
    """A small table, with more XML after its rows."""

    def write(path):
        sound = zipfile.ZipFile(io.BytesIO(workbook(a=[["date", "x"], ["2020-01-01", 1]])))
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
            for name in sound.namelist():
                before, end, after = sound.read(name).partition(b"</sheetData>")
                with book.open(name, "w") as part:
                    part.writelines([before, *[extra] * repeats * bool(end), end, after])

    return write


def netcdf(chunks=None, padding=1, **sizes):
    """It declares values and holds none. Megabytes of ``padding`` let it declare more."""

    def write(path):
        with netCDF4.Dataset(path, "w") as file:
            for name, size in (sizes | {"a": padding, "b": 2**20}).items():
                file.createDimension(name, size)
            for name in sizes.keys() & {"lat", "lon"}:
                file.createVariable(name, "f8", (name,))[:] = np.linspace(0, 80, sizes[name])
            time = file.createVariable("time", "f8", ("time",))
            time[:], time.units = np.arange(sizes["time"]), "days since 1600-01-01"
            file.createVariable("x", "f4", tuple(sizes), chunksizes=chunks)
            file.createVariable("padding", "u1", ("a", "b"))[:] = 1

    return write


def far_cell(column):
    return f'<row r="1000000"><c r="{column}1000000"><v>1</v></c></row>'.encode()


GRID = {"lat": 1000, "lon": 1000}
PAST = {
    "at most 256 MB": sized(257),
    "20,000 columns": text(lambda: "date" + ",x" * 20_000 + "\n" + rows(2, "1," * 20_000)),
    "Line 2 is longer than 1,048,576": text(lambda: "date,x\n" + rows(2, "1" * 2**20)),
    "Line 202 is longer than": text(lambda: "date,x\n" + rows(200) + rows(2, "1" + "," * 2**20)),
    "JSON may hold 8,000,000": text(lambda: "[" + "[]," * 8_000_001 + "[]]"),
    "JSON cannot be read": text(lambda: "[" * 10**6),
    "unpack to 512 MB": sheet_with(b" " * 2**20, 513),
    "span 33,554,432 cells": sheet_with(far_cell("AI")),
    "Line 1000000 has a value in column 32": sheet_with(far_cell("AF")),
    "more than 150,000,000 values": text(
        lambda: (
            "date,site,x\n"
            + "".join(
                f"{row},s{n % 1000},1\n"
                for n, row in enumerate(rows(190_000, "").replace(",", "").split())
            )
        )
    ),
    "200,000 periods, not 200,001": netcdf(time=200_001),
    "unpacks to more than the 17,179,869,184": netcdf((1, 100, 100), 18, time=4400, **GRID),
    "4,000,000,000 values": netcdf((1, 100, 100), 18, time=4050, **GRID),
    "chunks of over 256 MB": netcdf((70, 1000, 1000), time=70, **GRID),
    "10,000,000 locations": netcdf((1, 100, 100), time=2, lat=4000, lon=4000),
    "5,000 variables and levels": netcdf(time=2, level=5001),
    "50,000,000 values a period": netcdf((1, 1, 100, 100), time=2, member=51, **GRID),
}


@pytest.mark.parametrize("refusal", PAST)
def test_a_file_past_a_limit_is_refused(tmp_path, refusal):
    PAST[refusal](path := tmp_path / "file")
    with pytest.raises(InputError, match=refusal):
        headwater.read(path)
    path.unlink()


def test_grib_messages_are_counted_before_any_is_read(refusal, monkeypatch):
    monkeypatch.setattr("headwater.readers.grib.messages.MAX_GRIB_MESSAGES", 2)
    assert "may hold 2 messages" in str(refusal(grib(24, 280) * 3))
