import numpy as np
import pytest

from tests.readers.conftest import grib, starts, values


def first_cell(dataset, name=None):
    return np.round(values(dataset, name)[..., 0].astype(float), 2).tolist()


@pytest.mark.parametrize(
    "windows",
    [
        [(0, 24, 10), (0, 48, 14)],
        [(0, 12, 4), (12, 24, 6), (24, 36, 1), (36, 48, 3), (48, 60, 9)],
        [(0, 6, 1), (0, 12, 4), (12, 18, 2), (12, 24, 6), (24, 48, 4)],
    ],
    ids=["from the start", "in pieces", "in buckets that restart"],
)
def test_rain_is_counted_once(load, windows):
    files = [grib(last, cm / 100, since=first, name="tp") for first, last, cm in windows]
    dataset = load(*files)
    assert (dataset.leads.offsets, first_cell(dataset)) == ([0, 1], [[[0.1], [0.04]]])


def test_members_runs_and_daily_means(load):
    dataset = load(
        b"".join(
            grib(step, 280 + step / 12 + 10 * member, start=start, member=member)
            for start in (20200108, 20200101)
            for member in (0, 1)
            for step in (0, 12, 24)
        )
    )
    assert (starts(dataset), dataset.members) == (["2020-01-01", "2020-01-08"], ("0", "1"))
    assert first_cell(dataset) == [[[281.5, 291.5]]] * 2
    assert dataset.locations.latitudes.tolist() == [40, 41]


@pytest.mark.parametrize("edition", [1, 2])
def test_analyses_are_observations(load, edition):
    dataset = load(grib(0, 280, edition=edition) + grib(0, 270, start=20200102, edition=edition))
    assert (dataset.leads, first_cell(dataset)) == (None, [280, 270])


def test_part_of_a_day_is_named_so(load):
    assert list(load(grib(24, 0.03, since=18, name="tp")).variables) == ["tp_6h"]


def test_faults(refusal):
    assert "different values" in str(refusal(grib(24, 280) + grib(24, 281)))
    assert "truncated" in str(refusal(grib(24, 280) + grib(48, 281)[:-20]))
    assert "several runs a day" in str(refusal(grib(24, 280) + grib(24, 281, dataTime=1200)))
