from pydantic import BaseModel, ConfigDict

from app.datasets.queries import Pin
from app.named import Named, NameOption
from headwater.studies.graphs import GraphSpec, GraphSummary


class GraphRequest(GraphSpec, NameOption):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "name": "pacific",
                    "dataset": "ensemble",
                    "predictor": {"kind": "field", "dataset": "sst", "months": "Jul-Oct"},
                }
            ]
        }
    )


class BuildGraph(BaseModel):
    """The request of a job that makes a graph."""

    id: str
    name: str
    spec: GraphSpec
    datasets: dict[str, Pin]


class GraphInfo(GraphSummary, Named):
    spec: GraphSpec
    datasets: dict[str, Pin]
