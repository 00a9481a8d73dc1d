"""The compiled land model, against a plain one written from the equations."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.integrate import quad, solve_ivp
from scipy.optimize import brentq

from headwater.hydrology.evaporation import oudin
from headwater.hydrology.kernel import BANDS, OUTPUTS, STATE_ROWS, STORES, advance
from headwater.hydrology.model import simulate
from headwater.hydrology.parameters import DEFAULTS, PARAMETERS, within_ranges
from headwater.hydrology.search import Search, efficiencies


def weather(days, seed=0):
    rng = np.random.default_rng(seed)
    season = np.sin(np.arange(days) * 2 * np.pi / 120)
    air = 3 - 12 * season + rng.normal(0, 3, days)
    return np.c_[rng.gamma(0.3, 25, days), air, np.maximum(air + 5, 0) / 6].astype(np.float32)


def run(parameters, forcing, state=None, outputs=OUTPUTS):
    runs = np.zeros(parameters.shape[1], int)
    state = np.zeros((STATE_ROWS, len(runs))) if state is None else state
    return advance(parameters, state, forcing[None], runs, runs, len(forcing), outputs)


def soaked_in(held, capacity, shape, water):
    """Fill every point of the capacity distribution by the same depth, by numerical integration."""
    deepest = (1 + shape) * capacity

    def stored(level):
        return quad(lambda i: (1 - i / deepest) ** shape, 0, min(level, deepest), epsabs=1e-11)[0]

    if held >= stored(deepest) or water == 0:
        return 0.0
    return stored(brentq(lambda level: stored(level) - held, 0, deepest) + water) - held


def drained(water, capacity, conductivity):
    def rate(_, w):
        return -conductivity * (w / capacity) ** 9

    return water - solve_ivp(rate, (0, 1), [water], "LSODA", rtol=1e-10, atol=1e-10).y[0, -1]


def plain_model(values, forcing):
    p = SimpleNamespace(**dict(zip(PARAMETERS, values, strict=True)))
    capacity, soil = [40, p.middle_capacity, p.bottom_capacity], [0.0, 0.0, 0.0]
    packs, colds, reaches = [0.0] * 5, [0.0] * 5, [0.0, 0.0]
    for rain, temperature, demand in forcing.astype(float):
        water = bare = 0
        for band, height in enumerate((-0.4, -0.2, 0, 0.2, 0.4)):
            air = temperature - 0.0065 * height * p.relief
            frozen = np.interp(air - p.snow_threshold, [-2, 2], [1, 0])
            packs[band] += frozen * rain * p.catch_factor
            cover = packs[band] / (packs[band] + p.full_cover)
            degrees = air - p.melt_threshold + colds[band] * p.pack_memory / (1 - p.pack_memory)
            colds[band] = min(degrees, 0) * (1 - p.pack_memory)
            melt = max(degrees, 0) * (p.melt_factor + p.melt_by_sun * demand) * (0.1 + 0.9 * cover)
            melt = min(melt, packs[band])
            packs[band] -= melt
            water += ((1 - frozen) * rain * p.catch_factor + melt) / 5
            bare += (1 - cover) / 5

        soaked = soaked_in(soil[0] + soil[1], capacity[0] + capacity[1], p.infiltration, water)
        soil[0] += soaked
        soil[1] += max(soil[0] - 40, 0)
        soil[0] = min(soil[0], 40)
        for upper in (0, 1):
            room = capacity[upper + 1] - soil[upper + 1]
            down = min(drained(soil[upper], capacity[upper], p.conductivity), room)
            soil[upper] -= down
            soil[upper + 1] += down
        ws, ds, wetness = p.baseflow_bend, p.baseflow_share * p.baseflow_bend, soil[2] / capacity[2]
        baseflow = p.baseflow_max * ds / ws * wetness
        if wetness > ws:
            baseflow += p.baseflow_max * (1 - ds / ws) * ((wetness - ws) / (1 - ws)) ** 2
        baseflow = min(baseflow, soil[2])
        soil[2] -= baseflow

        demand, taken = demand * p.demand_factor * bare, []
        shallow = demand * (1 - p.deep_roots)
        for layer in range(3):
            asked = [0.3 * shallow, shallow - sum(taken), demand - shallow][layer]
            stress = min(soil[layer] / capacity[layer] / p.stress_point, 1)
            taken.append(min(asked * stress, soil[layer]))
            soil[layer] -= taken[-1]
        flow = water - soaked + baseflow
        for reach in (0, 1):
            reaches[reach] += flow
            flow = reaches[reach] / (1 + p.travel_days / 2)
            reaches[reach] -= flow
        yield sum(soil), soil[0], sum(packs) / 5, sum(taken), flow


def test_matches_the_plain_model():
    forcing = weather(130)
    sets = np.c_[DEFAULTS, within_ranges(np.random.default_rng(1).random((len(DEFAULTS), 3)))]
    ours = run(sets, forcing)
    assert (ours.max(axis=1) > 1).all(), "every process takes part"
    for number, values in enumerate(sets.T):
        expected = np.transpose(list(plain_model(values, forcing)))
        np.testing.assert_allclose(ours[..., number], expected, atol=1e-5)


def test_water_is_conserved_and_stays_in_bounds_at_the_corners_of_the_ranges():
    rng, forcing = np.random.default_rng(2), weather(3000)
    forcing[::400, 0], forcing[1000:2000, 0] = 900, 0  # floods, and a long drought
    shares = np.c_[rng.integers(0, 2, (len(DEFAULTS), 100)), rng.random((len(DEFAULTS), 31))]
    sets, state = within_ranges(shares), np.zeros((STATE_ROWS, 131))
    soil, top, _, evaporation, runoff = outputs = run(sets, forcing, state)
    p = dict(zip(PARAMETERS, sets, strict=True))
    held = state[: len(STORES)].sum(axis=0) + state[len(STORES) :][:BANDS].mean(axis=0)
    fallen = forcing[:, 0].sum(dtype=float) * p["catch_factor"]
    np.testing.assert_allclose(held + (evaporation + runoff).sum(axis=0), fallen, rtol=1e-13)
    assert outputs.min() > -1e-12
    assert top.max() <= 40 + 1e-9
    assert (soil <= 40 + p["middle_capacity"] + p["bottom_capacity"] + 1e-9).all()


def test_a_run_does_not_depend_on_its_neighbours_or_on_where_it_pauses():
    forcing, sets = (
        weather(200),
        within_ranges(np.random.default_rng(3).random((len(DEFAULTS), 70))),
    )
    state = np.zeros((STATE_ROWS, 1))
    alone = [run(sets[:, [66]], part, state) for part in (forcing[:77], forcing[77:])]
    np.testing.assert_array_equal(np.concatenate(alone, axis=1), run(sets, forcing)[..., [66]])


def test_potential_evaporation_follows_the_published_sunlight():
    # FAO-56, example 8: 32.2 MJ/m² on 3 September at 20° S.
    days, air = np.array(["2001-09-03"] * 2, "M8[D]"), np.array([[15.0], [-9.0]])
    found = oudin(days, air, np.array([-20.0]))[:, 0]
    assert found == pytest.approx([32.2 / 2.45 * 0.2, 0], abs=0.005)


def test_efficiencies_follow_their_definitions():
    observed, simulated = np.array([1, 2, np.nan, 3, 6.0]), np.array([2, 2, 99, 5, 7.0])
    r = np.corrcoef([1, 2, 3, 6], [2, 2, 5, 7])[0, 1]
    found = efficiencies(simulated[:, None], observed)
    assert found["nse"][0] == pytest.approx(1 - 6 / 14)
    assert found["kge"][0] == pytest.approx(
        1 - np.linalg.norm([r - 1, (18 / 14) ** 0.5 - 1, 1 / 3])
    )


def test_the_search_recovers_a_known_basin_and_follows_its_seed():
    forcing, one = weather(1500), np.zeros(1, int)
    truth = within_ranges(np.random.default_rng(4).uniform(0.2, 0.8, (len(DEFAULTS), 1)))
    flow = np.r_[
        np.full(365, np.nan), simulate(truth, forcing[None], one, ("runoff",), 1500).ravel()
    ]
    known = np.where(np.arange(1500) < 1100, flow, np.nan)

    def later_nse(values):
        runoff = simulate(values[:, None], forcing[None], one, ("runoff",), 1500)[0]
        return efficiencies(runoff[1100 - 365 :], flow[1100:])["nse"][0]

    assert later_nse(DEFAULTS) < 0.9 < 0.99 < later_nse(Search(generations=80).best(forcing, known))
    a, again, b = (
        Search(generations=2, seed=seed, fixed={"relief": 750}).best(forcing, known)
        for seed in (1, 1, 2)
    )
    assert a.tolist() == again.tolist() != b.tolist()
    assert a[list(PARAMETERS).index("relief")] == 750
