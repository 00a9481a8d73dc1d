"""The same problem as `ExactSolver`, stated directly in cvxpy. Slow, and meant for audits."""

import cvxpy as cp
import numpy as np
from scipy import sparse

from headwater.arrays import Floats
from headwater.errors import SolverError
from headwater.solvers.graph import Graph
from headwater.solvers.gtv import GraphSolver


def differences(graph: Graph) -> sparse.csr_array:
    """The matrix D for which the total variation is the l1 norm of D b."""
    rows = np.tile(np.arange(graph.edges), 2)
    columns = np.concatenate([graph.tail, graph.head])
    values = np.concatenate([graph.weight, -graph.sign * graph.weight])
    return sparse.csr_array((values, (rows, columns)), shape=(graph.edges, graph.nodes))


def state_problem(x: Floats, y: Floats, graph: Graph, l1_weights: Floats) -> cp.Problem:
    """``|y - Xb|²/2`` plus the penalties, with variable ``coef`` and parameters ``l1``, ``tv``."""
    coef = cp.Variable(graph.nodes, name="coef")
    l1, tv = cp.Parameter(nonneg=True, name="l1"), cp.Parameter(nonneg=True, name="tv")
    variation = cp.norm1(differences(graph) @ coef) if graph.edges else 0.0
    size = cp.norm1(cp.multiply(l1_weights, coef))
    return cp.Problem(cp.Minimize(cp.sum_squares(y - x @ coef) / 2 + l1 * size + tv * variation))


class CvxpySolver(GraphSolver):
    """Clarabel, at tight tolerances. It gives no certificate that can be trusted."""

    def _solve_plain(
        self, x: Floats, y: Floats, penalties: Floats
    ) -> tuple[Floats, Floats, Floats]:
        coef = np.zeros((*penalties.shape[:2], self.graph.nodes))
        objective = np.zeros(penalties.shape[:2])
        for target, pairs in enumerate(penalties):
            problem = state_problem(x, y[:, target], self.graph, self.l1_weights)
            for index, pair in enumerate(pairs):
                problem.param_dict["l1"].value, problem.param_dict["tv"].value = pair
                problem.solve(cp.CLARABEL, tol_gap_abs=1e-11, tol_gap_rel=1e-10, tol_feas=1e-10)
                if problem.status not in cp.settings.SOLUTION_PRESENT:
                    raise SolverError(f"Clarabel ended with status {problem.status!r}.")
                coef[target, index] = problem.var_dict["coef"].value
                objective[target, index] = np.asarray(problem.value, float)
        return coef, objective, np.full_like(objective, np.nan)
