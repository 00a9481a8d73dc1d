"""Calibrate the land model, a few basins to a part, and store its simulation."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from sqlalchemy.orm import Session

from app.datasets.queries import find_version
from app.datasets.schemas import Standing
from app.land.following import due_request, record_simulation
from app.land.names import require_free
from app.land.schemas import CalibrationRequest, Derive, Follow, SimulationRequest
from app.models.queries import open_pinned
from headwater.data.dataset import Dataset, Origin
from headwater.errors import InputError
from headwater.hydrology.calibration import Calibrator
from headwater.hydrology.simulation import Simulator
from workers.datasets.next_version import NextVersion
from workers.kind import JobKind, Save


def _next_version(job: JobKind, request: Derive, dataset: Dataset) -> NextVersion:
    assert dataset.origin
    name, pins = request.body.name, request.datasets
    read = ", ".join(f"version {pin.version} of {each!r}" for each, pin in pins.items())
    origin = Origin(dataset.origin.format, (*dataset.origin.notes, f"It read {read}."))
    with job.database.read() as session:
        require_free(session, name, origin.format)
    version = NextVersion(job.database, job.job_id, name)
    version.take([replace(dataset, origin=origin)], "replace", Standing(), None)
    return version


class CalibrationJob(JobKind):
    @cached_property
    def request(self) -> Derive:
        return Derive.model_validate(self.raw_request)

    @cached_property
    def calibrator(self) -> Calibrator:
        assert isinstance(self.request.body, CalibrationRequest)
        return Calibrator(self.request.body, open_pinned(self.database, self.request.datasets))

    def plan(self) -> list[dict[str, Any]]:
        return [{"first": part} for part in self.calibrator.parts()]

    def work(self, payload: dict[str, Any]) -> Any:
        return self.calibrator.run(payload["first"])

    def finish(self, results: list[Any]) -> Save:
        name, dataset = self.request.body.name, self.calibrator.dataset(results)
        save_version = _next_version(self, self.request, dataset).write([])

        def save(session: Session) -> str:
            save_version(session)
            return f"/v1/calibrations/{name}?version={find_version(session, name).version}"

        return save


class SimulationJob(JobKind):
    def finish(self, results: list[Any]) -> Save:
        if "body" in self.raw_request:
            return self._simulate(Derive.model_validate(self.raw_request), following=False)
        name = Follow.model_validate(self.raw_request).name
        with self.database.read() as session:
            if (request := due_request(session, name)) is None:  # an earlier job has done it
                return lambda _: f"/v1/datasets/{name}"
            for each, pin in request.datasets.items():
                find_version(session, each, pin.version)  # its parameters may have been deleted
        return self._simulate(request, following=True)

    def _simulate(self, request: Derive, *, following: bool) -> Save:
        assert isinstance(request.body, SimulationRequest)
        dataset = Simulator(request.body, open_pinned(self.database, request.datasets)).dataset()
        version = _next_version(self, request, dataset)
        # Such as when a basin with a short record joins. Models would lose their training years.
        if following and version.previous:
            before, now = version.previous.periods.span, dataset.periods.span
            if now.start > before.start:
                raise InputError(
                    f"The newest weather would cut the simulation {version.name!r} from {before} "
                    f"to {now}. Complete the weather, or post the simulation again to accept that."
                )
        save_version = version.write([])

        def save(session: Session) -> str:
            address = save_version(session)
            record_simulation(session, request, version.base.version if version.base else None)
            return address

        return save
