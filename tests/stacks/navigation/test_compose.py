"""What containers/compose.yaml runs, without the containers: Gazebo, Nav2, and Reins with its settings."""

import dataclasses
import math
import shutil

import yaml

from tests.stacks.gazebo.world import EXAMPLE, SLOW_SEC, gazebo, is_still
from tests.stacks.workspace import launch, outcome, require, run, sourced_ros
from tests.support.checkout import ROOT
from tests.support.client import reins
from tests.support.waiting import until


async def test_the_robot_goes_to_each_place_of_the_room(tmp_path):
    async def can_plan():
        return (await server.call("navigate", place="couch", dry_run=True)).get("path")

    require(2, "nav2_bt_navigator", "nav2_amcl", "nav2_regulated_pure_pursuit_controller")
    room = shutil.copytree(ROOT / "containers/gazebo", tmp_path / "room")
    for name in ("nav2.launch.xml", "nav2.yaml"):
        shutil.copy(ROOT / "tests/stacks/navigation" / name, room)
    settings = yaml.safe_load((room / "reins.yaml").read_text())
    mode = settings.pop("target")["mode"]
    async with (
        gazebo(tmp_path / "gazebo", by_example=True) as world,
        sourced_ros(2, tmp_path / "nav2", world.ros.netns) as ros,
    ):
        await run(ros, "python3", room / "make_map.py", EXAMPLE / "room.sdf", room / "map.yaml")
        await launch(ros, room / "room.launch.xml")
        async with reins(
            dataclasses.replace(world, target=ros.target), tmp_path, mode=mode, **settings
        ) as server:
            await until(can_plan, "a first plan", SLOW_SEC)
            for place in ("couch", "shelf", "middle"):
                result = await outcome(server, await server.call("navigate", place=place))
                assert result["success"], result
                at, (x, y, _) = await world.until(is_still), settings["navigation"]["places"][place]
                assert math.hypot(at["x"] - x, at["y"] - y) < 0.5
