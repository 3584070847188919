"""Running all the checks of `preflight`, and collecting their findings."""

import asyncio
import dataclasses
import logging
from typing import Any

from reins_mcp.errors import ReinsError
from reins_mcp.robot.component import Check, kinds
from reins_mcp.robot.health import Finding
from reins_mcp.robot.preflight import connection, devices, host
from reins_mcp.robot.robot import Robot

logger = logging.getLogger(__name__)

_TIMEOUT_SEC = 25


async def preflight(robot: Robot) -> dict[str, Any]:
    """Check the link and the host, and then whatever each kind of component checks."""
    first: list[Check] = [connection.link, connection.rosapi, connection.emergency_stop]
    then: list[Check] = []
    if not robot.settings.target.is_yunji:
        first += [host.systemd, host.robot_type]
        then += [connection.master, connection.clock_skew, connection.components]
        then += [devices.all_sensors, devices.lifecycle, devices.diagnostics]
    checks = await asyncio.gather(*(_run(check, robot) for check in first))
    if robot.link.connected:
        then.append(plugins)
        then += [check for kind in reversed(kinds()) for check in kind.checks(robot)]
        checks += await asyncio.gather(*(_run(check, robot) for check in then))
    found = [check for check in checks if check]
    return {
        "target": robot.settings.target.label,
        "mode": robot.settings.mode,
        "ready": all(check["status"] != "fail" for check in found),
        "checks": found,
    }


async def plugins(robot: Robot) -> Finding | None:
    """Fail if a plug-in's kind could not be loaded, or failed during discovery."""
    await robot.discovery.current()
    if not (faults := robot.discovery.plugin_faults):
        return None
    return Finding.failure(
        " ".join(faults), "Fix or uninstall that plug-in. The server's log has the details."
    )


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
