"""`auto` and `gtv` find a signal that was planted in a simulated ocean."""

import numpy as np

import headwater
from headwater.simulation import COHERENCE, SIGNAL_REGION, simulate_climate, simulate_ensemble
from tests.methods.worlds import ocean_and_rain
from tests.specs import FIELD, winter

CELLS = FIELD | {"box_degrees": 10}


def trials(method, count, signal, *, seed=0, years=46, coherence=COHERENCE, graphs=None, **changes):
    """Each location is a trial: a target with noise of its own."""
    data = ocean_and_rain(seed, count, signal, years=years, coherence=coherence)
    changes = {"validation": {"kind": "expanding", "first_year": 1921}} | changes
    return headwater.train(winter(method, target={"combine": None}, **changes), data, graphs)


def test_auto_is_skilful_and_calibrated_where_there_is_signal():
    skills = [trials("auto", 8, signal=0.8, seed=seed).skill for seed in range(4)]
    assert (
        np.mean([place.verdict == "skilful" for each in skills for place in each.by_location]) > 0.6
    )
    assert 0.75 < np.mean([each.overall["coverage80"].value for each in skills]) < 0.86


def test_gtv_finds_the_planted_cluster():
    holdout = {"kind": "holdout", "first_year": 1951}
    table = trials(
        "gtv", 4, signal=0.85, years=56, predictors=[CELLS], validation=holdout
    ).coefficients
    inside = SIGNAL_REGION.holds(table["latitude"], table["longitude"])
    assert inside.mean() < 0.12
    assert (table["coefficient"][inside] > 0).mean() > 0.6
    assert table["coefficient"][inside].sum() > 0.7 * table["coefficient"].abs().sum()


def test_a_better_graph_gives_a_better_forecast():
    """Forty years show faint patches only through noise. Forty runs show them plainly."""
    data = {
        "sst": simulate_climate(degrees=10).sst,
        "runs": simulate_ensemble(degrees=10, coherence=0.3),
    }
    graphs = {"runs": headwater.build_graph({"dataset": "runs", "predictor": CELLS}, data)}

    def skill(graph, seed):
        method = {"kind": "gtv", "graph": graph, "thresholds": [0.2, 0.5], "steps": 5}
        model = trials(
            method,
            3,
            0.8,
            seed=seed,
            years=66,
            coherence=0.3,
            graphs=graphs,
            predictors=[CELLS],
            validation={"kind": "holdout", "first_year": 1941},
        )
        return model.skill.overall["msess"].value

    gains = [skill("runs", seed) - skill(None, seed) for seed in range(8)]
    assert np.mean(gains) > 2 * np.std(gains, ddof=1) / np.sqrt(len(gains))
