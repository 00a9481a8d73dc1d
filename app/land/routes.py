"""A calibration and a simulation each make a dataset, so neither needs a table."""

from collections.abc import Callable
from typing import Any, Literal

from fastapi import APIRouter, Response
from starlette.concurrency import run_in_threadpool

from app.database import new_id
from app.datasets.downloads import send_dataset
from app.datasets.parameters import Version
from app.datasets.queries import find_version, pin_newest
from app.datasets.storage import open_dataset
from app.errors import NotFoundError
from app.forecasts.issuing import Prepared, request_behind
from app.forecasts.queries import find_forecast, show
from app.forecasts.visibility import Viewing
from app.http.access import FORECASTER
from app.http.context import Context, IdPath
from app.http.problems import documented
from app.http.repeats import Repeat
from app.http.tables import TABLE_FORMATS
from app.jobs.schemas import Job
from app.jobs.waiting import Jobs
from app.land.names import require_free
from app.land.schemas import CalibrationInfo, CalibrationRequest, Derive, SimulationRequest
from app.models.queries import open_pinned
from headwater.hydrology.calibration import CalibrationSummary, Calibrator
from headwater.hydrology.downloads import Content, require_traces, traces_of
from headwater.hydrology.simulation import Simulator
from headwater.spec.base import Label

router = APIRouter(tags=["land model"])
_STARTS_A_JOB: dict[str, Any] = {
    "status_code": 202,
    "dependencies": [FORECASTER],
    "responses": documented(409),
}


async def _start(
    kind: str,
    body: CalibrationRequest | SimulationRequest,
    check: Callable[..., object],
    service: Context,
    jobs: Jobs,
    repeat: Repeat,
) -> Job:
    def submit() -> str:
        with service.database.read() as session:
            if earlier := repeat.earlier(session, body):
                return earlier
            require_free(session, body.name, kind)
            pins = pin_newest(session, body.dataset_names())
        check(body, open_pinned(service.database, pins))
        request = Derive(body=body, datasets=pins)
        return jobs.start(new_id("job"), kind, f"datasets/{body.name}", request, (repeat, body))

    return await jobs.answer(await run_in_threadpool(submit))


@router.post("/calibrations", **_STARTS_A_JOB)
async def calibrate_land(
    body: CalibrationRequest, service: Context, jobs: Jobs, repeat: Repeat
) -> Job:
    """Fit the land model to streamflow. The parameters become a dataset."""
    return await _start("calibration", body, Calibrator, service, jobs, repeat)


@router.get("/calibrations/{name}")
def get_calibration(name: IdPath, service: Context, version: Version = None) -> CalibrationInfo:
    """Each basin's parameters, and its scores on the years fitted and on the later ones."""
    with service.database.read() as session:
        row = find_version(session, name, version)
        if row.contents["format"] != "calibration":
            raise NotFoundError(f"The dataset {name!r} was not made by a calibration.")
    summary = CalibrationSummary.of(
        open_dataset(service.database, row.digest), row.contents["notes"]
    )
    return CalibrationInfo(**dict(summary), name=name, version=row.version)


@router.post("/simulations", **_STARTS_A_JOB)
async def simulate_land(
    body: SimulationRequest, service: Context, jobs: Jobs, repeat: Repeat
) -> Job:
    """Run the land model under the observed weather. Its daily output becomes a dataset."""
    return await _start("simulation", body, Simulator, service, jobs, repeat)


@router.get("/forecasts/{id}/traces", response_class=Response, responses=TABLE_FORMATS)
def download_traces(
    id: IdPath,
    service: Context,
    viewer: Viewing,
    content: Content = "land",
    location: Label | None = None,
    format: Literal["netcdf", "csv"] = "netcdf",
) -> Response:
    """Each member day by day: the land model's output, or the corrected forcing that drove it."""
    with service.database.read() as session:
        forecast = show(find_forecast(session, id, viewer))
    prepared = Prepared(service.database, request_behind(forecast))
    pipeline = require_traces(prepared.issuance)
    fit = prepared.stored_fit() or pipeline.fit(prepared.issuance.split)
    name = f"{forecast.model}-{forecast.issue_date}-{content}"
    return send_dataset(traces_of(prepared.issuance, fit, content, location), name, format)
