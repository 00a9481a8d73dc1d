"""What the name of a hindcast's column says. `figures` makes the columns."""

import re
from collections.abc import Iterable


def baseline_names(columns: Iterable[str]) -> list[str]:
    return [name.removeprefix("crps_of_") for name in columns if name.startswith("crps_of_")]


def quantile_percents(columns: Iterable[str]) -> list[str]:
    return [found[1] for name in columns if (found := re.fullmatch(r"quantile_([\d.]+)", name))]


def in_target_units(column: str) -> bool:
    """False for chances, counts and scores of chances."""
    return bool(
        re.match(
            r"(climatology_)?(observed|mean|median|crps|exceedance|quantile|\w+er_edge|"
            r"event_threshold)",
            column,
        )
    )
