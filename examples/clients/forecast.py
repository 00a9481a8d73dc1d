"""Upload, train, wait and forecast, with a client made by openapi-python-client."""

import os
from datetime import date
from pathlib import Path

from headwater_client import AuthenticatedClient, models
from headwater_client.api.datasets import upload_dataset
from headwater_client.api.forecasts import issue_forecast
from headwater_client.api.jobs import get_job
from headwater_client.api.models import train_model
from headwater_client.types import File

client = AuthenticatedClient(os.environ["HEADWATER_URL"], token=os.environ["HEADWATER_KEY"])


def finish(job: object) -> None:
    while isinstance(job, models.Job) and job.status in ("queued", "running"):
        job = get_job.sync(job.id, client=client, prefer="wait=30")
    if not isinstance(job, models.Job) or job.status != "succeeded":
        raise SystemExit(job)


for name in ("sst", "rain"):
    with Path(f"data/{name}.nc").open("rb") as file:
        finish(upload_dataset.sync(name, client=client, body=File(file)))

spec = models.ModelRequest(
    name="winter",
    timing=models.SeasonTiming(months="Nov-Mar", issue=["11-15"]),
    target=models.Target(dataset="rain"),
    predictors=[models.FieldPredictor(dataset="sst", months="Jul-Oct", box_degrees=20)],
    method=models.Ridge(),
)
finish(train_model.sync(client=client, body=spec))

request = models.ForecastRequest(issue_date=date(2019, 11, 15))
forecast = issue_forecast.sync("winter", client=client, body=request)
if not isinstance(forecast, models.Forecast):
    raise SystemExit(forecast)
for place in forecast.locations:
    print(place.location, place.median, forecast.units, place.verdict)
