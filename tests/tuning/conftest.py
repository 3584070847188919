import pytest

from tests.support.client import reins
from tests.support.loops import YAW
from tests.support.sim import sim_robot
from tests.support.waiting import until


@pytest.fixture(scope="module")
def sim_flags():
    return []


@pytest.fixture(scope="module")
async def rig(request, sim_flags, tmp_path_factory):
    """The simulator, in the dialect that a test names, or else ROS 1's."""
    async with sim_robot(
        getattr(request, "param", "ros1"), tmp_path_factory.mktemp("robot"), *sim_flags
    ) as robot:
        yield robot


@pytest.fixture(scope="module")
async def shared_server(rig, tmp_path_factory):
    async with reins(rig, tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture
async def server(rig, shared_server):
    for command in (await shared_server.ok("get_state"))["active_commands"]:
        await shared_server.call("cancel_command", command_id=command["command_id"])
    await rig.command("reset")

    async def sees_it():
        (state,) = (await shared_server.ok("echo_topic", topic=f"{YAW}/pos_state"))["messages"] or [None]
        return state and state["set_point"] == 0 and abs(state["process_value"]) < 0.03

    await until(sees_it, "the server to see the reset")
    return shared_server
