"""The exact solver beside cvxpy, on the problem of Stevens et al. (880 predictors, 50 years)."""

from functools import cache, partial

import cvxpy as cp
import numpy as np

from benchmarks._common import megabytes, paper_problem, seconds
from headwater.arrays import Floats
from headwater.solvers.graph import Graph, correlation_graph
from headwater.solvers.gtv import ExactSolver
from headwater.solvers.path import snake
from headwater.solvers.reference import state_problem
from headwater.validation.tuning import blocks

PAPER_PENALTIES = (0.013, 0.0007)
GRID = snake(np.logspace(-1, 1, 10) / 25, np.logspace(-3, -1, 10) / 25)
PEERS = ("SCS", "OSQP", "CLARABEL")
_SAMPLES = 6


def _cvxpy_problem(rows: np.ndarray, graph: Graph) -> cp.Problem:
    x, y, weights = paper_problem()
    scale = np.sqrt(2 * weights[rows] / len(rows))
    return state_problem(scale[:, None] * x[rows], scale * y[rows], graph, np.ones(graph.nodes))


def _solve(problem: cp.Problem, solver: str, pair: Floats | tuple[float, float]) -> None:
    problem.param_dict["l1"].value, problem.param_dict["tv"].value = pair
    problem.solve(solver, warm_start=True)


@cache
def cvxpy_warm_fit(threshold: float, solver: str) -> float:
    """Mean seconds a fit over the grid. Each sampled fit starts from its neighbour's answer."""
    graph = correlation_graph(paper_problem()[0], threshold)
    problem, times = _cvxpy_problem(blocks(50, 5)[0][0], graph), []
    for index in np.linspace(5, len(GRID) - 5, _SAMPLES).astype(int):
        _solve(problem, solver, GRID[index - 1])
        times.append(seconds(partial(_solve, problem, solver, GRID[index])))
    return float(np.mean(times))


def main() -> None:
    x, y, weights = paper_problem()
    graph, folds = correlation_graph(x, 0.5), blocks(50, 5)

    def cold() -> None:
        pair = np.array([[PAPER_PENALTIES]])
        ExactSolver(graph).solve(x, y[:, None], pair, weights=weights, fit_intercept=False)

    def grid() -> None:
        solver = ExactSolver(graph)
        for rows, _ in folds:
            solver.solve(
                x[rows], y[rows, None], GRID[None], weights=weights[rows], fit_intercept=False
            )

    def cvxpy_cold(solver: str) -> None:
        _solve(_cvxpy_problem(np.arange(50), graph), solver, PAPER_PENALTIES)

    cold()  # compiles
    fits = len(folds) * len(GRID)
    for job, work, theirs in (
        ("cold fit", cold, {s: seconds(partial(cvxpy_cold, s)) for s in PEERS}),
        ("5-fold 10x10 grid", grid, {s: fits * cvxpy_warm_fit(0.5, s) for s in PEERS}),
    ):
        ours = seconds(work, 9)
        peers = ", ".join(f"{name} {time:.2f} s" for name, time in theirs.items())
        ratio = min(theirs.values()) / ours
        print(f"{job}: {ours * 1000:.1f} ms, {megabytes(work)}; {peers}; {ratio:,.0f}x")
