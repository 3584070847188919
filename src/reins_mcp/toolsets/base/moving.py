"""Moving the base by a measured amount."""

import math
from typing import Annotated, Any, Literal

from pydantic import Field

from reins_mcp.components.base.arc import Arc, ArcDirection
from reins_mcp.components.base.component import choose_base
from reins_mcp.components.base.move import Direction, Move, TimedMove
from reins_mcp.errors import InvalidArgumentError
from reins_mcp.safety.policy import check_mode
from reins_mcp.toolsets.arguments import Positive
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import tool

MAX_TURN_DEG = 1080


@tool("command", needs="base", is_step=True)
async def move(
    call: Call,
    direction: Literal[Direction, ArcDirection],
    distance_m: Positive | None = None,
    angle_deg: Annotated[float, Field(gt=0, le=MAX_TURN_DEG)] | None = None,
    speed_mps: Annotated[float, Field(ge=0.02)] | None = None,
    speed_rps: Annotated[float, Field(ge=0.04)] | None = None,
    duration_sec: Positive | None = None,
    component: str | None = None,
    radius_m: Annotated[float, Field(ge=0.1)] | None = None,
) -> dict[str, Any]:
    """Drive straight by distance_m, turn on the spot by angle_deg, or drive an arc of radius_m through
    angle_deg, measured by odometry. It stops for obstacles but does not go round them.
    left and right are sideways, for holonomic bases.

    Args:
        duration_sec: Move for this long (at most 2 s), not by distance or angle.
    """
    robot = call.robot
    if direction in ("arc_left", "arc_right"):
        if not (radius_m and angle_deg) or distance_m or speed_rps or duration_sec:
            raise InvalidArgumentError(
                f"{direction} takes radius_m and angle_deg, and speed_mps if you wish."
            )
        check_mode(robot.settings)
        base = await choose_base(robot, component)
        return await call.run(Arc(base, direction, radius_m, math.radians(angle_deg), speed_mps))
    if radius_m:
        raise InvalidArgumentError(f"{direction} takes no radius_m. For a curve, use arc_left or arc_right.")
    given = {"distance_m": distance_m, "speed_mps": speed_mps, "angle_deg": angle_deg, "speed_rps": speed_rps}
    is_turn = direction.startswith("rotate")
    amount_name, speed_name = ("angle_deg", "speed_rps") if is_turn else ("distance_m", "speed_mps")
    amount, speed = given.pop(amount_name), given.pop(speed_name)
    if unwanted := [name for name, value in given.items() if value is not None]:
        hint = "" if is_turn else " To turn, use rotate_left or rotate_right."
        raise InvalidArgumentError(f"{direction} takes {amount_name}, not {unwanted[0]}.{hint}")
    if amount is None and duration_sec is None:
        raise InvalidArgumentError(f"{amount_name} is required for {direction}.")
    if amount and duration_sec:
        raise InvalidArgumentError(f"Give {amount_name} or duration_sec, not both.")
    check_mode(robot.settings)
    base = await choose_base(robot, component)
    if duration_sec:
        return await call.run(TimedMove(base, direction, duration_sec, speed))
    assert amount
    return await call.run(Move(base, direction, math.radians(amount) if is_turn else amount, speed))
