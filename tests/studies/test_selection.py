import numpy as np
import pytest

import headwater
from headwater.errors import InputError
from headwater.simulation import simulate_climate
from tests.specs import NINO34, datasets, winter

CLIMATE = simulate_climate(years=70, degrees=10, signal=0.95)
DATA = datasets(CLIMATE) | {
    "late": CLIMATE.sst.sel(time=slice("1975", None)),
    "early": CLIMATE.sst.sel(time=slice("1974")),
}
BASE = {
    key: value for key, value in winter(target={"keep_locations": True}).items() if key != "method"
}


def linear(name, **predictor):
    return {"name": name, "method": {"kind": "linear"}, "predictors": [NINO34 | predictor]}


@pytest.fixture(scope="module")
def selection():
    candidates = [
        linear("elsewhere", index="nzi"),
        linear("late", dataset="late"),
        linear("signal"),
    ]
    return headwater.select(BASE | {"candidates": candidates}, DATA)


def test_records_of_different_length_are_scored_on_identical_cases(selection):
    board = selection.leaderboard
    assert (board.first_year, board.last_year, {entry.n for entry in board.entries}) == (
        2003,
        2029,
        {27},
    )
    references = [
        entry.overall["crps"].value / (1 - entry.overall["crpss"].value)
        for entry in (e.by_location[0] for e in board.entries)
    ]
    np.testing.assert_allclose(references, references[0])


def test_differences_are_paired(selection):
    best, second, worst = selection.leaderboard.entries
    assert worst.name == "elsewhere"
    assert worst.versus_best.crpss.high < 0
    gap, own = second.versus_best.crpss, second.overall["crpss"]
    assert gap.value == pytest.approx(own.value - best.overall["crpss"].value)
    assert gap.high - gap.low < own.high - own.low, "shared luck must cancel"
    assert [place.location for place in worst.by_location] == [
        "area_mean",
        "north",
        "middle",
        "south",
    ]
    assert all(place.versus_best.msess.value < 0 for place in worst.by_location)
    assert len(selection.leaderboard.pairs) == 3


def test_choosing_uses_only_earlier_years(selection):
    picks = selection.leaderboard.choosing_from_the_past.picks
    assert picks[0].name == "elsewhere", "with no past, the first listed"
    assert picks[-1].name != "elsewhere"


def test_among_useless_candidates_the_winner_flatters_and_the_honest_score_does_not():
    boxes = [
        {"south": -40, "north": -30, "west": west, "east": west + 10}
        for west in range(140, 260, 10)
    ]
    spec = winter(
        validation={"kind": "holdout"},
        candidates=[linear(f"box{i}", index=None, region=box) for i, box in enumerate(boxes)],
    )
    del spec["method"]
    boards = [
        headwater.select(spec, datasets(simulate_climate(seed, degrees=10, signal=0))).leaderboard
        for seed in range(3)
    ]
    assert np.mean([board.entries[0].overall["msess"].value for board in boards]) > 0.02
    assert np.mean([board.choosing_from_the_past.overall["msess"].value for board in boards]) < 0


def test_an_existing_model_supplies_what_is_left_out():
    model = headwater.train(winter(), DATA)
    board = headwater.select(
        {"candidates": [{"model": "mine"}, {}]}, DATA, models={"mine": model}
    ).leaderboard
    entries = {entry.name: entry for entry in board.entries}
    assert entries["mine"].overall["crpss"] == model.skill.overall["crpss"]
    assert entries["auto"].method == "auto"


@pytest.mark.parametrize(
    ("candidates", "cause"),
    [
        ([linear("a", dataset="early"), linear("b", dataset="late")], "no common years"),
        ([linear("a"), linear("a")], "two candidates are called 'a'"),
        ([linear("a"), linear("b", variable="wind")], "Candidate 'b': There is no variable"),
        ([linear("a"), {"model": "other"}], "another target"),
    ],
)
def test_bad_selections_name_the_cause(candidates, cause):
    models = {"other": headwater.train(winter(target={"locations": ["north"]}), DATA)}
    with pytest.raises(InputError, match=cause):
        headwater.select(BASE | {"candidates": candidates}, DATA, models=models)
