import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

from headwater.data.basins import basin_means, read_basins
from headwater.data.loading import load
from headwater.data.reshape import coarsen, cut
from headwater.errors import InputError
from tests.versions.made_up import field, polygons, ring, stations, values_of

LATITUDES, LONGITUDES = np.arange(-88, 90, 2.0), np.arange(0, 360, 2.0)
NOISE = np.random.default_rng(0).normal(size=(len(LATITUDES), len(LONGITUDES)))
GLOBE = field(NOISE, LATITUDES, LONGITUDES)


@pytest.mark.parametrize(("west", "east"), [(-2, 2), (358, 2), (358, -358)])
def test_a_cut_across_the_meridian_in_any_convention(west, east):
    part = cut(GLOBE, {"south": 0, "north": 2, "west": west, "east": east})
    assert part.locations.longitudes.tolist() == [0, 2, 358]
    assert_array_equal(values_of(part)[0], NOISE[44:46][:, [0, 1, -1]].ravel())


def test_a_cut_never_comes_out_empty_or_guesses():
    with pytest.raises(InputError, match="No location lies"):
        cut(GLOBE, {"south": 0.5, "north": 1})
    with pytest.raises(InputError, match="coordinates"):
        cut(stations([1]), {"south": 0})


def test_coarsening_keeps_the_global_mean_where_cells_straddle_boxes():
    whole = field(
        np.random.default_rng(1).normal(size=(60, 120)),
        np.arange(-88.5, 90, 3),
        np.arange(0, 360, 3),
    )
    means = [
        np.average(values_of(each)[0], weights=each.locations.area)
        for each in (whole, coarsen(whole, 10))
    ]
    assert means[0] == pytest.approx(means[1], abs=1e-12)


def test_a_box_weighs_by_area_and_needs_half_of_it():
    values = [[1, 1, nan, nan], [4, 4, nan, 7]]
    boxes = coarsen(field(values, [15, 45], [15, 45, 75, 105]), 60)
    low, high = np.diff(np.sin(np.radians([0, 30, 60])))
    assert (boxes.locations.latitudes.tolist(), boxes.locations.longitudes.tolist()) == (
        [30],
        [30, 90],
    )
    assert_allclose(values_of(boxes), [[(low + 4 * high) / (low + high), nan]])
    with pytest.raises(InputError, match="finer"):
        coarsen(GLOBE, 1)


def test_a_basins_mean_and_area_match_dense_sampling():
    outline = [[-3.3, 40.1], [5.2, 42.7], [1.1, 51.4], [-3.3, 40.1]]
    means = basin_means(GLOBE, polygons(wedge=outline))
    east, north = np.meshgrid(np.arange(-4, 6, 0.01) + 0.005, np.arange(40, 52, 0.01) + 0.005)
    weights = shapely.contains_xy(shapely.Polygon(outline), east, north) * np.cos(np.radians(north))
    cells = NOISE[np.round((north + 88) / 2).astype(int), np.round(east / 2).astype(int)]
    assert values_of(means)[0, 0] == pytest.approx(np.average(cells, weights=weights), abs=5e-4)
    km2 = weights.sum() * (6371 * np.radians(0.01)) ** 2
    assert means.locations.area[0] == pytest.approx(km2, rel=5e-4)


def test_a_basin_split_at_the_antimeridian_is_one_place():
    halves = [[ring(179, -1, 180, 1)], [ring(-180, -1, -179, 1)]]
    means = basin_means(GLOBE, {"type": "MultiPolygon", "coordinates": halves})
    assert values_of(means)[0, 0] == pytest.approx(NOISE[44, 90])
    assert abs(means.locations.longitude[0]) == pytest.approx(180)


def test_a_basin_that_is_partly_missing_is_missing():
    grid = field([[2, 4, 2, 4], [2, nan, 2, nan]], [-0.5, 0.5], [0.5, 1.5])
    basins = polygons(both=ring(0, -1, 2, 1), west=ring(0, -1, 1.05, 1))
    assert_allclose(values_of(basin_means(grid, basins)), [[3, 2.2 / 1.05], [nan, 2]])
    with pytest.raises(InputError, match="covers under 90% of these basins: wide"):
        basin_means(grid, polygons(wide=ring(0, -1, 3, 1)))


@pytest.mark.parametrize(
    ("geojson", "cause"),
    [
        (polygons(a=ring(500000, 4e6, 510000, 4.1e6)), "not in degrees"),
        (polygons(a=ring(40, -120, 41, -119)), "longitude, then latitude"),
        (polygons(a=ring(179, 0, -179, 1)), "antimeridian"),
        (polygons(a=ring(0, 0, 1, 1)[:-1]), "closed rings"),
        (polygons(a=ring(0, 0, 0, 1)), "no area"),
        ({"type": "Point", "coordinates": [0, 0]}, "not a polygon"),
        ({"type": "FeatureCollection", "features": [{}, {}]}, "basin_id"),
        ({"features": 3}, "not GeoJSON"),
    ],
)
def test_bad_polygons_are_refused_with_the_cause(geojson, cause):
    with pytest.raises(InputError, match=cause):
        read_basins(geojson)


_NUMBERS = st.floats(-100, 100) | st.sampled_from([None, "1", nan, 1e308, [], {}])


@settings(max_examples=150)
@given(st.lists(st.lists(st.integers(-80, 80) | _NUMBERS, min_size=2, max_size=3), max_size=5))
def test_any_ring_gives_a_basin_or_a_clear_error(points):
    try:
        assert read_basins(polygons(a=points + points[:1])).locations.area[0] > 0
    except InputError as error:
        assert "asin" in str(error) or "Areas" in str(error)


def test_a_global_year_cuts_to_the_pacific_record(real_data):
    box = {"south": -60, "north": 65, "west": 80, "east": -70}
    year = load(real_data / "sst-cobe2/year1997.nc", **box)
    record = load(real_data / "sst-cobe2/cobe2_pacific_1deg_1950-2009.nc")
    assert_allclose(values_of(year), record.variables["sst"].read(slice(564, 576)), atol=0.0051)
