"""Putting an arm's model together from its description, MoveIt's limits and the configuration."""

import asyncio
from collections.abc import Mapping
from typing import Any

from reins_mcp.components.arm.robot_meshes import RobotMeshes, lacking_meshes
from reins_mcp.errors import CapabilityUnavailableError, ReinsError, SettingsError
from reins_mcp.kinematics.model import Model
from reins_mcp.links.node_parameters import read_values
from reins_mcp.robot.description import SRDF, URDF, configured_description, live_description
from reins_mcp.robot.description_files import package_search_folders
from reins_mcp.robot.robot import Robot
from reins_mcp.settings.sections import Settings

_LIMITS = "robot_description_planning.joint_limits"


async def load_model(robot: Robot, space: str, *, moveit: bool) -> Model:
    """Build the model from the URDF, the SRDF and the joint limits of MoveIt and of the settings.

    With `moveit`, the running description is preferred to the configured files, because a joint name that
    move_group does not know would crash it.
    """

    async def text(name: str) -> str | bytes | None:
        if moveit:
            return await live_description(robot, name, space) or await configured_description(robot, name)
        return await configured_description(robot, name) or await live_description(robot, name, space)

    urdf, srdf = await asyncio.gather(text(URDF), text(SRDF))
    if not urdf or (moveit and not srdf):
        name, key = (SRDF, "srdf") if urdf else (URDF, "urdf")
        raise CapabilityUnavailableError(
            f"There is no {name} to read.",
            f"Give the robot's {key.upper()} file as arm.{key} in the configuration.",
        )
    model = await asyncio.to_thread(lambda: Model.parse(urdf, srdf, package_search_folders(robot.settings)))
    if moveit:
        given = await _moveit_limits(robot, space)
        model = model.with_limits({name: _as_limits(given[name]) for name in given if name in model.limits})
    elif robot.link.connected and (lacking := await asyncio.to_thread(lacking_meshes, model)):
        model = await robot.part(RobotMeshes).complete(model, lacking)
    return _as_configured(model, robot.settings)


def _as_configured(model: Model, settings: Settings) -> Model:
    arm = settings.arm
    try:
        for name in arm.assumed_positions:
            model.limits_of(name)
        model = model.with_limits(
            {name: each.model_dump(exclude_none=True) for name, each in arm.joint_limits.items()}
        )
    except ReinsError as error:
        raise SettingsError(f"In arm.joint_limits or arm.assumed_positions: {error}") from None
    if empty := [name for name in arm.joint_limits if model.limits[name].lower > model.limits[name].upper]:
        raise SettingsError(f"arm.joint_limits leaves {empty[0]} no range.")
    return model


async def _moveit_limits(robot: Robot, space: str) -> Mapping[str, Mapping[str, Any]]:
    """The entries of MoveIt's joint_limits.yaml, by joint."""
    reader = await robot.link.reader()
    if reader.ros_version == 1:
        return await reader.get_parameter(f"{space}/{_LIMITS.replace('.', '/')}") or {}
    found: dict[str, dict[str, Any]] = {}
    for name, value in (await read_values(robot.link, f"{space}/move_group", f"{_LIMITS}.")).items():
        joint, _, key = name.removeprefix(f"{_LIMITS}.").rpartition(".")
        found.setdefault(joint, {})[key] = value
    return found


def _as_limits(entry: Mapping[str, Any]) -> dict[str, float]:
    limits = {
        side: entry[key]
        for side, key in (("lower", "min_position"), ("upper", "max_position"))
        if key in entry
    }
    for rate in ("velocity", "acceleration"):
        if entry.get(f"has_{rate}_limits", True) and entry.get(f"max_{rate}", 0) > 0:
            limits[rate] = entry[f"max_{rate}"]
    return limits
