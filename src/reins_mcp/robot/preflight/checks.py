"""Every check, and running them."""

import asyncio
import dataclasses
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from reins_mcp.errors import ReinsError
from reins_mcp.robot.preflight import arm, base, chassis, connection, gimbal, host
from reins_mcp.robot.preflight.finding import Finding
from reins_mcp.robot.robot import Robot

logger = logging.getLogger(__name__)

Check = Callable[[Robot], Awaitable[Finding | None]]
"""Named after its function. None leaves it out of the report, as for a part that few robots have."""

ALWAYS: tuple[Check, ...] = (
    connection.link,
    connection.rosapi,
    connection.emergency_stop,
    host.systemd,
    host.robot_type,
)
WHEN_CONNECTED: tuple[Check, ...] = (
    connection.master,
    connection.clock_skew,
    base.tf,
    base.sensors,
    base.rival_publishers,
    base.network_loss,
    gimbal.gimbal_tf_chain,
    gimbal.gimbal_effort,
    gimbal.gimbal_soft_limits,
    arm.arm,
)
_CHASSIS_ALWAYS: tuple[Check, ...] = (chassis.link, connection.emergency_stop)
_CHASSIS_WHEN_CONNECTED: tuple[Check, ...] = (
    chassis.interlocks,
    chassis.status_stream,
    chassis.self_test,
    chassis.markers,
    chassis.obstacles,
    chassis.network_loss,
)
_TIMEOUT_SEC = 25


async def preflight(robot: Robot) -> dict[str, Any]:
    is_chassis = robot.settings.target.is_yunji
    first, then = (_CHASSIS_ALWAYS, _CHASSIS_WHEN_CONNECTED) if is_chassis else (ALWAYS, WHEN_CONNECTED)
    checks = await asyncio.gather(*(_run(check, robot) for check in first))
    if robot.link.connected:
        checks += await asyncio.gather(*(_run(check, robot) for check in then))
    found = [check for check in checks if check]
    return {
        "target": robot.settings.target.label,
        "mode": robot.settings.mode,
        "ready": all(check["status"] != "fail" for check in found),
        "checks": found,
    }


async def _run(check: Check, robot: Robot) -> dict[str, Any] | None:
    try:
        finding = await asyncio.wait_for(check(robot), _TIMEOUT_SEC)
    except TimeoutError:
        finding = Finding.failure(
            f"It got no answer in {_TIMEOUT_SEC} s.", "Check the network and the robot's load."
        )
    except ReinsError as error:
        finding = Finding.failure(str(error), error.remediation)
    except Exception as error:  # One check's fault must not cost the report.
        logger.exception("The check %s failed", check.__name__)
        finding = Finding.failure(f"The check itself failed: {error!r}.", ReinsError.default_remediation)
    return {"name": check.__name__, **dataclasses.asdict(finding)} if finding else None
