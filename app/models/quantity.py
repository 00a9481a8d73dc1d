"""What a model forecasts, apart from how: it decides whose scores pool and who may stand in."""

from typing import Any

from app.models.tables import ModelRow
from headwater.data.units import kind_of


def quantity_of(model: ModelRow) -> dict[str, Any]:
    """Where two models agree in all of this, a location's number means the same in both."""
    timing, target = (model.forecast_spec[part] for part in ("timing", "target"))
    units = model.skill_summary["units"]
    return {
        "units": units,
        "timing.months": timing["months"] if timing["kind"] == "season" else None,
        "timing.years_ahead": timing.get("years_ahead") or 0,
        **{f"timing.{key}": timing.get(key) for key in ("kind", "lead_days", "length_days")},
        **{f"target.{key}": target[key] for key in ("dataset", "variable", "combine")},
        "target.mean_of": sorted(target["mean_of"] or ()),
        # Left out, an amount is summed. A temperature can only be averaged.
        "target.reduce": target["reduce"] == "mean" or kind_of(units) == "temperature",
        # A location that is forecast by itself means the same whichever others are.
        "target.locations": _places(target) if target["combine"] else None,
    }


def coverage_of(model: ModelRow) -> dict[str, Any]:
    """The quantity, with the days and the places for which it is forecast."""
    timing, target = (model.forecast_spec[part] for part in ("timing", "target"))
    return quantity_of(model) | {
        "timing.issue": sorted(timing.get("issue", ())),
        "timing.months": timing["months"],
        "target.locations": _places(target),
        "target.keep_locations": target["keep_locations"],
    }


def _places(target: dict[str, Any]) -> Any:
    """A settled spec lists its locations, unless there are too many."""
    return sorted(target["locations"]) if target["locations"] else target["region"]
