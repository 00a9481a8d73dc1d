"""Lasso paths of 100 penalties beside scikit-learn's, each at its default accuracy."""

import warnings
from functools import partial

import numpy as np
from sklearn.linear_model import lasso_path

from benchmarks._common import megabytes, paper_problem, seconds
from headwater.arrays import Floats
from headwater.solvers.graph import Graph
from headwater.solvers.gtv import ExactSolver


def _simulated(rows: int, columns: int) -> tuple[Floats, Floats]:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 5)) @ rng.normal(size=(5, columns)) / 2 + rng.normal(
        size=(rows, columns)
    )
    return x, x[:, :10].sum(axis=1) + 3 * rng.normal(size=rows)


def _ours(x: Floats, y: Floats, alphas: Floats) -> None:
    pairs = np.c_[2 * alphas, 0 * alphas][None]
    ExactSolver(Graph.empty(x.shape[1])).solve(x, y[:, None], pairs, fit_intercept=False)


def main() -> None:
    warnings.simplefilter("ignore")  # scikit-learn does not always converge
    problems = {"Pacific": paper_problem()[:2]} | {
        f"simulated {rows}x{columns}": _simulated(rows, columns)
        for rows, columns in ((30, 8), (50, 3500), (1830, 35), (500, 1000))
    }
    for name, (x, y) in problems.items():
        alphas = np.abs(x.T @ y).max() / len(x) * np.logspace(0, -2, 100)
        _ours(x, y, alphas)
        ours = seconds(partial(_ours, x, y, alphas), 5)
        theirs = seconds(partial(lasso_path, np.asfortranarray(x), y, alphas=alphas), 5)
        print(
            f"{name}: {ours * 1000:.1f} ms; scikit-learn {theirs * 1000:.1f} ms; "
            f"{theirs / ours:.1f}x; {megabytes(partial(_ours, x, y, alphas))}"
        )
