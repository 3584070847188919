"""Controllers, and the limits of the joints that they drive."""

import asyncio
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from reins_mcp.errors import CapabilityUnavailableError, InvalidArgumentError, not_found
from reins_mcp.kinematics.urdf import Joint, parse_urdf, read_description_file
from reins_mcp.robot.controllers import choose_manager, controllers_of
from reins_mcp.robot.description import read_description
from reins_mcp.robot.tuning.switching import Switch
from reins_mcp.safety.policy import check_mode
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool
from reins_mcp.toolsets.reply import Reply

_JOINTS_BYTES = 60_000


@tool("read", service="/list_controllers")
async def list_controllers(call: Call, controller_manager: str | None = None) -> dict[str, Any]:
    """The loaded ros_control controllers, with their states and joints."""
    manager = await choose_manager(call.robot, controller_manager)
    listed = await controllers_of(call.robot, manager)
    return {"controller_manager": manager, "controllers": [controller.describe() for controller in listed]}


@tool("write", is_step=True, service="/list_controllers")
async def switch_controller(
    call: Call,
    start_controllers: list[str] | None = None,
    stop_controllers: list[str] | None = None,
    strictness: Annotated[int, Field(ge=1, le=2)] = 2,
    controller_manager: str | None = None,
) -> dict[str, Any]:
    """Start and stop loaded controllers, and verify their states.

    Args:
        strictness: 1 is best effort; 2 is all or nothing.
    """
    if not start_controllers and not stop_controllers:
        raise InvalidArgumentError("Give start_controllers, stop_controllers or both.")
    check_mode(call.robot.settings)
    manager = await choose_manager(call.robot, controller_manager)
    job = Switch(call.robot, manager, start_controllers or [], stop_controllers or [], strictness)
    await job.check()
    return await call.run(job)


@tool("read")
async def get_joint_limits(
    call: Call, joint_name: str | None = None, robot_type: str | None = None, urdf_path: str | None = None
) -> Reply:
    """The hard and soft limits of the joints in the robot's URDF, or in a URDF file. A missing limit is null.

    Args:
        robot_type: Warn if the URDF is not this vehicle's.
    """
    text = await (asyncio.to_thread(_read, urdf_path) if urdf_path else read_description(call.robot))
    if text is None:
        raise CapabilityUnavailableError("The robot has no robot_description.", "Give urdf_path.")
    urdf = await asyncio.to_thread(parse_urdf, text)
    if joint_name and joint_name not in urdf.joints:
        raise not_found("joint", joint_name, urdf.joints, "Leave joint_name out to see them all.")
    joints = (
        [urdf.joints[joint_name]] if joint_name else [j for j in urdf.joints.values() if j.type != "fixed"]
    )
    result: dict[str, Any] = {"robot": urdf.name, "joints": {joint.name: _limits(joint) for joint in joints}}
    if robot_type and robot_type not in (
        urdf.name,
        None if urdf_path else call.robot.settings.target.robot_type,
    ):
        result["warnings"] = [f"These are the limits of {urdf.name}, which may not be {robot_type}."]
    return Reply(result, text_bytes=_JOINTS_BYTES, how_to_get_more="Give joint_name.")


def _read(path: str) -> bytes:
    try:
        return read_description_file(Path(path).expanduser())
    except (OSError, ValueError, RuntimeError) as error:
        raise InvalidArgumentError(f"{path} cannot be read: {error}.") from None


def _limits(joint: Joint) -> dict[str, Any]:
    return {
        "type": joint.type,
        "lower_limit": joint.lower,
        "upper_limit": joint.upper,
        "soft_lower_limit": joint.soft_lower,
        "soft_upper_limit": joint.soft_upper,
        "effort": joint.effort,
        "velocity": joint.velocity,
        "k_position": joint.k_position,
        "k_velocity": joint.k_velocity,
    }
