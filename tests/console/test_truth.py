"""The page says what holds: whose word a card waits for, what has ended, and whether a stop arrived."""

from contextlib import asynccontextmanager

import pytest
from playwright.async_api import expect

from tests.console.test_page import SPIN, STEP, ask, start_spinning
from tests.faults.network import network_to
from tests.support.browser import PHONE, chromium, console_link, console_page
from tests.support.client import reins
from tests.support.firefox import firefox_at
from tests.support.robots import motions, start_afresh, until_moving, until_stopped
from tests.support.ros import CACHE
from tests.support.sim import sim_robot

pytestmark = [pytest.mark.anyio, pytest.mark.xdist_group("console-truth")]

AXE = CACHE / "mcp-clients/node_modules/axe-core/axe.min.js"
GIMBAL = {"topic": "/controllers/gimbal_controller/command", "field": "traj_yaw", "duration_sec": 2}
CAPTIONS = """
window.captions = new Set();
new MutationObserver(() => captions.add(document.querySelector("#map span")?.textContent))
  .observe(document, { subtree: true, childList: true });
"""


@pytest.fixture(scope="module")
async def rig(tmp_path_factory):
    async with sim_robot("ros2", tmp_path_factory.mktemp("robot"), module="tests.support.sim_worker") as rig:
        yield rig


@pytest.fixture(scope="module")
async def browser():
    async with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
async def shared_server(rig, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    async with reins(rig, folder, mode="real", arm={"execution_enabled": True}) as server:
        yield server


@pytest.fixture
async def server(rig, shared_server):
    await start_afresh(rig, shared_server)
    yield shared_server
    await shared_server.operator("stop")


@pytest.fixture
def opened(browser, rig, tmp_path):
    @asynccontextmanager
    async def with_settings(**settings):
        await rig.command("reset")
        async with reins(rig, tmp_path, **settings) as server, console_page(browser, server) as page:
            yield server, page

    return with_settings


def button(card, name):
    return card.get_by_role("button", name=name, exact=True)


async def test_a_card_that_waits_for_nobody_says_so_and_can_be_denied(opened, rig):
    async with opened(mode="real", approval={"method": "token"}) as (server, page):
        token, card = await ask(server, page, **STEP)
        await expect(page.locator("#mode")).to_contain_text("the agent confirms its own writes")
        await expect(card.locator(".unasked")).to_be_visible()
        await expect(button(card, "Approve")).to_be_hidden()
        assert "(1)" not in await page.title()
        await button(card, "Deny").click()
        await expect(card).to_have_count(0)
        await server.fails("PERMISSION_DENIED", "move", **STEP, confirm_token=token)
        assert not motions(rig)


async def test_taking_back_ends_the_grant_and_each_row_names_its_request(browser, server):
    async with console_page(browser, server, CAPTIONS) as page:
        token, card = await ask(server, page, **STEP)
        await card.get_by_role("button", name="Approve all base moves for").click()
        await expect(page.locator("#granted")).to_have_text("Not asking: base moves")
        await button(card, "Take back").click()
        await expect(page.locator("#grants")).to_be_hidden()
        await expect(page.locator("#trail li", has_text="Denied")).to_contain_text("Drive the base 0.2 m")
        await expect(page.locator("#trail")).to_contain_text("The grant for all base moves, by the console")
        token, _ = await ask(server, page, **STEP)
        await page.click("#stop")
        await expect(page.locator("#trail")).to_contain_text(f"{token}, unused: Drive the base 0.2 m")
        await expect(page.locator("#map img")).to_be_visible()
        assert "not connected" not in str(await page.evaluate("[...captions]"))


async def test_a_card_whose_start_the_base_has_left_says_so(browser, rig, server):
    async with console_page(browser, server) as page:
        token, card = await ask(server, page, **STEP)
        await button(card, "Approve").click()
        await expect(card.locator(".starts")).to_be_visible()
        await rig.command("teleport", x=0.5, y=0, yaw=0)
        await expect(card.locator(".outdated")).to_be_visible()
        await expect(card.locator(".starts")).to_be_hidden()
        await server.fails("PERMISSION_DENIED", "move", **STEP, confirm_token=token)


async def test_moving_cards_take_no_press_and_keep_the_focus_and_the_readers_place(browser, server):
    async with console_page(browser, server) as page:
        (_, first), (token, second) = [await ask(server, page, **each) for each in (STEP, SPIN)]
        await expect(second).to_be_visible()
        # The second tap comes in the instant that the next card takes the first one's place.
        await page.evaluate("""new MutationObserver((_, self) => {
            self.disconnect();
            document.querySelector(".ticket .deny").click();
        }).observe(document.querySelector("#tickets"), { childList: true })""")
        await button(first, "Deny").click()
        await expect(first).to_have_count(0)
        await button(second, "Approve").focus()
        for _ in range(6):
            await server.call("move", direction="forward", distance_m=99)
        _, third = await ask(server, page, "move", direction="backward", distance_m=0.1)
        await expect(button(third, "Deny")).to_be_enabled()
        await expect(button(second, "Approve")).to_be_focused()
        assert [each for each in server.audit() if each.get("token") == token] == []

        row = await page.locator("#trail li").nth(6).element_handle()
        await page.evaluate("document.querySelector('#trail').scrollTop = 150")
        place = "row => row.offsetTop - row.parentNode.scrollTop"
        before = await row.evaluate(place)
        await server.call("move", direction="forward", distance_m=77)
        await expect(page.locator("#trail")).to_contain_text("77 m")
        assert await row.evaluate(place) == pytest.approx(before, abs=2)


async def test_a_step_is_drawn_as_a_jump_with_its_unit_and_escape_closes_it(browser, server):
    async with console_page(browser, server) as page:
        _, card = await ask(server, page, "inject_signal", **GIMBAL, waveform="step", amplitude=0.2)
        await expect(card.locator(".preview p")).to_contain_text("in rad. It is 0 now, and goes to 0.2")
        points = (await card.locator(".wave").get_attribute("points")).split()
        assert len({point.split(",")[1] for point in points}) == 2
        await page.click("#camera img")
        await expect(page.locator(".large")).to_have_count(1)
        await page.keyboard.press("Escape")
        await expect(page.locator(".large")).to_have_count(0)
        await expect(page.locator("#outcome")).to_contain_text("Stopped")


async def test_a_change_of_mode_keeps_the_trail_and_release_says_what_to_do(opened):
    async with opened(mode="real") as (server, page):
        await ask(server, page, **STEP)
        await page.click("#latch")
        await expect(page.locator("#outcome")).to_contain_text("Stopped")
        await server.ok("configure_target", mode="readonly")
        await expect(page.locator("#mode")).to_have_text("Read only")
        await expect(page.locator("#trail")).to_contain_text("Drive the base 0.2 m")
        await expect(page.locator("#trail li", has_text="Changed")).to_contain_text("in readonly mode")
        await expect(page.locator("#audit-path")).to_have_text(f"In full: {server.home}/audit")
        page.on("dialog", lambda dialog: dialog.accept())
        await page.click("#release")
        await expect(page.locator("#outcome")).to_contain_text("Ask the agent to change the mode")
        token, card = await ask(server, page, "configure_target", mode="real")
        await button(card, "Approve").click()
        await server.ok("configure_target", mode="real", confirm_token=token)
        await expect(page.locator("#outcome")).to_be_hidden()
        await page.click("#release")
        await expect(page.locator("#latched")).to_be_hidden()


async def test_a_stop_that_did_not_arrive_is_shown_until_it_does(opened, rig):
    async with network_to(rig) as network, opened(target={"url": network.url}) as (server, page):
        await server.ok("get_state")
        network.cut()
        await page.click("#stop")
        await expect(page.locator("#outcome")).to_contain_text("NOT KNOWN TO HAVE STOPPED")
        await page.reload()
        await expect(page.locator("#undelivered")).to_contain_text("THE STOP HAS NOT REACHED")
        await expect(page.locator("#trail")).to_contain_text("IT MAY NOT HAVE REACHED THE ROBOT")
        network.mend()
        await expect(page.locator("#undelivered")).to_be_hidden()
        assert rig.velocities()[-1][1:] == (0, 0, 0)


async def test_on_a_phone_motion_grants_cards_and_stop_stay_in_sight(browser, rig, server):
    async with console_page(browser, server, **PHONE) as page:
        plan = await server.ok("plan_to_joint_goal", positions={"joint1": 1.0})
        _, arm = await ask(server, page, "execute_motion_plan", plan_id=plan["plan_id"])
        await ask(server, page, "inject_signal", **GIMBAL, waveform="sine", amplitude=0.2)
        token, card = await ask(server, page, **SPIN)
        await card.get_by_role("button", name="Approve all base moves for").click()
        await server.ok("move", **SPIN, confirm_token=token)
        await until_moving(rig)
        texts = ["Base moving", "Running: move", "2 waiting", "Not asking: base moves"]
        await expect(page.locator("#glance .chip")).to_have_text(texts)
        await expect(arm.locator(".wide")).to_be_visible()
        assert (await arm.locator("img").bounding_box())["height"] >= 300
        for top in (0, 9999):
            await page.evaluate(f"scrollTo(0, {top})")
            for part in ("#motion", "#running", "#waiting", "#granted", "#stop"):
                await expect(page.locator(part)).to_be_in_viewport(ratio=1)
        browsers_own = await page.context.new_cdp_session(page)
        await browsers_own.send("Emulation.setPageScaleFactor", {"pageScaleFactor": 3})
        await page.wait_for_function("""() => {
            const { offsetLeft: x, offsetTop: y, width, height, scale } = visualViewport;
            const box = document.querySelector("#stop").getBoundingClientRect();
            return scale > 2 && box.left >= x && box.right <= x + width
                && box.top >= y && box.bottom <= y + height;
        }""")


@pytest.mark.parametrize("options", [{"color_scheme": "light"}, {"color_scheme": "dark", **PHONE}], ids=repr)
async def test_axe_finds_no_fault(browser, rig, server, options):
    if not AXE.exists():
        pytest.skip("axe-core is installed by .ci/install")
    async with console_page(browser, server, **options) as page:
        await start_spinning(rig, server, page)
        _, card = await ask(server, page, "inject_signal", **GIMBAL, waveform="step", amplitude=0.2)
        await expect(card.locator("svg")).to_be_visible()
        await expect(button(card, "Approve")).to_be_enabled()
        await page.evaluate(AXE.read_text())
        found = (await page.evaluate("axe.run({ rules: { 'target-size': { enabled: true } } })"))[
            "violations"
        ]
        assert [(each["id"], node["target"]) for each in found for node in each["nodes"]] == []


async def test_in_firefox_a_move_is_approved_and_stopped(rig, server, tmp_path):
    async with firefox_at(await console_link(server), tmp_path / "profile") as tab:
        token = (await server.fails("PENDING_CONFIRMATION", "move", **SPIN))["confirm_token"]
        await tab.until_text(".ticket .preview", "m")
        await tab.click(".approve")
        await tab.until_text(".ticket", "Approved.")
        await server.ok("move", **SPIN, confirm_token=token)
        await tab.until_text("#motion", "Base moving")
        await tab.click("#stop")
        await tab.until_text("#outcome", "Stopped, and measured at rest.")
        await until_stopped(rig)
