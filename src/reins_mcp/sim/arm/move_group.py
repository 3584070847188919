"""A stand-in for MoveIt's move_group node. As in the real one, a cancel does not stop the arm on ROS 2,
a stop that comes before the motion is lost, and an unknown joint name ends the node."""

import asyncio
import contextlib
from argparse import Namespace
from collections.abc import Awaitable, Callable
from typing import Any

from reins_mcp.errors import InvalidArgumentError, NotFoundError, RobotError
from reins_mcp.kinematics.trajectory import Trajectory
from reins_mcp.sim.arm import SRDF
from reins_mcp.sim.arm.body import Arm
from reins_mcp.sim.arm.controllers import GRIPPER_JOINTS, ArmControllers
from reins_mcp.sim.arm.planning import ACCELERATION, FAILURE, GROUPS, ROOT, SUCCESS, Planning, code
from reins_mcp.sim.part import Part
from reins_mcp.sim.parts.description import Description
from reins_mcp.sim.ros.actions import ActionServer, Goal
from reins_mcp.sim.ros.payloads import Message

_CONTROL_FAILED, _PREEMPTED = -4, -7
_START_TOLERANCE = 0.01
_Answer = Callable[[dict[str, float], Message], Any]


class MoveGroup(Part):
    """The `move_group` node of `--moveit`. It plans with `Planning` and executes through `ArmControllers`."""

    @classmethod
    def wanted(cls, options: Namespace) -> bool:
        """Also require `--moveit`."""
        return super().wanted(options) and options.moveit

    def start(self) -> None:
        """Offer move_group's services, topics, actions and parameters."""
        self._arm, self._controllers = self.sim.part(Arm), self.sim.part(ArmControllers)
        self._node = node = self.sim.node("move_group")
        urdf = self.sim.part(Description).text
        self._planning = planning = Planning(urdf, self.sim.ros_version, self.sim.ros_version == 2)
        self._declare([name for joints in GROUPS.values() for name in joints])
        answers: dict[tuple[str, str], _Answer] = {
            ("compute_fk", "GetPositionFK"): planning.forward,
            ("compute_ik", "GetPositionIK"): planning.inverse,
            ("check_state_validity", "GetStateValidity"): planning.validity,
            ("plan_kinematic_path", "GetMotionPlan"): planning.motion_plan,
            ("compute_cartesian_path", "GetCartesianPath"): planning.cartesian,
            ("get_planning_scene", "GetPlanningScene"): lambda _, request: planning.scene(request),
            ("apply_planning_scene", "ApplyPlanningScene"): planning.apply,
        }
        for (name, kind), answer in answers.items():
            node.service(name, f"moveit_msgs/srv/{kind}", self._in_thread(answer))
        node.subscribe("collision_object", "moveit_msgs/msg/CollisionObject", planning.change)
        node.subscribe(
            "planning_scene",
            "moveit_msgs/msg/PlanningScene",
            lambda s: planning.apply(self._arm.positions, {"scene": s}),
        )
        node.subscribe("trajectory_execution_event", "std_msgs/msg/String", self._on_event)
        self._executions = node.action(
            "execute_trajectory", "moveit_msgs/action/ExecuteTrajectory", self._execute
        )
        name = "move_group" if self.sim.ros_version == 1 else "move_action"
        node.action(name, "moveit_msgs/action/MoveGroup", self._plan_and_move)
        self._resets = 0

    def _declare(self, joints: list[str]) -> None:
        values: dict[str, Any] = {"robot_description_kinematics.arm.position_only_ik": True}
        for joint in joints:
            prefix = f"robot_description_planning.joint_limits.{joint}"
            values |= {f"{prefix}.has_acceleration_limits": True, f"{prefix}.max_acceleration": ACCELERATION}
        graph = self.sim.graph
        if self.sim.ros_version == 2:
            self._node.parameter("robot_description_semantic", SRDF)
        for name, value in values.items():
            if self.sim.ros_version == 1:
                graph.parameter_server.declare(graph.resolve(name.replace(".", "/")), value)
            else:
                self._node.parameter(name, value)

    def reset(self) -> None:
        """Empty the planning scene, restore the default start delay, and revive the node if it died."""
        self._planning.objects, self._planning.attached, self._planning.frame = {}, {}, ROOT
        self._alive, self._start_delay_sec = True, 0.1
        self._active: tuple[ActionServer, Goal] | None = None
        self._resets += 1

    def state(self) -> dict[str, Any]:
        """Return whether the node is alive and executing, and the names of the scene's objects."""
        executing = bool(self._executions.running)
        return {
            "move_group": {
                "alive": self._alive,
                "executing": executing,
                "objects": sorted(self._planning.objects),
                "attached": sorted(self._planning.attached),
            }
        }

    def control_commands(self) -> dict[str, Callable[..., dict[str, Any] | None]]:
        """Return the orders that set the start delay or planning frame, or send another node's
        scene or goal.
        """
        return {
            "moveit_delay": self._set_delay,
            "moveit_scene": self._change_scene,
            "moveit_goal": self._send_goal,
            "moveit_frame": self._set_frame,
        }

    def _send_goal(self, trajectory: Message) -> None:
        """Execute a trajectory, as if another node had asked for it."""
        self._executions.submit({"trajectory": {"joint_trajectory": trajectory}})

    def _set_frame(self, frame: str) -> None:
        """Report objects in a planning frame apart from the root link's, as a virtual joint makes it."""
        self._planning.frame = frame

    def _set_delay(self, seconds: float) -> None:
        """Set how long execution takes to begin. A stop that comes in that time is lost."""
        self._start_delay_sec = seconds

    def _change_scene(self, scene: Message) -> None:
        """Apply a PlanningScene, as if another node had sent it."""
        whole = self.sim.graph.payloads.complete("moveit_msgs/msg/PlanningScene", scene)
        self._planning.apply(self._arm.positions, {"scene": whole})

    def _in_thread(self, answer: _Answer) -> Callable[[Message], Awaitable[Any]]:
        async def handle(request: Message) -> Any:
            if self._alive:
                with contextlib.suppress(NotFoundError):
                    return await asyncio.to_thread(answer, self._arm.positions, request)
            self._alive = False
            raise RobotError("move_group has died.")

        return handle

    def _on_event(self, message: Message) -> None:
        if message["data"] == "stop" and self._active:
            self._active[0].cancel(self._active[1])

    async def _execute(self, goal: Goal) -> Message:
        resets, running = self._resets, asyncio.create_task(self._run(goal.request["trajectory"]))
        while True:
            try:
                return await asyncio.shield(running)
            except asyncio.CancelledError:
                if self.sim.ros_version == 1 or resets != self._resets:
                    running.cancel()
                    goal.result = code(_PREEMPTED)
                    raise

    async def _plan_and_move(self, goal: Goal) -> Message:
        trajectory = await self._in_thread(self._planning.plan)(goal.request["request"])
        if trajectory is None:
            raise RobotError("Planning failed", **code(FAILURE))
        planned = self._planning.message(trajectory)
        if not goal.request["planning_options"]["plan_only"]:
            goal.result = code(_PREEMPTED)
            await self._run(planned)
        return {"planned_trajectory": planned, **code(SUCCESS)}

    async def _run(self, message: Message) -> Message:
        """Hand a trajectory to its controller. Nothing checks it for collisions."""
        await self.sim.clock.sleep(self._start_delay_sec)
        try:
            trajectory = Trajectory.from_message(message["joint_trajectory"])
        except InvalidArgumentError as error:
            raise RobotError(str(error), **code(_CONTROL_FAILED)) from None
        now = self._arm.positions
        if any(abs(now.get(name, 1e9) - at) > _START_TOLERANCE for name, at in trajectory.state(0).items()):
            raise RobotError("The start point deviates from the robot's state", **code(_CONTROL_FAILED))
        if trajectory.joints == GRIPPER_JOINTS:
            server, request = self._controllers.grips, {"command": {"position": trajectory.positions[-1][0]}}
        else:
            server, request = self._controllers.trajectories, {"trajectory": message["joint_trajectory"]}
        sent = server.submit(request)
        self._active = server, sent
        try:
            await sent.ended.wait()
        finally:
            server.cancel(sent)
            self._active = None
        if sent.state != "succeeded":
            raise RobotError(sent.text, **code(_PREEMPTED if sent.state == "canceled" else _CONTROL_FAILED))
        return code(SUCCESS)
