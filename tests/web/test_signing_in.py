"""The cookie, CSRF and roles, with no browser."""

import re
from datetime import timedelta

import pytest

from app.database import now
from app.http.cookies import SIGN_IN_COOKIE
from app.keys import sign_ins
from app.keys.queries import find_key
from app.schema import migrate
from app.service import Service
from app.settings import Settings
from tests.servers import ADMIN_KEY, eventually


def token_in(page, name='name="token" value'):
    return re.search(f'{name}="(\\w+)"', page.text)[1]


def sign_in(client, key, **fields):
    token = token_in(client.get("/ui/sign-in"))
    return client.post("/ui/sign-in", data={"key": key, "token": token} | fields)


def new_key(site, role):
    return site.http.post("/v1/keys", json={"name": role, "role": role}).json()


def test_a_page_asks_for_a_key_and_then_goes_on(site):
    client = site.client(None)
    assert client.get("/ui/models").headers["location"] == "/ui/sign-in?then=%2Fui%2Fmodels"
    assert "unknown" in sign_in(client, "wrong").text
    done = sign_in(client, f" {ADMIN_KEY}\n", then="/ui/models")
    assert done.headers["location"] == "/ui/models"
    assert {"HttpOnly", "SameSite=lax"} <= set(done.headers["set-cookie"].split("; "))
    page = client.get("/ui/models")
    assert "script-src 'self';" in page.headers["content-security-policy"]
    assert ADMIN_KEY not in page.text


@pytest.mark.parametrize("then", ["//elsewhere.invalid/ui/", "https://elsewhere.invalid", ""])
def test_signing_in_never_leads_to_another_site(site, then):
    assert sign_in(site.client(None), ADMIN_KEY, then=then).headers["location"] == "/ui/"


def test_a_change_by_cookie_needs_the_token(site):
    client = site.client(None)
    assert client.post("/ui/sign-in", data={"key": ADMIN_KEY}).status_code == 403
    assert client.post("/ui/sign-in", data={"key": "k" * 9000}).status_code == 413
    sign_in(client, ADMIN_KEY)
    token = token_in(client.get("/ui/jobs"))
    for sent, status in (
        ({}, 403),
        ({"X-CSRF-Token": "0" * 64}, 403),
        ({"X-CSRF-Token": token}, 202),
    ):
        assert client.post("/v1/models/odd/verification", headers=sent).status_code == status
    assert client.post("/ui/sign-out").status_code == 403


def test_the_cookie_is_no_key_and_dies_on_signing_out(site):
    sign_in(client := site.client(None), ADMIN_KEY)
    cookie, token = client.cookies[SIGN_IN_COOKIE], token_in(client.get("/ui/jobs"))
    assert ADMIN_KEY not in str(client.cookies)
    assert site.client(cookie).get("/v1/jobs").status_code == 401
    assert sign_in(site.client(None), cookie).status_code == 401
    refused = client.post("/v1/keys", json={"name": "a"}, headers={"X-CSRF-Token": token})
    assert "needs the key itself" in refused.json()["detail"]

    def status_with(value):
        headers = {"Cookie": f"{SIGN_IN_COOKIE}={value}"}
        return site.client(None).get("/v1/jobs", headers=headers).status_code

    assert (status_with(cookie), status_with(ADMIN_KEY)) == (200, 401)
    client.post("/ui/sign-out", data={"token": token})
    assert status_with(cookie) == 401


def test_a_sign_in_ends_in_time_or_when_the_configured_key_changes(tmp_path, monkeypatch):
    first, changed, unset = (
        Service.open(Settings(home=tmp_path, admin_key=key)) for key in ("first", "second", None)
    )
    migrate(first.database)
    token = sign_ins.start(first, find_key(first, "first"))
    assert [bool(sign_ins.find_signed_in(each, token)) for each in (first, changed, unset)] == [
        True, False, False,
    ]  # fmt: skip
    files = list(tmp_path.glob("headwater.db*"))
    assert not any(token.encode() in each.read_bytes() for each in files)
    assert {each.stat().st_mode & 0o077 for each in files} == {0}
    monkeypatch.setattr(sign_ins, "now", lambda: now() + timedelta(hours=12))
    assert sign_ins.find_signed_in(first, token) is None


def test_a_reader_sees_no_draft_and_changes_nothing(site):
    draft = site.http.post("/v1/models/odd/forecasts", json={}).json()["id"]
    client, key = site.client(None), new_key(site, "reader")
    sign_in(client, key["secret"])
    outlook = client.get("/ui/")
    assert draft not in outlook.text
    for path in (f"/ui/forecasts/{draft}/bulletin", f"/v1/forecasts/{draft}/diagnostics/anomaly"):
        assert client.get(path).status_code == 404
    assert "data-call" not in client.get("/ui/models/odd").text
    refused = client.post(
        f"/v1/forecasts/{draft}/publish", json={}, headers={"X-CSRF-Token": token_in(outlook)}
    )
    assert "needs the role forecaster" in refused.json()["detail"]

    site.http.delete(f"/v1/keys/{key['id']}").raise_for_status()
    assert client.get("/ui/").status_code == 303


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("models/absent", 404, "There is no model"),
        ("models/odd?location=<b>", 404, "no scored location &#39;&lt;b&gt;"),
        ("datasets/odd?version=many", 422, "version"),
        ("jobs?offset=-1", 422, "offset"),
        ("figures/v1/keys", 422, "plot"),
        ("absent", 404, "Check the address"),
    ],
)
def test_a_bad_address_gets_a_page_that_names_the_cause(site, path, status, cause):
    sign_in(client := site.client(None), ADMIN_KEY)
    page = client.get(f"/ui/{path}")
    assert (page.status_code, page.headers["content-type"][:9]) == (status, "text/html")
    assert cause in page.text


def test_the_cookie_is_secure_behind_a_proxy_that_ends_tls(site):
    client = site.client(None)
    fields = {"key": ADMIN_KEY, "token": token_in(client.get("/ui/sign-in"))}
    done = client.post("/ui/sign-in", data=fields, headers={"Origin": "https://agency.invalid"})
    assert "Secure" in done.headers["set-cookie"].split("; ")


def test_each_role_can_open_the_pages_of_its_menu(site):
    site.http.put("/v1/schedules/monthly", json={"model": "odd", "cron": "0 6 1 * *"})
    for role, count in (("reader", 4), ("forecaster", 5)):
        sign_in(client := site.client(None), new_key(site, role)["secret"])
        menu = re.search("<nav.*</nav>", client.get("/ui/").text, re.DOTALL)[0]
        pages = [client.get(path) for path in re.findall('href="(.*?)"', menu)]
        assert [page.status_code for page in pages] == [200] * count
    assert "at 06:00 on the first day of every month" in pages[-1].text


def test_a_pages_script_is_told_the_cause_as_json(site):
    client, script = site.client(None), {"Accept": "application/json"}
    path = "/ui/forecasts/absent/chance?location=b&amount=1"
    assert client.get(path, headers=script).json()["status"] == 401
    sign_in(client, ADMIN_KEY)
    assert "no forecast 'absent'" in client.get(path, headers=script).json()["detail"]


def test_the_log_names_the_key_that_signed_in(site):
    key = new_key(site, "reader")
    sign_in(site.client(None), key["secret"])
    assert eventually(lambda: re.search(f'"/ui/sign-in".*"{key["id"]}"', site.log.read_text()), 5)
    assert key["secret"] not in site.log.read_text()
