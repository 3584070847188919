"""Changing the robot or the mode while the server runs."""

from typing import Any

from reins_mcp.errors import BusyError, PermissionDeniedError, ReinsError, UnreachableError
from reins_mcp.links.shell import Shell
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.stopping import stop_everything
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.job import Job
from reins_mcp.safety.retargeting import approval_reason, retarget
from reins_mcp.safety.step import Step
from reins_mcp.settings.sections import Settings
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool

_OWED = (
    "A stop has not reached the present robot, which may still be moving, and Reins would no longer try to "
    "stop it."
)


@tool("write", deadline_sec=120)
async def configure_target(
    call: Call, target: str | None = None, mode: str | None = None, ssh_host: str | None = None
) -> dict[str, Any]:
    """Change the robot or the mode. It stops everything first, and voids tokens and plans. A person must
    approve, except for a stricter mode or the built-in simulator.

    Args:
        target: ws://HOST:PORT, ros1, ros2, ssh://USER@HOST, yunji://HOST, sim or none.
        mode: readonly, unpowered, real or sim.
        ssh_host: With ws://, where launches run.
    """
    old = call.robot
    wanted = retarget(call.host.configured, old.settings, target, mode, ssh_host)
    if old.settings.target.name and (wanted.target.url, wanted.target.ssh_host) != (
        old.settings.target.url,
        old.settings.target.ssh_host,
    ):
        raise PermissionDeniedError(
            "The addresses of a fleet come from its settings, so only a robot's mode can be changed.",
            "Ask the person to change `robots:` and to start Reins again.",
            rule="robots",
        )
    Shell.of(wanted.target)  # A bad address is refused before anybody is asked.
    if _identity(wanted) == _identity(old.settings):
        return {**_identity(wanted), "changed": False, "connected": old.link.connected}
    if reason := _OWED if old.link.owes_stop else approval_reason(old.settings, wanted):
        approval = await call.run(_Approval(old.settings, wanted, reason))
        if not approval["success"]:
            return approval
    stopping = await _come_to_rest(old)
    if call.host.robot is not old or old.gate.commands.active():
        raise BusyError("Another call began while the robot was stopping, so nothing was changed.")
    old.gate.audit.require(
        "target", previous=_identity(old.settings), next=_identity(wanted), approved=bool(reason)
    )
    await call.host.replace_robot(wanted)
    result = {**_identity(wanted), "changed": True, "previous": _identity(old.settings), **stopping}
    return result | await _connection(call.host.robot)


def _identity(settings: Settings) -> dict[str, Any]:
    return {"target": settings.target.label, "mode": settings.mode, "ssh_host": settings.target.ssh_host}


async def _come_to_rest(robot: Robot) -> dict[str, Any]:
    """A robot that is out of reach, and that Reins was not driving, can be left."""
    was_idle = not robot.link.connected and not robot.gate.commands.active()
    try:
        report = await stop_everything(robot, "a change of target")
    except ReinsError as error:
        if not was_idle or (robot.link.connected and not isinstance(error, UnreachableError)):
            error.data["changed"] = False
            raise
        return {
            "stopped": None,
            "warnings": [
                "The previous target was unreachable, so Reins could not measure whether it is at rest."
            ],
        }
    return {key: report[key] for key in ("cancelled", "stopped", "warnings") if key in report}


async def _connection(robot: Robot) -> dict[str, Any]:
    try:
        await robot.link.reader()
    except ReinsError as error:
        return {
            "connected": False,
            "connection_problem": {"error": str(error), "remediation": error.remediation},
        }
    return {"connected": True}


class _Approval(Job):
    """Only gets the person's word. The change follows outside the gate, because it replaces the gate."""

    needs_robot = False

    def __init__(self, present: Settings, wanted: Settings, reason: str) -> None:
        summary = f"Stop the robot, then change from {_spell(present)} to {_spell(wanted)}."
        if wanted.mode == "sim" and not wanted.target.is_simulator:
            summary += " In sim mode the agent commands it WITHOUT asking you: refuse if it is real hardware."
        self.step = Step(
            summary=summary,
            category="changes of target",
            moves=False,
            never_granted=True,
            needs_person=reason,
            in_readonly=True,
            while_latched=True,
        )

    async def run(self, handle: Handle) -> None:
        pass


def _spell(settings: Settings) -> str:
    host = f", with launches on {settings.target.ssh_host}" if settings.target.ssh_host else ""
    return f"{settings.target.label} in {settings.mode} mode{host}"
