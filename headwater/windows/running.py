"""Moving means and shifts along the first axis. Each row depends only on earlier ones."""

import numpy as np

from headwater.arrays import Floats


def running_mean(values: Floats, length: int, least_share: float = 1.0) -> Floats:
    """The mean of the ``length`` rows that end at each row; NaN if too few of them are there."""
    total, count = (
        np.nancumsum(values, axis=0),
        np.cumsum(np.isfinite(values), axis=0, dtype=np.int32),
    )
    total[length:] -= total[:-length].copy()
    count[length:] -= count[:-length].copy()
    return np.asarray(total / np.where(count >= least_share * length, count, np.nan))


def lagged(values: Floats, rows: int) -> Floats:
    moved = np.full(values.shape, np.nan, values.dtype)
    moved[rows:] = values[: max(len(values) - rows, 0)]
    return moved
