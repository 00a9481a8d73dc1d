"""Figures of an ENSO analysis. On its maps, dots pass a false discovery rate of 10%."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from headwater.plots.charts import BLUE, ORANGE, panels
from headwater.plots.maps import around_normal, draw_map, scale_bar

_MOST_COMPONENTS = 6
_DOTS = "\nDots pass a false discovery rate of 10%."
_TITLES = {
    "minimum": "strongest La Niña",
    "half_minimum": "half of that La Niña",
    "half_maximum": "half of that El Niño",
    "maximum": "strongest El Niño",
    "cold": "La Niña",
    "warm": "El Niño",
    "linear": "linear part",
    "nonlinear": "nonlinear part",
}


def _maps(
    figure: Figure, groups: dict[str, pd.DataFrame], label: str, units: str, reach: float = 0
) -> None:
    axes = panels(figure, len(groups), 2, 2.4 if len(groups) > 1 else 4.2)
    # A few wet coasts must not bleach the rest.
    reach = reach or pd.concat(groups.values())["value"].abs().quantile(0.98)
    colours = around_normal(reach, units)
    for panel, (title, rows) in zip(axes, groups.items(), strict=True):
        if "discovery" in rows:
            rows = rows.assign(significant=rows["discovery"])
        draw_map(panel, title, rows, "value", colours)
    scale_bar(figure, axes, colours, label + _DOTS * ("discovery" in rows), "both")


def by_map(label: str, figure: Figure, table: pd.DataFrame, units: str) -> None:
    groups = {
        _TITLES.get(name, name.replace("_", " ")): rows
        for name, rows in table.groupby("map", sort=False)
    }
    _maps(figure, groups, label.format(units=units), units)


def response(figure: Figure, table: pd.DataFrame, units: str) -> None:
    """La Niña on the left and El Niño on the right, each above its half."""
    order = ["minimum", "maximum", "half_minimum", "half_maximum"]
    groups = {_TITLES[name]: table[table["map"] == name] for name in order}
    _maps(figure, groups, f"monthly anomaly ({units})", units)


def scenario(figure: Figure, table: pd.DataFrame, units: str) -> None:
    first = table.iloc[0]
    title = f"index {first['index']:+.2f} standard deviations"
    title += ", OUTSIDE THE OBSERVED RANGE" * bool(first["outside_range"])
    _maps(figure, {title: table}, f"monthly anomaly ({units})", units, first["reach"])


def components(figure: Figure, table: pd.DataFrame, units: str) -> None:
    groups = {
        f"component {number}: {rows['variance_share'].iloc[0]:.0%} of the variance": rows
        for number, rows in table[table["component"] <= _MOST_COMPONENTS].groupby("component")
    }
    _maps(figure, groups, f"{units} per SD", units)


def skill(figure: Figure, table: pd.DataFrame, units: str) -> None:
    groups = {
        "linear": table.assign(value=table["linear_correlation"]),
        "quadratic less linear": table.assign(value=table["correlation_gain"]),
    }
    _maps(figure, groups, "correlation\nThe index is the same month's: this is no forecast.", "")


def curve(figure: Figure, table: pd.DataFrame, units: str) -> None:
    groups = list(table.groupby("of", sort=False))
    for axes, (name, rows) in zip(panels(figure, len(groups), 3, 3.2), groups, strict=True):
        along = rows["index"]
        axes.fill_between(
            along, rows["low"], rows["high"], color=BLUE, alpha=0.2, lw=0, label="90% interval"
        )
        axes.plot(along, rows["value"], color=BLUE, label="networks")
        axes.plot(along, rows["linear"], "--", color=ORANGE, label="straight line")
        axes.axhline(0, color="grey", lw=0.5)
        axes.set(title=name, xlabel="index (standard deviations)", ylabel=f"anomaly ({units})")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)


def index(figure: Figure, table: pd.DataFrame, units: str) -> None:
    axes = figure.add_subplot(xlabel="winter", ylabel="standard deviations")
    winters = table.groupby("winter")[["index", "nonlinear"]].mean()
    axes.bar(winters.index, winters["index"], color=BLUE, label="index")
    axes.plot(winters["nonlinear"], ".-", color=ORANGE, label="nonlinear component")
    figure.legend(loc="outside lower center", ncols=2)


def forecast_curve(figure: Figure, table: pd.DataFrame, units: str) -> None:
    axes = figure.add_subplot(xlabel="index (standard deviations)", ylabel=units)
    inside = table[~table["outside_range"].astype(bool)]
    axes.plot(table["index"], table["value"], ":", color=BLUE, label="beyond the training years")
    axes.plot(inside["index"], inside["value"], color=BLUE)
    axes.legend()


_PER_SD = partial(by_map, "{units} per SD")
PLOTS = {
    "response_curve": ("The curve that forecasts follow", forecast_curve),
    "enso_response": ("Response to ENSO", response),
    "enso_residual": ("Strongest event less twice its half", partial(by_map, "{units}")),
    "enso_patterns": ("Leading patterns of the response", _PER_SD),
    "enso_without_strongest": ("Patterns without the strongest events", _PER_SD),
    "enso_polynomial": ("Terms of the polynomial", _PER_SD),
    "enso_composites": ("Composites", partial(by_map, "monthly anomaly ({units})")),
    "enso_one_sided": ("One-sided slopes on the index", _PER_SD),
    "enso_components": ("Principal components", components),
    "enso_skill": ("Cross-validated skill", skill),
    "enso_curve": ("Response curve", curve),
    "enso_index": ("The index and the nonlinear response", index),
    "enso_scenario": ("Scenario", scenario),
}
