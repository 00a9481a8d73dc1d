"""No key or password appears in a log or an error, even at the level `debug`."""

import re
import socket
import subprocess
from contextlib import ExitStack

import pytest
from kombu import Connection
from redis import Redis
from sqlalchemy import make_url

from app.http.cookies import SIGN_IN_COOKIE
from app.settings import load_settings
from headwater.errors import InputError
from tests.servers import ADMIN_KEY, HEADWATER, Server, clean_environment, eventually
from tests.service.receiver import Receiver
from tests.sources.loopback import Loopback

# Every secret here is made of this word, so that half of one is found too.
WORD = "Sesame"
PASSWORD = f"{WORD}1@{WORD}2/{WORD}3#{WORD}4:{WORD}5;?["
LOUD = {"log_level": "debug", "sources__usgs_key": f"{WORD}-usgs"}


def with_login(url, password=PASSWORD):
    return re.sub("//(headwater@)?", f"//guarded:{password}@", url)


def run(*words, **settings):
    environment = clean_environment(**LOUD | settings)
    done = subprocess.run([*HEADWATER, *words], env=environment, capture_output=True, text=True)
    return done.stdout + done.stderr


@pytest.fixture
def nobody():
    """An address of this test's own, at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def guarded(postgres, redis):
    """The settings of a store whose servers both ask for `PASSWORD`."""
    broker = redis.new_database()
    Redis.from_url(broker).execute_command(
        "ACL SETUSER", "guarded", "on", f">{PASSWORD}", "~*", "&*", "+@all"
    )
    return {"database_url": postgres.new_database(PASSWORD), "broker_url": broker}


@pytest.mark.parametrize("password", [PASSWORD, "plain", "a b", "50%", "é"])
def test_a_password_needs_no_escaping(password):
    settings = load_settings(
        database_url=f"postgres://me:{password}@db:5/water?application_name=a@b",
        broker_url=f"redis://:{password}@queue/0",
    )
    database, broker = make_url(settings.database), Connection(settings.broker)
    assert (database.password, database.host, database.port) == (password, "db", 5)
    assert (broker.password, broker.hostname) == (password, "queue")
    again = load_settings(database_url=settings.database, broker_url=settings.broker)  # a worker's
    assert (again.database, again.broker) == (settings.database, settings.broker)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", f"postgresql://me:{WORD}"),
        ("DATABASE_URL", f"postgresql://me:{WORD}/x?y={WORD}@db/water"),
        ("DATABASE_URL", f"postgresql://me:{WORD}@db:port/water"),
        ("DATABASE_URL", f"postgresql:/me:{WORD}@db/water"),
        ("DATABASE_URL", f"host=db password={WORD}"),
        ("DATABASE_URL", f"mysql://me:{WORD}@db/water"),
        ("BROKER_URL", f"redis://:{WORD}"),
        ("BROKER_URL", f"{WORD}@queue"),
        ("SOURCES", f'{{"usgs_key": "{WORD}"'),
        ("SOURCES__USGSKEY", WORD),
        ("SOURCES__USGS", f"ftp://me:{WORD}@mirror"),
        ("WEBHOOK_NETWORKS", WORD),
        ("CORS_ORIGINS", f"https://me:{WORD}@site"),
        ("LOG_LEVEL", WORD),
    ],
)
def test_a_bad_setting_is_named_and_never_quoted(name, value, monkeypatch):
    monkeypatch.setenv(f"HEADWATER_{name}", value)
    with pytest.raises(InputError, match=f"(?i){name}") as caught:
        load_settings()
    assert WORD.lower() not in str(caught.value).lower()
    assert caught.value.__suppress_context__


@pytest.mark.long
def test_commands_keep_a_password_that_fails_to_themselves(guarded, nobody):
    wrong = with_login(guarded["database_url"], PASSWORD * 2)
    down = with_login(f"postgresql://{nobody}/water")
    for words, settings, cause in [
        (["migrate"], {"database_url": wrong}, "password authentication failed"),
        (["worker"], {"database_url": wrong}, "password authentication failed"),
        (["scheduler"], {"database_url": down}, "refused"),
        (["serve", "--port", "0"], {"database_url": down}, "refused"),
        (["keys", "list"], {"database_url": f"postgresql://{nobody}/x?password={WORD}"}, "refused"),
        (["migrate"], {"broker_url": f"redis://:{WORD}"}, "must look like"),
        (["jobs", "list"], {"url": with_login(f"http://{nobody}", WORD), "key": WORD}, "no user"),
        (["jobs", "list"], {"url": f"http://{nobody}", "key": WORD}, "reached"),
    ]:
        said = run(*words, **{"broker_url": guarded["broker_url"]} | settings)
        assert (cause in said, WORD.lower() in said.lower()) == (True, False), said


@pytest.mark.long
def test_a_running_service_shows_no_secret(guarded, postgres, redis, tmp_path):
    with ExitStack() as stack:
        provider, receiver = Loopback(), stack.enter_context(Receiver(500))
        stack.callback(provider.close)
        settings = {name: with_login(url) for name, url in guarded.items()} | LOUD
        usgs = with_login(provider.addresses["usgs"], WORD)
        server = Server(tmp_path, **settings, sources__usgs=usgs, webhook_networks="127.0.0.1")
        stack.callback(server.kill)
        http, said = server.start().http, []

        key = http.post("/v1/keys", json={"name": "one", "role": "admin"}).json()["secret"]
        hook = http.post("/v1/webhooks", json={"url": f"{receiver.url}/{WORD}?token={WORD}"}).json()
        browser = server.client(None)
        browser.get("/ui/sign-in")
        for typed in (WORD, key):
            form = {"key": typed, "token": browser.cookies["headwater_form"]}
            said.append(browser.post("/ui/sign-in", data=form).text)
        secrets = [WORD, ADMIN_KEY, key, hook["secret"], browser.cookies[SIGN_IN_COOKIE]]

        provider.faults["usgs/collections/daily/items"] = [(403, {})]
        source = {"source": {"kind": "usgs", "sites": "09380000", "first_day": "2020-01-01"}}
        job = server.job("PUT", "/v1/datasets/flow/source", json=source)
        assert (job["status"], provider.statuses()) == ("failed", [403])
        eventually(lambda: "answered 500" in server.log.read_text())  # to the job's failure

        for secret in secrets[1:]:  # each where it does not belong
            said += [
                http.delete(f"/v1/keys/{secret}").text,
                http.get(f"/v1/models/{secret}?key={secret}").text,
                http.post("/v1/keys", json={"name": "two", "role": secret}).text,
                browser.get(f"/ui/models/{secret}").text,
                server.client(f"{secret}x").get("/v1/jobs").text,
            ]
        for url in (with_login(receiver.url, WORD), [with_login(receiver.url)]):
            said.append(http.post("/v1/webhooks", json={"url": url}).text)
        said.append(run("keys", "revoke", key, **settings))
        paths = ("/readyz", "/metrics", "/v1/jobs", "/v1/sources", "/v1/audit", "/ui/jobs")
        said += [browser.get(path).text for path in paths]
        said.append(http.get(f"/v1/webhooks/{hook['id']}/deliveries").text)

        broker = Redis.from_url(guarded["broker_url"])
        broker.execute_command("ACL SETUSER", "guarded", "resetpass", ">changed")
        broker.client_kill_filter(user="guarded")
        eventually(lambda: "invalid username-password" in server.log.read_text())
        for program in (redis, postgres):
            program.stop()
            stack.callback(program.start)
            said.append(http.put("/v1/datasets/late", content=b"\0\1").text)
            said += [browser.get(path).text for path in paths]
            assert http.get("/readyz").status_code == 503
        eventually(lambda: "database cannot be reached" in server.log.read_text())

    log = server.log.read_text()
    assert '"debug"' in log
    for line in [*said, *log.splitlines()]:
        assert not [secret for secret in secrets if secret[:16].lower() in line.lower()], line


def test_a_crash_is_logged_without_secrets_or_variables():
    script = f"""
import threading
from app import logs, settings
logs.configure(loaded := settings.load_settings())
def crash():
    hidden = "{WORD}"
    raise OSError(loaded.admin_key.get_secret_value(), loaded.database)
(thread := threading.Thread(target=crash)).start(); thread.join(); crash()
"""
    environment = clean_environment(admin_key=WORD * 2, database_url=with_login("postgres://db"))
    command = [HEADWATER[0], "-c", script]
    said = subprocess.run(command, env=environment, capture_output=True, text=True).stderr
    assert (said.count("[secret]"), WORD in said) == (4, False), said
