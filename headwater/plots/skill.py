"""How good a model's chances have been."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from headwater.plots.charts import BLUE, GREY, ORANGE, is_narrow
from headwater.plots.maps import draw_map, scale_bar

_FEWEST_CASES = 6
_OUTCOMES = {
    "below": ("below normal", ORANGE, "v"),
    "above": ("above normal", BLUE, "^"),
    "event": ("the event", "black", "o"),
}


def _unit_square(figure: Figure, across: str, up: str, diagonal: str) -> Axes:
    figure.set_size_inches(min(figure.get_figwidth(), 5), 4)
    axes = figure.add_subplot(xlabel=across, ylabel=up, xlim=(0, 1), ylim=(0, 1))
    axes.plot([0, 1], [0, 1], "--", color=GREY, lw=0.8, label=diagonal)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return axes


def reliability(figure: Figure, table: pd.DataFrame, units: str) -> None:
    axes = _unit_square(figure, "chance given", "how often it happened", "perfect")
    pooled = {outcome: _pooled(rows) for outcome, rows in table.groupby("outcome", sort=False)}
    for outcome, rows in pooled.items():
        label, colour, marker = _OUTCOMES[str(outcome)]
        points = rows["forecast"], rows["observed"]
        sizes = 10 + 130 * rows["n"] / max(each["n"].max() for each in pooled.values())
        axes.plot(*points, color=colour, lw=0.8, alpha=0.6)
        axes.scatter(*points, sizes, colour, marker=marker, label=label, clip_on=False, zorder=3)
    figure.legend(loc="outside lower center", ncols=2 if table["outcome"].nunique() > 2 else 3)


def _pooled(bins: pd.DataFrame) -> pd.DataFrame:
    """With neighbours joined, since a bin of one case can only show 0% or 100%."""
    groups, group, held = [], 0, 0
    for count, left in zip(bins["n"], bins["n"][::-1].cumsum()[::-1], strict=True):
        if min(held, left) >= _FEWEST_CASES:
            group, held = group + 1, 0
        groups.append(group)
        held += count
    counts = bins["n"].groupby(groups).sum()
    sums = bins[["forecast", "observed"]].mul(bins["n"], axis=0).groupby(groups).sum()
    return sums.div(counts, axis=0).assign(n=counts)


def roc(figure: Figure, table: pd.DataFrame, units: str) -> None:
    axes = _unit_square(figure, "quiet cases with an alert", "events with an alert", "no skill")
    points = ([1, *table[name], 0] for name in ("false_alarm_rate", "hit_rate"))
    axes.plot(*points, "o-", color=BLUE, ms=4, clip_on=False, label="alerting at each chance")
    axes.legend(loc="lower right")


def economic_value(figure: Figure, table: pd.DataFrame, units: str) -> None:
    figure.set_size_inches(min(figure.get_figwidth(), 5), 4)
    axes = figure.add_subplot(
        xlabel="cost of protecting, as a share of the loss",
        ylabel="share of a perfect forecast's saving",
        xlim=(0, 1),
        ylim=(-0.25, 1),
    )
    axes.axhline(0, color=GREY, lw=0.8)
    costs = table["cost_to_loss"]
    axes.plot(costs, table["of_chance"], "o-", color=BLUE, ms=4, label="acting on the chance")
    if table["of_alert"].notna().any():
        axes.plot(costs, table["of_alert"], "s--", color=ORANGE, ms=4, label="acting on the alert")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="upper right")


def skill_map(figure: Figure, table: pd.DataFrame, units: str) -> None:
    # One failed location must not bleach the rest.
    reach = float(np.clip(table["crpss"].astype(float).abs().fillna(0).quantile(0.98), 0.1, 1))
    colours = ScalarMappable(Normalize(-reach, reach), "PuOr")
    figure.set_size_inches(min(figure.get_figwidth(), 5.6), 3.8 if is_narrow(figure) else 4.2)
    axes = figure.add_subplot()
    draw_map(axes, "", table.assign(significant=table["verdict"] == "skilful"), "crpss", colours)
    scale_bar(figure, [axes], colours, "skill (CRPSS); a dot marks skilful", "both")


def leaderboard(figure: Figure, table: pd.DataFrame, units: str) -> None:
    figure.set_figheight(1.3 + 0.32 * len(table))
    axes = figure.add_subplot(xlabel=f"{table['metric'].iloc[0].upper()} (0 is climatology)")
    rows = range(len(table))
    colours = np.where(table["verdict"] == "skilful", BLUE, GREY)
    axes.axvline(0, color="black", lw=0.6, ls="--")
    axes.hlines(rows, table["low"], table["high"], colours.tolist(), lw=2.5, alpha=0.5)
    axes.scatter(table["value"], rows, c=colours, zorder=3)
    axes.set_yticks(rows, table["name"].str[:24])
    axes.set_ylim(len(table) - 0.5, -0.5)


PLOTS = {
    "reliability": ("Reliability of the chances", reliability),
    "roc": ("Hits against false alarms (ROC)", roc),
    "economic_value": ("Economic value", economic_value),
    "skill_map": ("Skill by location", skill_map),
    "leaderboard": ("Leaderboard, with 90% intervals", leaderboard),
}
