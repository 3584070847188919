"""Two robots in the simulator's room, as an agent, an operator and a client with a key meet them."""

import json

import pytest
from playwright.async_api import expect

from tests.support.browser import PHONE, chromium, console_page
from tests.support.fleets import SPIN, by_name, fleet_of, under
from tests.support.http import reins_over_http
from tests.support.sim import sim_robot
from tests.support.stand_ins import non_zero
from tests.support.waiting import until
from tests.toolsets.test_listing import MAX_BYTES, MAX_TOOLS

pytestmark = pytest.mark.xdist_group("fleet-room")

NAMES = ("robot1", "robot2")


@pytest.fixture(scope="module")
async def room(tmp_path_factory):
    async with sim_robot("ros2", tmp_path_factory.mktemp("room"), "--robots", 2) as rig:
        yield rig


@pytest.fixture(scope="module")
async def server(room, tmp_path_factory):
    async with fleet_of(under(room.target, *NAMES), tmp_path_factory.mktemp("server"), mode="real") as server:
        yield server


async def until_turning(room, *numbers):
    async def holds():
        return [n for n in (1, 2) if abs((await room.command("state", robot=n))["wz"]) > 0.01] == list(
            numbers
        )

    await until(holds, f"only {numbers} to turn")


async def test_every_tool_takes_the_robot_and_none_is_listed_twice(server):
    listed = await server.client.list_tools()
    names = [tool.name for tool in listed.tools]
    assert all("robot" in tool.input_schema["properties"] for tool in listed.tools)
    assert (names[0], "list_robots" in names) == ("stop", True)
    assert len(set(names)) == len(names) <= MAX_TOOLS
    assert len(listed.model_dump_json(by_alias=True, exclude_none=True).encode()) < MAX_BYTES
    assert "?robot=NAME" in (await server.resource("robot://state"))["remediation"]
    assert (await server.resource("robot://capabilities?robot=robot2"))["namespace"] == "/robot2"


async def test_they_see_each_other_and_a_mission_drives_both(room, server):
    assert (await server.ok("get_laser_scan", robot="robot1"))["nearest"]["range_m"] == pytest.approx(
        1.04, abs=0.03
    )
    assert [pose["y"] for pose in by_name(await server.ok("list_robots"), "pose").values()] == [0, 1.2]
    steps = [
        {"tool": "navigate", "arguments": {"x": 0.5, "y": y}, "robot": name}
        for name, y in zip(NAMES, (0, 1.2), strict=True)
    ]
    preview = await server.client.call_tool("run_mission", {"steps": steps, "dry_run": True})
    assert [block.type for block in preview.content] == ["image", "text"]
    token = (await server.fails("PENDING_CONFIRMATION", "run_mission", steps=steps))["confirm_token"]
    status, shown = await server.operator("approve", token, typed="y\n")
    assert (status, "2. robot2: " in shown) == (0, True)
    await server.ok("run_mission", steps=steps, confirm_token=token, wait_sec=150)
    ends = [await room.command("state", robot=number) for number in (1, 2)]
    assert [end[axis] for end in ends for axis in "xy"] == pytest.approx([0.5, 0, 0.5, 1.2], abs=0.35)
    status, output = await server.operator("stop")
    assert (status, output.splitlines()) == (0, [f"{name}: stopped, and measured at rest." for name in NAMES])


async def test_the_console_shows_and_stops_each_and_all(room, server):
    async with chromium() as browser, console_page(browser, server, **PHONE) as page:
        rows = page.locator("#members li")
        await expect(rows.nth(1)).to_contain_text("Battery 8")
        for index, name in enumerate(NAMES):
            token = (await server.fails("PENDING_CONFIRMATION", "move", **SPIN, robot=name))["confirm_token"]
            await expect(rows.nth(index)).to_contain_text("1 waiting")
            card = page.locator(".ticket", has_text=f"{name}: Turn")
            await card.get_by_role("button", name="Approve", exact=True).click()
            await server.ok("move", **SPIN, robot=name, confirm_token=token)
        await until_turning(room, 1, 2)
        await expect(rows.nth(0).locator(".motion")).to_have_text("Moving")
        await page.get_by_role("button", name="Stop robot1").click()
        await expect(page.locator("#outcome")).to_have_text("robot1: Stopped, and measured at rest.")
        await until_turning(room, 2)
        await page.get_by_role("button", name="robot2", exact=True).click()
        await expect(page.locator("#target")).to_contain_text("/robot2")
        await page.locator("#audit-path").scroll_into_view_if_needed()
        await expect(page.get_by_role("button", name="STOP ALL", exact=True)).to_be_in_viewport(ratio=1)
        await page.click("#latch")
        await expect(page.locator("#outcome")).to_have_text("All robots: Stopped, and measured at rest.")
        await until_turning(room)
        page.once("dialog", lambda dialog: dialog.accept())
        await page.click("#release")
        await expect(page.locator("#latched")).to_be_hidden()
    assert by_name(await server.ok("list_robots"), "emergency_stop") == {"robot1": True, "robot2": False}


async def test_keys_over_http(room, tmp_path):
    await room.command("reset")
    wall, crew = "w" * 16, "c" * 16
    keys = {
        "wall": {"Token": wall, "access": "Read"},
        "crew": {"token": crew, "access": "write", "robots": ["ROBOT2"]},
    }
    (file := tmp_path / "keys.yaml").write_text(json.dumps(keys))
    robots = {name: {"target": target} for name, target in under(room.target, *NAMES).items()}
    async with (
        reins_over_http(None, tmp_path, "--http-keys", str(file), robots=robots) as served,
        served.client(wall) as reader,
        served.client(crew) as driver,
    ):
        await reader.fails("PERMISSION_DENIED", "move", **SPIN, robot="robot2")
        await driver.fails("PERMISSION_DENIED", "move", **SPIN, robot="robot1")
        assert (await driver.resource("robot://state?robot=robot1"))["error_code"] == "PERMISSION_DENIED"
        assert not any(non_zero(room, f"/{name}/cmd_vel") for name in NAMES)
        await driver.ok("move", **SPIN, robot="robot2")
        await until_turning(room, 2)
        assert (await reader.ok("stop"))["stopped"] is True
        await until_turning(room)
        assert [each["key"] for each in reader.audit() if "command_id" in each and "key" in each] == ["crew"]
