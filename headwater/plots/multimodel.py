"""An outlook's skill beside that of its models."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from headwater.plots.charts import BLUE, GREY, ORANGE, panels

_MOST_LEADS = 6
_COLOURS = {"outlook": BLUE, "pooled": ORANGE}


def skill_by_model(figure: Figure, table: pd.DataFrame, units: str) -> None:
    leads = list(table[table["location"] == "all"].groupby("lead_days"))[:_MOST_LEADS]
    height = 1.2 + 0.28 * table["model"].nunique()
    every = panels(figure, len(leads), 2, height)
    for axes, (_, rows) in zip(every, leads, strict=True):
        places = np.arange(len(rows))
        colours = [_COLOURS.get(name, GREY) for name in rows["model"]]
        low, high, value = (rows[key].astype(float) for key in ("crpss_low", "crpss_high", "crpss"))
        axes.axvline(0, color=GREY, lw=0.8, ls=":")
        axes.hlines(places, low, high, colors=colours)
        axes.scatter(value, places, color=colours)
        axes.set_yticks(places, [name[:28] for name in rows["model"]])
        axes.set(xlabel="CRPS skill, with its 90% interval", ylim=(len(rows) - 0.5, -0.5))
        axes.set_title(f"issued {rows['issue'].iloc[0]}")
        if axes is not every[0]:
            axes.sharex(every[0])
    every[0].autoscale(axis="x")


PLOTS = {"skill_by_model": ("Skill of the outlook and of each model", skill_by_model)}
