"""A simulation follows its weather: each new version of that starts a job to run it again."""

import sys
from collections.abc import Iterable

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.database import new_id
from app.datasets.queries import find_version, newest_version, pin_newest
from app.jobs import queue
from app.jobs.tables import ACTIVE, JobRow
from app.land.schemas import Derive, Follow
from app.land.tables import SimulationRow


def simulation_of(session: Session, name: str, version: int) -> SimulationRow | None:
    return session.scalar(
        select(SimulationRow).where(
            SimulationRow.name == name,
            SimulationRow.first_version <= version,
            SimulationRow.last_version >= version,
        )
    )


def due_request(session: Session, name: str) -> Derive | None:
    """What would bring a simulation up to its newest weather, if it is behind."""
    newest = newest_version(session, name)
    if not (row := newest and simulation_of(session, name, newest.version)):
        return None  # it was deleted, or something else was uploaded over it
    if newest_version(session, row.weather) is None:
        return None
    last = Derive.model_validate(row.request)
    pins = last.datasets | pin_newest(session, [row.weather])
    behind = pins != last.datasets or (newest and newest.version != row.last_version)
    return Derive(body=last.body, datasets=pins) if behind else None


def follow_weather(session: Session, weather: str) -> None:
    """Call this in the transaction that changes which version of any dataset is the newest."""
    followers = select(SimulationRow.name).filter_by(weather=weather).distinct()
    for name in session.scalars(followers).all():
        if due_request(session, name):
            # A full queue must not fail the upload, nor leave the simulation behind.
            job = new_id("job"), "simulation", f"datasets/{name}", Follow(name=name)
            queue.submit(session, *job, max_queued=sys.maxsize)


def record_simulation(session: Session, request: Derive, built_on: int | None) -> None:
    """Call this in the transaction that stores its result over version ``built_on``."""
    name, weather = request.body.name, request.body.forcing.dataset
    version = find_version(session, name).version
    row = simulation_of(session, name, built_on) if built_on else None
    if not row or (version != built_on and _recipe(row.request) != _recipe(request)):
        session.add(row := SimulationRow(name=name, first_version=version))
    row.last_version, row.weather, row.request = version, weather, request.model_dump(mode="json")
    session.flush()
    if due_request(session, name):  # more weather came while it ran
        follow_weather(session, weather)


def _recipe(request: object) -> object:
    """All that decides a simulation, but for the version of its weather."""
    made = Derive.model_validate(request)
    weather = made.body.forcing.dataset
    return made.body, {name: pin.digest for name, pin in made.datasets.items() if name != weather}


def simulations_under_way(session: Session, names: Iterable[str]) -> list[str]:
    """The ids of the jobs that are making a version of any of these datasets."""
    subjects = [f"datasets/{name}" for name in names]
    jobs = select(JobRow.id).where(
        JobRow.kind == "simulation", JobRow.status.in_(ACTIVE), JobRow.subject.in_(subjects)
    )
    return list(session.scalars(jobs))
