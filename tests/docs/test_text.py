"""What the manual and the examples name is really there: specs, commands, routes and links."""

import json
import os
import re
import shlex
import tomllib
from pathlib import Path

import pytest
import typer

from app.analyses.schemas import AnalysisRequest
from app.api import create_app
from app.bootstraps.schemas import BootstrapRequest
from app.cli.main import cli
from app.cli.study import Study
from app.datasets.feeds import FeedRequest
from app.datasets.schemas import UploadOptions
from app.graphs.schemas import GraphRequest
from app.land.schemas import CalibrationRequest, SimulationRequest
from app.models.schemas import ModelRequest
from app.selections.schemas import SelectionRequest
from app.service import Service
from app.settings import Settings
from headwater.methods.registry import METHODS
from headwater.spec.base import parse
from tests.conftest import ROOT
from tests.docs.manual import PAGES, anchors, blocks, code_spans, headings, links

every_page = pytest.mark.parametrize("page", PAGES)
READERS = {"toml": tomllib.loads, "json": json.loads}
REQUESTS = {
    "calibrations": CalibrationRequest,
    "simulations": SimulationRequest,
    "graphs": GraphRequest,
    "models": ModelRequest,
    "selections": SelectionRequest,
    "bootstraps": BootstrapRequest,
    "analyses": AnalysisRequest,
}
METHOD_INDEX = "docs/methods/README.md"
METHOD_PAGES = [page for page in PAGES if page.startswith("docs/methods/") and page != METHOD_INDEX]


def check_spec(body):
    """One model's spec, or a study."""
    if "timing" in body:
        parse(ModelRequest, {"name": "model"} | body)
        return
    study = parse(Study, body)
    for entry in study.datasets.values():
        options = entry.region | entry.model_extra
        if entry.file or entry.files:
            parse(UploadOptions, options)
        else:
            parse(FeedRequest, options | {"source": entry.source})
    for section, request in REQUESTS.items():
        for name, entry in getattr(study, section).items():
            entry.pop("model", None)  # a bootstrap's goes in the address
            parse(request, entry | {"name": name})


def check_commands(text):
    """Parses each `headwater` command with the real program's options, and runs none."""
    for line in re.findall(r"(?:^|[ (])headwater (.*)", text.replace("\\\n", " "), re.M):
        words = shlex.split(re.split(r" (?:[|&#]|\d?>)", line)[0])
        command = typer.main.get_command(cli)
        while words and words[0] in getattr(command, "commands", {}):
            command = command.commands[words.pop(0)]
        _, rest, _ = command.make_parser(typer.Context(command)).parse_args(words)
        assert not rest, f"headwater {line}"


@every_page
def test_every_block_is_run_or_checked_or_excused(page):
    for block in blocks(page):
        if block.quoted_from:
            assert block.code in (ROOT / block.quoted_from).read_text("utf-8")
        elif block.language in READERS:
            check_spec(READERS[block.language](block.code))
        elif block.excuse:
            check_commands(block.code)
        else:
            assert block.language in ("python", "sh"), "mark it <!-- not run: REASON -->"


@every_page
def test_commands_in_the_text_exist(page):
    for span in code_spans(page):
        check_commands(span)


@pytest.mark.parametrize("name", sorted(path.name for path in ROOT.glob("examples/*.*")))
def test_an_example_fits_the_schemas_and_the_commands(name):
    text = (ROOT / "examples" / name).read_text("utf-8")
    check_commands(text)
    if name.endswith(".toml"):
        check_spec(tomllib.loads(text))


@pytest.mark.parametrize("line", ["serve --prot 1", "forecasts isue winter", "simulate one two"])
def test_a_wrong_command_is_noticed(line):
    with pytest.raises(Exception, match="No such option|headwater "):
        check_commands(f"headwater {line}")


def test_routes_in_the_text_exist(tmp_path):
    def plain(path):
        return re.sub(r"\{\w+\}", "{}", path)

    paths = create_app(Service.open(Settings(home=tmp_path))).openapi()["paths"]
    routes = [(verb.upper(), plain(path)) for path, verbs in paths.items() for verb in verbs]
    named = [
        (page, *found.groups())
        for page in PAGES
        for span in code_spans(page)
        if (found := re.match(r"(GET|POST|PUT|DELETE) (/[^?\s]*)", span))
    ]
    assert len(named) > 50
    # A page may leave out the start of a path that it has just given.
    assert not [
        (page, verb, path)
        for page, verb, path in named
        if not any(verb == real and whole.endswith(plain(path)) for real, whole in routes)
    ]


@every_page
def test_links_lead_somewhere(page):
    for link in (each for each in links(page) if not each.startswith("http")):
        path, _, anchor = link.partition("#")
        target = os.path.normpath(Path(page).parent / path) if path else page
        assert (ROOT / target).exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_leads_to_every_page():
    listed = {*links("README.md"), *(f"docs/methods/{link}" for link in links(METHOD_INDEX))}
    assert set(PAGES) - listed == {"README.md"}


@pytest.mark.parametrize("page", METHOD_PAGES)
def test_a_method_page_has_its_four_parts(page):
    parts = ["Formula", "Source", "Differences from the source", "Measured skill"]
    assert [heading for heading in headings(page) if heading in parts] == parts


def test_the_index_leads_to_a_page_about_every_kind():
    rows = re.findall(
        r"^\| \[.*?\]\((.*?)\) \|.*\| (.*) \|$", (ROOT / METHOD_INDEX).read_text(), re.M
    )
    listed = [(kind, page) for page, kinds in rows for kind in re.findall(r"`(\w+)`", kinds)]
    assert {kind for kind, _ in listed} == set(METHODS)
    for kind, page in listed:
        assert re.search(f'[`"]{kind}[`"]', (ROOT / "docs/methods" / page).read_text("utf-8")), kind
