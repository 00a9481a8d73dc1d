"""Anomalies and principal components of a field, which is months x locations."""

import numpy as np

from headwater.arrays import Bools, Floats

_NEGLIGIBLE = 1e-10  # of the leading component's variance
_FILL_COMPONENTS, _FILL_ROUNDS = 10, 15


def anomalies(values: Floats, calendar: Floats, fitted_on: Bools | slice = slice(None)) -> Floats:
    """What is left after regression on ``calendar``: a column for each month, and any trend."""
    return values - fitted(values, calendar, fitted_on)


def scores_of(values: Floats) -> Floats:
    """All principal components, the largest first.

    They are the field rotated, so a sum of squares over them equals that over the locations.
    """
    wide = values.shape[1] > len(values)
    sizes, vectors = np.linalg.eigh(values @ values.T if wide else values.T @ values)
    kept = np.flatnonzero(sizes > _NEGLIGIBLE * sizes[-1])[::-1]
    return np.asarray(
        vectors[:, kept] * np.sqrt(sizes[kept]) if wide else values @ vectors[:, kept]
    )


def regressed_on(scores: Floats, values: Floats) -> Floats:
    """Components x locations: the field for one unit of each of some uncorrelated series."""
    return np.asarray(scores.T @ values / (scores**2).sum(axis=0)[:, None])


def fitted(values: Floats, terms: Floats, rows: Bools | slice = slice(None)) -> Floats:
    """Each location's regression on ``terms``, from those of the ``rows`` that it has."""
    own, x = values[rows], terms[rows]
    present = np.isfinite(own)
    own = np.where(present, own, 0)
    coefficients = np.linalg.pinv(x) @ own
    if (gappy := ~present.all(axis=0)).any():
        inverses = np.linalg.pinv(_products(x, present[:, gappy]), 1e-10, hermitian=True)
        coefficients[:, gappy] = np.einsum("lij,jl->il", inverses, x.T @ own[:, gappy])
    return np.asarray(terms @ coefficients)


def least_information(terms: Floats, present: Bools) -> Floats:
    """The share of the evidence on the ``terms`` that each location's gaps leave, for whichever
    mix of terms loses most. One strong El Niño can be a third of it."""
    return np.linalg.eigvalsh(_products(np.linalg.qr(terms)[0], present))[:, 0]


def _products(terms: Floats, present: Bools) -> Floats:
    """Locations x terms x terms, summed over each location's own months."""
    pairs = (terms[:, :, None] * terms[:, None]).reshape(len(terms), -1)
    return np.asarray(present.T @ pairs).reshape(-1, terms.shape[1], terms.shape[1])


def with_gaps_estimated(values: Floats, terms: Floats) -> Floats:
    """Each gap takes its location's regression on ``terms``, plus what the leading components of
    the rest give it, refined in rounds."""
    gaps = np.isnan(values)
    if not gaps.any():
        return values
    filled = np.where(gaps, fitted(values, terms), values)
    # Far fewer components than locations, or they would just return each gap's first guess.
    count = min(_FILL_COMPONENTS, values.shape[1] // 3)
    for _ in range(_FILL_ROUNDS):
        departures = anomalies(filled, terms)
        leading = scores_of(departures)[:, :count]
        filled[gaps] -= (departures - leading @ regressed_on(leading, departures))[gaps]
    return filled


def correlation(one: Floats, other: Floats, weights: Floats | Bools | None = None) -> Floats:
    """Along the first axis, by ``weights`` of that shape or of theirs. NaN if either is flat."""
    one, other = (each - np.average(each, axis=0, weights=weights) for each in (one, other))
    both, first, second = (
        np.average(each, axis=0, weights=weights) for each in (one * other, one**2, other**2)
    )
    return np.asarray(both / np.sqrt(np.where(first * second > 0, first * second, np.nan)))
