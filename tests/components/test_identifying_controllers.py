"""How Reins tells what a joint controller's numbers mean when no controller manager says so."""

import pytest

from tests.support.nodes.models import NUMBER, REFERENCE
from tests.support.processes import killed
from tests.support.stand_ins import (
    ARM,
    arm_links,
    command,
    components,
    confirmed,
    controller,
    each_host,
    end_commands,
    lone_joint,
    model,
    non_zero,
    patient_reins,
    place_joints,
    sent,
    stand_in,
    until_joints_rest,
    until_true,
    until_zeroed,
    urdf,
    words,
)
from tests.support.waiting import until

LONE = ["belt", "wheel", "drum", "roller", "reel", "pan"]
SETTINGS = {
    "winder": {
        "kind": "joint_controller",
        "topic": "/reel/input",
        "quantity": "velocity",
        "joints": ["reel"],
    },
    "swivel": {
        "kind": "joint_controller",
        "topic": "/pan_velocity_controller/command",
        "quantity": "position",
        "joints": ["pan"],
    },
}


def unlisted(version):
    """Controllers by what gives each away."""

    def single(name, joint, /, quantity="velocity", leaf="command", **parameters):
        return controller(name, quantity, [joint], None, NUMBER, leaf, parameters=parameters)

    def group(name, joints):
        if version == 1:
            told = {"joints": joints, "type": "velocity_controllers/JointGroupVelocityController"}
            return controller(name, "velocity", joints, leaf="command", parameters=told)
        return controller(
            name, "velocity", joints, parameters={"joints": joints, "interface_name": "velocity"}
        )

    if version == 1:
        pid = single(
            "drum_controller", "drum", joint="drum", type="effort_controllers/JointVelocityController"
        )
    else:
        told = {"dof_names": ["drum"], "reference_and_state_interfaces": ["velocity"]}
        pid = controller(
            "drum_controller", "velocity", ["drum"], None, REFERENCE, "reference", parameters=told
        )
    return {
        "parameters": group("belt_controller", ["belt"]),
        "pid-parameters": pid,
        "name": single("roller_velocity_controller", "roller", joint="roller"),
        "settings": single("reel", "reel", leaf="input"),
        "misleading-name": single("pan_velocity_controller", "pan", "position"),
        "nothing": single("wheel_controller", "wheel"),
        "chain": group("linkage_controller", ARM),
    }


def bench(version):
    description = urdf(arm_links(), *(lone_joint(name, 1.5 if name == "pan" else None) for name in LONE))
    return model(
        "Joints", urdf=description, joints=[*ARM, *LONE], controllers=list(unlisted(version).values())
    )


@pytest.fixture(scope="module", params=each_host("identifying", ("ros1", "sim-ros2")))
async def rig(request, tmp_path_factory):
    version = int(request.param[-1])
    async with stand_in(request.param, tmp_path_factory.mktemp("robot"), joints=bench(version)) as robot:
        robot.controllers = unlisted(version)
        yield robot


@pytest.fixture(scope="module")
async def shared_server(rig, tmp_path_factory):
    """`arm.execution_enabled` is not set."""
    async with patient_reins(rig, tmp_path_factory.mktemp("server"), components=SETTINGS) as server:
        yield server


@pytest.fixture
async def server(rig, shared_server):
    await end_commands(shared_server)
    await place_joints(rig, shared_server)
    return shared_server


@pytest.mark.parametrize("clue", ["parameters", "pid-parameters", "name", "settings"])
async def test_a_velocity_controller_is_limited_and_zeroed(rig, server, clue):
    described = rig.controllers[clue]
    refused = await confirmed(server, "publish_message", **command(described, 4.7), duration_sec=0.2)
    assert non_zero(rig, described["topic"]) == []
    assert refused["error_code"] == "SAFETY_REJECTED"
    result = await confirmed(server, "publish_message", **command(described, 1), duration_sec=0.2)
    await until_zeroed(rig, described["topic"])
    assert (await until_joints_rest(rig))[described["joints"][0]] > 0
    assert (result["success"], result["stopped"]) == (True, True), result


async def test_the_settings_outrank_a_word_in_the_name(rig, server):
    result = await confirmed(server, "publish_message", **command(rig.controllers["misleading-name"], 0.2))
    assert result["success"], result
    assert (await until_joints_rest(rig))["pan"] == pytest.approx(0.2, abs=0.01)
    found = await components(server)
    assert (found["swivel"]["kind"], "pan_velocity_controller" in found) == ("joint_controller", False)


async def test_three_joints_in_one_chain_need_execution_to_be_on(rig, server):
    described = rig.controllers["chain"]
    result = await confirmed(server, "publish_message", **command(described, 0.1, 0.1, 0.1))
    assert non_zero(rig, described["topic"]) == []
    assert result["error_code"] == "PERMISSION_DENIED"


async def test_a_number_that_nothing_explains_is_never_zeroed_and_leaves_rest_unknown(rig, server):
    """Zero might be a position, and so a move."""
    described = rig.controllers["nothing"]
    assert "wheel_controller" not in await components(server)
    assert (await confirmed(server, "publish_message", **command(described, 0.5)))["success"]
    await until(lambda: sent(rig, described["topic"]))
    result = await server.call("stop")
    assert sent(rig, described["topic"]) == [[0.5]]
    assert (result["stopped"], described["topic"] in words(result)) == (None, True), result


async def test_a_killed_server_s_velocity_is_zeroed(tmp_path):
    described = unlisted(2)["parameters"]
    async with stand_in("ros2", tmp_path, joints=bench(2)) as rig, patient_reins(rig, tmp_path) as server:
        await confirmed(server, "publish_message", **command(described, 1), duration_sec=10, wait_sec=0)
        await until_true(rig, "joints", lambda state: state["speeds"]["belt"], "the belt to move")
        async with killed(server):
            await until_zeroed(rig, described["topic"])
