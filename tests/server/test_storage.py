"""What servers store under `REINS_HOME`, when they share it, are killed, or run out of disk."""

import asyncio
import contextlib
import itertools
import json
import os
import random
import signal
import subprocess

import psutil
import pytest
from mcp import MCPError

from reins_mcp.bags import writing
from reins_mcp.components.navigation.places import Place, SavedPlaces
from reins_mcp.errors import NotFoundError, NotReadyError
from reins_mcp.messages.definitions import Definitions
from reins_mcp.settings.home import locked
from tests.support.client import REINS, reins
from tests.support.robots import motions, until_moving, until_stopped
from tests.support.sim import sim_robot

pytestmark = pytest.mark.xdist_group("storage")

SPIN = {"direction": "rotate_left", "angle_deg": 1000, "speed_rps": 0.3, "wait_sec": 0}


def square(number):
    return [[50 + number + dx, 50 + dy] for dx, dy in ((0, 0), (0.5, 0), (0.5, 0.5), (0, 0.5))]


@pytest.fixture(scope="module")
async def rig(tmp_path_factory):
    async with sim_robot("ros1", tmp_path_factory.mktemp("sim")) as robot:
        yield robot


@pytest.fixture
def small_disk(tmp_path):
    """A folder on a file system of 2 MB, and a function that fills it."""
    (folder := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", folder], check=False).returncode:
        pytest.skip("mounting needs root")

    def fill():
        with contextlib.suppress(OSError):
            (folder / "filler").write_bytes(bytes(3_000_000))

    yield folder, fill
    subprocess.run(["umount", "--lazy", folder], check=True)


async def test_four_servers_that_are_killed_as_they_save_lose_nothing_acknowledged(rig, tmp_path):
    chance, places, zones = random.Random(1), set(), set()

    async def save(number):
        async with reins(
            rig, tmp_path / str(number), env={"REINS_HOME": str(tmp_path / "home")}, command=REINS
        ) as server:
            await server.ok("list_places")
            await everyone.wait()
            for count in range(250):
                if count % 11:
                    await server.ok("save_place", name=f"{number}-{count}", x=1, y=0)
                    places.add(f"{number}-{count}")
                else:
                    await server.ok("set_keep_out_zone", name=f"{number}-{count}", polygon=square(count))
                    zones.add(f"{number}-{count}")
            (pid,) = (pid for pid in servers() if str(tmp_path / str(number)) in command_of(pid))
            asyncio.get_running_loop().call_later(chance.uniform(0, 0.05), os.kill, pid, signal.SIGKILL)
            with pytest.raises(MCPError):
                await save_for_ever(server, number)

    async def save_for_ever(server, number):
        for count in itertools.count(250):
            await server.ok("save_place", name=f"{number}-{count}", x=1, y=0)
            places.add(f"{number}-{count}")

    def servers():
        return [int(card.stem) for card in (tmp_path / "home/servers").glob("*.json")]

    def command_of(pid):
        with contextlib.suppress(psutil.Error):
            return " ".join(psutil.Process(pid).cmdline())
        return ""

    everyone = asyncio.Barrier(4)
    await asyncio.gather(*map(save, range(4)))
    (file,) = (tmp_path / "home/places").glob("*.json")
    assert json.loads(file.read_text())["places"].keys() >= places
    assert {json.loads(path.read_text())["name"] for path in tmp_path.glob("home/zones/*/*.json")} == zones


async def test_a_place_that_another_server_removes_is_not_renamed(home):
    places = SavedPlaces(home, "map", {})
    await places.save(Place("a", 1, 2, 3))
    with locked(home, "places", 0):
        renaming = asyncio.create_task(places.rename("a", "b"))
        await asyncio.sleep(0)
        places.path.unlink()
    with pytest.raises(NotFoundError):
        await renaming
    assert await places.all() == []


async def test_a_server_that_stop_cannot_find_does_not_drive(rig, tmp_path):
    await rig.command("reset")
    (tmp_path / "home").mkdir()
    (obstacle := tmp_path / "home/servers").touch()
    async with reins(rig, tmp_path) as server:
        assert "reins-mcp stop" in (await server.fails("ROBOT_NOT_READY", "move", **SPIN))["error"]
        assert not motions(rig)
        obstacle.unlink()
        await server.ok("move", **SPIN)
        await until_moving(rig)
        assert (await server.operator("stop"))[0] == 0
        await until_stopped(rig)


async def test_a_full_disk_is_named_and_leaves_what_was_stored(rig, tmp_path, small_disk):
    folder, fill = small_disk
    async with reins(rig, tmp_path, env={"REINS_HOME": str(folder)}) as server:
        await server.ok("save_place", name="kept", x=1, y=0)
        await server.ok("set_keep_out_zone", name="kept", polygon=square(0))
        stored = {path: path.read_bytes() for path in folder.rglob("*.json")}
        fill()
        for tool, arguments in [
            ("save_place", {"name": "more", "x": 1, "y": 0}),
            ("save_place", {"name": "kept", "forget": True}),
            ("set_keep_out_zone", {"name": "more", "polygon": square(2)}),
        ]:
            assert "No space left" in (await server.fails("PERMISSION_DENIED", tool, **arguments))["error"]
        assert {path: path.read_bytes() for path in folder.rglob("*.json")} == stored


async def test_an_emergency_stop_works_while_the_latches_cannot_be_listed(rig, tmp_path):
    await rig.command("reset")
    async with reins(rig, tmp_path) as server:
        await server.ok("move", **SPIN)
        await until_moving(rig)
        (server.home / "latches").symlink_to("latches")
        assert (await server.ok("emergency_stop"))["latch_saved"] is False
        await until_stopped(rig)
        refusal = await server.fails("SAFETY_REJECTED", "move", **SPIN)
        assert refusal["rule"] == "emergency_stop"
        assert "latches cannot be read: Too many levels of symbolic links" in refusal["error"]


async def test_two_recordings_at_once_cannot_take_one_path(rig, tmp_path):
    arguments = {"topics": ["/odom"], "duration_sec": 1, "output_path": str(tmp_path / "a"), "wait_sec": 60}
    async with reins(rig, tmp_path) as server:
        results = await asyncio.gather(*(server.call("record_bag", **arguments) for _ in range(2)))
        assert sorted(result.get("error_code", "") for result in results) == ["", "INVALID_ARGUMENT"]


@pytest.mark.parametrize("dialect", ["ros1", "ros2"])
async def test_a_recording_that_fills_the_disk_says_what_was_kept(dialect, tmp_path, small_disk):
    folder, _ = small_disk
    async with sim_robot(dialect, tmp_path) as rig, reins(rig, tmp_path) as server:
        arguments = {"topics": ["/camera/image_raw"], "duration_sec": 100, "wait_sec": 100}
        result = await server.fails("ROBOT_NOT_READY", "record_bag", **arguments, output_path=f"{folder}/a")
        count = (await server.ok("inspect_bag", bag_path=result["bag_path"]))["message_count"]
        assert count > 0
        assert f"No space left on device. It holds the first {count} messages." in result["error"]


async def test_an_export_that_fills_the_disk_names_the_cause_and_leaves_nothing(tmp_path, small_disk):
    folder, _ = small_disk
    chance = random.Random(0)
    rows = "".join(f"{number / 100},{chance.random()},{chance.random()}\n" for number in range(20_000))
    (source := tmp_path / "log.csv").write_text(f"time_sec,a,b\n{rows}")
    (folder / "filler").write_bytes(bytes(2**21 - 50_000))
    async with reins(None, tmp_path) as server:
        for suffix in ("csv", "parquet", "mcap", "bag"):
            paths = {"bag_path": str(source), "output_path": f"{folder}/out.{suffix}"}
            assert (
                "No space left"
                in (await server.fails("ROBOT_NOT_READY", "export_recording", **paths))["error"]
            )
    assert [path.name for path in folder.iterdir()] == ["filler"]


def test_a_sqlite_bag_that_fills_the_disk_names_the_cause(small_disk):
    """Humble has no MCAP."""
    kind = "std_msgs/msg/String"
    writing.start(f"{small_disk[0]}/a", 2, "humble", {"/text": kind}, {kind: Definitions(2).get(kind)})
    with pytest.raises(NotReadyError, match="disk is full"):
        writing.append([("/text", second, {"data": "x" * 100_000}) for second in range(100)])
    with contextlib.suppress(NotReadyError):
        writing.finish()
