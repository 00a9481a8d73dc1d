"""Least squares at many locations at once, from sums that can be added up over time."""

import numpy as np

from headwater.arrays import Floats

_ROWS_A_COLUMN = 30  # overlapping windows say little each


def moments(x: Floats, y: Floats) -> Floats:
    """Each location's Z'Z over its complete rows, where Z is x (rows x locations x k), y and 1."""
    z = np.concatenate([x, y[..., None], np.ones_like(y)[..., None]], axis=-1)
    z = np.where(np.isfinite(z).all(axis=-1, keepdims=True), z, 0).swapaxes(0, 1)
    return np.asarray(z.swapaxes(1, 2) @ z)


def solve_moments(sums: Floats, ridge: float = 0.0) -> Floats:
    """Locations x k; NaN with too few rows. ``ridge`` is a share of each column's own square."""
    gram, aim, rows = sums[:, :-2, :-2], sums[:, :-2, -2], sums[:, -1, -1]
    size = np.sqrt(np.maximum(np.einsum("lkk->lk", gram), 1e-300))
    scaled = gram / size[:, :, None] / size[:, None, :] + (ridge + 1e-10) * np.eye(size.shape[1])
    coef = np.linalg.solve(scaled, (aim / size)[..., None])[..., 0] / size
    return np.where((rows >= _ROWS_A_COLUMN * size.shape[1])[:, None], coef, np.nan)
