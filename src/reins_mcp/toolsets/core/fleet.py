"""All robots at a glance."""

import asyncio
from contextlib import suppress
from typing import Any

from reins_mcp.errors import ReinsError
from reins_mcp.safety.caller import Caller
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.core.status import state
from reins_mcp.toolsets.declaring import tool
from reins_mcp.toolsets.host import Host
from reins_mcp.toolsets.reply import Reply

_WAIT_SEC = 3
_OF_THE_STATE = ("pose", "is_moving", "battery", "data_age_sec", "stale")


@tool("read")
async def list_robots(call: Call) -> Reply:
    """Every robot: its name, mode, pose, battery and running commands. Null is unknown."""
    fleet, access = call.context.fleet, call.context.access
    hosts = (
        {name: host for name, host in fleet.hosts.items() if access.has_robot(name)}
        if fleet
        else {"": call.host}
    )
    robots = await asyncio.gather(*(_describe(name, host) for name, host in hosts.items()))
    return Reply({"robots": robots}, text_bytes=1000 * (20 + len(robots)))


async def _describe(name: str, host: Host) -> dict[str, Any]:
    """One that is out of reach or slow is not waited for."""
    robot, found = host.robot, host.robot.discovery.last
    frames = [robot.settings.navigation.frame] if found and found.usable("navigation") else []
    states = await asyncio.gather(*(_state(host, frame) for frame in (*frames, None)))
    measured = next(filter(None, states), dict[str, Any]())
    problem = None if robot.link.connected else robot.link.problem
    return {
        "name": name or "robot",
        "target": robot.settings.target.address,
        "connected": robot.link.connected,
        "mode": robot.settings.mode,
        **{key: measured.get(key) for key in _OF_THE_STATE},
        "active_commands": [command.describe() for command in robot.gate.commands.active()],
        "emergency_stop": robot.gate.latch.is_set,
        **({"connection_problem": str(problem)[:300]} if problem else {}),
    }


async def _state(host: Host, frame: str | None) -> dict[str, Any] | None:
    if host.robot.link.problem is None:
        with suppress(ReinsError, TimeoutError):
            call = Call(host, host.robot, Caller("list_robots", {}))
            return await asyncio.wait_for(state.function(call, frame), _WAIT_SEC)
    return None
