"""A joint controller as the gate sees it: the URDF's limits, its monitors and its stop."""

import copy
import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Self

from reins_mcp.components.arm.interface import ArmActuator, require_permitted
from reins_mcp.components.joint_controller.identity import ARRAY, MULTI_DOF, SCALAR, Identity
from reins_mcp.errors import (
    InvalidArgumentError,
    NotReadyError,
    SafetyRejectedError,
    SafetyStopError,
    SensorStaleError,
    as_safety_stop,
)
from reins_mcp.kinematics.urdf import Joint
from reins_mcp.links.writes import Message, Publish, StopStep, UnretriedStop, Write
from reins_mcp.messages.names import namespace
from reins_mcp.robot.component import Component, base_resources
from reins_mcp.robot.controllers import require_running
from reins_mcp.robot.injection import Template
from reins_mcp.robot.joint_limits import check_joint, check_travel, known_joints
from reins_mcp.robot.joint_states import JointStates, JointTopics, open_joint_states
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.actuator import Actuator
from reins_mcp.safety.limits import check_bounds
from reins_mcp.settings.sections import JointLimits

_JOINT_STATES_WAIT_SEC, _REST_SEC = 1.0, 3
_ARM_JOINTS = 3
_BEYOND_LIMIT = {"rad": 0.01, "m": 0.001}


class JointActuator(Component):
    """A controller that takes a position, a velocity or an effort for each joint on one topic.

    `blank` is an empty write that gives the topic's name and type.
    """

    def __init__(
        self, robot: Robot, name: str, blank: Publish, identity: Identity, topics: JointTopics | None
    ) -> None:
        super().__init__(robot, name, [blank.name])
        self.topic, self.type = blank.name, blank.type
        self.quantity, self.joints = identity.quantity, identity.joints
        self.grant_class = f"moves of {name}"
        self.measured_by = topics.measuring if topics and self.joints else ()
        self.why_no_stop = (
            ""
            if self.joints and self.quantity
            else "Reins does not know its joints, or whether it takes positions, velocities or efforts"
        )
        self.limits: Mapping[str, Joint] = {}
        """Those of its joints that the URDF has, once it is `sensed`."""
        self.states: JointStates | None = None
        """The joint states. Set by `sensed`, if all its joints are measured."""
        self._topics = topics
        self._count = len(self.joints) or int(self.type == SCALAR)
        self._is_driven = False
        self._held = frozenset[str]()
        self._start: Mapping[str, float] = {}

    @property
    def resources(self) -> frozenset[str]:
        """The controller and its joints. After `sensed`, also any arm that those joints may belong to."""
        return super().resources | self._held | {f"joint {name}" for name in self.joints}

    @property
    def is_limited(self) -> bool:
        """Whether the URDF limits every value of a command.

        Positions count as limited only if the joints are measured, since the ramp starts from the measured
        position.
        """
        if not self.joints or set(self.joints) - self.limits.keys():
            return False
        if self.quantity == "position":
            return self.states is not None
        return all(getattr(joint, str(self.quantity)) for joint in self.limits.values())

    async def sensed(self, example: Write) -> Self:
        """A copy for one command like `example`, with the joint limits and states read.

        Raises unless the controller may be commanded now.
        """
        if self.quantity is None:
            raise NotReadyError(
                f"{self.topic} may belong to a joint controller, but Reins does not know whether it takes "
                "positions, velocities or efforts, so Reins could neither limit nor stop it.",
                "Call again, or ask the person to set `components: "
                f"{{{self.name}: {{kind: joint_controller, topic: "
                f"{self.topic}, quantity: velocity, joints: "
                "[NAME]}}`, or `kind: none` if it moves nothing.",
            )
        sensed = copy.copy(self)
        if not self.joints and self.type == MULTI_DOF:
            sensed.joints = tuple(example.message.get("dof_names", ()))
        sensed._count = len(sensed.joints) or len(self.values(example.message))
        described = await known_joints(self.robot, namespace(namespace(self.topic)))
        narrower = self.robot.settings.arm.joint_limits
        sensed.limits = {n: _narrowed(described[n], narrower.get(n)) for n in sensed.joints if n in described}
        await sensed._require_enabled(described)
        await require_running(self.robot, self.topic)
        await sensed._open_states()
        sensed._is_driven = True
        return sensed

    async def _require_enabled(self, described: Mapping[str, Joint]) -> None:
        """Apply `arm.execution_enabled` to an arm's joints, whichever controller moves them."""
        is_arm = (_longest_chain(self.joints, described) if self.joints else self._count) >= _ARM_JOINTS
        for arm in [each for each in self.robot.discovery.components if isinstance(each, ArmActuator)]:
            model = await arm.model()
            if (
                model is None
                or not self.joints
                or any(set(group.joints) & set(self.joints) for group in model.longest_chains())
            ):
                is_arm, self._held = True, self._held | arm.resources | base_resources(self.robot)
        if is_arm or self.robot.settings.arm.execution_enabled is False:
            require_permitted(self.robot)

    async def _open_states(self) -> None:
        """Subscribe to the joint states.

        Joints that never appear in them are treated as unmeasured. Joint states that have gone stale raise an
        error.
        """
        if self._topics and self._topics.measuring and self.joints:
            with (await open_joint_states(self.robot, self._topics)).following() as states:
                with suppress(SensorStaleError):
                    await states.wait(self.joints, _JOINT_STATES_WAIT_SEC)
                if not states.positions or any(map(states.sample, self.joints)):
                    states.require_fresh(self.joints)
                    self.states, self._start = states, states.positions

    def values(self, message: Message) -> list[float]:
        """The numbers of a command, in the order of its joints."""
        if self.type == SCALAR:
            return [message.get("data", 0.0)]
        if self.type == ARRAY:
            return list(message.get("data", ()))
        names, values = message.get("dof_names") or self.joints, message.get("values", ())
        if self.joints and (sorted(names) != sorted(self.joints) or len(values) != len(names)):
            raise InvalidArgumentError(
                f"dof_names and values need one entry for each of {', '.join(self.joints)}."
            )
        return [values[list(names).index(name)] for name in self.joints] or list(values)

    def unit_and_value(self, template: Template) -> tuple[str, float | None]:
        """The unit of the value that a signal varies, and for a position the joint's starting value.

        They are "" and None where they are not known.
        """
        at_0, at_1 = (self.values(template.write(value).message) for value in (0, 1))
        name = next((name for name, a, b in zip(self.joints, at_0, at_1, strict=False) if a != b), "")
        unit = joint.unit if (joint := self.limits.get(name)) else ""
        units = {"position": unit, "velocity": f"{unit}/s", "effort": "N" if unit == "m" else "N·m"}
        before = self._start.get(name) if self.quantity == "position" else None
        return units.get(self.quantity or "", "") if unit else "", before

    def message(self, values: Sequence[float]) -> Message:
        """The command message for one value for each joint. The inverse of `values`."""
        if self.type == MULTI_DOF:
            return {"dof_names": list(self.joints), "values": list(values)}
        return {"data": values[0] if self.type == SCALAR else list(values)}

    def check(self, write: Write) -> None:
        """Refuse a wrong type or number of values, and values beyond `safety.bounds` or the URDF's limits."""
        if write.type != self.type:
            raise SafetyRejectedError(f"{self.topic} takes no {write.type}.", rule="type")
        values = self.values(write.message)
        if self.joints and len(values) != len(self.joints):
            raise InvalidArgumentError(
                f"data has {len(values)} values, and needs one for each of {', '.join(self.joints)}."
            )
        if any(write.message.get("values_dot", ())):
            raise SafetyRejectedError("Reins cannot limit values_dot.", "Leave it out.", rule="urdf")
        if isinstance(write, UnretriedStop):  # Holding a joint where it is breaks no limit.
            return
        if any(values):
            check_bounds(write, self.robot.settings.safety)
        for name, value in zip(self.joints, values, strict=False):
            if name in self.limits:
                check_joint(self.limits[name], str(self.quantity), value)

    def check_travel(self, travels: Sequence[float]) -> None:
        """Refuse velocities that would take a joint out of range. `travels` is in rad or m for each joint."""
        for name, travel in zip(self.joints, travels, strict=False):
            if self.quantity == "velocity" and name in self.limits and name in self._start:
                check_travel(self.limits[name], self._start[name], travel)

    @contextmanager
    def following(self) -> Iterator[None]:
        """Stay subscribed to the joint states, if the joints are measured."""
        with self.states.following() if self.states else nullcontext():
            yield

    def monitor(self) -> None:
        """Raise SafetyStopError if the joint states are stale, or a velocity or effort passes a
        joint limit.
        """
        if self.states is None:
            return
        with as_safety_stop():
            self.states.require_fresh(self.joints)
        now = self.states.positions
        for name, joint in self.limits.items() if self.quantity != "position" else ():
            low, high = joint.bounds
            before, beyond = (max(low - at, at - high, 0) for at in (self._start[name], now[name]))
            if beyond > before + _BEYOND_LIMIT[joint.unit]:
                raise SafetyStopError(
                    f"{name} is at {now[name]:.3f} {joint.unit}, outside its limits of {low:g} to {high:g}.",
                    stop_reason="joint_limit",
                )

    def stop_writes(self) -> Sequence[StopStep]:
        """The configured stop, or else zero velocity, zero effort or the measured positions.

        A zero position would be a move, and a zero effort drops a load that is being held. So a position or
        effort controller gets a stop only if Reins drives it or its joints are seen to move.
        """
        if configured := self._configured_stop():
            return configured
        if self._count and (self.quantity == "velocity" or (self.quantity == "effort" and self._is_driven)):
            return (Publish(self.topic, self.type, self.message([0.0] * self._count)),)
        measured = self.states.positions if self.states and self._is_driven else {}
        if self.quantity == "position" and measured and all(name in measured for name in self.joints):
            return (
                UnretriedStop(self.topic, self.type, self.message([measured[name] for name in self.joints])),
            )
        return ()

    def finish_writes(self) -> Sequence[StopStep]:
        """The writes that follow a normal end. For a velocity or an effort, they are `stop_writes`.

        A position controller gets only the configured stop. Without one, it keeps its last setpoint.
        """
        return self._configured_stop() if self.quantity == "position" else self.stop_writes()

    def _configured_stop(self) -> Sequence[StopStep]:
        bound = self.robot.settings.safety.bounds.get(self.topic)
        return (Publish(self.topic, self.type, bound.stop),) if bound and bound.stop is not None else ()

    async def sense_for_stop(self) -> Actuator:
        """Read the joints of a position or effort controller before a stop.

        If they are moving, whoever drives them, return a copy whose stop holds their positions or zeroes the
        effort. Otherwise return this object.
        """
        if self.quantity not in ("position", "effort") or not (self._topics and self.measured_by):
            return self
        sensed = copy.copy(self)
        sensed.states = await open_joint_states(self.robot, self._topics)
        with sensed.states.following():
            sensed._is_driven = await sensed.states.comes_to_rest(None, self.joints, 0) is False
        return sensed if sensed._is_driven else self

    async def measure_rest(self) -> bool | None:
        """Whether the joint states show its joints coming to rest. None if they are not measured."""
        if not (self._topics and self.joints):
            return None
        with (await open_joint_states(self.robot, self._topics)).following() as states:
            return await states.comes_to_rest(None, self.joints, _REST_SEC)


def _narrowed(joint: Joint, given: JointLimits | None) -> Joint:
    """The joint with `arm.joint_limits` applied, which can only narrow the URDF's limits."""
    if given is None:
        return joint
    low, high = joint.bounds
    low = low if given.lower is None else max(low, given.lower)
    high = high if given.upper is None else min(high, given.upper)
    speeds = [speed for speed in (joint.velocity, given.velocity) if speed]
    kind = (
        "revolute"
        if joint.type == "continuous" and (math.isfinite(low) or math.isfinite(high))
        else joint.type
    )
    return dataclasses.replace(joint, type=kind, lower=low, upper=high, velocity=min(speeds, default=None))


def _longest_chain(names: Sequence[str], joints: Mapping[str, Joint]) -> int:
    """The most of these joints that lie between the root and any one link."""
    counts: dict[str, int] = {}
    for name, joint in joints.items():  # Each comes after the one above it.
        counts[joint.child] = counts.get(joint.parent, 0) + (name in names)
    return max(counts.values(), default=0)
