"""The console as an operator uses it, in Chromium."""

import json

import pytest
from playwright.async_api import expect

from tests.support.browser import PHONE, chromium, console_page
from tests.support.client import reins
from tests.support.robots import motions, start_afresh
from tests.support.sim import sim_robot
from tests.support.waiting import until

pytestmark = [pytest.mark.anyio, pytest.mark.xdist_group("console")]

STEP = {"direction": "forward", "distance_m": 0.2}
SPIN = {"direction": "rotate_left", "angle_deg": 1000, "speed_rps": 0.3, "wait_sec": 0}
# Headless Chromium has nowhere to show a notification.
NOTICES = """
window.notices = [];
window.Notification = class { static permission = "granted"; constructor(...given) { notices.push(given); } };
"""


@pytest.fixture(scope="module")
async def stage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("console")
    async with (
        chromium() as browser,
        sim_robot("ros2", folder, module="tests.support.sim_worker") as rig,
        reins(rig, folder, mode="real", arm={"execution_enabled": True}) as server,
        console_page(browser, server, NOTICES) as page,
    ):
        yield browser, rig, server, page


@pytest.fixture
async def scene(stage):
    _, rig, server, page = stage
    await start_afresh(rig, server)
    yield rig, server, page
    await server.operator("stop")
    await expect(page.locator(".ticket")).to_have_count(0)


async def ask(server, page, tool="move", **arguments):
    token = (await server.fails("PENDING_CONFIRMATION", tool, **arguments))["confirm_token"]
    return token, page.locator(".ticket", has_text=token)


async def start_spinning(rig, server, page):
    token, card = await ask(server, page, **SPIN)
    await card.get_by_role("button", name="Approve", exact=True).click()
    started = await server.ok("move", **SPIN, confirm_token=token)

    async def is_turning():
        return (await rig.command("state"))["wz"] > 0.1

    await until(is_turning)
    await expect(page.locator(".command")).to_contain_text("Turn the base left by 1000°")
    return started["command_id"]


async def test_an_approved_move_moves_the_robot(scene):
    rig, server, page = scene
    token, card = await ask(server, page, **STEP)
    await expect(card).to_contain_text("Drive the base 0.2 m forward")
    await expect(card.locator("svg .base.end")).to_be_visible()
    assert await card.locator("svg .echo").count() > 0
    assert "Drive the base 0.2 m forward" in (await page.evaluate("notices"))[-1][1]["body"]

    await card.get_by_role("button", name="Approve", exact=True).click()
    await expect(card.get_by_role("button", name="Take back")).to_be_visible()
    assert rig.velocities() == []
    await server.ok("move", **STEP, confirm_token=token)
    x = (await rig.command("state"))["x"]
    assert x == pytest.approx(0.2, abs=0.02)
    await expect(page.locator("#trail")).to_contain_text("move, allowed by the console")
    await expect(page.locator("#position")).to_contain_text(f"{x:.2f}, ")


async def test_a_missions_card_has_a_line_for_each_step_and_the_route_on_the_map(scene):
    _, server, page = scene
    steps = [{"tool": "move", "arguments": STEP}, {"tool": "navigate", "arguments": {"x": 1, "y": 1}}]
    _, card = await ask(server, page, "run_mission", steps=steps)
    await expect(card.locator(".preview img")).to_be_visible()
    lines = (await card.locator(".summary").inner_text()).split("\n")
    assert [line[:8] for line in lines] == ["A missio", "1. Drive", "2. Have "]
    await expect(card.locator(".granting")).to_be_hidden()


@pytest.mark.parametrize("presses", [["Deny"], ["Approve", "Take back"]])
async def test_a_denied_move_does_not(scene, presses):
    rig, server, page = scene
    token, card = await ask(server, page, **STEP)
    for name in presses:
        await card.get_by_role("button", name=name, exact=True).click()
    await expect(card).to_have_count(0)
    assert "denied" in (await server.fails("PERMISSION_DENIED", "move", **STEP, confirm_token=token))["error"]
    assert rig.velocities() == []


@pytest.mark.parametrize("how", ["button", "key"])
async def test_stop_ends_a_move(scene, how):
    rig, server, page = scene
    command_id = await start_spinning(rig, server, page)
    await (page.click("#stop") if how == "button" else page.keyboard.press("Escape"))
    await expect(page.locator("#outcome")).to_have_text("Stopped, and measured at rest.")
    assert rig.velocities()[-1][1:] == (0, 0, 0)
    assert abs((await rig.command("state"))["wz"]) < 0.02
    assert (await server.call("get_command_status", command_id=command_id))["state"] == "CANCELLED"


async def test_a_stop_that_is_not_measured_is_not_called_one(scene):
    rig, _, page = scene
    await rig.command("freeze", topic="/odom", how="silent")
    await expect(page.locator("#speed")).to_have_text("unknown")
    await page.click("#stop")
    await expect(page.locator("#outcome")).to_contain_text("nothing measures")
    await rig.command("reset")


async def test_the_camera_and_the_map_are_live_until_they_are_not(scene):
    rig, _, page = scene
    for view in ("#camera img", "#map img"):
        await expect(page.locator(view)).to_be_visible()
    before = {view: await page.get_attribute(f"{view} img", "src") for view in ("#camera", "#map")}
    await rig.command("teleport", x=1, y=-1, yaw=2)
    for view, picture in before.items():
        await expect(page.locator(f"{view} img")).not_to_have_attribute("src", picture)
    await expect(page.locator("#position")).to_have_text("1.00, -1.00 m")
    await rig.command("freeze", topic="/camera/image_raw/compressed", how="silent")
    await expect(page.locator("#camera")).to_contain_class("stale")
    await expect(page.locator("#camera span")).to_contain_text("s old")
    await rig.command("reset")


async def test_an_approval_shows_its_path_plan_or_waveform_and_never_hides_stop(scene):
    _, server, page = scene
    _, card = await ask(server, page, "navigate", x=4.3, y=0)
    assert len((await card.locator("svg .path").get_attribute("points")).split()) > 5
    plan = await server.ok("plan_to_joint_goal", positions={"joint1": 1.0})
    _, card = await ask(server, page, "execute_motion_plan", plan_id=plan["plan_id"])
    await card.locator("img").click()
    assert await card.locator("img.large").evaluate("image => image.naturalWidth") > 300
    wave = {"field": "traj_yaw", "waveform": "sine", "amplitude": 0.2, "duration_sec": 2}
    _, card = await ask(server, page, "inject_signal", topic="/controllers/gimbal_controller/command", **wave)
    await expect(card.locator("svg text")).to_contain_text(["-0.2", "0", "0.2", "2 s"])
    await card.locator("svg").click()
    await expect(page.locator(".large")).to_have_count(1)
    await page.click("#stop")
    await expect(page.locator(".ticket")).to_have_count(0)


async def test_a_grant_covers_later_moves_until_it_is_ended(scene):
    rig, server, page = scene
    _, card = await ask(server, page, **STEP)
    await card.get_by_role("button", name="Approve all base moves for").click()
    await expect(page.locator("#grants")).to_contain_text("all base moves")
    started = await server.ok("move", **SPIN)
    await until(lambda: motions(rig), "a velocity to reach the robot")
    await server.ok("cancel_command", command_id=started["command_id"])
    await page.click("#revoke")
    await expect(page.locator("#grants")).to_be_hidden()
    await server.fails("PENDING_CONFIRMATION", "move", direction="rotate_left", angle_deg=5)


async def test_the_lock_holds_until_it_is_released(scene):
    _, server, page = scene
    await page.click("#latch")
    await expect(page.locator("#outcome")).to_have_text("Stopped, and measured at rest.")
    await server.fails("SAFETY_REJECTED", "move", **STEP)
    page.once("dialog", lambda dialog: dialog.accept())
    await page.click("#release")
    await expect(page.locator("#latched")).to_be_hidden()
    await server.fails("PENDING_CONFIRMATION", "move", **STEP)


async def test_the_agents_text_stays_text(scene):
    _, server, page = scene
    message = {"data": "<b id=bold>safe</b>\u202e"}
    _, card = await ask(server, page, "publish_message", topic="/chatter", message=message)
    await expect(card.locator("pre")).to_contain_text("<b id=bold>safe</b>\\u{202e}")
    await expect(card.locator(".summary")).to_contain_text("<b id=bold>")
    await expect(page.locator("#trail")).to_contain_text("<b id=bold>")
    assert await page.locator("#bold").count() == 0
    await expect(card.locator(".granting")).to_be_hidden()


async def test_a_reload_stays_in_and_the_key_stays_out_of_results(scene):
    _, server, page = scene
    await page.reload()
    await expect(page.locator("#link")).to_have_text("Simulator connected")
    key = await page.evaluate("localStorage.key_of_reins")
    results = [await server.call("move", **STEP), await server.call("get_capabilities"), server.audit()]
    assert len(key) > 40
    assert key not in json.dumps(results) + page.url


async def test_on_a_phone_stop_is_in_reach_and_a_lost_server_is_shown(stage, tmp_path):
    browser, rig, _, _ = stage
    await rig.command("reset")
    async with reins(rig, tmp_path, mode="real") as server, console_page(browser, server, **PHONE) as page:
        await start_spinning(rig, server, page)
        assert await page.evaluate("document.documentElement.scrollWidth") <= 390
        await page.evaluate("scrollTo(0, 9999)")
        await expect(page.locator("#stop")).to_be_in_viewport(ratio=1)
        await page.tap("#stop")
        await expect(page.locator("#outcome")).to_have_text("Stopped, and measured at rest.")
        server.process.terminate()
        await expect(page.locator("#lost")).to_contain_text("hardware stop")
        await page.tap("#stop")
        await expect(page.locator("#outcome")).to_contain_text("NOT KNOWN TO HAVE STOPPED")


async def test_the_trail_links_a_motion_to_its_timeline(scene):
    rig, server, page = scene
    command_id = await start_spinning(rig, server, page)
    await server.ok("stop")
    await server.call("get_command_status", command_id=command_id, wait_sec=30)
    row = page.locator(f"#trail li[data-key*={command_id}]", has_text="Cancelled")
    await row.get_by_role("button", name="Timeline").click()
    await expect(page.locator("#explanation b")).to_contain_text(command_id)
    await expect(page.locator("#explanation .ending")).to_be_visible()
    await expect(page.locator("#explanation img")).to_be_visible()
    await page.locator("#explanation").get_by_role("button", name="Close").click()
    await expect(page.locator("#explanation")).to_be_hidden()
