"""Whatever is done to a file, its parser ends in a dataset or a clear error."""

import os
import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from headwater.errors import InputError
from headwater.readers.cf.netcdf_classic import declared_size
from headwater.readers.objects import as_dataset
from tests.readers.conftest import flat, parse_here, series
from tests.readers.test_providers import CPT, SAMPLES
from tests.readers.test_tables import MONTHS, SPELLINGS, TWELVE

quick = settings(
    max_examples=int(os.environ.get("HEADWATER_EXAMPLES", 60)),
    suppress_health_check=list(HealthCheck),
)
TEXTS = (
    SAMPLES
    | {
        name: SPELLINGS[name]
        for name in ("titles", "grouped", "long", "json split", "json records", "%d-%b-%y")
    }
    | {
        "by month": f"id,WY,{MONTHS}\na,2020,{TWELVE}\n",
        "in parts": "year,month,day,hour,lat,lon,x\n2020,1,1,0,5,6,1\n2020,1,2,0,7,8,2\n",
        "runs": "init,lead_day,member,q\n2020-01-01,1,a,1\n2020-01-01,2,b,2\n",
        "seasons": "SEAS YR TOTAL ANOM\nDJF 1950 24.7 -1.5\nJFM 1950 25.1 -1.3\n",
        "online": 'STATION,NAME,DATE,PRCP,PRCP_ATTRIBUTES\nUSC00000001,A,2020-01-01,1.52,",X,7"\n',
        "grid": f"{CPT}cpt:field=p, cpt:S=2020-10-01, cpt:T=2020-12/02, cpt:row=Y, cpt:col=X, "
        "cpt:nrow=2, cpt:ncol=2\n\t8\t9\n5\t1\t2\n4\t2\t3\n",
    }
)
PIECES = st.sampled_from([
    "", "\n", ",", ";", "\t", " ", '"', "#", "-", ".", "/", "0", "13", "0000", "9999", "1e999",
    "nan", "9" * 30, "²", "٣", "é", "date", "year", "lat", "id", "value", "[", "{", "null",
    "Jan", "cpt:",
])  # fmt: skip
OPTIONS = st.sampled_from([
    {}, {}, {}, {"step": "month"}, {"aggregate": "sum"}, {"variable": "v"}, {"first_year": 1990},
    {"lead_days": 1}, {"decimal": "comma"}, {"impossible": "missing"}, {"drop": "*a*"},
    {"step": "year", "aggregate": "mean"}, {"lead_days": 0, "members": "*", "runs": "unbroken"},
])  # fmt: skip


def sound(dataset):
    for variable in dataset.variables.values():
        found = variable.read(slice(None))
        assert found.shape == (len(dataset.periods), *dataset.row_shape)
        assert not np.isinf(found).any()


@pytest.mark.parametrize("name", TEXTS)
@quick
@given(
    edits=st.lists(
        st.tuples(st.integers(0, 400), st.integers(0, 3), PIECES), min_size=1, max_size=4
    ),
    options=OPTIONS,
    declared=st.booleans(),
)
def test_mangled_text(tmp_path, name, edits, options, declared):
    tokens = re.findall(r"\w+|\W", TEXTS[name])
    for position, length, piece in edits:
        position %= len(tokens)
        tokens[position : position + length] = [piece]
    (path := tmp_path / "file").write_text("".join(tokens), "utf-8")
    with suppress(InputError):
        sound(parse_here([path], **options, format=name if declared and name in SAMPLES else None))


@quick
@given(position=st.integers(4, 200), byte=st.integers(0, 255), keep=st.integers(4, 400))
def test_mangled_classic_headers(tmp_path, position, byte, keep):
    path = tmp_path / "file"
    series([1, 2], [0, 1], time_attributes={"units": "days since 2000-1-1"}).to_netcdf(
        path, format="NETCDF3_CLASSIC"
    )
    data = bytearray(path.read_bytes())
    data[position] = byte
    path.write_bytes(data[:keep])
    with suppress(InputError):
        assert declared_size(path) >= 0


AXES = st.lists(
    st.sampled_from(
        ["lat", "lon", "station", "level", "member", "number", "L", "step", "init", "x"]
    ),
    unique=True,
    max_size=4,
)
ENTRIES = st.lists(st.sampled_from([0, 0.5, 1, 1.5, 2, 24, 31, 48, -1, 1e12, np.nan]), max_size=3)
UNITS = st.sampled_from([
    "", "days", "hours", "months", "days since 2000-01-01", "months since 1960-01-01",
    "hours since 0001-01-01", "ages since never", 5,
])  # fmt: skip


@settings(quick, max_examples=5 * quick.max_examples)
@given(data=st.data(), names=AXES, step=st.sampled_from([None, "day", "month"]))
def test_odd_axes(data, names, step):
    axes = {"time": ("time", data.draw(ENTRIES), {"units": "days since 2000-01-01"})}
    axes |= {name: (name, data.draw(ENTRIES), {"units": data.draw(UNITS)}) for name in names}
    shape = [len(axis[1]) for axis in axes.values()]
    with suppress(InputError):
        sound(as_dataset(xr.Dataset({"tp": (list(axes), np.ones(shape))}, axes), step))


@quick
@given(
    numbers=st.lists(st.floats(-8, 8).map(lambda each: round(each, 2)), min_size=2, max_size=9),
    style=st.sampled_from(
        [(",", "."), (";", ","), ("\t", ","), (";", "."), ("|", "."), (" ", ".")]
    ),
    form=st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%Y%m%d", "%d-%b-%Y"]),
)
def test_what_is_written_is_read(tmp_path, numbers, style, form):
    table = pd.DataFrame({"date": pd.date_range("1999-12-28", periods=len(numbers)), "x": numbers})
    table.to_csv(tmp_path / "file", sep=style[0], decimal=style[1], date_format=form, index=False)
    assert flat(parse_here([tmp_path / "file"])) == numbers
