"""A real service for a benchmark, and the study that most of them load."""

import tomllib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from app.cli.client import Client, Json
from app.cli.dataset_entry import DatasetEntry
from benchmarks._common import DATA, ROOT
from tests.servers import Postgres, Redis, Server

_STUDY_PATH = ROOT / "examples" / "southwest-winter.toml"
STUDY = tomllib.loads(_STUDY_PATH.read_text())


@contextmanager
def serving(*, workers: int, on_postgres: bool = False) -> Iterator[Server]:
    with ExitStack() as stack:
        settings: Json = {"workers": workers}
        if on_postgres:
            stack.callback((postgres := Postgres()).close)
            stack.callback((redis := Redis()).stop)
            settings["database_url"] = postgres.new_database()
            settings["broker_url"] = redis.new_database()
        server = Server(Path(stack.enter_context(TemporaryDirectory())), **settings)
        stack.callback(server.kill)
        yield server.start()


def upload_study(client: Client) -> list[Json]:
    """Gives the jobs."""
    return [
        DatasetEntry(**entry).start(client, name, _STUDY_PATH, DATA)
        for name, entry in STUDY["datasets"].items()
    ]
