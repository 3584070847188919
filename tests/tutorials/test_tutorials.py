"""Each tutorial is followed from its text, as reader.py says, and judged by what the robot received too."""

import asyncio
import itertools
import math
import shutil
from contextlib import AsyncExitStack

import pytest

from tests.support.checkout import ROOT
from tests.support.robots import motions, until_stopped
from tests.support.ros import NODES, ros_system
from tests.support.sim import sim_robot
from tests.support.ssh import over_ssh
from tests.support.stand_ins import model, order, sent, stand_in, truth
from tests.support.waiting import PATIENCE_SEC
from tests.tutorials.outputs import Outputs
from tests.tutorials.reader import TUTORIALS, Reader, page, steps

pytestmark = [pytest.mark.timeout(600), pytest.mark.no_cover]

UR_START = {
    "shoulder_pan_joint": 0,
    "shoulder_lift_joint": -1.57,
    "elbow_joint": 1.57,
    "wrist_1_joint": -1.57,
    "wrist_2_joint": -1.57,
    "wrist_3_joint": 0,
}


@pytest.fixture
async def uninstalled(tmp_path):
    """A reader who has no Reins yet."""
    async with AsyncExitStack() as stack:
        yield Reader(tmp_path, stack)


@pytest.fixture
def reader(uninstalled):
    uninstalled.install()
    return uninstalled


def is_picture(file):
    return file.read_bytes().startswith((b"\xff\xd8", b"\x89PNG"))


async def test_simulator(reader):
    await reader.follow(page("simulator.md"))
    await until_stopped(reader.rig)
    state = await reader.rig.command("state")
    assert (state["x"], state["y"]) == pytest.approx((0.3, 0), abs=0.02)
    assert math.degrees(state["yaw"]) == pytest.approx(30, abs=1.5)
    assert max(vx for _, vx, _, _ in motions(reader.rig)) <= 0.2
    assert is_picture(reader.folder / "view.jpg")
    assert {"kitchen", "workbench"} <= {place["name"] for place in reader.results[-1]["places"]}


async def test_turtlebot(reader, tmp_path):
    async with ros_system(2, tmp_path / "robot") as ros:
        # The setup file is written first, so that only the page's settings give Reins the domain.
        assert ros.target
        ros.environment["ROS_DOMAIN_ID"] = "30"
        rig = over_ssh(await ros.start_robot())
        await ros.start_node(NODES / "localizer.py")
        navigator = await ros.start_node(NODES / "navigator.py")
        assert await asyncio.wait_for(navigator.stdout.readline(), 2 * PATIENCE_SEC)
        ssh = f"{shutil.which('ssh')} -F {rig.target['ssh_config']}"
        reader.connect("ssh://ubuntu@robot.local", rig)
        reader.replacements["ssh -o BatchMode=yes ubuntu@robot.local"] = f"{ssh} -o BatchMode=yes root@robot"
        reader.not_run = ("ssh-keygen", "ssh-copy-id")
        # Each command discovers the graph anew, and on a busy machine DDS can take longer than Reins waits.
        reader.attempts = 5
        await reader.follow(page("turtlebot.md"))
        await until_stopped(rig)
        speeds = [vx for _, vx, _, _ in motions(rig)]
        outward = itertools.takewhile(lambda speed: speed >= 0, speeds)
        assert 0 < max(outward) <= 0.15, "the move keeps to the limit that init wrote"
        assert min(speeds) < 0, "the navigation brings it back"
        assert (await rig.command("state"))["x"] == pytest.approx(0, abs=0.35)


async def test_ur_arm(reader, tmp_path):
    text = page("ur-arm.md")
    (urdf,) = (content for language, content, _ in steps(text) if language == "xml")
    # As with UR's driver, two controllers offer an action for the same joints.
    scaled, plain = "/scaled_joint_trajectory_controller", "/joint_trajectory_controller"
    arm = model("Joints", urdf=urdf, joints=[*UR_START], arms=dict.fromkeys((scaled, plain), (*UR_START,)))
    async with stand_in("sim-ros2", tmp_path / "robot", joints=arm) as rig:
        await order(rig, "joints", "place", **UR_START)
        reader.connect("ssh://ubuntu@ur-pc.local", rig)
        await reader.follow(text)
        state = await truth(rig, "joints")
        assert state["positions"] == pytest.approx(UR_START | {"wrist_3_joint": 0.2}, abs=0.005)
        assert not any(state["speeds"].values())
        goals = [entry["name"] for entry in rig.received() if "trajectory" in entry["message"]]
        assert goals == [f"{scaled}/follow_joint_trajectory"]
    assert is_picture(reader.folder / "plan.png")


async def test_tuning(reader, tmp_path):
    module = "tests.tutorials.pid_controller"
    async with sim_robot("ros2", tmp_path / "robot", "--sim-time", module=module) as rig:
        reader.connect("ssh://ubuntu@robot.local", rig)
        # The gains come from a model that is fitted to this run's samples.
        reader.outputs = Outputs({"p": 0.1, "i": 1.5, "gain": 0.6, "max_error": 0.05})
        await reader.follow(page("tuning.md"))
        references = [values[0] for values in sent(rig, "/wheel_controller/reference")]
        assert (min(references), max(references), references[-1]) == (-1, 1, 0)
        assert (await rig.command("state"))["gains"] == {"p": 0.1, "i": 0, "d": 0}
        (tuned,) = (result for result in reader.results if "kept" in result)
        written = [
            (each["name"], each["value"]["double_value"])
            for entry in rig.received()
            for each in entry["message"].get("parameters", ())
        ]
        assert ("gains.wheel.i", tuned["gains"]["/wheel_controller/gains/wheel"]["i"]) in written
    assert is_picture(reader.folder / "tuning.png")


async def test_why_it_stopped(reader):
    # Where the base stops depends on when a scan arrives.
    reader.outputs = Outputs({"distance_traveled_m": 0.15, "rows": 0.1})
    await reader.follow(page("why-it-stopped.md"))
    await until_stopped(reader.rig)
    assert motions(reader.rig)
    assert (await reader.rig.command("contacts"))["contacts"] == 0
    assert is_picture(reader.folder / "why.png")
    assert (reader.folder / "stop.csv").read_text().startswith("t,free_m,needed_m")


async def test_fleet(reader):
    reader.simulator = {"module": "reins_mcp.sim", "flags": ["--sim-time"]}
    await reader.follow(page("fleet.md"))
    for name, limit, turn in (("robot1", 0.8, 1), ("robot2", 0.4, -1)):
        speeds = [turn * wz for *_, wz in reader.rig.velocities(f"/{name}/cmd_vel")]
        assert 0 < max(speeds) <= limit
        assert speeds[-1] == 0


async def test_script(reader, tmp_path):
    async with sim_robot("ros2", tmp_path / "robot", "--sim-time", module="tests.support.lockstep") as rig:
        reader.rig = rig
        # The simulator that `connect("sim")` starts keeps no log of what it receives.
        reader.replacements['connect("sim")'] = f'connect("{rig.target["url"]}", mode="sim")'
        await reader.follow(page("script.md"))
        await until_stopped(rig)
        state = await rig.command("state")
        assert (state["x"], state["y"]) == pytest.approx((0.3, 0), abs=0.02)
        assert math.degrees(state["yaw"]) == pytest.approx(30, abs=1.5)
    assert is_picture(reader.folder / "view.jpg")


async def test_plugin(uninstalled):
    """The page's script prints what its stand-in received."""
    uninstalled.replacements["~/reins"] = str(ROOT)
    await uninstalled.follow(page("plugin.md"))


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("call get_laser_scan", "call get_scan"),
        ('"beam_count": 360', '"beam_count": 720'),
    ],
)
async def test_a_wrong_command_or_output_fails(reader, right, wrong):
    text = page("simulator.md")
    assert right in text
    with pytest.raises(AssertionError, match=r"It ended with status 1|The page shows"):
        await reader.follow(text.replace(right, wrong))
    assert not motions(reader.rig)


def test_text_is_compared_by_its_words_numbers_and_order():
    real = "Drove 0.301 m in 9 s.\nId move-00000000\n"
    assert Outputs().has_text("Drove 0.30 m in 2 s.\n...\nId move-1234abcd", real)
    for wrong in ("Drove 0.50 m ...", "Turned ...", "Drove", "Id ...\nDrove ..."):
        assert not Outputs().has_text(wrong, real)


def test_json_is_compared_by_the_keys_that_are_shown():
    real = {"stopped": True, "duration_sec": 9, "steps": [{"x": 0.301}, {"x": 1}]}
    assert Outputs().has_value({"duration_sec": 2, "steps": [{"x": 0.3}]}, real)
    for wrong in ({"stopped": 1}, {"halted": True}, {"steps": []}, {"steps": [{"x": 1}, {"x": 0.3}]}):
        assert not Outputs().has_value(wrong, real)


def test_every_tutorial_has_a_test():
    assert {f"test_{path.stem.replace('-', '_')}" for path in TUTORIALS.glob("*.md")} <= globals().keys()
