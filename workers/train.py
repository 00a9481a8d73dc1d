"""Train a model: one part for each fit of its hindcast."""

from functools import cached_property
from typing import Any

from sqlalchemy.orm import Session

from app.models.queries import add_fit, add_model, fit_key, open_pipeline
from app.models.schemas import Train
from headwater.pipeline import Pipeline
from headwater.studies.diagnostics import offered
from headwater.validation.hindcast import report, run_split
from workers.kind import JobKind, Save


class TrainJob(JobKind):
    @cached_property
    def request(self) -> Train:
        return Train.model_validate(self.raw_request)

    @cached_property
    def pipeline(self) -> Pipeline:
        return open_pipeline(self.database, self.request.spec, self.request.datasets)

    def plan(self) -> list[dict[str, Any]]:
        # In order of time, so that a window method carries on from the year before. Seasons go
        # longest first, so that no worker is left alone with a long one at the end.
        splits = sorted(
            self.pipeline.splits.values(),
            key=lambda split: len(split.training),
            reverse=self.request.spec.timing.kind == "season",
        )
        return [{"split": split.key} for split in splits]

    def work(self, payload: dict[str, Any]) -> Any:
        key = payload["split"]
        fit, replay = run_split(self.pipeline, self.pipeline.splits[key])
        return {
            "split": key,
            "replay": replay,
            "fit": fit if key in self.pipeline.fits_to_keep else None,
        }

    def finish(self, results: list[Any]) -> Save:
        request = self.request
        fits = {result["split"]: result["fit"] for result in results if result["fit"]}
        found = report(self.pipeline, [result["replay"] for result in results], fits)
        diagnostics = offered(self.pipeline, found, fits)

        splits = self.pipeline.splits
        stored = {
            fit_key(self.pipeline, request.datasets, splits[key]): fit for key, fit in fits.items()
        }

        def save(session: Session) -> str:
            address = add_model(session, request, self.pipeline.settled_spec(), found, diagnostics)
            for key, fit in stored.items():
                add_fit(session, request.id, key, fit)
            return address

        return save
