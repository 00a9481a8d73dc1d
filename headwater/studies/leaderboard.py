"""Rank hindcasts of one target, with paired intervals on their differences."""

from collections.abc import Mapping
from datetime import date, timedelta
from functools import partial
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd

from headwater.arrays import Floats
from headwater.errors import UnavailableError
from headwater.pipeline import Pipeline
from headwater.results import Result
from headwater.verification.assessment import score_rows
from headwater.verification.intervals import Estimates, estimate_sheet, interval_method
from headwater.verification.metrics import SKILL_SCORES, Sheet, Sums, ratio
from headwater.verification.skill import Estimate, LocationSkill, Scores, as_estimate

_CASE = ["issue_date", "target_start", "location"]
_COMPARED = ("crpss", "msess")


class Difference(Result):
    """One skill score less another, on the same resampled years. Below zero is worse."""

    crpss: Estimate
    msess: Estimate


class EntryAtLocation(LocationSkill):
    versus_best: Difference


class Entry(Scores):
    rank: int
    name: str
    method: str
    versus_best: Difference
    """This entry less the first. An interval that holds zero means that the years cannot tell
    them apart."""
    by_location: list[EntryAtLocation]


class Pair(Difference):
    name: str
    versus: str


class Pick(Result):
    issue_date: date
    name: str


class Choosing(Scores):
    """The skill of taking, for each case, whichever candidate led on the cases published before it
    (the first listed, until there is any). The winner's own score is higher than this by luck."""

    picks: list[Pick]


class Leaderboard(Result):
    metric: str
    kind: Literal["forecast", "simulation"]
    scheme: str
    past_only: bool
    n: int
    first_year: int
    last_year: int
    units: str | None
    simulated: bool
    interval_method: str
    best: str
    entries: list[Entry]
    pairs: list[Pair]
    choosing_from_the_past: Choosing


def rank(
    hindcasts: Mapping[str, pd.DataFrame],
    reference: pd.DataFrame,
    pipelines: Mapping[str, Pipeline],
    metric: str,
) -> Leaderboard:
    """``reference`` is the hindcast of the climatology that all are scored against."""
    tables = _on_common_cases(hindcasts, reference)
    cosine = all(each.method.scored_by_cosine for each in pipelines.values())
    scored = {name: _score(rows, cosine) for name, rows in tables.items()}
    figure = {name: scores.overall[metric].value for name, (scores, _) in scored.items()}
    order = sorted(tables, key=lambda name: np.inf if (value := figure[name]) is None else -value)
    gaps = {
        pair: _differences(tables[pair[0]], tables[pair[1]])
        for pair in [(order[0], order[0]), *combinations(order[::-1], 2)]
    }

    entries = []
    for place, name in enumerate(order, 1):
        scores, by_location = scored[name]
        behind = gaps[name, order[0]]
        entries.append(
            Entry(
                **dict(scores),
                rank=place,
                name=name,
                method=pipelines[name].spec.method.kind,
                versus_best=_difference(behind, None),
                by_location=[
                    EntryAtLocation(**dict(each), versus_best=_difference(behind, i))
                    for i, each in enumerate(by_location)
                ],
            )
        )
    pipeline, years = pipelines[order[0]], tables[order[0]]["year"]
    target = pipeline.inputs.view.datasets[pipeline.spec.target.dataset]
    return Leaderboard(
        metric=metric,
        kind="simulation" if pipeline.spec.timing.kind == "concurrent" else "forecast",
        scheme=pipeline.spec.validation.kind,
        past_only=pipeline.spec.past_only,
        n=entries[0].n,
        first_year=years.min(),
        last_year=years.max(),
        units=pipeline.inputs.target.units,
        simulated=any(each.simulated for each in pipelines.values()),
        interval_method=interval_method(tables[order[0]]),
        best=order[0],
        entries=entries,
        pairs=[
            Pair(name=a, versus=b, **dict(_difference(gap, None)))
            for (a, b), gap in gaps.items()
            if a != b
        ],
        choosing_from_the_past=_choose_from_the_past(tables, metric, target.latency_days, cosine),
    )


def _score(rows: pd.DataFrame, cosine: bool) -> tuple[Scores, list[LocationSkill]]:
    """Without RPSS, because each candidate has tercile edges of its own."""
    whole, by_location = score_rows(rows, cosine=cosine)
    for scores in (whole, *by_location):
        del scores.overall["rpss"]
    return whole, by_location


def _on_common_cases(
    hindcasts: Mapping[str, pd.DataFrame], reference: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    climatology = reference.set_index(_CASE)[
        ["climatology_mean", "climatology_median", "climatology_size", "climatology_crps"]
    ]
    indexed = {name: table.set_index(_CASE) for name, table in hindcasts.items()}
    for table in indexed.values():
        climatology = climatology[climatology.index.isin(table.index)]
    if climatology.empty:
        raise UnavailableError(
            "The candidates have no common years in which all could forecast.", field="candidates"
        )
    tables = {
        name: table.loc[climatology.index].assign(**climatology).reset_index()
        for name, table in indexed.items()
    }
    return {
        name: rows.assign(
            squared_error=(rows["observed"] - rows["mean"]) ** 2,
            climatology_squared_error=(rows["observed"] - rows["climatology_mean"]) ** 2,
        )
        for name, rows in tables.items()
    }


def _gain(own: str, other: str, scale: str, sums: Sums) -> Floats:
    return ratio(sums[other] - sums[own], sums[scale])


def _differences(rows: pd.DataFrame, others: pd.DataFrame) -> dict[str, Estimates]:
    terms = {
        name: (loss, f"other_{loss}", scale)
        for name in _COMPARED
        for loss, scale in [SKILL_SCORES[name]]
    }
    sheet = Sheet({}, {name: partial(_gain, *each) for name, each in terms.items()}, terms)
    for loss, other, scale in terms.values():
        sheet.terms |= {loss: rows[loss], other: others[loss], scale: rows[scale]}
    return estimate_sheet(rows, sheet)


def _difference(found: dict[str, Estimates], location: int | None) -> Difference:
    return Difference(
        **{
            name: as_estimate(
                name, each.overall if location is None else each.by_location[location]
            )
            for name, each in found.items()
        }
    )


def _choose_from_the_past(
    tables: Mapping[str, pd.DataFrame], metric: str, latency_days: int, cosine: bool
) -> Choosing:
    names, first = list(tables), next(iter(tables.values()))
    loss, scale = SKILL_SCORES[metric]
    losses = np.stack([tables[name][loss] for name in names] + [first[scale]], axis=1)
    place, places = pd.factorize(first["location"])
    published = (first["target_end"] + timedelta(days=1 + latency_days)).to_numpy()
    chosen, picks = np.zeros(len(first), int), []
    totals, counted = np.zeros((len(places), len(names) + 1)), 0
    order = np.argsort(published, kind="stable")
    published = published[order]
    for issue_date, rows in first.groupby("issue_date").indices.items():
        known = order[counted : np.searchsorted(published, issue_date, side="right")]
        np.add.at(totals, place[known], losses[known])
        counted += len(known)
        chosen[rows] = leader = np.nansum(ratio(totals[:, :-1], totals[:, -1:]), axis=0).argmin()
        picks.append(Pick(issue_date=issue_date, name=names[leader]))
    taken = pd.concat([tables[name][chosen == i] for i, name in enumerate(names)], join="inner")
    return Choosing(**dict(_score(taken.sort_index(), cosine)[0]), picks=picks)
