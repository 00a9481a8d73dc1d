import json
import subprocess

import pytest

from app.cli.client import Client
from app.cli.study import Study
from headwater.errors import InputError
from tests.conftest import ROOT
from tests.servers import HEADWATER, clean_environment


def headwater(*arguments):
    return subprocess.run(
        [*HEADWATER, *arguments], env=clean_environment(), capture_output=True, text=True
    )


@pytest.mark.long
def test_the_demo_forecasts_and_says_that_it_is_simulated():
    done = headwater("demo", "--no-stay")
    assert done.returncode == 0, done.stderr
    assert "Published winter-rain (SIMULATED): precip, 2019-11-01 to 2020-03-31" in done.stdout
    assert done.stdout.count("(SIMULATED)") == 7


def test_a_whole_study_prints_only_json(tmp_path):
    (mine := tmp_path / "storm-gauges.nc").touch()
    assert "already exists" in headwater("simulate", tmp_path).stderr
    assert list(tmp_path.iterdir()) == [mine]
    mine.unlink()
    said = headwater("simulate", tmp_path).stdout
    assert [path.name in said for path in tmp_path.iterdir()] == [True] * 6
    study = tmp_path / "study.toml"
    study.write_text((ROOT / "examples/simulated-ensemble.toml").read_text() + "replicates = 20\n")
    results = json.loads(headwater("run", study, "--json").stdout)
    assert list(results) == ["simulated", "gtv-ensemble", "graphs", "members"]
    assert list(results["gtv-ensemble"]) == ["skill", "forecast"]
    assert (
        results["simulated"]["members"],
        results["graphs"]["n"],
        results["members"]["replicates"],
    ) == (40, 19, 20)


def test_only_keeps_an_entry_and_what_it_needs():
    study = Study.read(ROOT / "examples/simulated-ensemble.toml")
    assert [name for _, name in study.only(["simulated"]).entries()] == [
        "sst",
        "ensemble",
        "simulated",
    ]
    assert ("selections", "graphs") not in study.only(["members"]).entries()
    with pytest.raises(InputError, match="no entry 'typo'"):
        study.only(["typo"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[models", "is not TOML"),
        ("[modles.a]", "modles"),
        ('[datasets.a]\nfile = "absent.nc"', "datasets.a: There is no file"),
        ("[models.a]\n[selections.a]", "only one entry may be called 'a'"),
        ("[models.a]\ntiming = 3", "models.a: timing"),
    ],
)
def test_a_bad_study_fails_with_one_plain_line(tmp_path, text, cause):
    (tmp_path / "study.toml").write_text(text)
    done = headwater("run", tmp_path / "study.toml", "--json", "--workers", "1")
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr


def test_an_address_that_holds_a_password_is_refused_without_showing_it():
    with pytest.raises(InputError, match="no user or password") as refusal:
        Client("https://me:sesame@127.0.0.1", "key", use_proxy=False)
    assert "sesame" not in str(refusal.value)
