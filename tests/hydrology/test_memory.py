"""What keeps a large hindcast's memory down."""

import headwater
from headwater.issuing import Issuance
from headwater.pipeline import Pipeline
from headwater.readers import isolation
from headwater.spec.model import ModelSpec
from tests.hydrology.made_up import datasets, summer, with_land
from tests.servers import eventually


def test_a_parser_that_has_read_a_large_file_ends_when_idle(tmp_path, monkeypatch):
    monkeypatch.setattr(isolation, "_LARGE_BYTES", 0)
    monkeypatch.setattr(isolation, "_LARGE_IDLE_SECONDS", 0.1)
    monkeypatch.setattr(isolation, "_idle", [parser := isolation._Parser()])
    (path := tmp_path / "rain.csv").write_text("date,rain_mm\n2001-01-01,1\n2001-01-02,2\n")
    headwater.read(path)
    eventually(lambda: parser.child.poll() is not None)
    assert len(headwater.read(path).periods) == 2


def test_past_runs_are_remembered_by_their_means():
    spec = summer("land_ensemble", validation={"kind": "holdout", "first_year": 2010})
    remembered = headwater.train(spec, datasets()).pipeline.inputs.view._summaries.values()
    assert {len(each) for each in remembered if each.ndim == 3} == {1}


def test_a_request_is_checked_without_the_weather_and_open_models_share_it():
    data = with_land()
    one, other = (
        Pipeline.of(ModelSpec.model_validate(summer(issue=day)), data) for day in ("05-01", "06-01")
    )
    Issuance.prepare(one, None, {})
    assert "weather" not in vars(one.chain.land)
    assert one.chain.land.weather is other.chain.land.weather
