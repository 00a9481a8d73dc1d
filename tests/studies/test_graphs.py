import tracemalloc

import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator
from scipy.signal import detrend

import headwater
from headwater.data.locations import Grid
from headwater.data.regrid import bilinear
from headwater.errors import InputError
from headwater.simulation import simulate_climate, simulate_ensemble
from headwater.studies.graphs import summarise
from tests.specs import FIELD, datasets, winter

DATA = datasets(simulate_climate(years=30, degrees=10))
RUNS = simulate_ensemble(members=4, years=20, degrees=10)
CELLS = FIELD | {"box_degrees": 10}


def graph_of(runs, predictor=CELLS, **options):
    return headwater.build_graph(
        {"dataset": "runs", "predictor": predictor, **options}, DATA | {"runs": runs}
    )


def test_each_member_is_detrended_and_scaled_before_they_are_pooled():
    values = (
        np.nan_to_num(RUNS.sst.to_numpy().astype(float))
        .reshape(4, 20, 12, -1)[:, :, 6:10]
        .reshape(4, 20, -1)
    )
    anomalies = detrend(values, axis=1)
    pooled = (anomalies / np.maximum(anomalies.std(axis=1, keepdims=True), 1e-9)).reshape(80, -1)
    expected = pooled.T @ pooled / 80
    graph = graph_of(
        RUNS.assign(
            sst=(RUNS.sst * [[[[1]]], [[[1.1]]], [[[1]]], [[[0.9]]]]).assign_attrs(units="degC")
        )
    )
    np.testing.assert_allclose(graph.covariance, expected, atol=1e-4)
    summary = summarise(graph)
    assert (summary.predictors, summary.members, summary.years_per_member) == (360, 4, 20)
    edges = {count.threshold: count.edges for count in summary.edge_counts}
    assert edges[0.5] == (np.abs(np.triu(expected, 1)) > 0.5).sum()


def test_bilinear_weights_match_scipy_and_close_round_the_globe():
    rng = np.random.default_rng(0)
    grid, field = Grid(np.linspace(-80, 80, 9), np.arange(0, 360, 30.0)), rng.normal(size=(9, 12))
    north, east = rng.uniform(-80, 80, 200), rng.uniform(0, 360, 200)
    oracle = RegularGridInterpolator(
        (grid.latitudes, np.arange(0, 361, 30)), np.c_[field, field[:, 0]]
    )
    np.testing.assert_allclose(
        bilinear(grid, north, east - 360) @ field.ravel(), oracle(np.c_[north, east])
    )


def test_a_regional_grid_is_not_stretched_round_the_globe():
    grid = Grid(np.array([0.0, 10]), np.array([100.0, 110, 120]))
    assert bilinear(grid, np.array([5.0, 5, 14, 16]), np.array([124.0, 250, 110, 110])).sum(
        axis=1
    ).tolist() == [1, 0, 1, 0]


def test_whole_fields_are_never_held():
    runs = simulate_ensemble(members=40, years=12, degrees=5)
    tracemalloc.start()
    graph_of(runs, FIELD)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < runs.sst.nbytes / 5


@pytest.mark.parametrize(
    ("runs", "options", "cause"),
    [
        (RUNS.sel(lon=slice(140, 200)), {}, "does not cover the predictors"),
        (RUNS, {"first_year": 1965}, "Too few years"),
        (DATA["sst"], {}, "must be a free-running climate simulation"),
    ],
)
def test_unfit_simulations_are_refused(runs, options, cause):
    with pytest.raises(InputError, match=cause):
        graph_of(runs, **options)


def test_a_graph_of_other_predictors_is_refused():
    spec = winter({"kind": "gtv", "graph": "runs"}, predictors=[CELLS | {"months": "Jun-Oct"}])
    with pytest.raises(InputError, match="does not cover 96 of the predictors"):
        headwater.train(spec, DATA, {"runs": graph_of(RUNS)})


def test_full_shrinkage_is_the_observed_graph_and_the_weight_is_tuned():
    def train(**method):
        spec = winter(
            {"kind": "gtv", "steps": 4, "rule": "least_error", **method},
            predictors=[CELLS],
            validation={"kind": "holdout", "first_year": 1985},
        )
        return headwater.train(spec, DATA, {"runs": graph_of(RUNS)})

    np.testing.assert_allclose(
        train(graph="runs", shrinkage=1).hindcast["crps"], train().hindcast["crps"], rtol=1e-4
    )
    surface = train(graph="runs", shrinkage=[0, 0.5, 1]).diagnostic("skill_surface")
    assert set(surface["shrinkage"]) == {0, 0.5, 1}
    assert surface["msess"][surface["chosen"]].item() == pytest.approx(surface["msess"].max())
