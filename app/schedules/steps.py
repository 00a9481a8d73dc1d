"""Take a run one step on.

    refresh -> check -> (retrain) -> issue
       ^--- wait --' '--> check the fallback -> issue

A step's jobs are added in the transaction that records the step. So a restart or a second scheduler
finds the run either before the step or in it, and the job that issues exists once.
"""

from datetime import timedelta
from functools import cached_property

from pydantic import BaseModel
from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from app.audit.log import Author
from app.database import new_id, now
from app.datasets.feeds import Refresh
from app.datasets.tables import FeedRow
from app.errors import BusyError
from app.forecasts.schemas import Delivery
from app.jobs import queue
from app.jobs.tables import ACTIVE, JobRow
from app.land.following import simulations_under_way
from app.land.versions import pin_current
from app.models.schemas import Train
from app.models.tables import ModelRow
from app.named import pins_of
from app.schedules.cron import comes_between
from app.schedules.queries import check_fallback, check_model, issued_before, overtaken_by
from app.schedules.schemas import RunStep, ScheduledIssue, ScheduleSpec
from app.schedules.tables import RunRow
from app.webhooks.events import record_event
from headwater.errors import HeadwaterError, InputError
from headwater.operations.readiness import Readiness
from headwater.products.outlook import Questions
from headwater.spec.model import ModelSpec
from headwater.spec.timing import Case, Timing

_A_VISIT_LASTS = timedelta(hours=1)


def end(run: RunRow, status: str, text: str) -> None:
    run.status, run.step, run.jobs, run.finished_at = status, None, [], now()
    run.note(text)


class Stepper:
    def __init__(self, session: Session, run: RunRow, max_queued: int) -> None:
        self._session, self._run, self._max_queued = session, run, max_queued
        self._spec = ScheduleSpec.model_validate(run.spec)

    def advance(self) -> None:
        """The run must be due to look for data, or all its jobs must have ended."""
        try:
            self._advance()
        except BusyError:
            raise  # nothing is committed, and a later turn tries again
        except HeadwaterError as error:
            self._fail(str(error))

    def _advance(self) -> None:
        run = self._run
        jobs = [queue.find_job(self._session, job_id) for job_id in run.jobs]
        failures = {job.subject: _why(job) for job in jobs if job.status != "succeeded"}
        match run.step:
            case None:
                self._refresh()
            case "refresh":  # what is stored may be enough, so a failure does not end the run
                for subject, why in failures.items():
                    self._warn(f"The refresh of {subject.partition('/')[2]!r} failed: {why}")
                self._refreshed()
            case "retrain" if failures:
                self._warn(f"Retraining failed, so the model is the one before: {_why(jobs[0])}")
                self._issue(self._request)
            case "retrain":
                run.note(f"Trained {_made(jobs[0])}.")
                self._issue(self._request.model_copy(update={"model_id": _made(jobs[0])}))
            case _ if failures:
                self._fail(_why(jobs[0]))
            case "check":
                self._decide(Readiness.model_validate(run.readiness))
            case "issue":
                run.forecast = _made(jobs[0])
                end(run, "succeeded", f"Issued {run.forecast}.")
                for other in overtaken_by(self._session, run):
                    end(other, "skipped", f"The run {run.id} has issued this date's forecast.")

    @property
    def _request(self) -> RunStep:
        return RunStep.model_validate(self._run.request)

    @cached_property
    def _timing(self) -> Timing:
        model = ModelRow.find(self._session, self._spec.model)
        return ModelSpec.model_validate(model.forecast_spec).timing

    def _refresh(self) -> None:
        run, spec, session = self._run, self._spec, self._session
        model, timing = check_model(session, spec), self._timing
        if (
            spec.issue
            and timing.kind == "window"
            and not timing.in_season(timing.case_on(run.issue_date))
        ):
            return end(run, "skipped", f"The model is for {timing.months} only.")
        run.warnings, names = [], set(model.datasets)
        if spec.late.fallback_model:
            names |= set(ModelRow.find(session, spec.late.fallback_model).datasets)
        # After an outage or a pause, one visit serves all the runs that were held up.
        since = max(run.look_at, now() - _A_VISIT_LASTS)
        feeds = select(FeedRow.name).where(FeedRow.name.in_(names), FeedRow.checked_at < since)
        if not (spec.refresh and (due := sorted(session.scalars(feeds)))):
            return self._refreshed()
        run.note(f"Refreshing {', '.join(due)}.")
        jobs = [self._submit("refresh", f"datasets/{name}", Refresh(name=name)) for name in due]
        return self._enter("refresh", jobs)

    def _refreshed(self) -> None:
        model = ModelRow.find(self._session, self._spec.model)
        if jobs := simulations_under_way(self._session, model.datasets):  # they follow the weather
            self._enter("refresh", jobs)
        elif self._spec.issue:
            if not self._skip_a_repeat(stopgaps=False):
                self._check(self._spec.model)
        elif self._run.warnings:
            self._fail(" ".join(self._run.warnings))
        else:
            end(self._run, "succeeded", "The sources are up to date.")

    def _skip_a_repeat(self, *, stopgaps: bool) -> bool:
        """A season's forecast reads nothing after its day of issue, so a later run adds nothing."""
        run, timing = self._run, self._timing
        if run.trigger == "manual" or timing.kind != "season":
            return False
        case = timing.case_on(run.issue_date)
        if earlier := issued_before(self._session, run, case, stopgaps=stopgaps):
            end(run, "skipped", f"The forecast for {case.issue} was issued before, as {earlier}.")
        return bool(earlier)

    def _too_early(self, case: Case, problems: str) -> None:
        """It is a fault only if no later occurrence will issue the case."""
        run, spec = self._run, self._spec
        why = f"The model's next day of issue is {case.issue}."
        if run.trigger == "cron" and comes_between(spec.cron, spec.time_zone, case.issue, case.end):
            end(run, "skipped", why)
        else:
            self._fail(f"{why} {problems}")

    def _check(self, model_name: str) -> None:
        run, spec = self._run, self._spec
        model = ModelRow.find(self._session, model_name)
        request = RunStep(
            run=run.id,
            model_id=model.id,
            issue_date=run.issue_date,
            questions=Questions(thresholds=spec.thresholds, exceedance=spec.exceedance),
            datasets=pin_current(self._session, model),
            sent={},
            author=Author(name=f"schedule {run.schedule}"),
            publish=spec.publish,
        )
        run.request = request.model_dump(mode="json")
        self._enter("check", [self._submit("schedule_check", f"forecasts/{spec.model}", request)])

    def _decide(self, readiness: Readiness) -> None:
        run, late = self._run, self._spec.late
        problems = " ".join(readiness.problems)
        if run.outcome == "fell_back":
            if not readiness.ready:
                return self._fail(
                    f"{' '.join(run.late_inputs)} The fallback is not ready either: {problems}"
                )
            return self._issue(self._request)
        if readiness.ready:
            return self._retrain()
        if any(each.needed_through > run.issue_date for each in readiness.inputs):
            # Out of season nothing is late, so there is nothing to wait for or to stand in for.
            case = self._timing.case_on(run.issue_date)
            if case.issue > run.issue_date:
                return self._too_early(case, problems)
        if readiness.problems != run.late_inputs:
            run.note(f"Not ready: {problems}")
        run.late_inputs = readiness.problems
        # By when this look was due, since data may have come while it was under way.
        deadline = run.due_at + timedelta(hours=late.wait_hours)
        if run.look_at < deadline:
            run.status, run.step, run.jobs, run.outcome = "waiting", None, [], "waited"
            run.look_at = min(now() + timedelta(minutes=late.retry_minutes), deadline)
        elif self._skip_a_repeat(stopgaps=True):
            return None
        elif late.fallback_model:
            self._fall_back(late.fallback_model, problems)
        elif late.then == "issue_anyway" and readiness.possible:
            run.outcome = "issued_anyway"
            self._warn(f"It was issued without all its data. {problems}")
            self._issue(self._request)
        else:
            self._fail(problems)
        return None

    def _fall_back(self, name: str, problems: str) -> None:
        try:
            check_fallback(self._session, self._spec)
        except InputError as error:
            return self._fail(f"{problems} {error}")
        self._run.outcome = "fell_back"
        self._warn(f"This is from the fallback model {name!r}. {problems}")
        return self._check(name)

    def _retrain(self) -> None:
        request = self._request
        model = ModelRow.find(self._session, request.model_id)
        if not self._spec.retrain or pins_of(model.datasets) == request.datasets:
            return self._issue(request)
        subject = f"models/{model.name}"
        training = exists().where(JobRow.subject == subject, JobRow.status.in_(ACTIVE))
        # In this order, so that a training that ends in between is noticed.
        if self._session.scalar(select(training)) or (
            ModelRow.find(self._session, model.name).id != model.id
        ):
            # This spec would come after the newer one, and so replace it for good.
            self._run.note(f"Not retrained, as a version after {model.version} is on its way.")
            return self._issue(request)
        spec = ModelSpec.model_validate(model.spec)
        train = Train(id=new_id("model"), name=model.name, spec=spec, datasets=request.datasets)
        return self._enter("retrain", [self._submit("model", subject, train)])

    def _issue(self, request: RunStep) -> None:
        run, spec = self._run, self._spec
        delivery = Delivery(
            schedule=run.schedule,
            run=run.id,
            due_at=run.due_at,
            outcome=run.outcome,
            late_inputs=run.late_inputs,
            fallback_model=spec.late.fallback_model if run.outcome == "fell_back" else None,
        )
        issue = ScheduledIssue(
            **dict(request), stands_for=spec.model, delivery=delivery, warnings=run.warnings
        )
        self._enter("issue", [self._submit("schedule_issue", f"forecasts/{spec.model}", issue)])

    def _submit(self, kind: str, subject: str, request: BaseModel) -> str:
        job_id = new_id("job")
        queue.submit(self._session, job_id, kind, subject, request, max_queued=self._max_queued)
        return job_id

    def _enter(self, step: str, jobs: list[str]) -> None:
        self._run.status, self._run.step, self._run.jobs = "running", step, jobs

    def _warn(self, text: str) -> None:
        self._run.warnings = [*self._run.warnings, text]
        self._run.note(text)

    def _fail(self, why: str) -> None:
        run = self._run
        run.error = why
        end(run, "failed", f"Failed: {why}")
        about = {"schedule": run.schedule, "run": run.id, "model": self._spec.model}
        address = f"/v1/schedules/{run.schedule}/runs/{run.id}"
        event = about | {"issue_date": run.issue_date, "error": why, "address": address}
        record_event(self._session, "schedule.failed", event)


def _why(job: JobRow) -> str:
    return str(job.error["detail"]) if job.error else f"The job {job.id} was cancelled."


def _made(job: JobRow) -> str:
    return str(job.result).rpartition("/")[2]
