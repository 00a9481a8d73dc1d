"""The networks of an ENSO analysis beside scikit-learn's, on the same bootstrap samples."""

import time
import warnings
from functools import partial
from typing import Any

import numpy as np
from sklearn.neural_network import MLPRegressor

import headwater
from benchmarks._common import DATA, cpu_seconds, megabytes
from headwater.arrays import Floats
from headwater.enso.analyser import Analyser
from headwater.enso.spec import AnalysisSpec
from headwater.solvers.tanh_networks import RESTRAINTS, fit_networks

_SAMPLES, _STARTS, _REPEATS = 10, 30, 40
_PEERS: dict[str, dict[str, Any]] = {"adam, its default": {}, "lbfgs": {"solver": "lbfgs"}}


def _theirs(x: Floats, y: Floats, counts: Floats, beyond: Floats, options: dict[str, Any]) -> float:
    """Prints its figures, and returns the seconds for a network."""
    errors, reaches, spent = [], [], 0.0
    for count in counts:
        rows = np.repeat(np.arange(len(x)), count.astype(int))
        networks = [
            MLPRegressor(hidden_layer_sizes=(3,), activation="tanh", random_state=seed, **options)
            for seed in range(_STARTS)
        ]
        started = time.process_time()
        for network in networks:
            network.fit(x[rows, None], y[rows])
        spent += time.process_time() - started
        each = [np.mean((network.predict(x[rows, None]) - y[rows]) ** 2) for network in networks]
        errors.append(min(each))
        reaches.append(np.abs(networks[np.argmin(each)].predict(beyond[:, None])).max())
    print(_figures(spent / _STARTS / len(counts), errors, max(reaches) / np.abs(y).max()))
    return spent / _STARTS / len(counts)


def _figures(seconds: float, errors: Any, reach: float) -> str:
    return f"{1000 * seconds:.3f} ms a network; error {np.mean(errors):.4f}; reach {reach:.2f}"


def _compare(x: Floats, y: Floats, winters: np.ndarray) -> None:
    rng, size = np.random.default_rng(1), winters.max() + 1
    counts = rng.multinomial(size, np.full(size, 1 / size), _SAMPLES)[:, winters].astype(float)
    starts, beyond = rng.random((_SAMPLES, _STARTS, 2, 3)), np.linspace(x.min() - 2, x.max() + 2)
    peers = []
    for name, options in _PEERS.items():
        print(f"  scikit-learn ({name}): ", end="")
        peers.append(_theirs(x, y, counts, beyond, options))
    for name, restraint in RESTRAINTS.items():
        fit = partial(fit_networks, x, y, counts, starts, restraint)
        networks, seconds = fit(), cpu_seconds(fit, _REPEATS) / _SAMPLES / _STARTS
        errors = np.average(((networks(x) - y) ** 2).mean(axis=2), axis=1, weights=counts)
        reach = np.abs(networks(beyond)).max() / np.abs(y).max()
        ratios = " and ".join(f"{each / seconds:.0f}x" for each in peers)
        print(
            f"  Headwater ({name}): {_figures(seconds, errors, reach)}; {ratios}; {megabytes(fit)}"
        )


def main() -> None:
    warnings.simplefilter("ignore")  # scikit-learn does not always converge
    print("Error is the best start's, in training. Reach is the largest output within two standard")
    print("deviations of the index's range, as a share of the largest training value.")
    data = {
        "sst": headwater.read(DATA / "sst-cobe2/cobe2_pacific_1deg_1950-2009.nc"),
        "land": headwater.read(DATA / "nclimdiv/nclimdiv_1895-2022.nc"),
    }
    for variable, components in (("tavg", 8), ("precip", 12)):
        spec = AnalysisSpec.model_validate(
            {
                "index": {"dataset": "sst"},
                "response": {"dataset": "land", "variable": variable},
                "last_year": 2002,
                "components": components,
            }
        )
        sample = Analyser(spec, data).sample
        y = sample.scores[:, :components]
        print(f"{variable}:")
        _compare(sample.index, y / y.std(), sample.winter_numbers)
        started = time.process_time()
        headwater.analyse(spec, data)
        print(f"  The whole analysis, of 24,000 networks: {time.process_time() - started:.1f} s")
