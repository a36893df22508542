import shutil

import pytest
from harness import CORPUS, FIXTURES, Lab, Muster, Place, compile_cpp, need
from postgresql import Server
from scripted import Scripted

from web import Loader, Nginx, StandIn


def pytest_collection_modifyitems(config, items):
    def suits_postgresql(item):
        place = item.callspec.params.get("place") if hasattr(item, "callspec") else None
        return ("lab" in item.fixturenames or place == "remote") and not item.get_closest_marker("sqlite")

    if config.getoption("--postgresql"):
        items[:] = filter(suits_postgresql, items)


@pytest.fixture(scope="session")
def postgresql():
    server = Server()
    yield server
    server.close()


@pytest.fixture
def database(postgresql):
    return postgresql.new_database()


@pytest.fixture
def muster(tmp_path, request):
    user = Muster(tmp_path)
    if request.config.getoption("--postgresql"):
        user.new_database = request.getfixturevalue("postgresql").new_database
    yield user
    user.close()


@pytest.fixture
def lab(muster, request):
    short = request.node.get_closest_marker("short_leases")
    return Lab(muster, settings='[leases]\ntime = "4s"' if short else None)


@pytest.fixture
def corpus():
    need(CORPUS.exists(), "put the corpus of real files in ../shared/corpus")


@pytest.fixture(params=["local", "remote"])
def place(request, muster):
    return Place(muster, request.param == "remote")


@pytest.fixture(scope="session")
def scripted_program(tmp_path_factory):
    return compile_cpp(FIXTURES / "googletest" / "scripted.cpp", tmp_path_factory.mktemp("built") / "suite", "-lgtest")


@pytest.fixture
def scripted(muster, scripted_program):
    shutil.copy(scripted_program, muster.project / "suite")
    return Scripted(muster)


@pytest.fixture
def load(muster):
    return Loader(muster)


@pytest.fixture
def site():
    server = StandIn()
    yield server
    server.close()


@pytest.fixture
def nginx(tmp_path):
    server = Nginx(tmp_path / "nginx")
    yield server
    server.close()
