"""Choose among candidate settings by cross-validation inside the training years."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from headwater.arrays import Bools, Floats, Ints

Fold = tuple[Ints, Ints]  # the rows that train, and the rows that test
# `cautious` takes, of the candidates within one paired standard error of the least error, the one
# whose predictions vary least. On a few dozen years the least error is mostly the best luck.
Rule = Literal["cautious", "least_error"]

# Errors this close are ties, which go to the first candidate whatever rounding says.
_TIE = 1e-7


def blocks(rows: int, folds: int) -> list[Fold]:
    """Runs of consecutive rows, so that a year is seldom predicted from its own neighbours."""
    every = np.arange(rows)
    return [
        (np.concatenate([every[: test[0]], every[test[-1] + 1 :]]), test)
        for test in np.array_split(every, min(folds, rows))
    ]


class Choice(NamedTuple):
    best: Ints  # per target
    error: Floats  # targets x candidates: the weighted mean squared error
    held_out: Floats  # rows x targets; see `choose`


def choose(
    predictions: Sequence[Floats],
    y: Floats,
    weights: Floats,
    folds: Sequence[Fold],
    rule: Rule,
    *,
    jointly: bool = False,
) -> Choice:
    """``predictions`` holds, for each fold, its test rows x targets x candidates.

    The winner's own errors flatter it, since it won by being lucky too. So ``held_out`` predicts
    each fold with the candidate that wins on the other folds, and its errors include the cost of
    choosing. ``jointly`` makes one choice for all targets.
    """
    rows = np.concatenate([test for _, test in folds])
    fold_of = np.repeat(np.arange(len(folds)), [len(test) for _, test in folds])
    # Each jury weighs the rows for one choice. The first has all, and each other lacks one fold.
    absent = np.arange(-1, len(folds) if len(folds) > 1 else 0)
    juries = weights[rows] * (fold_of != absent[:, None])
    juries = juries / juries.sum(axis=1, keepdims=True)

    predicted = np.concatenate(predictions).swapaxes(0, 1)  # targets x rows x candidates
    loss = (predicted - y[rows].T[..., None]) ** 2
    boldness = (predicted - juries[:1] @ predicted) ** 2
    if jointly:
        loss, boldness = (
            np.broadcast_to(each.mean(axis=0), each.shape) for each in (loss, boldness)
        )
    error = juries @ loss  # targets x juries x candidates
    best = _first_least(error)
    if rule == "cautious":
        close = _within_a_standard_error(loss, error, best, juries)
        best = _first_least(np.where(close, juries @ boldness, np.inf))

    held_out = np.full(y.shape, np.nan)
    for number, (_, test) in enumerate(folds if len(folds) > 1 else []):
        held_out[test] = predictions[number][:, np.arange(y.shape[1]), best[:, 1 + number]]
    return Choice(best[:, 0], error[:, 0], held_out)


def _within_a_standard_error(loss: Floats, error: Floats, best: Ints, juries: Floats) -> Bools:
    """Of the best, by the paired differences of their losses."""
    targets = np.arange(len(loss))[:, None]
    least = error[targets, np.arange(len(juries)), best][..., None]
    by, squared, own = error - least, juries**2, loss[targets, :, best]
    # The sum of squared x (loss - own - by)², multiplied out so that no array has all four axes.
    total, weighted_own = squared.sum(axis=1, keepdims=True), squared * own
    linear = squared @ loss - weighted_own.sum(axis=2, keepdims=True)
    square = squared @ loss**2 - 2 * weighted_own @ loss
    square += (weighted_own * own).sum(axis=2, keepdims=True)
    variance = np.maximum(square - 2 * by * linear + by**2 * total, 0) / np.maximum(1 - total, _TIE)
    return np.asarray(by <= np.sqrt(variance) + _TIE * error)


def _first_least(values: Floats) -> Ints:
    least = values.min(axis=-1, keepdims=True)
    return np.asarray(np.argmax(values <= least * (1 + _TIE), axis=-1))
