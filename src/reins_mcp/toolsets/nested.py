"""The nested arguments of ros2_manipulator_mcp's tools, and the flat ones that each stands for."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from reins_mcp.kinematics.problem import ORIENTATION_TOLERANCE_RAD, POSITION_TOLERANCE_M
from reins_mcp.toolsets.alias import Converted
from reins_mcp.toolsets.arguments import JsonObject, Strict


class _Joints(Strict):
    joint_names: list[str]
    positions: list[float]

    @model_validator(mode="after")
    def _match(self) -> Self:
        if len(set(self.joint_names)) != len(self.positions) or len(self.joint_names) != len(self.positions):
            raise ValueError("must have one position for each of its joint_names")
        return self

    @property
    def by_name(self) -> dict[str, float]:
        return dict(zip(self.joint_names, self.positions, strict=True))


class _JointState(_Joints):
    velocities: list[float] | None = None
    efforts: list[float] | None = None
    timestamp_seconds: float | None = None


class _JointGoal(_Joints):
    planning_group: str


class _PoseGoal(Strict):
    """Plans always end within the least of these tolerances."""

    planning_group: str
    target_link: str
    pose: JsonObject
    position_tolerance: Annotated[float, Field(ge=POSITION_TOLERANCE_M)] | None = None
    orientation_tolerance: Annotated[float, Field(ge=ORIENTATION_TOLERANCE_RAD)] | None = None


class _CollisionObject(Strict):
    object_id: str
    primitive_type: Literal["box", "sphere", "cylinder", "cone"]
    dimensions: list[float]
    pose: JsonObject


def same_as(argument: str, kind: Any) -> Converted:
    """Return an alias's argument that is passed on unchanged as `argument`."""
    return Converted(kind, f"The same as {argument}.", lambda value: {argument: value})


def joint_state(argument: str) -> Converted:
    """Return an alias's argument whose `joint_names` and `positions` become the dict `argument`."""
    return Converted(_JointState, f"In place of {argument}.", lambda state: {argument: state.by_name})


def _flat(*arguments: str) -> Callable[[Strict], dict[str, Any]]:
    return lambda given: {name: getattr(given, name) for name in arguments}


JOINT_GOAL = Converted(
    _JointGoal,
    "In place of positions and planning_group.",
    lambda goal: {"positions": goal.by_name, "planning_group": goal.planning_group},
)
POSE_GOAL = Converted(_PoseGoal, "In place of pose.", _flat("pose", "planning_group", "target_link"))
COLLISION_OBJECT = Converted(_CollisionObject, "In place of the four.", _flat(*_CollisionObject.model_fields))
PLANNING = {
    "start_state": joint_state("start"),
    "max_velocity_scaling_factor": same_as("velocity_scaling", float),
    "max_acceleration_scaling_factor": same_as("acceleration_scaling", float),
}
SEARCHING = PLANNING | {
    "allowed_planning_time_seconds": same_as("planning_time_sec", float),
    "planning_attempts": Converted(int, "Not needed: it searches until the time is up."),
}
