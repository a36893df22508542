"""Which of the client's variables reach a test."""

import pytest
from far import Desk, plan_of


@pytest.fixture
def desk(muster):
    return Desk(muster)


def test_only_listed_variables_travel(desk):
    desk.write("muster.toml", plan_of("echo $CI,$CI_JOB_TOKEN,$OTHER; false"))
    desk.add_agent()
    assert "true,,\n" in desk.run(env={"CI": "true", "CI_JOB_TOKEN": "t", "OTHER": "o"}).expect(1).text
