"""How often an ENSO analysis is right, on simulated records of 53 years with a known response."""

import numpy as np
import pandas as pd

import headwater
from headwater.enso.simulation import simulate_enso

_TRIALS = 200


def _trial(seed: int, quadratic: float, curves: str) -> dict[str, float]:
    world = simulate_enso(seed, quadratic=quadratic)
    spec = {"index": {"dataset": "sst"}, "response": {"dataset": "land"}, "curves": curves}
    found = headwater.analyse(
        spec | {"replicates": 100, "starts": 10, "strongest": 0},
        {"sst": world.sst, "land": world.land},
    )
    x = world.index[np.isin(world.sst.time.dt.month, [11, 12, 1, 2, 3])]
    errors, covered = [], []
    for index in (-1.5, -0.5, 0.5, 1.5, 2):
        at, table = x.mean() + index * x.std(), found.scenario(index).table()
        truth = world.linear * (at - x.mean()) + world.quadratic * (at**2 - (x**2).mean())
        errors.append((table["value"] - truth) ** 2)
        covered.append((table["low"] < truth) & (truth < table["high"]))
    return {
        "called nonlinear": found.summary.response.nonlinear,
        "any discovery": bool(found.maps["patterns"]["nonlinear"].columns()["discovery"].any()),
        "nonlinear share": found.summary.response.nonlinear_share,
        "squared error": float(np.mean(errors)),
        "in 90%": float(np.mean(covered)),
        "in 90% at +2": float(np.mean(covered[-1])),
    }


def main() -> None:
    rows = {
        (f"{quadratic} x²", curves): pd.DataFrame(
            [_trial(5000 + trial, quadratic, curves) for trial in range(_TRIALS)]
        ).mean()
        for quadratic, curves in ((0, "smooth"), (0.5, "smooth"), (0.5, "free"))
    }
    print(f"SIMULATED DATA, {_TRIALS} trials a row")
    print(pd.DataFrame(rows).T.round(3).to_string())
