"""The quantile fan of a daily model."""

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgb
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from headwater.plots.charts import BLUE, ORANGE, is_narrow, panels

_DAYS = 92  # that one panel can show one by one


def quantile_fan(figure: Figure, table: pd.DataFrame, units: str) -> None:
    """The three months around the wettest scored day, and the latest three."""
    days = pd.to_datetime(table["target_start"])
    half = pd.Timedelta(days=_DAYS // 2)
    latest = days > days.max() - 2 * half
    spans = {"Latest days": latest}
    if len(table) and not latest[wettest := table["observed"].idxmax()]:
        spans = {"Around the wettest day": (days - days[wettest]).abs() <= half} | spans
    levels = [name for name in table if name.startswith("quantile_")]
    for axes, (title, shown) in zip(panels(figure, len(spans), 1, 2.8), spans.items(), strict=True):
        rows, at = table[shown], days[shown]
        for name, shade in zip(levels[::-1], np.linspace(0.12, 0.9, len(levels)), strict=True):
            label = f"{name.removeprefix('quantile_')}% quantile"
            tint = 1 - shade * (1 - np.array(to_rgb(BLUE)))
            axes.bar(at, rows[name], pd.Timedelta(days=1), color=tint, lw=0, label=label)
        axes.plot(at, rows["observed"], "o", color="black", ms=2.5, label="observed")
        axes.plot(at, rows["event_threshold"], "--", color=ORANGE, lw=0.8, label="threshold")
        alerts = at[rows["alert"] == 1]
        axes.plot(
            alerts, np.full(len(alerts), 0.97), "v", color=ORANGE, ms=4, label="alert",
            transform=axes.get_xaxis_transform(),
        )  # fmt: skip
        axes.set(title=title, ylabel=units)
        axes.margins(x=0.01, y=0.1)
        axes.xaxis.set_major_locator(locator := AutoDateLocator(maxticks=7))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    figure.legend(
        *axes.get_legend_handles_labels(),
        loc="outside lower center",
        ncols=3 if is_narrow(figure) else 5,
        frameon=False,
    )


PLOTS = {"quantile_fan": ("Forecast quantiles and observations", quantile_fan)}
