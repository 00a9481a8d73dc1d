"""Figures that are not maps."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from headwater.data.units import kind_of

BLUE, ORANGE = "#0072B2", "#D55E00"  # told apart by colour-blind eyes too
GREY = "#7f8c97"
MOST_BARS = 25
_LONG_GAP = pd.Timedelta(days=60)
_PENALTIES = ("l1", "tv", "group", "alpha")


def is_narrow(figure: Figure) -> bool:
    """Whether it is drawn for a phone."""
    return figure.get_figwidth() < 6


def panels(figure: Figure, count: int, columns: int, height: float) -> list[Axes]:
    """``height`` is each row's, in inches. On a narrow figure the panels stand in one column."""
    if is_narrow(figure):
        columns, width, height = 1, figure.get_figwidth(), min(height, 3.4)
    else:
        columns = min(columns, count)
        width = max(figure.get_figwidth(), 3.3 * columns)
    rows = -(-count // columns)
    figure.set_size_inches(width, 0.6 + height * rows)
    return [figure.add_subplot(rows, columns, number + 1) for number in range(count)]


def hindcast(figure: Figure, table: pd.DataFrame, units: str) -> None:
    yearly = table["water_year"].is_unique
    axes = figure.add_subplot(
        xlabel="water year" if yearly else "start of the window", ylabel=units
    )
    years = table["water_year"] if yearly else pd.to_datetime(table["target_start"])
    if not yearly and (jumps := years.diff() > _LONG_GAP).any():
        years = _without_gaps(axes, years, np.flatnonzero(jumps))
    axes.fill_between(
        years,
        table["exceedance_90"],
        table["exceedance_10"],
        color=BLUE,
        alpha=0.2,
        lw=0,
        label="80% range",
    )
    axes.plot(years, table["mean"], color=BLUE, lw=1.5 if yearly else 0.7, label="forecast")
    axes.plot(years, table["climatology_mean"], ":", color="grey", label="climatology")
    size = 4 if len(table) < 100 else 2 if len(table) < 1000 else 1
    axes.plot(years, table["observed"], "o", color="black", ms=size, label="observed")
    if yearly:
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    figure.legend(loc="outside lower center", ncols=2 if is_narrow(figure) else 4)


def _without_gaps(axes: Axes, days: pd.Series, jumps: np.ndarray) -> np.ndarray:
    """Set the seasons end to end, so that the months between them take no room."""
    for jump in jumps:
        axes.axvline(jump - 0.5, color=GREY, lw=0.4)
    starts = np.r_[0, jumps]
    labelled = starts[:: -(-len(starts) // int(axes.figure.bbox.width / axes.figure.dpi))]
    axes.set_xticks(labelled, days.iloc[labelled].dt.strftime("%b %Y"), ha="left")
    axes.set_xlabel("start of the window; months with no cases are left out")
    return np.arange(len(days))


def skill_surface(figure: Figure, table: pd.DataFrame, units: str) -> None:
    apart = [
        name
        for name in ("member", "threshold", "shrinkage", "target_components", "modes")
        if name in table
    ]
    groups = list(table.groupby(apart, dropna=False, sort=False)) if apart else [((), table)]
    reach = max(table["msess"].max(), 0.05)
    for axes, (keys, rows) in zip(panels(figure, len(groups), 3, 3), groups, strict=True):
        labels = [
            key if name == "member" else f"{name} {key:g}"
            for name, key in zip(apart, keys, strict=True)
            if pd.notna(key)
        ]
        axes.set_title(", ".join(labels))
        rows = rows.dropna(axis=1)
        settings, chosen = (
            [name for name in (*_PENALTIES, "components") if name in rows],
            rows[rows["chosen"].astype(bool)],
        )
        # Plain logarithms, so that no tick label needs mathematical text.
        at = {
            name: np.log10(rows[name].clip(lower=1e-12)) if name in _PENALTIES else rows[name]
            for name in settings
        }
        named = [f"log10 {name}" if name in _PENALTIES else name for name in settings]
        across = at[settings[0]]
        if len(settings) == 1:
            up = rows["msess"]
            axes.plot(across, up, ".-", color=BLUE)
            axes.axhline(0, color="grey", lw=0.5)
            axes.set(xlabel=named[0], ylabel="MSESS")
        else:
            up = at[settings[1]]
            grid = rows["msess"].groupby([up, across]).max().unstack()
            mesh = axes.pcolormesh(
                grid.columns, grid.index, grid, cmap="PuOr", vmin=-reach, vmax=reach
            )
            figure.colorbar(mesh, label="MSESS", extend="min")
            axes.set(xlabel=named[0], ylabel=named[1])
        axes.locator_params("x", nbins=5)
        axes.plot(across[chosen.index], up[chosen.index], "*", ms=13, mfc="white", mec="black")
    figure.supxlabel("The star marks the chosen setting.", fontsize=9)


def hit_rates(figure: Figure, table: pd.DataFrame, units: str) -> None:
    axes = figure.add_subplot(ylabel="share on the right side of the mean", ylim=(0, 1))
    sides, colours = table["years"], [BLUE, ORANGE]
    if kind_of(units) == "temperature":
        sides, colours = sides.replace({"wet": "warm", "dry": "cold"}), [ORANGE, BLUE]
    labels = sides + " years (" + table["hits"].astype(str) + " of " + table["n"].astype(str) + ")"
    reach = np.abs(table[["low", "high"]].to_numpy().T - table["hit_rate"].to_numpy())
    axes.bar(labels, table["hit_rate"], 0.5, yerr=reach, color=colours, capsize=6)
    axes.axhline(0.5, color="black", lw=0.6, ls="--")
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def residuals(figure: Figure, table: pd.DataFrame, units: str) -> None:
    in_time, against_normal = panels(figure, 2, 2, 3.4)
    in_time.bar(table["water_year"], table["residual"], color=BLUE)
    in_time.set(xlabel="water year", ylabel=f"observed less forecast ({units})")
    in_time.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    against_normal.axline((0, 0), slope=1, color="grey", lw=0.5)
    against_normal.plot(table["normal_quantile"], table["residual"], "o", color=BLUE, ms=4)
    against_normal.locator_params("x", nbins=5)
    against_normal.set(xlabel=f"expected if normal ({units})", ylabel=f"error ({units})")


def residual_tests(figure: Figure, table: pd.DataFrame, units: str) -> None:
    normality, lags = table.iloc[0], table.iloc[1:]
    axes = figure.add_subplot(
        xlabel="lag (years)", ylabel="autocorrelation", ylim=(-1, 1), xticks=lags["lag"]
    )
    chance = 1.96 / np.sqrt(normality["n"])
    axes.axhspan(-chance, chance, color="grey", alpha=0.2, lw=0, label="95% range of chance")
    axes.bar(lags["lag"], lags["statistic"], 0.4, color=BLUE)
    axes.set_title(
        f"Ljung-Box p = {lags['p_value'].iloc[-1]:.2f}\nnormality (Shapiro-Wilk) p = "
        f"{normality['p_value']:.2f}"
    )
    axes.legend(frameon=False)


def replicates(figure: Figure, table: pd.DataFrame, units: str) -> None:
    for axes, name in zip(panels(figure, len(table.columns), 2, 2.5), table.columns, strict=True):
        values = table[name].dropna().to_numpy(float)
        axes.hist(values.round(9), 30, color=BLUE)
        axes.set(xlabel=f"rmse ({units})" if name == "rmse" else name, ylabel="replicates")


def series(figure: Figure, table: pd.DataFrame, units: str) -> None:
    figure.set_figheight(3)
    axes = figure.add_subplot(xlabel="start of the period", ylabel=units)
    style = ".-" if len(table) < 200 else "-"
    axes.plot(pd.to_datetime(table["time"]), table["value"], style, color=BLUE, lw=0.7)


def traces(figure: Figure, table: pd.DataFrame, units: str) -> None:
    variable, own_units = table[["variable", "units"]].iloc[0]
    axes = figure.add_subplot(ylabel=f"simulated {variable.replace('_', ' ')} ({own_units})")
    paths = table.pivot(index="date", columns="member", values="value")
    days = pd.to_datetime(paths.index)
    axes.plot(days, paths, color=BLUE, lw=0.6, alpha=0.35)[0].set_label("each member")
    axes.plot(days, paths.median(axis=1), color="black", lw=1.8, label="their median")
    figure.legend(loc="outside lower center", ncols=2)


def exceedance(figure: Figure, table: pd.DataFrame, units: str) -> None:
    if len(table) > MOST_BARS:
        units += f" (the first {MOST_BARS} of {len(table):,} locations)"
    table = table.head(MOST_BARS)
    figure.set_figheight(1.7 + 0.3 * len(table))
    axes, rows = figure.add_subplot(xlabel=units), range(len(table))
    axes.use_sticky_edges = False
    for low, high, strength in ((90, 10, 0.25), (70, 30, 0.6)):
        start, end = table[f"exceedance_{low}"], table[f"exceedance_{high}"]
        label = f"{low}% to {high}% exceedance"
        axes.barh(rows, end - start, 0.6, start, color=BLUE, alpha=strength, label=label)
    axes.plot(table["exceedance_50"], rows, "|", color="black", ms=14, mew=2, label="median")
    axes.plot(table["normal_median"], rows, "D", color=ORANGE, mec="white", label="normal median")
    axes.set_yticks(rows, table["name"].str[: 14 if is_narrow(figure) else 36])
    axes.set_ylim(len(table) - 0.4, -0.6)
    figure.legend(loc="outside lower center", ncols=2 if is_narrow(figure) else 4)


PLOTS = {
    "traces": ("Traces from the day of issue", traces),
    "series": ("The record", series),
    "exceedance": ("Forecast against normal", exceedance),
    "hindcast": ("Hindcast and observations", hindcast),
    "skill_surface": ("Skill in the inner cross-validation", skill_surface),
    "hit_rates": ("Hit rates, with 90% intervals", hit_rates),
    "residuals": ("Hindcast errors", residuals),
    "residual_tests": ("Autocorrelation of hindcast errors", residual_tests),
    "bootstrap_skill": ("Test skill over the replicates", replicates),
}
