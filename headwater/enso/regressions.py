"""The simpler fits beside the networks: polynomials, composites and one-sided regressions.

``counts`` is replicates x months: how often each bootstrap sample holds each month.
"""

from dataclasses import replace

import numpy as np

from headwater.arrays import Bools, Floats
from headwater.enso.sample import Sample
from headwater.enso.significance import Map
from headwater.enso.summary import PolynomialSummary

HIGHEST_ORDER = 5
EVENT = 1.0  # the mean index of a winter that enters a composite, in standard deviations
FEWEST_EVENTS = 3


def _least_squares(terms: Floats, counts: Floats) -> Floats:
    """Replicates x terms x months: what takes any series to its coefficients."""
    weighted = terms.T * counts[:, None]
    return np.asarray(np.linalg.pinv(weighted @ terms, hermitian=True) @ weighted)


def _powers(index: Floats, order: int) -> Floats:
    """A constant, then each power of the index, standardised."""
    powers = np.vander(index, order + 1, increasing=True)[:, 1:]
    return np.c_[np.ones(len(index)), (powers - powers.mean(axis=0)) / powers.std(axis=0)]


def polynomial(sample: Sample, counts: Floats) -> tuple[PolynomialSummary, dict[str, Map]]:
    """The maps are the terms of the chosen order, or of a quadratic if that is lower."""
    scores, unseen = sample.scores, counts == 0
    products, errors = scores @ scores.T, []
    for order in range(HIGHEST_ORDER + 1):
        terms = _powers(sample.index, order)
        solver = _least_squares(terms, counts)
        # The squared error of the whole field, from the products of its months alone.
        reach = (solver.reshape(-1, len(terms)) @ products).reshape(solver.shape)
        fitted = (reach @ solver.swapaxes(1, 2)) @ terms.T
        error = products.diagonal() + ((fitted - 2 * reach) * terms.T).sum(axis=1)
        errors.append(error[unseen].mean())
    chosen = int(np.argmin(errors))
    solver = _least_squares(_powers(sample.index, max(chosen, 2)), counts)
    winters = len(set(sample.winters))
    maps = {
        f"power_{power}": Map.of(solver[:, power], sample.response, winters, sample.widening)
        for power in range(1, solver.shape[1])
    }
    apart = np.linalg.qr(_powers(sample.index, 2))[0][:, 1:]
    linear, square = ((apart.T @ scores[:, : sample.kept]) ** 2).sum(axis=1)
    summary = PolynomialSummary(
        order=chosen,
        out_of_bag_error=[each / errors[0] for each in errors],
        quadratic_share=square / (linear + square),
    )
    return summary, maps


def events(sample: Sample) -> dict[str, Bools]:
    return {"cold": sample.winter_index <= -EVENT, "warm": sample.winter_index >= EVENT}


def composites(sample: Sample, counts: Floats) -> dict[str, Map]:
    """The mean of the months of cold winters, and of warm ones."""
    return _on_each(events(sample), np.ones((len(sample.index), 1)), sample, counts)


def one_sided(sample: Sample, counts: Floats) -> dict[str, Map]:
    """The slope on the index where it is negative, and where it is positive."""
    sides = {"cold": sample.index < 0, "warm": sample.index > 0}
    return _on_each(sides, _powers(sample.index, 1), sample, counts)


def _on_each(
    groups: dict[str, Bools], terms: Floats, sample: Sample, counts: Floats
) -> dict[str, Map]:
    """The last term's coefficient in each group of months that has enough winters."""
    maps = {}
    for name, months in groups.items():
        if (winters := len(set(sample.winters[months]))) >= FEWEST_EVENTS:
            own = counts[:, months]
            solver = _least_squares(terms[months], own[(own > 0).sum(axis=1) >= terms.shape[1]])
            plain = np.linalg.pinv(terms[months])[-1] @ sample.response[months]
            found = Map.of(solver[:, -1], sample.response[months], winters, sample.widening)
            maps[name] = replace(found, value=plain)
    return maps
