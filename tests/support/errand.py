"""The errand from the dock to the workbench and back, judged by the simulator's true state."""

from contextlib import asynccontextmanager

from tests.support.client import reins
from tests.support.sim import sim_robot

DOCK, WORKBENCH = (-2.2, -1.5, 3.1416), (-2.06, 1.2, 3.1416)
ERRAND = [
    {"tool": "undock"},
    {"tool": "navigate", "arguments": {"place": "workbench"}},
    {"tool": "pick", "arguments": {"label": "block"}},
    {"tool": "place", "arguments": {"on": "tray"}},
    {"tool": "get_camera_image"},
    {"tool": "dock"},
]


@asynccontextmanager
async def robot_at(start, folder, *flags, dialect="ros2", mode="sim", **arm):
    settings = {
        "arm": {"execution_enabled": True, **arm},
        "navigation": {"places": {"workbench": [-2.08, 1.2, 3.1416]}},
    }
    async with (
        sim_robot(dialect, folder, "--start", *start, *flags) as rig,
        reins(rig, folder, mode=mode, **settings) as server,
    ):
        yield rig, server


async def run_errand(rig, server):
    """The card, the MCP result with its pictures, and whether the errand was really done."""
    card = await server.fails("PENDING_CONFIRMATION", "run_mission", steps=ERRAND)
    status, output = await server.operator("approve", card["confirm_token"], typed="y\n")
    assert status == 0, output
    again = {"steps": ERRAND, "confirm_token": card["confirm_token"], "wait_sec": 600}
    result = await server.client.call_tool("run_mission", again)
    truth, touched = await rig.command("state"), (await rig.command("contacts"))["with"]
    return card, result, truth["block_in_tray"] and truth["charging"] and not touched
