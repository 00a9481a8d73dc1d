"""Choosing among candidates, against a plain loop."""

import numpy as np
import pytest

from headwater.validation.tuning import blocks, choose


def plain_choice(predicted, y, weights, boldness, rule):
    share, loss = weights / weights.sum(), (predicted - y[:, None]) ** 2
    best = np.argmin(share @ loss)
    if rule == "least_error":
        return best
    close = []
    for candidate in range(loss.shape[1]):
        worse = loss[:, candidate] - loss[:, best]
        variance = share**2 @ (worse - share @ worse) ** 2 / (1 - share @ share)
        if share @ worse <= np.sqrt(variance):
            close.append(candidate)
    return min(close, key=lambda candidate: share @ boldness[:, candidate])


@pytest.mark.parametrize("rule", ["cautious", "least_error"])
def test_each_fold_is_predicted_by_the_winner_of_the_others(rule):
    rng, folds = np.random.default_rng(0), blocks(32, 5)
    y, weights = rng.normal(size=(32, 20)), rng.uniform(0.5, 1, 32)
    predicted = (y[..., None] + rng.normal(size=(32, 20, 9))) * np.linspace(0, 1, 9)
    choice = choose([predicted[test] for _, test in folds], y, weights, folds, rule)

    assert len(set(choice.best)) > 2
    for target, own in enumerate(predicted.swapaxes(0, 1)):
        boldness = (own - np.average(own, axis=0, weights=weights)) ** 2
        assert choice.best[target] == plain_choice(own, y[:, target], weights, boldness, rule)
        for train, test in folds:
            best = plain_choice(own[train], y[train, target], weights[train], boldness[train], rule)
            np.testing.assert_array_equal(choice.held_out[test, target], own[test, best])
