"""The base of flat.py under a real navigation stack, afresh for each test: some leave it lost or dead."""

from pathlib import Path

import pytest

from tests.stacks.workspace import START_SEC, launch, require, sourced_ros, start_rig
from tests.support.client import reins
from tests.support.waiting import until

HERE = Path(__file__).parent
KITCHEN = {"x": 4.0, "y": 0.0}
DOOR = [1.9, -0.7, 2.2, 0.7]
STACKS = {
    "move_base": (1, "move_base.launch", "move_base amcl map_server navfn dwa_local_planner rotate_recovery"),
    "nav2": (
        2,
        "nav2.launch.xml",
        "nav2_bt_navigator nav2_amcl nav2_navfn_planner nav2_regulated_pure_pursuit_controller",
    ),
}


@pytest.fixture
async def rig(stack, tmp_path):
    version, launch_file, packages = STACKS[stack]
    require(version, *packages.split())
    async with sourced_ros(version, tmp_path / "ros") as ros:
        rig = await start_rig(ros, HERE / "flat.py")
        rig.navigator, rig.costmap, rig.global_localization = {
            1: ("move_base", "/move_base/global_costmap/costmap", "/global_localization"),
            2: ("bt_navigator", "/global_costmap/costmap", "/reinitialize_global_localization"),
        }[version]
        await rig.command("map", path=str(tmp_path / "map.yaml"))
        await launch(ros, HERE / launch_file, f"map:={tmp_path}/map.yaml")
        yield rig


@pytest.fixture
async def server(rig, tmp_path):
    log = rig.ros.folder / "launch.log"
    if rig.ros_version == 2:
        await until(lambda: "Managed nodes are active" in log.read_text(), "Nav2 to start", START_SEC)
    async with reins(rig, tmp_path) as started:

        async def can_plan():
            return (await started.call("navigate", **KITCHEN, dry_run=True)).get("path")

        await until(can_plan, "a first plan", START_SEC)
        yield started


def is_still(state):
    return state["vx"] == state["wz"] == 0


async def send_another_goal(rig, x, y):
    """As RViz does."""
    await rig.command(
        "goal", topic="/move_base_simple/goal" if rig.ros_version == 1 else "/goal_pose", x=x, y=y
    )
