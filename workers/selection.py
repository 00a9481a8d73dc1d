"""Score a selection's candidates: one part for each fit of each candidate's hindcast."""

from functools import cached_property
from typing import Any

from sqlalchemy.orm import Session

from app.models.hindcasts import read_hindcast
from app.models.queries import open_pipeline
from app.selections.schemas import Select
from app.selections.tables import SelectionRow
from headwater.pipeline import Pipeline
from headwater.studies.leaderboard import rank
from headwater.studies.selection import blaming
from headwater.validation.hindcast import hindcast_table, run_split
from workers.kind import JobKind, Save


class SelectionJob(JobKind):
    @cached_property
    def request(self) -> Select:
        return Select.model_validate(self.raw_request)

    def _pipeline(self, candidate: str) -> Pipeline:
        return open_pipeline(
            self.database, self.request.spec.candidates[candidate], self.request.datasets
        )

    def plan(self) -> list[dict[str, Any]]:
        return [
            {"candidate": name, "split": key}
            for name in self.request.spec.candidates
            if name not in self.request.hindcast_of
            for key, split in self._pipeline(name).splits.items()
            if split.test
        ]

    def work(self, payload: dict[str, Any]) -> Any:
        with blaming(name := payload["candidate"]):
            pipeline = self._pipeline(name)
            return {
                "candidate": name,
                "replay": run_split(pipeline, pipeline.splits[payload["split"]])[1],
            }

    def finish(self, results: list[Any]) -> Save:
        request = self.request
        pipelines, hindcasts = {name: self._pipeline(name) for name in request.spec.candidates}, {}
        for name, pipeline in pipelines.items():
            if name in request.hindcast_of:
                with self.database.read() as session:
                    hindcasts[name] = read_hindcast(session, request.hindcast_of[name])
            else:
                with blaming(name):
                    hindcasts[name] = hindcast_table(
                        pipeline, [each["replay"] for each in results if each["candidate"] == name]
                    )
        reference = open_pipeline(self.database, request.spec.reference, request.datasets)
        climatology = hindcast_table(
            reference, [run_split(reference, split)[1] for split in reference.splits.values()]
        )
        leaderboard = rank(hindcasts, climatology, pipelines, request.spec.metric).model_dump(
            mode="json"
        )

        def save(session: Session) -> str:
            row = SelectionRow(
                **request.model_dump(mode="json", exclude={"hindcast_of"}), leaderboard=leaderboard
            )
            return row.add_as_next_version(session)

        return save
