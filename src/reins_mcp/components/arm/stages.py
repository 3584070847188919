"""A job of several motions of an arm and its gripper, each run and judged as any execution is."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from reins_mcp.components.arm import preconditions
from reins_mcp.components.arm.controllers import controller_goal
from reins_mcp.components.arm.execution import REST_SEC, Execution, components_of
from reins_mcp.components.arm.manipulator import Manipulator, joint_states_of, require_permitted
from reins_mcp.components.arm.planning import Options, build_problem
from reins_mcp.components.arm.plans import Plan, Plans
from reins_mcp.errors import ReinsError, RobotError, SafetyStopError
from reins_mcp.kinematics.groups import Group
from reins_mcp.kinematics.hand import Hand
from reins_mcp.kinematics.poses import Positions
from reins_mcp.kinematics.problem import Motion, Problem
from reins_mcp.kinematics.trajectory import Trajectory
from reins_mcp.links.actions.running import RunningGoal
from reins_mcp.links.goal_state import Outcome
from reins_mcp.links.writes import Goal
from reins_mcp.robot.component import base_resources
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.job import Job
from reins_mcp.safety.step import Step

_GOAL_TOLERANCE_VIOLATED = -5
_STALL_SHARE = 0.05
"""Fingers that stop further than this from both ends of their stroke are on something."""


class _Closing(Execution):
    """A gripper's closing. A stall on an object counts as success, though many controllers call it
    failure.
    """

    has_stalled = False

    def _require_success(self, outcome: Outcome) -> None:
        result = outcome.result
        self.has_stalled = bool(result.get("stalled")) or result.get("error_code") == _GOAL_TOLERANCE_VIOLATED
        if not self.has_stalled or outcome.status == "canceled":
            super()._require_success(outcome)

    def _require_arrival(self, running: RunningGoal) -> None:
        """Accept any final position. `Stages.close` judges where the fingers are."""


class Stages(Job):
    """The base class of jobs that run several arm and gripper motions as one command.

    `group` is the arm's planning group, or None if only the gripper moves.
    """

    stage_count = 1

    def __init__(
        self, arm: Manipulator, hand: Hand, group: Group | None, effort: float | None = None
    ) -> None:
        self.arm, self.hand, self.group, self._effort = arm, hand, group, effort
        self.holding: bool | None = None
        """Whether the gripper holds something, as last measured. None if that is not known."""
        self.revision = ""
        """The scene revision to expect: the one planned in, updated by the job's own changes."""
        self._stage: Execution | None = None
        self._stages_done = 0
        self._stop_reason: str | None = None

    async def declare(self, summary: str) -> None:
        """Build `step`, with every component and name that any stage may write to."""
        arm = self.arm
        require_permitted(arm.robot)
        problem, _ = await build_problem(arm, self.hand.group, Options(), planning=False)
        goals = [await self._grip_goal(problem, _still(self.hand.group, problem.start))]
        if self.group:
            goals.insert(0, await arm.backend.goal(problem, _still(self.group, problem.start)))
        components = {
            each.name: each for goal in goals[::-1] for each in components_of(arm, goal, with_grippers=False)
        }
        self.step = Step(
            summary=summary,
            components=tuple(components.values())[::-1],
            names=(*(goal.name for goal in goals), *(arm.backend.scene_names if self.group else ())),
            resources=base_resources(arm.robot),
        )

    @property
    def joints(self) -> tuple[str, ...]:
        """The joints that the job may move: the arm's, then the gripper's."""
        return (*(self.group.joints if self.group else ()), *self.hand.group.joints)

    async def check(self) -> None:
        """Raise unless the arm may move and the job's joints are measured at rest."""
        require_permitted(self.arm.robot)
        await preconditions.require_still(self.arm, self.joints)
        self._states = await joint_states_of(self.arm.robot, self.arm.wiring)

    @contextmanager
    def following(self) -> Iterator[None]:
        """Stay subscribed to the joint states across all stages."""
        with self._states.following():
            yield

    def monitor(self) -> None:
        """Run the monitors of the current stage, if one is running."""
        if self._stage:
            self._stage.monitor()

    async def move(self, handle: Handle, trajectory: Trajectory, doing: str) -> None:
        """Run one trajectory of the arm as a stage. `doing` is the text of its progress reports."""
        assert self.group
        problem = await self._problem(handle, self.group)
        goal = await handle.watch(self.arm.backend.goal(problem, trajectory))
        await self._run(handle, Execution, self.group, problem, trajectory, goal, doing)

    async def grip(
        self, handle: Handle, wanted: Positions, doing: str, kind: type[Execution] = Execution
    ) -> Execution:
        """Move the fingers to `wanted` as a stage, and return that stage.

        They are not checked against the scene, since they are meant to touch things.
        """
        group, settings = self.hand.group, self.arm.robot.settings.arm
        problem = await self._problem(handle, group)
        ends = [
            tuple(state.get(name, problem.start[name]) for name in group.joints) for state in ({}, wanted)
        ]
        speeds = [
            self.arm.model.limits[name].velocity * settings.max_velocity_scaling / 2 for name in group.joints
        ]
        seconds = max(abs(end - start) / speed for start, end, speed in zip(*ends, speeds, strict=True))
        trajectory = Trajectory(group.joints, (0.0, max(seconds, 0.1)), tuple(ends))
        goal = await handle.watch(self._grip_goal(problem, trajectory))
        return await self._run(handle, kind, group, problem, trajectory, goal, doing)

    async def close(self, handle: Handle, doing: str, wanted: Positions | None = None) -> bool:
        """Close the gripper, and return whether it stopped on something. Raises if it does not move
        at all.
        """
        wanted, before = wanted or self.hand.state("closed"), self._states.positions
        was_holding, self.holding = self.holding, None
        stage = await self.grip(handle, wanted, doing, _Closing)
        assert isinstance(stage, _Closing)

        def share(one: Positions, other: Positions) -> float:
            limits = self.arm.model.limits
            return max(abs(one[n] - other[n]) / min(limits[n].upper - limits[n].lower, 1e3) for n in wanted)

        is_short = share(stage.positions, wanted) > _STALL_SHARE
        # Fingers that have never moved may as well be without power.
        was_stalled = was_holding or (
            stage.has_stalled and share(before, self.hand.state("open")) > _STALL_SHARE
        )
        if is_short and share(stage.positions, before) < _STALL_SHARE and not was_stalled:
            raise RobotError(
                "The gripper was told to close, but its fingers did not move.",
                "Check that it is powered. An object as wide as the open gripper gives the same result.",
                stop_reason="no_progress",
            )
        self.holding = is_short
        return is_short

    async def _grip_goal(self, problem: Problem, trajectory: Trajectory) -> Goal:
        """A goal for the gripper's controller itself, since MoveIt passes on neither an effort nor
        a stall.
        """
        return await controller_goal(
            self.arm.robot, self.arm.wiring.name, problem.start, trajectory, self._effort
        )

    async def _problem(self, handle: Handle, group: Group) -> Problem:
        problem, scene = await handle.watch(build_problem(self.arm, group, Options(), planning=False))
        if self.group and scene.revision != self.revision:
            raise SafetyStopError(
                "The planning scene has changed since planning.", stop_reason="scene_changed"
            )
        self.revision = scene.revision
        return problem

    async def _run(
        self,
        handle: Handle,
        kind: type[Execution],
        group: Group,
        problem: Problem,
        trajectory: Trajectory,
        goal: Goal,
        doing: str,
    ) -> Execution:
        arm, plans = self.arm, Plans(1)
        link = group.tip or arm.model.urdf.joints[group.joints[-1]].child
        plan = Plan(
            "stage",
            arm.backend.name,
            group,
            link,
            problem,
            Motion(trajectory),
            self.revision,
            arm.wiring.name,
        )
        plans.add(plan)
        stage = self._stage = kind(arm, plan, goal, plans=plans)
        stage.watch_with(self._states)
        stage.share, stage.doing = (self._stages_done / self.stage_count, 1 / self.stage_count), doing
        await stage.run(handle)
        stage.stopped = await handle.watch(stage.measure_rest())
        self._stage, self._stages_done = None, self._stages_done + 1
        await stage.settle(None)
        return stage

    async def change_scene(self, handle: Handle, change: Job) -> None:
        """Run a scene change, and accept its new revision so that later stages do not stop for it."""
        await handle.watch(change.run(handle))
        self.revision = change.report()["scene_revision"]

    async def measure_rest(self) -> bool | None:
        """Whether the joints of the arm and the gripper come to rest. None if that is not measured."""
        return await self._states.comes_to_rest(self.arm.model, self.joints, REST_SEC)

    async def settle(self, error: ReinsError | None) -> None:
        """Settle a stage that was interrupted. With no error, raise unless the joints were seen at rest."""
        self._stop_reason = error.data.get("stop_reason", error.code.lower()) if error else "completed"
        if stage := self._stage:
            stage.stopped = self.stopped
            await stage.settle(error)
        if error is None and not self.stopped:
            self._stop_reason = "unverified"
            raise RobotError("The joints could not be measured at the end.", stop_reason="unverified")

    def report(self) -> dict[str, Any]:
        """Whether the gripper holds something, its first joint's position, and how the job ended."""
        measured = self._states.positions
        finger = measured.get(self.hand.group.joints[0])
        ending = {"stop_reason": self._stop_reason, "stopped": self.stopped} if self._stop_reason else {}
        return {"holding": self.holding, "position": finger and round(finger, 5), **ending}


def _still(group: Group, state: Positions) -> Trajectory:
    return Trajectory(group.joints, (1.0,), (tuple(state[name] for name in group.joints),))
