"""MoveIt as a back end. Reins verifies its results, and explains its failures, which all look alike."""

import asyncio
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import cast

from reins_mcp.components.arm import moveit_messages as messages
from reins_mcp.components.arm.backend import Backend, Scene
from reins_mcp.components.arm.builtin import compute
from reins_mcp.components.arm.moveit_scene import Attachment, MoveGroup, SceneChange
from reins_mcp.components.arm.scene_meshes import ConfiguredObstacles
from reins_mcp.components.arm.wiring import EXECUTE
from reins_mcp.errors import (
    BusyError,
    CapabilityUnavailableError,
    NoSolutionError,
    PermissionDeniedError,
    RobotError,
    SafetyRejectedError,
)
from reins_mcp.kinematics import failures
from reins_mcp.kinematics.poses import Pose, Positions, Target, angle_between, link_pose
from reins_mcp.kinematics.problem import (
    ORIENTATION_TOLERANCE_RAD,
    POSITION_TOLERANCE_M,
    Motion,
    Problem,
    Verdict,
)
from reins_mcp.kinematics.scene import AttachedObject, Contact, Obstacle, Shape
from reins_mcp.kinematics.trajectory import Trajectory
from reins_mcp.links.writes import Goal, Message
from reins_mcp.robot.joint_states import differences, offset
from reins_mcp.safety.caller import Caller
from reins_mcp.safety.job import Job

_CHECK_STEP_RAD = 0.04
_CHECKS_AT_ONCE = 4
_LINE_TOLERANCE_M = 0.01
_UNSCALED_CARTESIAN = ("foxy", "galactic", "humble", "iron", None)


class MoveIt(Backend):
    """The back end that plans through move_group's services, and executes with `execute_trajectory`."""

    name = "moveit"

    def __init__(self, move_group: MoveGroup) -> None:
        self._move_group, self._robot = move_group, move_group.robot
        self.scene_names = (f"{move_group.space}/apply_planning_scene",)

    async def scene(self) -> Scene:
        """Read the planning scene from move_group."""
        return await self._move_group.scene()

    async def scene_for_planning(self) -> Scene:
        """Read the scene, after putting back any missing configured obstacles if the gate allows that."""
        scene = await self.scene()
        if not scene.lacking:
            return scene
        configured = await self._robot.part(ConfiguredObstacles).all(self._move_group.model)
        lacking = [each for each in configured if each.id in scene.lacking]
        # If the gate refuses, as in readonly mode, the plan says what it ignored and cannot be executed.
        with suppress(BusyError, PermissionDeniedError, SafetyRejectedError):
            job = SceneChange(self._move_group, lacking).as_configured()
            await (await self._robot.gate.submit([job], Caller("restore_obstacles", {}))).done.wait()
        return await self.scene()

    async def put(self, object_id: str, shape: Shape, anchor: str | None, frame: Pose) -> Job:
        """The job that adds the object in the root link's frame. `anchor` is not used."""
        return SceneChange(
            self._move_group, [Obstacle(object_id, (replace(shape, pose=frame @ shape.pose),))]
        )

    async def remove(self, object_id: str) -> Job:
        """The job that removes the object through `apply_planning_scene`."""
        return SceneChange(self._move_group, removed=[object_id])

    def attach(self, held: AttachedObject, *, is_new: bool) -> Job:
        """The job that makes it an attached collision object in MoveIt's scene."""
        return Attachment(self._move_group, held, is_new=is_new)

    def detach(self, held: AttachedObject, link_pose: Pose | None) -> Job:
        """The job that detaches the object where MoveIt has it. With no `link_pose`, it is also removed."""
        return Attachment(self._move_group, held, is_new=None, forgets=link_pose is None)

    async def contacts(self, problem: Problem, group: str) -> list[Contact]:
        """Ask `check_state_validity`. Pairs of links that always touch are marked as permanent."""
        request = {"robot_state": messages.robot_state(problem), "group_name": group}
        reply = await self._move_group.ask("check_state_validity", "GetStateValidity", request)
        found = {}
        for each in reply["contacts"]:
            pair = each["contact_body_1"], each["contact_body_2"]
            first, second = pair[::-1] if each["body_type_1"] == 1 else pair
            found[first, second] = Contact(first, second, abs(each["depth"] or 0.0))
        if reply["valid"]:
            return []
        if any(set(pair) <= problem.model.urdf.links.keys() for pair in found):
            with suppress(CapabilityUnavailableError):  # Without the meshes there is no hint.
                always = await self._robot.worker.run(
                    "reins_mcp.kinematics.collisions:always_touching", problem
                )
                found = {p: replace(each, is_permanent=frozenset(p) in always) for p, each in found.items()}
        return list(found.values()) or [Contact("the robot", "something", 0.0)]

    async def solve(self, problem: Problem, group: str, link: str, target: Target, avoid: bool) -> Positions:
        """Ask `compute_ik`. If it fails or misses the target, use Reins' own solver."""
        turn = target.orientation or link_pose(problem.model.urdf, link, problem.start).orientation
        request = messages.ik_request(problem, group, link, Pose(target.position, turn), avoid)
        reply = await self._move_group.ask("compute_ik", "GetPositionIK", request)
        if messages.code_of(reply) == messages.SUCCESS:
            state = reply["solution"]["joint_state"]
            found = {
                n: at for n, at in zip(state["name"], state["position"], strict=True) if n in problem.joints
            }
            # A position-only solver succeeds whatever the orientation.
            if _reaches(problem, link, found, target):
                return found
        return await self._own_solution(problem, group, link, target, avoid)

    async def _own_solution(
        self, problem: Problem, group: str, link: str, target: Target, avoid: bool
    ) -> Positions:
        """Solve the inverse kinematics with Reins' solver, and have MoveIt check for collisions.

        That solver needs no meshes, takes any orientation where none is given, and says why it fails.
        """
        nearest: list[Contact] = []
        for found in await compute(self._robot, "pose_solutions", problem, link, target):
            contacts = await self.contacts(_at(problem, found), group) if avoid else []
            if not contacts:
                return cast(Positions, found)
            nearest = nearest or contacts
        raise failures.collision_error(
            f"{link} can reach the goal only in collision", nearest, "goal_in_collision"
        )

    async def plan_to_joints(self, problem: Problem, group: str, goal: Positions) -> Motion:
        """Check the goal's limits, plan, and verify the end. A failure names a start or goal in collision."""
        # MoveIt would move the goal to the limit, and only log a warning.
        failures.require_goal_in_range(problem.model, goal, problem.start)
        try:
            motion = await self.plan(
                problem, messages.plan_request(problem, group, messages.joint_goal(goal))
            )
        except NoSolutionError:
            await self._require_clear(problem, group, "start")
            await self._require_clear(_at(problem, goal), group, "goal")
            raise
        if missed := differences(problem.model, motion.trajectory.state(-1), goal, 0.002):
            raise RobotError(f"MoveIt's plan does not end at the goal: {'; '.join(missed)}.")
        return motion

    async def plan_to_pose(self, problem: Problem, group: str, link: str, target: Target) -> Motion:
        """Plan to the nearest IK solution, and give MoveIt the pose itself only if that fails.

        Given the pose, MoveIt would sample any solution, however far the arm swings.
        """
        await self._require_clear(problem, group, "start")
        try:
            goal = await self._own_solution(problem, group, link, target, True)
            return await self.plan_to_joints(problem, group, goal)
        except NoSolutionError:
            with suppress(NoSolutionError):
                request = messages.plan_request(problem, group, messages.pose_goal(problem, link, target))
                motion = await self.plan(problem, request)
                if _reaches(problem, link, motion.trajectory.state(-1), target):
                    return motion
            raise

    async def plan(self, problem: Problem, request: Message) -> Motion:
        """MoveIt's answer to a MotionPlanRequest, slowed if it is faster than the problem allows."""
        question = {"motion_plan_request": request}
        reply = await self._move_group.ask("plan_kinematic_path", "GetMotionPlan", question, problem.time_sec)
        response = reply["motion_plan_response"]
        if (code := messages.code_of(response)) != messages.SUCCESS:
            raise NoSolutionError(
                f"MoveIt found no plan in {problem.time_sec:g} s: {messages.meaning(code)}.",
                "Allow more planning_time_sec, or plan through an intermediate pose in free space. "
                "get_logs may say more.",
                reason="no_path",
            )
        return await self._verified_and_slowed(problem, response["trajectory"])

    async def plan_line(self, problem: Problem, group: str, link: str, waypoints: Sequence[Target]) -> Motion:
        """Ask `compute_cartesian_path`. A partial path, or one that leaves the line, is refused."""
        await self._require_clear(problem, group, "start")
        poses = [link_pose(problem.model.urdf, link, problem.start)]
        for waypoint in waypoints:
            poses.append(Pose(waypoint.position, waypoint.orientation or poses[-1].orientation))
        reader = await self._robot.link.reader()
        scalable = reader.ros_version == 2 and reader.distro not in _UNSCALED_CARTESIAN
        request = messages.cartesian_request(problem, group, link, poses[1:], scalable)
        reply = await self._move_group.ask(
            "compute_cartesian_path", "GetCartesianPath", request, problem.time_sec
        )
        if (code := messages.code_of(reply)) != messages.SUCCESS:
            raise RobotError(f"MoveIt gave no Cartesian path: {messages.meaning(code)}.")
        if (fraction := reply["fraction"]) < 1 - 1e-6:
            why = "a collision, a limit or the arm's reach blocks the rest"
            if len(problem.joints) < 6:
                why += (
                    "; MoveIt keeps the tool's orientation fixed, which an arm with fewer than 6 joints "
                    "can rarely do"
                )
            raise failures.partial_path(max(fraction, 0), why, "partial")
        motion = await self._verified_and_slowed(problem, reply["solution"])
        # Jazzy ignores its jump thresholds. A joint that jumps swings the tool off the line.
        corners = [pose.position for pose in poses]
        stray = await compute(self._robot, "distance_from_line", problem, motion.trajectory, link, corners)
        if stray > _LINE_TOLERANCE_M or not _reaches(
            problem, link, motion.trajectory.state(-1), waypoints[-1]
        ):
            raise failures.partial_path(0, f"MoveIt's path leaves the line by {stray:.3f} m", "singularity")
        return motion

    async def check(self, problem: Problem, group: str, trajectory: Trajectory) -> Verdict:
        """Check the limits, then ask MoveIt about collisions at states along the trajectory.

        MoveIt checks nothing while it executes.
        """
        if findings := await compute(self._robot, "limits_broken", problem, trajectory):
            return Verdict(tuple(findings))
        times = trajectory.spaced(lambda name: problem.model.tolerance(name, _CHECK_STEP_RAD))
        for first in range(0, len(times), _CHECKS_AT_ONCE):
            batch = times[first : first + _CHECKS_AT_ONCE]
            states = (dict(zip(trajectory.joints, trajectory.at(time), strict=True)) for time in batch)
            answers = await asyncio.gather(*(self.contacts(_at(problem, state), group) for state in states))
            for time, contacts in zip(batch, answers, strict=True):
                if contacts:
                    return Verdict((f"{'; '.join(map(str, contacts[:3]))} at {time:.2f} s",), 0.0)
        return Verdict()

    async def goal(self, problem: Problem, trajectory: Trajectory) -> Goal:
        """The ExecuteTrajectory goal for move_group."""
        message = trajectory.message((await self._robot.link.reader()).ros_version)
        return Goal(
            f"{self._move_group.space}/execute_trajectory",
            EXECUTE,
            {"trajectory": {"joint_trajectory": message}},
        )

    async def _require_clear(self, problem: Problem, group: str, end: str) -> None:
        if contacts := await self.contacts(problem, group):
            raise failures.collision_error(f"The {end} is in collision", contacts, f"{end}_in_collision")

    async def _verified_and_slowed(self, problem: Problem, message: Message) -> Motion:
        if message.get("multi_dof_joint_trajectory", {}).get("points"):
            raise RobotError("MoveIt's plan moves a planar or floating joint, which Reins cannot check.")
        trajectory = Trajectory.from_message(message["joint_trajectory"]).only(problem.joints)
        trajectory = _unwound(problem, trajectory)
        if missed := differences(
            problem.model, trajectory.state(0), {n: problem.start[n] for n in problem.joints}, 0.01
        ):
            raise RobotError(f"MoveIt's plan does not begin at the start: {'; '.join(missed)}.")
        return Motion(await compute(self._robot, "slowed_to_limits", problem, trajectory))


def _unwound(problem: Problem, trajectory: Trajectory) -> Trajectory:
    """Make continuous joints go on from the driver's angle. MoveIt wraps them to ±π, and a driver
    does not.
    """
    rows = [tuple(problem.start[name] for name in trajectory.joints)]
    for row in trajectory.positions:
        pairs = zip(trajectory.joints, row, rows[-1], strict=True)
        rows.append(tuple(before + offset(problem.model, name, at, before) for name, at, before in pairs))
    is_endless = any(problem.model.urdf.joints[name].type == "continuous" for name in trajectory.joints)
    return replace(trajectory, positions=tuple(rows[1:])) if is_endless else trajectory


def _at(problem: Problem, positions: Positions) -> Problem:
    return replace(problem, start={**problem.start, **positions})


def _reaches(problem: Problem, link: str, positions: Positions, target: Target) -> bool:
    pose = link_pose(problem.model.urdf, link, {**problem.start, **positions})
    turn = angle_between(pose.orientation, target.orientation or pose.orientation)
    return (
        math.dist(pose.position, target.position) <= POSITION_TOLERANCE_M
        and turn <= ORIENTATION_TOLERANCE_RAD
    )
