"""Every test here runs on both stacks: SQLite files and, as a long test, PostgreSQL with Redis."""

from contextlib import ExitStack

import pytest

from app.database import Database
from app.settings import Settings
from headwater.products.tables import to_netcdf
from headwater.simulation import simulate_climate
from tests.servers import Postgres, Redis, Server


@pytest.fixture(scope="session")
def postgres():
    yield (server := Postgres())
    server.close()


@pytest.fixture(scope="session")
def redis():
    yield (server := Redis())
    server.stop()


@pytest.fixture(
    scope="session", params=["embedded", pytest.param("production", marks=pytest.mark.long)]
)
def stack(request):
    """Gives the settings of a new, empty store."""
    if request.param == "embedded":
        return dict
    database, broker = request.getfixturevalue("postgres"), request.getfixturevalue("redis")
    return lambda: {"database_url": database.new_database(), "broker_url": broker.new_database()}


@pytest.fixture(scope="session")
def climate():
    return simulate_climate(years=36, first_year=1985, degrees=10)


def with_climate(server, climate):
    server.upload("sst", to_netcdf(climate.sst))
    server.upload("rain", to_netcdf(climate.rain))
    return server


@pytest.fixture(scope="module")
def server(stack, climate, tmp_path_factory):
    """Shared by one file's tests, with the simulated datasets `sst` and `rain`."""
    server = Server(tmp_path_factory.mktemp("server"), max_upload_mb=200, **stack())
    try:
        yield with_climate(server.start(), climate)
    finally:
        server.kill()


@pytest.fixture
def own_server(stack, tmp_path_factory):
    """Starts servers that the test may kill."""
    with ExitStack() as servers:

        def start(**settings):
            server = Server(tmp_path_factory.mktemp("server"), **{**stack(), **settings})
            servers.callback(server.kill)
            return server.start()

        yield start


def database_of(server):
    url = server.settings.get("database_url")
    return Database(Settings(home=server.home / "store", database_url=url).database)
