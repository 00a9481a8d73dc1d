"""All data here is simulated."""

import numpy as np
import pytest

from benchmarks._plain_rodeo import PlainMultiLLR
from headwater.errors import InputError
from headwater.solvers.local_regression import fit_folds
from headwater.solvers.multillr import _remove, multillr


def problem(seed, day="2005-05-02", delta=29, locations=5, first="1998-01-01"):
    """y follows the first local candidate, the first shared one and the constant, which is last."""
    rng = np.random.default_rng(seed)
    days = np.arange(np.datetime64(first), np.datetime64("2006-01-01"))
    local = list(rng.normal(size=(3, len(days), locations)))
    shared = np.column_stack([rng.normal(size=(len(days), 2)), np.ones(len(days))])
    normal = 10 + rng.normal(size=locations) + 0.2 * np.sin(np.arange(len(days)) / 58.13)[:, None]
    y = normal + local[0] + shared[:, :1] * rng.normal(size=locations) + 0.3 * local[1]
    y += rng.normal(size=y.shape)
    local[2] = 1e5 + 300 * local[2]  # like pressure in pascals
    target = int(np.searchsorted(days, np.datetime64(day)))
    names = ("days", "y", "normal", "local", "shared", "target", "delta")
    return dict(zip(names, (days, y, normal, local, shared, target, delta), strict=True))


def check(given):
    forecast, kept = multillr(**given)
    plain_forecast, plain_kept = PlainMultiLLR(**given).run()
    np.testing.assert_array_equal(kept, plain_kept)
    np.testing.assert_allclose(forecast, plain_forecast, rtol=1e-8)
    assert 0 < kept.sum() < len(kept)
    assert np.isfinite(forecast).any()
    return forecast, kept


@pytest.mark.parametrize("delta", [29, 43])
@pytest.mark.parametrize(
    "day", ["2005-05-02", "2004-02-29", "2004-03-29", "2005-03-01", "2005-01-03", "2004-12-31"]
)
def test_matches_the_plain_loop_with_gaps_and_leap_days(day, delta):
    given = problem(int(day[-2:]) + delta, day, delta)
    rng = np.random.default_rng(delta)
    for field in (given["y"], *given["local"], given["shared"]):
        for start in rng.integers(given["target"] - 60, size=8):
            field[start : start + 40, rng.integers(field.shape[1])] = np.nan
    check(given)


@pytest.mark.parametrize("first", ["1996-02-28", "1996-02-29", "1996-03-01"])
def test_a_record_may_start_beside_a_leap_day(first):
    check(problem(1, "2001-02-28", first=first))


def test_keeps_what_matters_and_drops_noise():
    given = problem(0, locations=200)
    given["local"][2] -= 1e5
    forecast, kept = multillr(**given)
    assert kept[[0, 3, 5]].all() and not kept[[2, 4]].any()
    assert np.std(forecast - given["y"][given["target"]]) < 1.2


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["copy", "sum", "zero", "one fold", "one location"])
def test_matches_the_plain_loop_on_collinear_candidates(kind, seed):
    given = problem(seed, locations=4)
    first, second, _ = given["local"]
    extra = {"sum": first - 2 * second, "zero": 0 * first}.get(kind, first.copy())
    if kind == "one fold":  # singular only when that year is held out
        extra[830:900] += np.random.default_rng(seed).normal(size=(70, 4))
    if kind == "one location":
        extra[:, 1:] = np.random.default_rng(seed).normal(size=(len(extra), 3))
    given["local"].append(extra)
    check(given)


@pytest.mark.parametrize("day", ["2005-05-02", "2004-02-29", "2004-03-29"])
def test_nothing_after_the_last_observable_row_has_any_effect(day):
    given = problem(2, day)
    forecast, kept = multillr(**given)
    target, last = given["target"], given["target"] - given["delta"]
    given["y"][last + 1 :] = np.random.default_rng(0).normal(0, 1e3, given["y"][last + 1 :].shape)
    for field in (*given["local"], given["shared"]):
        field[last + 1 : target] = field[target + 1 :] = np.nan
    np.testing.assert_array_equal(multillr(**given)[0], forecast)
    np.testing.assert_array_equal(multillr(**given)[1], kept)
    given["y"][last] += 1
    assert (multillr(**given)[0] != forecast).all()


def test_a_short_record_or_a_missing_feature_costs_only_that_location():
    given = problem(3, locations=12)
    given["y"][:-600, 0] = np.nan
    given["local"][0][given["target"], 1] = np.nan
    given["local"].append(np.random.default_rng(0).normal(size=given["y"].shape))
    given["local"][3][:, 2] = np.nan
    forecast, kept = check(given)
    assert kept[0] and not kept[3]
    assert np.flatnonzero(np.isnan(forecast)).tolist() == [0, 1]


@pytest.mark.parametrize("missing", [slice(-300, None), slice(-500)], ids=["stops", "starts late"])
def test_an_unusable_candidate_is_as_if_it_were_not_given(missing):
    given = problem(4)
    expected, expected_kept = multillr(**given | {"shared": given["shared"][:, 1:]})
    given["shared"][missing, 0] = np.nan
    forecast, kept = multillr(**given)
    np.testing.assert_array_equal(forecast, expected)
    np.testing.assert_array_equal(kept, np.insert(expected_kept, 3, False))
    assert np.isfinite(forecast).all()


@pytest.mark.parametrize("day", ["1998-01-05", "1999-05-02", "2005-05-02"])
def test_no_forecast_without_enough_rows(day):
    given = problem(5, day)
    given["y"][500:] = np.nan
    forecast, kept = multillr(**given)
    assert np.isnan(forecast).all() and not kept.any()


def test_refuses_bad_input():
    given = problem(6)
    monthly = (np.datetime64("1800-01") + np.arange(len(given["days"]))).astype("M8[D]")
    with pytest.raises(InputError, match="every day"):
        multillr(**given | {"days": monthly})
    with pytest.raises(ValueError, match="outside"):
        multillr(**given | {"target": -1})
    with pytest.raises(ValueError, match="delta"):
        multillr(**given | {"delta": 0})


@pytest.mark.parametrize("seed", range(16))
def test_matches_the_plain_loop_when_every_choice_is_close(seed):
    """With nothing to find, the selection turns on small details of the folds and the updates."""
    given = problem(seed, ["2003-02-10", "2004-02-29"][seed % 2], locations=3)
    rng = np.random.default_rng(seed + 100)
    y, (first, second, _) = given["y"], given["local"]
    y[:] = rng.normal(size=y.shape).cumsum(axis=0)
    given["normal"][:] = 0
    given["local"][2] = first - second
    given["local"][2][1100:1170] += rng.normal(size=(70, 3))  # collinear but for one year
    given["local"].append(first.copy())
    check(given)


@pytest.mark.parametrize("seed", range(5))
def test_each_removal_from_a_singular_fit_equals_a_fresh_fit(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(50, 8)), rng.normal(size=50)
    x[:, 5:] = x[:, :4] @ rng.normal(size=(4, 3))
    x /= np.linalg.norm(x, axis=0)
    both, first = np.column_stack([y, x]), np.zeros(1, int)
    gram = (both.T @ both)[..., None]
    fits, kept = fit_folds(gram, 0 * gram[None], first, first)[0], np.ones(8, bool)
    for j in rng.permutation(8)[:-1]:
        _remove(fits, np.flatnonzero(kept), j)
        kept[j] = False
        np.testing.assert_allclose(fits.coef[0], np.linalg.lstsq(x * kept, y)[0], atol=1e-9)
