"""The arm's trajectory controller and the gripper's. Like the real ones, they know nothing of obstacles."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from reins_mcp.errors import InvalidArgumentError, RobotError
from reins_mcp.kinematics.trajectory import Trajectory
from reins_mcp.sim.arm import MODEL
from reins_mcp.sim.arm.body import Arm
from reins_mcp.sim.part import Part
from reins_mcp.sim.ros.actions import Goal
from reins_mcp.sim.ros.payloads import Message

ARM_JOINTS, GRIPPER_JOINTS = MODEL.groups["arm"].joints, MODEL.groups["gripper"].joints
_PATH_TOLERANCE_RAD, _GOAL_TOLERANCE_RAD, _GOAL_TOLERANCE_M = 0.2, 0.01, 0.001
_GRIPPER_MPS = 0.05
_SETTLE_SEC = 0.1
_PATH_TOLERANCE_VIOLATED, _GOAL_TOLERANCE_VIOLATED = -4, -5


class ArmControllers(Part):
    """A FollowJointTrajectory controller for the arm and a GripperCommand controller for the gripper."""

    @classmethod
    def wanted(cls, options: Any) -> bool:
        """Also require the part `arm`."""
        return super().wanted(options) and "arm" not in options.without

    def start(self) -> None:
        """Offer the two actions, and subscribe to `arm_controller/joint_trajectory`."""
        self._arm = self.sim.part(Arm)
        node = self.sim.node("arm_controller")
        node.parameter("joints", list(ARM_JOINTS), read_only=True)
        self.trajectories = node.action(
            "arm_controller/follow_joint_trajectory",
            "control_msgs/action/FollowJointTrajectory",
            self._follow,
            lambda request: "It is inactive." if self._fault == "reject" else _refusal(request["trajectory"]),
        )
        node.subscribe(
            "arm_controller/joint_trajectory", "trajectory_msgs/msg/JointTrajectory", self._on_topic
        )
        node = self.sim.node("gripper_controller")
        node.parameter("joint", GRIPPER_JOINTS[0], read_only=True)
        self.grips = node.action(
            "gripper_controller/gripper_cmd", "control_msgs/action/GripperCommand", self._grip
        )

    def reset(self) -> None:
        """Clear the injected fault."""
        self._fault: str | None = None

    def control_commands(self) -> dict[str, Callable[..., dict[str, Any] | None]]:
        """Return `arm_fault`, which injects a fault, and `arm_goal`, which sends a goal as another node."""
        return {"arm_fault": self._set_fault, "arm_goal": self._send_goal}

    def _set_fault(self, fault: str | None) -> None:
        """`deaf`: a cancel is ignored. `runaway`: it is confirmed, and the arm goes on. `idle`: a goal
        succeeds at once, with no motion. `reject`: every goal is rejected.
        `astray`: joint2 leaves the path."""
        self._fault = fault

    def _send_goal(self, positions: list[float], seconds: float) -> None:
        """Send a trajectory goal, as another node would."""
        point = {"positions": positions, "time_from_start": seconds}
        self.trajectories.submit({"trajectory": {"joint_names": ARM_JOINTS, "points": [point]}})

    def _on_topic(self, message: Message) -> None:
        if not _refusal(message):
            self.trajectories.cancel_all()
            self._arm.follow(Trajectory.from_message(message).starting_from(self._arm.positions))

    async def _follow(self, goal: Goal) -> Message:
        trajectory = Trajectory.from_message(goal.request["trajectory"]).starting_from(self._arm.positions)
        if self._fault == "idle":
            return {}
        if self._fault == "astray":
            ends = trajectory.positions[0], (*trajectory.positions[0][:1], 0.0, *trajectory.positions[0][2:])
            trajectory = Trajectory(trajectory.joints, (0.0, 5.0), ends)
        self._arm.follow(trajectory)
        began = self.sim.clock.elapsed()
        try:
            while (elapsed := self.sim.clock.elapsed() - began) < trajectory.duration + _SETTLE_SEC:
                self._require(trajectory, elapsed, _PATH_TOLERANCE_RAD, _PATH_TOLERANCE_VIOLATED, "path")
                goal.feedback(
                    {"joint_names": trajectory.joints, "desired": {"positions": trajectory.at(elapsed)}}
                )
                await self._pause()
            self._require(trajectory, elapsed, _GOAL_TOLERANCE_RAD, _GOAL_TOLERANCE_VIOLATED, "goal")
        finally:
            if self._fault != "runaway":
                self._arm.hold(trajectory.joints)
        return {"error_string": "Goal successfully reached!"}

    async def _pause(self) -> None:
        try:
            await self.sim.clock.sleep(0.05)
        except asyncio.CancelledError:
            if self._fault != "deaf":
                raise

    def _require(
        self, trajectory: Trajectory, elapsed: float, tolerance: float, code: int, kind: str
    ) -> None:
        for name, wanted in zip(trajectory.joints, trajectory.at(elapsed), strict=True):
            if abs(self._arm.positions[name] - wanted) > tolerance:
                text = f"Aborted due to {kind} tolerance violation of {name}"
                raise RobotError(text, error_code=code, error_string=text)

    async def _grip(self, goal: Goal) -> Message:
        (name,), limits = GRIPPER_JOINTS, MODEL.limits[GRIPPER_JOINTS[0]]
        wanted = min(max(goal.request["command"]["position"], limits.lower), limits.upper)
        still = Trajectory(GRIPPER_JOINTS, (0.0,), ((self._arm.positions[name],),))
        seconds = abs(wanted - still.positions[0][0]) / _GRIPPER_MPS + 0.01
        self._arm.follow(replace(still, times=(0.0, seconds), positions=(*still.positions, (wanted,))))
        try:
            await self.sim.clock.sleep(seconds + _SETTLE_SEC)
        except asyncio.CancelledError:
            self._arm.hold(GRIPPER_JOINTS)
            raise
        # Fingers that have stalled go on pressing.
        reached = abs(self._arm.positions[name] - wanted) < _GOAL_TOLERANCE_M
        return {"position": self._arm.positions[name], "reached_goal": reached, "stalled": not reached}


def _refusal(message: Message) -> str | None:
    try:
        joints = Trajectory.from_message(message).joints
    except InvalidArgumentError as error:
        return str(error)
    return None if set(joints) == set(ARM_JOINTS) else "The goal's joints are not the controller's."
