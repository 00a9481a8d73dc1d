"""Exports over HTTP, and the commands that a cron script runs."""

import io
import json
import subprocess
import sys

import pandas as pd
import pytest

import headwater
from app.cli.local import open_existing
from app.cli.main import main
from app.keys.queries import first_admin_key
from headwater.exports.formats import SUFFIXES
from tests.servers import ADMIN_KEY, free_port
from tests.service.test_access import client_as
from tests.specs import datasets, winter

SPEC = winter(target={"combine": None})


@pytest.fixture
def run(server, monkeypatch, capsys):
    """Runs a command, and gives its exit code with its JSON or its error."""
    monkeypatch.setenv("HEADWATER_URL", server.url)
    monkeypatch.setenv("HEADWATER_KEY", ADMIN_KEY)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["headwater", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            main()
        out, error = capsys.readouterr()
        return end.value.code, json.loads(out) if out.startswith(("{", "[")) else out + error

    return run


@pytest.fixture(scope="module")
def model(server):
    return server.train(SPEC | {"name": "exported"})


def issue(server, day, **request):
    body = {"issue_date": day, **request}
    return server.http.post("/v1/models/exported/forecasts", json=body).json()


def test_the_library_and_the_command_write_the_same_files(model, run, climate, tmp_path):
    library = headwater.train(SPEC, datasets(climate))
    for suffix in SUFFIXES.values():
        path = tmp_path / f"command{suffix}"
        assert run("models", "hindcast", "exported", path, "--units", "inches") == (0, "")
    library.export(tmp_path / "library.tsv", units="inches")
    library.export(tmp_path / "library.csv", units="inches")
    assert (tmp_path / "library.tsv").read_text() == (tmp_path / "command.tsv").read_text()
    ours, theirs = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("library", "command"))
    assert ours.equals(theirs.drop(columns=["model", "model_version"]))
    code, message = run("models", "hindcast", "exported", tmp_path / "no.csv", "--units", "degF")
    assert (code, (tmp_path / "no.csv").exists()) == (1, False)
    assert "cannot be converted" in message


def test_thresholds_are_in_the_files_units(model, server):
    forecast = issue(server, "2019-11-15", thresholds=[254])
    query = {"units": "inches", "thresholds": 10, "exceedance": 95}
    answer = server.http.get(f"/v1/forecasts/{forecast['id']}/export", params=query)
    table, places = pd.read_csv(io.BytesIO(answer.content)), forecast["locations"]
    assert list(table["chance_above_10"]) == pytest.approx(
        [p["chances"][0]["above"] for p in places]
    )
    assert (table["exceedance_95"] < table["exceedance_90"]).all()
    assert "exported-2019-11-15-draft.csv" in answer.headers["content-disposition"]


def test_a_reader_never_gets_a_draft(model, server):
    reader, latest = client_as(server, "reader"), "/v1/forecasts/latest/export?model=exported"
    published, draft = issue(server, "2018-11-15", publish=True), issue(server, "2019-11-15")
    for format in SUFFIXES:
        statuses = [
            reader.get(f"/v1/forecasts/{each['id']}/export?format={format}").status_code
            for each in (published, draft)
        ]
        assert statuses == [200, 404]
    assert set(pd.read_csv(io.BytesIO(reader.get(latest).content))["forecast"]) == {published["id"]}
    assert reader.get(f"{latest}&state=draft").status_code == 403


def test_a_script_gets_a_draft_only_by_asking(server, run, tmp_path):
    server.train(SPEC | {"name": "unreviewed"})
    run("forecasts", "issue", "unreviewed")
    for command in (["latest", "unreviewed"], ["export", "unreviewed", tmp_path / "out.csv"]):
        code, message = run("forecasts", *command)
        assert (code, "no published forecast" in message) == (1, True)
        assert run("forecasts", *command, "--state", "draft")[0] == 0


def test_a_mistyped_or_doubtful_store_is_refused(run, tmp_path, monkeypatch):
    home, backup = tmp_path / "store", ["backup", tmp_path / "out.zip"]
    for command in (backup, ["keys", "list"], ["keys", "revoke", "a"], ["alive", "worker"]):
        assert "There is no store in" in run(*command, "--home", home)[1]
    assert not home.exists()
    run("migrate", "--home", home)
    monkeypatch.setenv("HEADWATER_DATABASE_URL", f"sqlite:///{tmp_path}/other.db")
    assert "Give only one" in run(*backup, "--home", home)[1]


def test_a_key_made_before_the_first_start_names_its_store_and_locks_no_admin_out(run, tmp_path):
    assert f"store {tmp_path}/headwater.db" in run("keys", "create", "early", "--home", tmp_path)[1]
    with open_existing(tmp_path).database.write() as session:
        assert first_admin_key(session).role == "admin"
        assert first_admin_key(session) is None


def test_training_and_forecasting_from_a_script(run, tmp_path):
    (spec := tmp_path / "cron.json").write_text(json.dumps(SPEC))
    code, job = run("models", "train", spec, "--no-wait")
    assert (code, run("jobs", "wait", job["id"])[1]["name"]) == (0, "cron")
    assert run("jobs", "list", "--limit", 1)[1][0]["status"] == "succeeded"
    assert run("models", "retrain", "cron")[1]["version"] == 2
    code, made = run("forecasts", "issue", "cron", "--issue-date", "2019-11-15", "--publish")
    assert (code, made["state"]) == (0, "published")
    assert run("forecasts", "latest", "cron") == run("forecasts", "show", made["id"]) == (0, made)
    for name in ("cron", made["id"]):
        assert run("forecasts", "export", name, tmp_path / "out.csv")[0] == 0
        assert set(pd.read_csv(tmp_path / "out.csv")["forecast"]) == {made["id"]}

    assert run("models", "show", "absent")[0] == run("models", "show", "../keys")[0] == 1
    assert run("jobs", "list", "--key", "wrong")[0] == 1
    assert run("models", "show")[0] == 2
    assert run("forecasts", "issue", "cron", "--issue-date", "2040-11-15")[0] == 3
    assert run("forecasts", "latest", "cron", "--max-age", 40)[0] == 3
    assert run("jobs", "list", "--url", f"http://127.0.0.1:{free_port()}")[0] == 4
    assert run("models", "train", spec, "--timeout", 0)[0] == 4


def test_help_loads_nothing_heavy():
    check = "import sys, app.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", check], text=True).split()
    assert {"numpy", "pydantic", "httpx", "sqlalchemy"}.isdisjoint(loaded)
