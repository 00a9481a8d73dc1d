"""The pages of a 344-division model in Chromium, the first time and again."""

import shutil
import time
import tomllib

from playwright.sync_api import Page, sync_playwright

from app.cli.client import Client
from app.cli.hosting import private_service
from app.cli.run import run_study
from app.cli.study import Study
from benchmarks._common import DATA, ROOT

STUDY_PATH = ROOT / "examples" / "southwest-winter.toml"
_FIGURES_IN_VIEW = """() => [...document.querySelectorAll(".canvas[aria-busy=true]")].every(
    (each) => !each.checkVisibility() || each.getBoundingClientRect().top > innerHeight)"""


def _visit(page: Page, address: str) -> str:
    page.goto("about:blank")
    started = time.perf_counter()
    page.goto(address)
    usable = time.perf_counter() - started
    while not page.evaluate(_FIGURES_IN_VIEW):
        time.sleep(0.01)
    drawn = time.perf_counter() - started
    page.wait_for_load_state("networkidle")
    return f"usable in {usable:.2f} s, with its figures in {drawn:.2f} s"


def main() -> None:
    example = tomllib.loads(STUDY_PATH.read_text())
    model = example["models"]["auto"] | {
        "target": {"dataset": "divisions", "variable": "precip"},
        "method": {"kind": "ridge"},
    }
    study = Study(datasets=example["datasets"], models={"divisions": model})
    with private_service(None, 1) as (url, key), sync_playwright() as playwright:
        client = Client(url, key, use_proxy=False)
        forecast = run_study(client, study, STUDY_PATH, DATA)["models", "divisions"]["forecast"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.goto(f"{url}/ui/sign-in#key={key}")
        page.wait_for_url(f"{url}/ui/")
        client.call("POST", f"/v1/forecasts/{forecast['id']}/publish", json={})
        print(f"{len(forecast['locations'])} locations")
        pages = {
            "model": "models/divisions",
            "forecast": f"forecasts/{forecast['id']}",
            "outlook": "",
        }
        for name, path in pages.items():
            for visit in ("first", "again"):
                print(f"{name}, {visit}: {_visit(page, f'{url}/ui/{path}')}")
