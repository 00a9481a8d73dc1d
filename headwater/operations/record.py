"""The live record: each source's scores with their intervals, and the sources side by side."""

from datetime import date
from typing import Any

import pandas as pd

from headwater.operations.scoring import PERCENTS
from headwater.results import Result
from headwater.spec.timing import Case, Timing
from headwater.verification.intervals import estimate_sheet
from headwater.verification.metrics import Sheet, mean_sheet
from headwater.verification.skill import Estimate, Verdict, as_estimate, verdict_of

OWN_SOURCES = ("published", "raw", "late", "replaced")
SAME_ISSUE_DAYS = 7  # a forecast from further off the scheduled date knew more, or less
_OCCASION = ["scheduled_date", "target_start", "target_end"]
_PINBALLS = [f"pinball{percent}" for percent in PERCENTS]


class Comparison(Result):
    """Of the published forecasts with another source, on the cases and locations of both."""

    n: int
    pinball: Estimate
    """The other source's loss, as the mean of the three levels."""
    published_pinball: Estimate
    pinball_skill: Estimate
    """Above zero where the published forecasts did better."""


class SourceRecord(Result):
    source: str
    """`published`, `raw` (before adjustment), `late`, or an outside source's name."""
    n: int
    """The number of forecasts scored."""
    verdict: Verdict | None
    """Null for an outside source, which gives no whole distribution."""
    overall: dict[str, Estimate]
    comparison: Comparison | None


def labels_of(timing: Timing, case: Case, issue_date: date) -> dict[str, Any]:
    """The columns that say which forecast a row of scores is of."""
    return {
        "issue_date": issue_date,
        "scheduled_date": case.issue,
        "target_start": case.start,
        "target_end": case.end,
        "year": timing.year_of(case),
        "issue": timing.group(case),
    }


def summarise(scores: pd.DataFrame) -> list[SourceRecord]:
    """``scores`` has a `source`, the `labels_of` and the columns of `scoring`."""
    if scores.empty:
        return []
    sources = {str(name): rows for name, rows in scores.groupby("source")}
    sources.pop("replaced", None)
    records = []
    for name in sorted(sources, key=lambda each: (each not in OWN_SOURCES, each != "published")):
        rows = sources[name]
        overall = _estimates(rows, _sheet(rows))
        rival = name not in ("published", "late") and "published" in sources
        records.append(
            SourceRecord(
                source=name,
                n=len(rows.drop_duplicates(["issue_date", *_OCCASION])),
                verdict=verdict_of(overall["crpss"]) if "crpss" in overall else None,
                overall=overall,
                comparison=_compare(sources["published"], rows) if rival else None,
            )
        )
    return records


def _sheet(rows: pd.DataFrame) -> Sheet:
    means = {name: name for name in _PINBALLS} | {"coverage80": "covered80"}
    if "crps" in rows and rows["crps"].notna().all():
        means["crps"] = "crps"
    sheet = mean_sheet({name: rows[column] for name, column in means.items()})
    for name, loss in (("crpss", "crps"), ("bss", "brier")):
        if loss in rows and rows[loss].notna().any():
            sheet.add_skill_score(name, rows[loss], rows[f"climatology_{loss}"])
    return sheet


def _estimates(rows: pd.DataFrame, sheet: Sheet) -> dict[str, Estimate]:
    return {
        name: as_estimate("crps" if name.endswith(("pinball", *_PINBALLS)) else name, each.overall)
        for name, each in estimate_sheet(rows, sheet).items()  # no loss goes below zero
    }


def _compare(published: pd.DataFrame, other: pd.DataFrame) -> Comparison | None:
    keys = [*_OCCASION, "location"]
    apart = (pd.to_datetime(other["issue_date"]) - pd.to_datetime(other["scheduled_date"])).abs()
    if other["source"].iloc[0] != "raw":
        nearest = apart[apart.dt.days <= SAME_ISSUE_DAYS].sort_values().index
        other = other.loc[nearest].drop_duplicates(keys)
    both = published.merge(other[keys].assign(other=other[_PINBALLS].mean(axis=1)), on=keys)
    if both.empty:
        return None
    own = both[_PINBALLS].mean(axis=1)
    sheet = mean_sheet({"pinball": both["other"], "published_pinball": own})
    sheet.add_skill_score("pinball_skill", own, both["other"])
    return Comparison(n=len(both.drop_duplicates(_OCCASION)), **_estimates(both, sheet))
