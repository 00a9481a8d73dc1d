"""Compute a stored forecast again, fit and all, and record whether it is the same."""

from typing import Any

import numpy as np
from sqlalchemy.orm import Session

import headwater
from app.audit import log
from app.forecasts import queries
from app.forecasts.issuing import Prepared, request_behind
from app.forecasts.recomputing import Recomputation, Recompute
from headwater.errors import InputError
from headwater.operations.adjusting import adjust
from headwater.products.outlook import Outlook
from workers.kind import JobKind, Save

_TOLERANCE = 1e-6  # of a location's range. Other processors may round differently.


class RecomputeJob(JobKind):
    def finish(self, results: list[Any]) -> Save:
        request = Recompute.model_validate(self.raw_request)
        with self.database.read() as session:
            row = queries.find_forecast(session, request.forecast, "forecaster")
        stored, before = queries.show(row), queries.read_issued(self.database, row).forecast
        prepared = Prepared(
            self.database, request_behind(stored).model_copy(update={"datasets": request.datasets})
        )
        outlook: Outlook
        outlook, issued = prepared.compute(prepared.new_fit())
        ids = [place.location for place in outlook.locations]
        if ids != [place.location for place in stored.locations]:
            raise InputError("This data gives other locations than the forecast has.", field="data")
        for adjustment in stored.adjustments:
            outlook, issued = adjust(outlook, issued, adjustment)

        after = issued.forecast
        old, new = (np.c_[each.values, each.mean] for each in (before, after))
        margin = _TOLERANCE * np.nan_to_num(np.ptp(old, axis=1, keepdims=True))
        same = np.isclose(new, old, rtol=1e-12, atol=margin, equal_nan=True).all(axis=1)
        moves = after.quantile(0.5) - before.quantile(0.5)
        found = Recomputation(
            forecast=row.id,
            confirmed=bool(same.all()),
            largest_difference=np.nanmax(np.abs(new - old), initial=0),
            median_changes={ids[i]: moves[i] for i in np.flatnonzero(~same)},
            datasets=request.datasets,
            headwater_version=headwater.__version__,
        )

        def save(session: Session) -> str:
            entry = log.record(
                session, request.author, "forecast.recomputed", row.model, row.id, **dict(found)
            )
            return f"/v1/audit/recomputations/{entry}"

        return save
