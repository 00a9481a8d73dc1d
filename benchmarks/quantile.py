"""Paths of quantile regressions on simulated rain, beside R's quantreg, HiGHS and scikit-learn.

quantreg is timed when ``Rscript`` is on the path and has it (conda-forge's ``r-quantreg``).
"""

import shutil
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import linprog
from sklearn.linear_model import QuantileRegressor

from benchmarks._common import cpu_seconds, megabytes
from headwater.arrays import Floats
from headwater.solvers.quantile import QuantileSolver, pinball

_PATHS = {
    "19 levels": np.arange(1, 20) / 20,
    "the paper's 5": np.array([0.8, 0.85, 0.9, 0.95, 0.99]),
    "one level": np.array([0.95]),
}
# The fastest of quantreg's simplex, interior-point and preprocessing methods counts.
_QUANTREG = """
suppressMessages(library(quantreg))
arguments <- commandArgs(TRUE)
table <- as.matrix(read.table(arguments[1]))
y <- table[, 1]; x <- cbind(1, table[, -1]); levels <- as.numeric(arguments[-1])
timed <- function(method) min(replicate(3, sum(system.time(for (again in 1:5)
  for (level in levels) suppressWarnings(rq.fit(x, y, level, method = method)))[1:2]))) / 5
cat(min(sapply(c("br", "fn", "pfn"), function(m) tryCatch(timed(m), error = function(e) Inf))))
"""


def _simulated(rows: int, columns: int) -> tuple[Floats, Floats]:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, columns))
    signal = x @ (rng.normal(size=columns) / np.arange(1, columns + 1))
    return x, np.maximum(1 + signal / signal.std() + rng.normal(size=rows), 0) ** 2


def _ours(x: Floats, y: Floats, levels: Floats) -> Floats:
    solver = QuantileSolver(x, y)
    return np.array([solver.fit(level) for level in levels])


def _highs(x: Floats, y: Floats, levels: Floats) -> Floats:
    """The least loss at each level, from the dual."""
    design = np.c_[np.ones(len(x)), x].T
    zero = np.zeros(len(design))
    return -np.array([linprog(-y, A_eq=design, b_eq=zero, bounds=(t - 1, t)).fun for t in levels])


def _quantreg_seconds(x: Floats, y: Floats, levels: Floats) -> float | None:
    if not (program := shutil.which("Rscript")):
        return None
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(table := Path(folder, "table"), np.c_[y, x])
        (script := Path(folder, "time.R")).write_text(_QUANTREG)
        done = subprocess.run([program, script, table, *map(str, levels)], capture_output=True)
    return None if done.returncode else float(done.stdout.split()[-1])


def main() -> None:
    for rows, columns in ((1830, 35), (600, 10), (18_300, 35)):
        x, y = _simulated(rows, columns)
        for name, levels in _PATHS.items():
            lines = _ours(x, y, levels)
            ours = cpu_seconds(partial(_ours, x, y, levels), 3)
            peers = {"quantreg": _quantreg_seconds(x, y, levels)}
            note = ""
            if rows < 2000:
                started = time.process_time()
                least = _highs(x, y, levels)
                peers["HiGHS"] = time.process_time() - started
                loss = pinball(y, lines[:, 0] + x @ lines[:, 1:].T, levels).sum(axis=0)
                note = f"; loss within {np.abs(loss / least - 1).max():.0e} of HiGHS"
                if len(levels) == 1:
                    peer = QuantileRegressor(quantile=levels[0], alpha=0)
                    peers["scikit-learn"] = cpu_seconds(partial(peer.fit, x, y))
            beside = "; ".join(
                f"{peer} {theirs * 1000 / len(levels):.1f} ms ({theirs / ours:.1f}x)"
                if theirs
                else f"{peer} is not installed"
                for peer, theirs in peers.items()
            )
            print(
                f"{rows} x {columns}, {name}: {ours * 1000 / len(levels):.2f} ms a level; "
                f"{beside}{note}; {megabytes(partial(_ours, x, y, levels))}"
            )
