"""Replay the forecast over past cases, and put the results together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from headwater.arrays import Floats
from headwater.errors import UnavailableError, some
from headwater.packing import stored
from headwater.pipeline import Fit, Pipeline
from headwater.spec.timing import Case
from headwater.validation.batches import Trial, batches
from headwater.validation.splits import Split
from headwater.verification.assessment import assess
from headwater.verification.figures import case_figures
from headwater.verification.skill import Skill

_MOST_SKIPS_LISTED = 10


@stored("replay")
@dataclass(frozen=True)
class Replay:
    """The outcome of one split."""

    cases: list[Case]
    figures: list[dict[str, Floats]]  # hindcast columns by case and location, for runs of cases
    skipped: list[str]  # why, for each case that could not be forecast


@dataclass(frozen=True)
class Report:
    """All that a training run found, besides its fits."""

    hindcast: pd.DataFrame
    skill: Skill
    coefficients: pd.DataFrame
    settings: list[dict[str, Any]]
    warnings: list[str]


def run_split(pipeline: Pipeline, split: Split) -> tuple[Fit | None, Replay]:
    """Early years may lack the data for a fit or a forecast. They are skipped, with the reason."""
    replay = Replay([], [], [])
    try:
        fit = pipeline.fit(split)
    except UnavailableError as error:
        if split.key in {final.key for final in pipeline.final_splits.values()}:
            raise
        replay.skipped.extend(f"{case.issue} is not scored. {error}" for case in split.test)
        return None, replay

    def trials() -> Iterator[Trial]:
        for case in split.test:
            try:
                trial = _trial(pipeline, fit, case)
            except UnavailableError as error:
                replay.skipped.append(f"{case.issue} is not scored. {error}")
            else:
                replay.cases.append(case)
                yield trial

    for batch in batches(trials(), len(pipeline.inputs.target.locations)):
        replay.figures.append(case_figures(batch, pipeline.scored_quantiles))
    return fit, replay


def _trial(pipeline: Pipeline, fit: Fit, case: Case) -> Trial:
    view = pipeline.inputs.view
    prediction, so_far = pipeline.predict(fit, case, view.at(case.issue))
    # The reference also knows the season so far, which is no credit to the method.
    totals, remainders = pipeline.climatology(fit, case)
    past = totals.distribution
    return Trial(
        prediction.distribution,
        pipeline.inputs.target.observed(view, case),
        (past if remainders is totals else remainders.distribution).shifted(so_far),
        past,
        prediction.event,
        prediction.baselines,
    )


def hindcast_table(pipeline: Pipeline, replays: Sequence[Replay]) -> pd.DataFrame:
    """One row for each case and location that has both a forecast and an observation."""
    if not (cases := [case for replay in replays for case in replay.cases]):
        reasons = (reason for replay in replays for reason in replay.skipped)
        raise UnavailableError(f"No year could be scored. {next(reasons)}")
    ids, timing = pipeline.inputs.target.locations.ids, pipeline.spec.timing
    labels = pd.DataFrame(
        [(c.issue, c.start, c.end, c.year, timing.year_of(c), timing.group(c)) for c in cases],
        columns=["issue_date", "target_start", "target_end", "water_year", "year", "issue"],
    )
    order = np.array(sorted(range(len(cases)), key=cases.__getitem__))
    rows = (order[:, None] * len(ids) + np.arange(len(ids))).ravel()
    figures = pd.concat(pd.DataFrame(each) for replay in replays for each in replay.figures)
    labels = labels.take(order.repeat(len(ids))).assign(location=np.tile(ids, len(cases)))
    table = pd.concat(
        [part.reset_index(drop=True) for part in (labels, figures.take(rows))], axis=1
    )
    needed = ["crps", "climatology_crps", "rps", "climatology_rps", "mean"]
    if (table := table.dropna(subset=needed, ignore_index=True)).empty:
        raise UnavailableError(
            "No location has both a forecast and an observation in the scored years."
        )
    return table


def report(pipeline: Pipeline, replays: Sequence[Replay], fits: dict[str, Fit]) -> Report:
    """``fits``, by their splits' keys, must include the final ones."""
    spec, target = pipeline.spec, pipeline.inputs.target
    ids = target.locations.ids
    hindcast = hindcast_table(pipeline, replays)
    skill = assess(
        hindcast,
        scheme=spec.validation.kind,
        past_only=spec.past_only,
        concurrent=spec.timing.kind == "concurrent",
        cosine=pipeline.method.scored_by_cosine,
        units=target.units,
        is_anomaly=target.anomaly,
        simulated=pipeline.simulated,
    )

    coefficients, settings = [], []
    warnings = sorted(reason for replay in replays for reason in replay.skipped)
    if len(warnings) > _MOST_SKIPS_LISTED:
        warnings[_MOST_SKIPS_LISTED:] = [
            f"{len(warnings) - _MOST_SKIPS_LISTED} later cases are not scored either."
        ]
    for issue, split in pipeline.final_splits.items():
        fit = fits[split.key]
        if slopes := pipeline.method.slopes(fit.method):
            coefficients.append(slopes.table(ids).assign(issue=issue))
        chosen = zip(ids.tolist(), pipeline.method.settings(fit.method), strict=False)
        settings += [{"issue": issue, "location": place, **each} for place, each in chosen]
        warnings += pipeline.method.warnings(fit.method)
    if empty := target.empty_locations:
        warnings.append(
            f"{len(empty)} locations have no complete season and are left out: {some(empty)}."
        )
    if len(unscored := np.setdiff1d(ids, hindcast["location"].unique().tolist())):
        warnings.append(
            f"{len(unscored)} locations have too few years to be scored: {some(unscored)}."
        )
    return Report(
        hindcast,
        skill,
        pd.concat(coefficients, ignore_index=True)
        if coefficients
        else pd.DataFrame({"location": []}),
        settings,
        list(dict.fromkeys(warnings)),
    )
