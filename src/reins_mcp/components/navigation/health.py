"""The `preflight` checks of navigation."""

from reins_mcp.components.navigation.discovery import own_servers
from reins_mcp.components.navigation.localization import SET_THE_POSE, why_robot_lost
from reins_mcp.robot.health import Finding
from reins_mcp.robot.robot import Robot


async def localization(robot: Robot) -> Finding | None:
    """Fail if AMCL's estimate is too uncertain. Otherwise the check is left out of the report."""
    await robot.discovery.current()
    return Finding.failure(reason, SET_THE_POSE) if (reason := await why_robot_lost(robot)) else None


async def recovery(robot: Robot) -> Finding | None:
    """Warn if move_base's rotate recovery is on: it ignores a cancel until it has turned a full circle."""
    survey = (await robot.discovery.current()).survey
    for node in await own_servers(survey) if survey.reader.ros_version == 1 else ():
        is_enabled, is_allowed, listed = [
            await survey.reader.get_parameter(f"{node}/{name}")
            for name in ("recovery_behavior_enabled", "clearing_rotation_allowed", "recovery_behaviors")
        ]
        rotates = "RotateRecovery" in str(listed) if listed else is_allowed is True
        if is_enabled is not False and rotates:
            return Finding.warning(
                f"When {node} is stuck it turns the base a full circle, and no stop ends that turn. Reins "
                "can only slow it, by sending zeros between its commands.",
                f"Take RotateRecovery out of {node}/recovery_behaviors."
                if listed
                else f"Set {node}/clearing_rotation_allowed to false before move_base starts.",
            )
    return None
