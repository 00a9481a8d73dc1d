"""Keys, roles, limits and the OpenAPI document."""

import re
import subprocess
import time
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from app.audit import log
from app.database import now
from app.schema import METADATA
from tests.servers import ADMIN_KEY, HEADWATER, clean_environment
from tests.service.conftest import database_of

NOT_FOR_READERS = "/keys|/webhooks|/audit|/schedules|/readiness"


def operations(server):
    paths = server.client(None).get("/openapi.json").json()["paths"]
    return [
        (method.upper(), path, operation)
        for path, methods in paths.items()
        for method, operation in methods.items()
    ]


def client_as(server, role):
    return server.client(
        server.http.post("/v1/keys", json={"name": role, "role": role}).json()["secret"]
    )


def test_every_route_needs_a_key_and_every_change_needs_a_role(server):
    nobody, stranger, reader = (
        server.client(None),
        server.client("hw_wrong"),
        client_as(server, "reader"),
    )
    guarded = [
        (method, re.sub(r"{\w+}", "1", path))
        for method, path, _ in operations(server)
        if path.startswith("/v1")
    ]
    assert len(guarded) > 30
    for method, path in guarded:
        assert [each.request(method, path).status_code for each in (nobody, stranger)] == [
            401,
            401,
        ], path
        assert (reader.request(method, path).status_code == 403) == (
            method != "GET" or bool(re.search(NOT_FOR_READERS, path))
        ), path
    forecaster = client_as(server, "forecaster")
    for method, path in guarded:
        if re.search("/keys|/webhooks", path):
            assert forecaster.request(method, path).status_code == 403, path


def test_a_revoked_key_stops_and_no_secret_is_kept(server):
    key = server.http.post("/v1/keys", json={"name": "dashboard"}).json()
    client = server.client(key["secret"])
    assert client.get("/v1/datasets").status_code == 200
    with database_of(server).read() as session:
        assert key["secret"] not in str(session.execute(METADATA.tables["keys"].select()).all())
    server.http.delete(f"/v1/keys/{key['id']}")
    assert client.get("/v1/datasets").status_code == 401
    assert ADMIN_KEY not in server.log.read_text()


def test_a_key_stops_at_its_expiry(server):
    def make(expiry):
        return server.http.post("/v1/keys", json={"name": "brief", "expires_at": expiry})

    expiry = now() + timedelta(seconds=3)
    client = server.client(make(expiry.isoformat()).json()["secret"])
    while now() < expiry:
        assert client.get("/v1/jobs?limit=1").status_code == 200 or now() >= expiry
        time.sleep(0.3)
    assert client.get("/v1/jobs").status_code == 401
    assert make("2999-10-01").json()["expires_at"] == "2999-10-01T00:00:00Z"
    assert "expires_at: must be in the future" in make("2001-10-01").json()["detail"]


def test_the_first_start_shows_an_admin_key_once(own_server):
    server = own_server(admin_key="", workers=0)
    server.process.terminate()
    assert server.process.wait(30) == 0
    server.start()
    (secret,) = re.findall(r"hw_\S+", server.log.read_text())
    assert server.client(secret).get("/v1/keys").json()["total"] == 1
    ready = server.http.get("/readyz")
    assert (ready.status_code, ready.json()) == (
        503,
        {"database": True, "broker": True, "worker": False},
    )


def test_keys_from_the_command_line(server):
    def keys(*arguments):
        command = [*HEADWATER, "keys", *arguments, "--home", server.home / "store"]
        return subprocess.check_output(command, env=clean_environment(**server.settings), text=True)

    client = server.client(keys("create", "cron", "--role", "forecaster").strip())
    assert client.post("/v1/models", json={}).status_code == 422
    keys("revoke", re.search(r"(\S+)\tforecaster\tlive\tcron", keys("list"))[1])
    assert client.get("/v1/models").status_code == 401


@pytest.mark.parametrize(
    ("content", "status"),
    [
        (b"{", 422),
        (b"[" * 100_000, 422),
        (b'{"name": "\\ud800"}', 422),
        (b'{"train_from": NaN}', 422),
        (b" " * (65 * 2**20), 413),
    ],
    ids=["cut short", "nested", "surrogate", "NaN", "huge"],
)
def test_bad_bodies_get_problem_documents(server, content, status):
    response = server.http.post(
        "/v1/models", content=content, headers={"Content-Type": "application/json"}
    )
    assert (response.status_code, response.json()["status"]) == (status, status)
    assert response.headers["content-type"] == "application/problem+json"


def test_a_body_of_undeclared_length_is_limited_too(server):
    response = server.http.post(
        "/v1/models",
        content=(b" " * 2**20 for _ in range(65)),
        headers={"Content-Type": "application/json"},
    )
    assert response.status_code == 413


def test_the_document_is_whole_and_its_viewer_needs_no_internet(server):
    nobody = server.client(None)
    document = nobody.get("/openapi.json")
    assert set(re.findall(r'"#/components/schemas/([^"]+)"', document.text)) <= set(
        document.json()["components"]["schemas"]
    )
    ids = [operation["operationId"] for _, _, operation in operations(server)]
    assert len(set(ids)) == len(ids)
    assert max(map(len, ids)) < 30
    assets = re.findall(r'(?:src|href)="([^"]+)"', nobody.get("/docs").text)
    assert len(assets) > 1
    assert all(asset.startswith("/") and nobody.get(asset).status_code == 200 for asset in assets)


def test_the_migrations_make_the_tables_that_the_code_expects(server):
    with database_of(server).read() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), METADATA) == []


def test_the_database_refuses_to_change_the_audit_log(server):
    database = database_of(server)
    with database.write() as session:
        log.record(session, log.SERVICE, "schedule.set", "runoff", "kept")
    before = server.get("/v1/audit")
    emptying = {
        "sqlite": "REPLACE INTO audit_log SELECT * FROM audit_log",
        "postgresql": "TRUNCATE audit_log",
    }[database.engine.name]
    for statement in ("UPDATE audit_log SET author = 'nobody'", "DELETE FROM audit_log", emptying):
        with pytest.raises(DBAPIError, match="append-only"), database.write() as session:
            session.execute(text(statement))
    assert server.get("/v1/audit") == before
