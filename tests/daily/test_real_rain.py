"""The example on real data, against figures that were computed independently."""

import numpy as np
import pytest

import headwater
from headwater.cases.view import View
from headwater.daily.runs import Runs
from headwater.data.locations import Points
from headwater.spec.timing import WindowTiming
from tests.test_real_examples import example


@pytest.fixture(scope="module")
def rain(real_data):
    return example("extreme-rain", real_data)


def test_the_papers_method_in_iberia(rain):
    study, data = rain
    plain = {"reduction": "pca", "components": 13, "power": 1, "smooth": False, "calibrate": False}
    method = {"kind": "censored_quantile", **plain, "alert": {"quantile": 0.95}}
    scores = headwater.train(study["models"]["iberia"] | {"method": method}, data).skill.overall
    found = {name: scores[name].value for name in ("cqvss95", "pod", "far", "hss")}
    assert found == pytest.approx(
        {"cqvss95": 0.51, "pod": 0.92, "far": 0.82, "hss": 0.22}, abs=0.02
    )
    assert scores["passed95"].value == pytest.approx(0.048, abs=0.004)


def test_the_raw_ensemble_in_frankfurt(rain):
    study, data = rain
    model = headwater.train(
        study["models"]["frankfurt"] | {"method": {"kind": "raw_members"}}, data
    )
    assert model.skill.overall["crps"].value == pytest.approx(0.744, abs=0.001)


def test_a_real_grib_member_is_read_at_a_station(real_data):
    gefs = headwater.read(real_data / "formats/gefs_member5_prmsl_2006100400_f072.grib2")
    place = Points.of(["between"], latitude=np.array([40.0]), longitude=np.array([-0.5]))
    timing = WindowTiming(kind="window", lead_days=2, length_days=1)
    runs = Runs("gefs", "dataset", timing, View({"gefs": gefs}), place)
    read = runs.read("prmsl", "hPa", np.array(["2006-10-06", "2006-10-07"], "M8[D]"), lambda x: x)
    row = gefs.variables["prmsl"].read(slice(0, 1)).reshape(181, 360)[130]
    assert read[0, 0, 0] == pytest.approx((row[0] + row[-1]) / 200)
    assert np.isnan(read[1]).all()
