"""What the terminal shows of an ENSO analysis."""

from app.cli.client import Json


def analysis_rows(body: Json) -> list[tuple[str, ...]]:
    """Each figure for all winters, and again without the strongest events."""
    fits = [body["response"], *filter(None, [body["without_strongest"]])]
    figures = {
        "variance that follows the index": "{variance_explained:.1%}",
        "  linear share": "{linear_share:.0%}",
        "  nonlinear share": "{nonlinear_share:.0%}",
        "p-value, were it linear": "{p_value:.3f}",
    }
    rows = [(name, *(form.format(**fit) for fit in fits)) for name, form in figures.items()]
    rows.append(("verdict", *("nonlinear" if fit["nonlinear"] else "unproven" for fit in fits)))
    for part in ("linear", "nonlinear"):
        if (alike := fits[-1].get(f"{part}_pattern_correlation")) is not None:
            rows.append((f"{part} pattern's correlation", "", f"{alike:.2f}"))
    return rows


def analysis_notes(name: str, body: Json) -> list[str]:
    index, skill = body["index"], body["cross_validation"]
    alike = index["nino34_correlation"]
    return [
        f"The index runs from {index['lowest']:.1f} to {index['highest']:.1f} standard deviations"
        + ("." if alike is None else f", and correlates {alike:.3f} with Nino 3.4."),
        f"{body['components']} components hold {body['variance_kept']:.0%} of the variance.",
        "The polynomial of least out-of-bag error has order {order}. The square's share of a "
        "quadratic fit is {quadratic_share:.2f}.".format(**body["polynomial"]),
        "Held-out MSESS from the same month's index: linear {linear_msess:.3f}, quadratic "
        "{quadratic_msess:.3f}, a gain of {value:.3f} ({low:.3f}, {high:.3f}).".format(
            **skill, **skill["msess_gain"]
        ),
        *body["warnings"],
        f"Its maps and scenarios are under /v1/analyses/{name}, where --home or --url keeps them.",
    ]
