"""The columns of a hindcast.

Every model has the first group. The others are there when its method gives an event, baselines or
quantiles to score. A baseline's columns are named like the model's, followed by `_of_NAME`.
"""

from collections.abc import Sequence

from headwater.arrays import Floats
from headwater.distribution import Members
from headwater.products.outlook import exceedance, terciles
from headwater.validation.batches import Trial
from headwater.verification.scores import coverage, ranked_probability


def case_figures(trial: Trial, levels: Sequence[float]) -> dict[str, Floats]:
    forecast, event = trial.forecast, trial.event
    observed, climatology = trial.observed, trial.climatology
    assert isinstance(climatology, Members)
    table, usual = forecast.table, climatology.table
    thirds = terciles(table, trial.past_totals.table)
    edges = [thirds["lower_edge"], thirds["upper_edge"]]
    figures = {
        "observed": observed,
        "mean": forecast.mean,
        **{f"exceedance_{percent}": values for percent, values in exceedance(table).items()},
        **thirds,
        "climatology_mean": climatology.mean,
        "climatology_median": usual.quantile(0.5),
        "climatology_size": climatology.count,
        "crps": forecast.crps(observed),
        "climatology_crps": climatology.crps(observed),
        "rps": ranked_probability(table, edges, observed),
        "climatology_rps": ranked_probability(usual, edges, observed),
        "covered80": coverage(table, observed, 0.8),
    }
    figures |= {f"quantile_{100 * level:g}": table.quantile(level) for level in levels}
    if event:
        figures |= {
            "event_threshold": event.threshold,
            "event": event.happened(observed),
            "event_chance": event.chance,
            "event_base_rate": event.base_rate,
        }
        if event.alert is not None:
            figures["alert"] = 1.0 * event.alert
    baselines = {"climatology": climatology} if levels else {}
    for name, baseline in (baselines | trial.baselines).items():
        own = {"mean": baseline.mean, "crps": baseline.crps(observed)}
        if levels:
            quantiles = usual if baseline is climatology else baseline.table
            own |= {f"quantile_{100 * level:g}": quantiles.quantile(level) for level in levels}
        if event:
            own["event_chance"] = (
                event.base_rate if baseline is climatology else event.chance_under(baseline)
            )
        figures |= {f"{column}_of_{name}": values for column, values in own.items()}
    return figures
