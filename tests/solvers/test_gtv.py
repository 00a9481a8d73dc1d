import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.linear_model import Lasso

from headwater.errors import InputError
from headwater.solvers import graph as graph_module
from headwater.solvers.graph import Graph, correlation_graph, covariance_graph
from headwater.solvers.gtv import ExactSolver
from headwater.solvers.path import snake
from headwater.solvers.reference import CvxpySolver, differences


def random_graph(rng, nodes, density, negative_share=0.5):
    tail, head = np.nonzero(np.triu(rng.random((nodes, nodes)) < density, 1))
    sign = np.where(rng.random(len(tail)) < negative_share, -1.0, 1.0)
    return Graph(nodes, tail, head, rng.uniform(0.2, 1, len(tail)), sign)


def lattice(rows, columns):
    index = np.arange(rows * columns).reshape(rows, columns)
    tail = np.concatenate([index[:-1].ravel(), index[:, :-1].ravel()])
    head = np.concatenate([index[1:].ravel(), index[:, 1:].ravel()])
    return Graph(index.size, tail, head, np.ones(len(tail)), np.ones(len(tail)))


def problem(rng, rows, nodes):
    x = rng.normal(size=(rows, nodes)) + rng.normal(size=(rows, 1))
    return x, x[:, : nodes // 3].sum(axis=1) / np.sqrt(nodes) + 0.3 * rng.normal(size=rows)


def objective(x, y, graph, l1, tv, coef, intercept=0.0, weights=1.0, l1_weights=1.0):
    loss = np.mean(weights * (y - x @ coef - intercept) ** 2)
    return loss + l1 * np.sum(l1_weights * np.abs(coef)) + tv * graph.variation(coef)


def check(x, y, graph, pairs, *, solver=None, weights=None, l1_weights=None, **options):
    """Solve a path, and hold each answer against Clarabel's and against its own certificate."""
    pairs = np.array([pairs], float)
    solver = solver or ExactSolver(graph, l1_weights)
    fast = solver.solve(x, y[:, None], pairs, weights=weights, **options)
    slow = CvxpySolver(graph, l1_weights).solve(x, y[:, None], pairs, weights=weights, **options)
    scales = [1.0 if given is None else given for given in (weights, l1_weights)]
    for index, (l1, tv) in enumerate(pairs[0]):
        ours, theirs = (
            objective(x, y, graph, l1, tv, path.coef[0, index], path.intercept[0, index], *scales)
            for path in (fast, slow)
        )
        assert ours == pytest.approx(theirs, rel=1e-7, abs=1e-11)
        assert fast.objective[0, index] == pytest.approx(ours, rel=1e-9, abs=1e-12)
        assert fast.gap[0, index] <= 1e-7 * ours + 1e-11
    assert np.abs(fast.coef).max() > 1e-4, "agreeing on the empty model proves little"
    return fast


@pytest.mark.parametrize("seed", range(40))
def test_matches_clarabel_on_random_signed_graphs(seed):
    rng = np.random.default_rng(seed)
    nodes = int(rng.integers(5, 150))
    x, y = problem(rng, int(rng.integers(8, 60)), nodes)
    graph = random_graph(rng, nodes, rng.choice([0.02, 0.1, 0.4]), rng.choice([0, 0.1, 0.5, 1]))
    degree = max(1, 2 * graph.edges / nodes)
    pairs = snake(np.array([0.2, 0.003]), np.array([1, 0.1, 0.003]) / degree)
    check(x, y, graph, pairs, weights=rng.uniform(0.1, 1, len(y)), fit_intercept=bool(seed % 2))


@pytest.mark.parametrize(
    ("threshold", "edges", "expected"),
    [(0.75, 4907, 0.0454171811), (0.5, 27384, 0.0729311327), (0.35, 77426, 0.1182336083)],
)
def test_matches_clarabel_on_the_pacific(real_data, threshold, edges, expected):
    x = np.loadtxt(real_data / "gtv-paper/X_obs.csv", delimiter=",", skiprows=1)[:50]
    y = np.loadtxt(real_data / "gtv-paper/y_avg.csv", skiprows=1)[:50]
    graph = correlation_graph(x, threshold)
    recency = 0.9 ** np.arange(49, -1, -1)
    path = check(x, y, graph, [(0.013, 0.0007)], weights=recency, fit_intercept=False)
    assert graph.edges == edges
    assert path.objective[0, 0] == pytest.approx(expected, rel=1e-7)


@pytest.fixture
def small():
    rng = np.random.default_rng(7)
    return (*problem(rng, 25, 70), random_graph(rng, 70, 0.1, 0.2))


def test_no_l1_penalty_ends(small):
    x, y, graph = small
    check(x, y, graph, [(0, 0.01), (0, 0.001), (0, 0)])
    check(x, y, lattice(7, 10), [(0, 0.05), (0, 5.0)])


def test_zero_weights_end(small):
    x, y, graph = small
    free_edges = graph._replace(weight=graph.weight * (np.arange(graph.edges) % 2))
    check(
        x, y, free_edges, [(0.05, 0.01)],
        weights=np.arange(25) % 3 / 2, l1_weights=np.minimum(np.arange(70) // 4, 2.0),
    )  # fmt: skip


def test_no_tv_penalty_is_the_lasso_and_spoils_no_later_fit(small):
    x, y, graph = small
    path = check(x, y, graph, [(0.05, 0.01), (0.05, 0), (0.05, 0.02)])
    lasso = Lasso(alpha=0.025, tol=1e-13, max_iter=100_000).fit(x, y)
    np.testing.assert_allclose(path.coef[0, 1], lasso.coef_, atol=1e-8)


@pytest.mark.parametrize("tv", [1e3, 1e6, 1e12])
def test_huge_tv_fuses_each_component(small, tv):
    x, y, _ = small
    graph = lattice(7, 10)
    path = ExactSolver(graph).solve(x, y[:, None], np.array([[(0.01, 1e-4), (0.01, tv)]]))
    total = x.sum(axis=1, keepdims=True)
    common = Lasso(alpha=0.01 * 70 / 2, tol=1e-14).fit(total, y).coef_[0]
    assert common > 0.01
    np.testing.assert_allclose(path.coef[0, 1], common, rtol=1e-9)


def test_a_full_pool_evicts_and_stays_exact():
    rng = np.random.default_rng(3)
    x, y = problem(rng, 12, 140)
    graph = random_graph(rng, 140, 0.02)
    pairs = snake(np.array([0.3, 0.03, 0.003]), np.array([0.1, 0.01, 0.001]))
    roomy = ExactSolver(graph)
    check(x, y, graph, pairs, solver=roomy)
    assert roomy._pool.filled[0] > 60, "the least pool, of 26 slots, must overflow"
    check(x, y, graph, pairs, solver=ExactSolver(graph, pool_slots=1))


@pytest.mark.parametrize(("rows", "nodes"), [(400, 30), (200, 260)])
def test_many_rows(rows, nodes):
    rng = np.random.default_rng(rows)
    x, y = problem(rng, rows, nodes)
    check(x, y, random_graph(rng, nodes, 0.02), [(0.01, 0.003), (0.001, 0.0003)])


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_values_that_are_not_finite_are_refused(small, bad):
    x, y, graph = small
    x[3, 4] = bad
    with pytest.raises(InputError, match="X must be finite"):
        ExactSolver(graph).solve(x, y[:, None], np.array([[(0.1, 0.1)]]))


@pytest.mark.parametrize("size", [1e-7, 1e-9])
def test_tiny_penalties_match_the_linear_programme(small, size):
    """As the penalties vanish, the fit becomes the interpolant of least penalty."""
    x, y, graph = small
    terms = np.vstack([np.eye(70), 0.5 * differences(graph).toarray()])
    slack = np.eye(len(terms))
    least = linprog(
        np.r_[np.zeros(70), np.ones(len(terms))],
        A_ub=np.block([[terms, -slack], [-terms, -slack]]),
        b_ub=np.zeros(2 * len(terms)),
        A_eq=np.c_[x, np.zeros((25, len(terms)))],
        b_eq=y,
        bounds=(None, None),
    )
    pairs = np.array([[(size, size / 2)]])
    path = ExactSolver(graph).solve(x, y[:, None], pairs, fit_intercept=False)
    assert np.abs(terms @ path.coef[0, 0]).sum() == pytest.approx(least.fun, rel=1e-4)
    assert path.gap[0, 0] < 1e-4 * path.objective[0, 0]


def test_degenerate_columns_and_rows(small):
    x, y, _ = small
    x[:, 1], x[:, 2], x[:, 3], x[:, 4] = x[:, 0], -x[:, 0], 5.0, 0.0
    x[1], y[1] = x[0], y[0]
    check(x, y, correlation_graph(x, 0.5), [(0.05, 0.002), (0.001, 0.0001)])


@pytest.mark.parametrize(
    "graph",
    [
        lattice(7, 10),
        lattice(1, 70),
        random_graph(np.random.default_rng(0), 70, 1.0, 0.0),
        random_graph(np.random.default_rng(0), 70, 1.0, 0.5),
        Graph(70, np.arange(69), (np.arange(69) + 1) % 69, np.ones(69), -np.ones(69)),
        Graph.empty(70),
    ],
    ids=["lattice", "chain", "complete", "complete signed", "frustrated cycle", "no edges"],
)
def test_special_graphs(small, graph):
    x, y, _ = small
    check(x, y, graph, [(0.02, 0.3), (0.02, 0.03), (0.02, 0.001)])


def test_flow_crosses_a_long_chain():
    rng = np.random.default_rng(1)
    x, y = problem(rng, 20, 600)
    check(x, y, lattice(1, 600), [(0.001, 5.0)])


def test_targets_share_a_solver_without_changing_each_other(small):
    x, y, graph = small
    targets = np.c_[y, x[:, 60] - y]
    pairs = np.array([[(0.05, 0.01)], [(0.02, 0.003)]])
    together = ExactSolver(graph).solve(x, targets, pairs)
    alone = ExactSolver(graph).solve(x, targets[:, 1:], pairs[1:])
    np.testing.assert_allclose(together.coef[1], alone.coef[0], atol=1e-9)


def test_graph_from_a_covariance():
    graph = covariance_graph(np.array([[1, 0.64, 0.5], [0.64, 1, -0.81], [0.5, -0.81, 1]]), 0.5)
    assert (graph.tail.tolist(), graph.head.tolist()) == ([0, 1], [1, 2])
    assert graph.weight == pytest.approx([0.8, 0.9])
    assert graph.sign.tolist() == [1, -1]


def test_a_graph_past_the_edge_limit_is_refused(small, monkeypatch):
    monkeypatch.setattr(graph_module, "MAX_EDGES", 10)
    with pytest.raises(InputError, match="larger box_degrees or a higher threshold"):
        correlation_graph(small[0], 0.1)
