"""The state folder that any release wrote opens whole."""

import json
import shutil

import pytest

from tests.released.caller import caller
from tests.released.recordings import RELEASES

STORED = [
    pytest.param(release / "state", robot, id=f"{release.name}-{target}")
    for release in RELEASES
    for target, robot in json.loads((release / "state.json").read_bytes()).items()
]
TURN = {"direction": "rotate_left", "duration_sec": 0.3}


def poses(places):
    return {place["name"]: [place[key] for key in ("x", "y", "yaw")] for place in places}


@pytest.mark.parametrize(("state", "stored"), STORED)
async def test_the_latch_holds_the_places_serve_and_the_audit_log_grows(state, stored, tmp_path, home):
    shutil.copytree(state, home)
    async with caller(tmp_path, approval={"method": "token"}, **stored["settings"]) as robot:
        old_entries = robot.server.audit()
        await robot.until("get_state", frame="map")
        await check_latch(robot)
        await check_places(robot, poses(stored["places"]))
        shown = (await robot.server.resource("robot://audit"))["entries"]
        entries = robot.server.audit()

    for file in (state / "audit").iterdir():
        assert (home / "audit" / file.name).read_bytes().startswith(file.read_bytes())
    added = [entry for entry in entries if entry not in old_entries]
    outcomes = [entry["tool"] for entry in added if entry["event"] == "outcome"]
    assert outcomes == ["release_emergency_stop", "move"]
    assert shown[0] in added


async def check_latch(robot):
    assert (await robot.ok("get_state"))["emergency_stop"] is True
    assert (await robot.fails("SAFETY_REJECTED", "move", **TURN))["rule"] == "emergency_stop"
    latches = set((robot.server.home / "latches").iterdir())
    assert (await robot.confirmed("release_emergency_stop"))["released"] is True
    assert len(latches - set((robot.server.home / "latches").iterdir())) == 1, "other robots stay latched"
    await robot.ok("move", **TURN)


async def check_places(robot, stored):
    async def listed():
        return poses((await robot.ok("list_places"))["places"])

    assert stored.items() <= (await listed()).items()
    for name, pose in stored.items():
        goal = (await robot.ok("navigate", place=name, dry_run=True))["goal"]
        assert [goal[key] for key in ("x", "y", "yaw")] == pytest.approx(pose, abs=0.001)
    await robot.ok("save_place", name="saved today")
    after = await listed()
    assert "saved today" in after
    assert stored.items() <= after.items()
