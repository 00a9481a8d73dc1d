"""Which of a model's targets and days of issue a study looks at."""

from headwater.errors import unknown
from headwater.pipeline import Pipeline
from headwater.spec.base import Label, Spec
from headwater.spec.calendar import MonthDay


class Focus(Spec):
    location: Label | None = None
    """The target to look at. Left out, the first, which is the combined one if there is any."""
    issue: MonthDay | None = None
    """Left out, the model's first day of issue."""

    def resolve(self, pipeline: Pipeline) -> tuple[int, str, str]:
        """The target's position and id, and the day of issue."""
        ids, days = pipeline.inputs.target.locations.ids.tolist(), list(pipeline.final_splits)
        location, issue = self.location or ids[0], self.issue or days[0]
        if location not in ids:
            raise unknown("location", location, ids, "location")
        if issue not in days:
            raise unknown("day of issue", issue, days, "issue")
        return ids.index(location), location, issue
