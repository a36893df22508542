import shutil

import pytest
from harness import FIXTURES, Lab, Muster, Place, compile_cpp
from scripted import Scripted

from web import Loader, Nginx, StandIn


@pytest.fixture
def muster(tmp_path):
    user = Muster(tmp_path)
    yield user
    user.close()


@pytest.fixture
def lab(muster):
    return Lab(muster)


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
