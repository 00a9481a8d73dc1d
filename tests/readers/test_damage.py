"""Damaged workbooks and NetCDF-4 files, read as users read them: in the parser's own process."""

import io
import os
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import headwater
from headwater.errors import InputError
from tests.readers.conftest import flat
from tests.readers.test_tables import ROWS, workbook

EXAMPLES = int(os.environ.get("HEADWATER_EXAMPLES", 60)) // 6  # a refusal costs a new process
XML_PIECES = (
    "", "<", "0", "-1", "1e999", "NaN", "99999999", "2958466", "ZZZ1", "A0", "s", "b", "e", "d",
    "inlineStr", "&#0;", "&x;", "é",
)  # fmt: skip


def outcome(path):
    """The values, or None for a refusal that names a cause."""
    try:
        return flat(headwater.read(path))
    except InputError as error:
        assert "unknown way" not in str(error), "an exception that no reader expects"
        return None


def damaged(data, random):
    """Cut short, or with a few bytes overwritten, lost or added."""
    at, length = random.integers(8, len(data)), random.integers(1, 9)
    ends = [b"", random.bytes(length) + data[at + length :], data[at + length :], b"\0" + data[at:]]
    return data[:at] + ends[random.choice(4, p=[0.1, 0.7, 0.1, 0.1])]


@pytest.mark.parametrize("seed", range(EXAMPLES))
def test_a_damaged_workbook_is_refused_or_read_as_it_was(save, seed):
    sound = workbook(flows=ROWS)
    found = outcome(save(damaged(sound, np.random.default_rng(seed))))
    assert found in (None, [1234.5, 3, None, None, 0.25, None])


@pytest.mark.parametrize("seed", range(EXAMPLES))
def test_a_workbook_with_faulty_xml_ends_in_values_or_a_cause(save, seed):
    random, sound = np.random.default_rng(seed), zipfile.ZipFile(io.BytesIO(workbook(flows=ROWS)))
    chosen = random.choice(["sheet1.xml", "sheet1.xml", "sheet1.xml", "styles.xml", "workbook.xml"])
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as book:
        for name in sound.namelist():
            tokens = re.findall(r"[\w.]+|\W", sound.read(name).decode())
            if name.endswith(chosen):
                words = [n for n, token in enumerate(tokens) if token[0].isalnum()]
                tokens[random.choice(words[len(words) // 3 :])] = random.choice(XML_PIECES)
            book.writestr(name, "".join(tokens))
    found = outcome(save(archive.getvalue()))
    assert found is None or all(value is None or np.isfinite(value) for value in found)


@pytest.mark.parametrize("seed", range(EXAMPLES))
def test_a_damaged_netcdf_4_file_is_refused_or_read_as_it_was(save, seed):
    values = np.random.default_rng(0).uniform(0, 30, (40, 3, 4)).round(2)
    axes = {"time": pd.date_range("2020", periods=40), "lat": [1.0, 2, 3], "lon": [5.0, 6, 7, 8]}
    sound = save(xr.DataArray(values, axes, name="sst"), encoding={"sst": {"zlib": True}})
    found = outcome(save(damaged(sound.read_bytes(), np.random.default_rng(seed))))
    # Only compressed values have a checksum, so damage to an axis may move them.
    assert found is None or sorted(found) == sorted(values.ravel())
