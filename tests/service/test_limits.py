"""Every row of docs/limits.md is tried through HTTP, under a cap on memory and time."""

import json
import re
from contextlib import contextmanager, suppress
from threading import Event, Thread

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import func, select

from app.http.json_limits import MAX_JSON_DEPTH, MAX_JSON_VALUES, require_modest_json
from app.schema import METADATA
from app.settings import Settings
from headwater.errors import InputError
from tests.conftest import ROOT
from tests.servers import Server
from tests.service.conftest import database_of, with_climate
from tests.service.trials import LOWERED, TRIALS, forecast, model, request

MOST_SECONDS, MOST_BYTES = 20, 1.5 * 2**30
ROWS = {
    what: (int(number.replace(",", "")), setting.lower())
    for what, number, setting in re.findall(
        r"^\| (?!What)(.+?) \| \D*?([\d,]+)[^|]*\|(?: `HEADWATER_(\w+))?",
        (ROOT / "docs" / "limits.md").read_text(),
        re.MULTILINE,
    )
}


@pytest.fixture(scope="module")
def restarted(climate, tmp_path_factory):
    """Gives the one server, with the settings that are asked for."""
    server = Server(tmp_path_factory.mktemp("limits"), webhook_networks="127.0.0.1")
    usual = server.settings

    def with_settings(changes):
        if server.settings != usual | changes or server.process.poll() is not None:
            server.kill()
            server.settings = usual | changes
            server.start()
        return server

    try:
        with_climate(server.start(), climate)
        yield with_settings
    finally:
        server.kill()


@contextmanager
def capped(server):
    """Kills the server if it passes the cap. Processor time does not depend on the load."""
    service, ended = psutil.Process(server.process.pid), Event()
    before, used, peak = {}, {}, [0]

    def measure(seconds):
        with suppress(psutil.NoSuchProcess):
            for process in (service, *service.children(recursive=True)):
                seconds[process.pid] = sum(process.cpu_times()[:2]) - before.get(process.pid, 0)
                peak[0] = max(peak[0], process.memory_info().rss)
        return sum(used.values()) < MOST_SECONDS and peak[0] < MOST_BYTES

    def watch():
        while not ended.wait(0.05):
            if not measure(used):
                server.kill()
                break

    measure(before)
    (watcher := Thread(target=watch)).start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()
        within = measure(used)
        print(f"{sum(used.values()):.1f} s, {peak[0] / 2**20:.0f} MB")
        assert within


def stored(server):
    """A job that fails leaves its own row, to say why."""
    tables = [table for name, table in METADATA.tables.items() if name not in ("jobs", "processes")]
    with database_of(server).read() as session:
        return {
            each.name: session.scalar(select(func.count()).select_from(each)) for each in tables
        }


def test_every_row_has_a_trial_and_every_setting_its_default():
    page = (ROOT / "docs" / "limits.md").read_text()
    assert len(ROWS) == len(re.findall(r"^\| (?!What)", page, re.MULTILINE))
    assert ROWS.keys() == TRIALS.keys()
    fields = Settings.model_fields
    assert {setting: limit for limit, setting in ROWS.values() if setting} == {
        name: field.default for name, field in fields.items() if name.startswith("max_")
    }


@pytest.mark.long
@pytest.mark.parametrize("what", TRIALS)
def test_the_limit_is_as_stated(what, restarted):
    limit, setting = ROWS[what]
    server = restarted(lowered := LOWERED.get(setting, {}))
    attempt, before = TRIALS[what](server, limit := lowered.get(setting, limit)), stored(server)
    with capped(server):
        said = attempt()
    assert re.search(rf"(?<![\d,.])({limit}|{limit:,})(?![\d,]\d|\d)", said), said
    assert stored(server) == before
    assert server.get("/v1/datasets/rain")["version"] == 1


@pytest.mark.long
@pytest.mark.parametrize(
    "trial",
    [
        forecast(lambda n: '{"fields":[{"time":[],"values":[' + '"x",' * n + "0]}]}"),
        forecast(lambda n: '{"fields":[{"time":["2019-07-01"],"values":[' + "0.5," * n + "0]}]}"),
        forecast(lambda n: '{"thresholds":[' + '"x",' * n + "0]}"),
        forecast(lambda _: "{" + "]" * 60_000_000),
        model(lambda _: {"target": {"locations": [0] * 1_000_000}}),
        model(lambda _: dict.fromkeys(map(str, range(49_000)))),
        request(
            "PUT",
            "/v1/datasets/outlined/source",
            json=lambda n: {"source": {"kind": "awdb", "stations": [[0.5] * 5] * (n // 5 - 9)}},
        ),
    ],
    ids=[
        "wrong values",
        "many values",
        "wrong thresholds",
        "brackets",
        "wrong ids",
        "wrong fields",
        "wrong stations",
    ],
)
def test_the_costliest_json_within_the_limits_is_refused_under_the_cap_too(trial, restarted):
    attempt = trial(server := restarted({}), MAX_JSON_VALUES - 10)
    with capped(server):
        assert len(attempt()) < 10_000


@given(st.text('"\\[]{},:é'))
def test_punctuation_in_a_string_is_no_nesting(text):
    value = text
    for _ in range(MAX_JSON_DEPTH):
        value = {text: text, f"{text}+": value}
    require_modest_json(json.dumps(value).encode())
    with pytest.raises(InputError, match="32 levels"):
        require_modest_json(json.dumps([value]).encode())
