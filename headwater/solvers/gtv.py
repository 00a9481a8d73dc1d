"""Graph total variation regression, solved exactly.

Minimises ``(1/n) Σ w_t (y_t - x_t·b - c)² + l1 Σ u_j |b_j| + tv Σ_edges w_jk |b_j - s_jk b_k|``.
`docs/methods/gtv.md` explains the algorithm. The lasso is the case with no edges.
"""

import numpy as np

from headwater.arrays import Floats
from headwater.errors import SolverError
from headwater.solvers.column_generation import solve_path
from headwater.solvers.graph import Graph
from headwater.solvers.network import build_network
from headwater.solvers.path import PathSolver
from headwater.solvers.pool import empty_pool, view_pool

POOL_SLOTS = 1024
# A larger gap than this share of the empty model's objective is a failure, not an answer.
_WORST_GAP = 1e-6


class GraphSolver(PathSolver):
    """The penalties are (l1, tv)."""

    def __init__(self, graph: Graph, l1_weights: Floats | None = None) -> None:
        degree = 2 * float(graph.weight.sum()) / graph.nodes
        super().__init__(np.ones(graph.nodes) if l1_weights is None else l1_weights, degree)
        self.graph = graph


class ExactSolver(GraphSolver):
    """Column generation. Atoms and flow carry over from each call to the next."""

    def __init__(
        self, graph: Graph, l1_weights: Floats | None = None, pool_slots: int = POOL_SLOTS
    ) -> None:
        super().__init__(graph, l1_weights)
        self._network = build_network(graph) if graph.edges else None
        self._pool = empty_pool(graph.nodes, pool_slots)

    def _solve_plain(
        self, x: Floats, y: Floats, penalties: Floats
    ) -> tuple[Floats, Floats, Floats]:
        # The solution holds at most one atom a row, and newcomers need slots beside it.
        if len(self._pool.size) < 2 * len(x) + 2:
            self._pool = empty_pool(self.graph.nodes, 2 * len(x) + 2)
        images = view_pool(self._pool, np.ascontiguousarray(x.T))
        paths = [
            solve_path(
                self._network, self._pool, images, target.copy(), self.l1_weights, pairs.copy()
            )
            for target, pairs in zip(y.T, penalties, strict=True)
        ]
        coef, objective, gap = (np.stack(part) for part in zip(*paths, strict=True))
        if not (gap <= _WORST_GAP * (y**2).sum(axis=0)[:, None]).all():
            raise SolverError(f"The solver stopped {gap.max():.3g} short of a proven optimum.")
        return coef, objective, gap
