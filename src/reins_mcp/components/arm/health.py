"""The `preflight` check of an arm."""

from reins_mcp.components.arm.controllers import absent_controllers
from reins_mcp.components.arm.manipulator import manipulator_of, may_execute
from reins_mcp.components.arm.wiring import ArmWiring, read_arms
from reins_mcp.errors import ReinsError
from reins_mcp.robot.health import Finding
from reins_mcp.robot.robot import Robot


async def arm(robot: Robot) -> Finding | None:
    """Check each arm's model, joint states, planning scene and quarantine. None if there is no arm."""
    found = await robot.discovery.current()
    if "arm" not in found.present():
        return None
    arms = await read_arms(found.survey)
    findings = [await _examine(robot, wiring) for wiring in arms]
    if absent := absent_controllers(robot, arms):
        detail = f"arm.controllers names {', '.join(absent)}, which the robot does not have."
        findings.append(Finding.warning(detail, "Start that controller, or correct the setting."))
    return Finding.worst(findings)


async def _examine(robot: Robot, wiring: ArmWiring) -> Finding:
    """A fault is only a warning while execution is off, since the rest of the robot can do without."""
    try:
        found = await manipulator_of(robot, wiring)
        await found.measure(found.needed([name for g in found.model.longest_chains() for name in g.joints]))
        await found.backend.scene()
        if found.backend.name == "builtin":
            await robot.worker.run("reins_mcp.kinematics.shapes:require_shapes", found.model)
    except ReinsError as error:
        return (Finding.failure if may_execute(robot) else Finding.warning)(str(error), error.remediation)
    if quarantine := found.memory.quarantine:
        return Finding.failure(f"The arm is quarantined: {quarantine}", "Check the arm, then restart Reins.")
    return Finding.passed(
        f"The {found.backend.name} back end is ready, and the joints are fresh. "
        f"Execution is {'on' if may_execute(robot) else 'off (arm.execution_enabled)'}."
    )
