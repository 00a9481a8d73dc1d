"""Backups, restored on both kinds of database."""

import io
import json
from zipfile import ZipFile

import pyarrow as pa
import pytest
from sqlalchemy import func, inspect, select, update

from app.api import create_app
from app.backups import restoring
from app.backups.archive import verify
from app.backups.restoring import restore
from app.backups.saving import back_up
from app.chunks import store
from app.chunks.tables import ChunkRow
from app.database import Database
from app.schema import METADATA, migrate
from app.service import Service
from app.settings import Settings
from headwater.errors import HeadwaterError
from tests.service.conftest import database_of
from tests.service.in_process import ask
from tests.specs import winter


@pytest.fixture(scope="module")
def saved(server, tmp_path_factory):
    """A backup of the running server, a key, and what the server answered at the time."""
    server.train(winter(name="kept", target={"keep_locations": True}))
    issue = {"issue_date": "2019-11-15", "publish": True}
    first, _ = (server.http.post("/v1/models/kept/forecasts", json=issue).json() for _ in "12")
    key = server.http.post("/v1/keys", json={"name": "névé", "role": "admin"}).json()["secret"]
    paths = [
        "/v1/forecasts?model=kept",
        "/v1/forecasts/latest?model=kept&thresholds=300",
        f"/v1/forecasts/{first['id']}/export?format=csv",
        "/v1/models/kept/hindcast",
        "/v1/models/kept/skill",
        "/v1/datasets/rain/download?format=csv",
    ]
    answers = {path: server.http.get(path).raise_for_status().content for path in paths}
    back_up(database_of(server), path := tmp_path_factory.mktemp("backup") / "store.zip")
    return path, key, answers


def rows_in(backup):
    with ZipFile(backup) as archive:
        return {
            name: sorted(map(repr, pa.ipc.open_stream(archive.read(name)).read_all().to_pylist()))
            for name in archive.namelist()
            if name.endswith(".arrows")
        }


@pytest.mark.parametrize("onto", ["sqlite", "postgresql"])
def test_a_restored_backup_serves_identical_forecasts(saved, onto, tmp_path, request):
    path, key, answers = saved
    url = request.getfixturevalue("postgres").new_database() if onto == "postgresql" else None
    service = Service.open(Settings(home=tmp_path, database_url=url))
    manifest = restore(service.database, path)
    with service.database.read() as session:
        counts = {
            name: session.scalar(select(func.count()).select_from(table))
            for name, table in METADATA.tables.items()
        }
        links = inspect(session.connection()).get_multi_foreign_keys().values()
    assert counts == {name: table.rows for name, table in manifest.tables.items()}
    assert sum(map(len, links)) == sum(
        len(table.foreign_key_constraints) for table in METADATA.tables.values()
    )
    back_up(service.database, copy := tmp_path / "copy.zip")
    assert rows_in(copy) == rows_in(path)

    app = create_app(service)
    assert {path: ask(app, "GET", path, key).content for path in answers} == answers
    again = ask(app, "POST", "/v1/models/kept/forecasts?issue_date=2019-11-15", key).json()
    assert (
        again["locations"]
        == json.loads(answers["/v1/forecasts?model=kept"])["items"][0]["locations"]
    )
    with pytest.raises(HeadwaterError, match="not empty"):
        restore(service.database, path)
    service.database.engine.dispose()


def test_a_restore_that_fails_leaves_nothing(saved, stack, tmp_path, monkeypatch):
    load = restoring._load

    def load_until_the_disk_fills(connection, archive, table):
        if table.name == "models":
            raise OSError("No space left on device")
        load(connection, archive, table)

    monkeypatch.setattr(restoring, "_load", load_until_the_disk_fills)
    database = Database(Settings(home=tmp_path, **stack()).database)
    with pytest.raises(OSError, match="No space"):
        restore(database, saved[0])
    assert inspect(database.engine).get_table_names() == []


@pytest.fixture
def small_store(tmp_path):
    migrate(database := Database(Settings(home=tmp_path / "store").database))
    with database.write() as session:
        store.put(session, "owner", [store.Chunk(b"rain" * 100)])
    return database


def test_damage_is_found(small_store, tmp_path):
    manifest = back_up(small_store, path := tmp_path / "store.zip")
    whole = path.read_bytes()
    assert path.stat().st_mode & 0o077 == 0
    with pytest.raises(HeadwaterError, match="already exists"):
        back_up(small_store, path)

    def rewritten(name, change):
        with ZipFile(io.BytesIO(whole)) as old, ZipFile(buffer := io.BytesIO(), "w") as new:
            for each in old.namelist():
                new.writestr(each, change(old.read(each)) if each == name else old.read(each))
        return buffer.getvalue()

    later = manifest.model_copy(update={"revision": "9999"}).model_dump_json()
    for content, message in (
        (b"", "damaged"),
        (whole[:-100], "damaged"),
        (whole.replace(b"rain", b"snow"), "damaged"),
        (rewritten("chunks.arrows", lambda data: data.replace(b"rain", b"snow")), "checksum"),
        (rewritten("manifest.json", lambda _: '{"format": 2}'), "newer Headwater"),
        (rewritten("manifest.json", lambda _: later), "newer Headwater"),
    ):
        path.write_bytes(content)
        with pytest.raises(HeadwaterError, match=message):
            restore(Database(Settings(home=tmp_path / "new").database), path)


def test_a_damaged_or_absent_store_is_reported(small_store, tmp_path):
    with small_store.write() as session:
        session.execute(update(ChunkRow).values(data=store.Chunk(b"snow").compressed))
    with pytest.raises(HeadwaterError, match="1 damaged chunks"):
        back_up(small_store, tmp_path / "store.zip")
    assert verify(tmp_path / "store.zip").rows == 2
    with pytest.raises(HeadwaterError, match="no store to back up"):
        back_up(Database(Settings(home=tmp_path / "typo").database), tmp_path / "other.zip")
    assert not (tmp_path / "other.zip").exists()
