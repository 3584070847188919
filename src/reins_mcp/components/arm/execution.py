"""Executing a plan: the checks before it, the monitors during it, and verifying how it ended."""

import asyncio
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

from reins_mcp.components.arm import preconditions
from reins_mcp.components.arm.actuator import ArmActuator, stop_event
from reins_mcp.components.arm.manipulator import Manipulator, joint_states_of, require_permitted
from reins_mcp.components.arm.moveit_messages import PREEMPTED, SUCCESS, code_of, meaning
from reins_mcp.components.arm.plans import Plan, Plans
from reins_mcp.components.arm.summary import describe, moves_only_fingers, own_speed, picture
from reins_mcp.components.arm.trajectory_progress import TrajectoryProgress
from reins_mcp.components.arm.wiring import EXECUTE, FOLLOW
from reins_mcp.errors import ReinsError, RobotError, SafetyRejectedError, SafetyStopError, SensorStaleError
from reins_mcp.kinematics.poses import link_pose
from reins_mcp.links.actions.running import RunningGoal
from reins_mcp.links.goal_state import Outcome, describe_goal
from reins_mcp.links.writes import Goal, StopStep
from reins_mcp.messages.names import namespace
from reins_mcp.robot.clock import Clock
from reins_mcp.robot.component import base_resources
from reins_mcp.robot.joint_states import JointStates, differences, offset
from reins_mcp.safety.actuator import Actuator
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.job import Job
from reins_mcp.safety.prediction import Prediction
from reins_mcp.safety.step import Step
from reins_mcp.safety.stop import USE_HARDWARE_STOP

_MARK_RAD = 0.04
REST_SEC = 3
_SCENE_SEC = 0.25
# A goal that runs to its end with more than this still to go when it was stopped has ignored the stop.
_TOO_LATE_SEC = 1.0


@dataclass
class ArmPrediction:
    """The predicted state of an arm after the earlier steps of a mission."""

    positions: dict[str, float] = field(default_factory=dict)
    plans: set[str] = field(default_factory=set)
    changes_scene: bool = False
    is_holding: bool | None = None
    """Whether the gripper holds something by then. None if no earlier step changes that."""


class Execution(Job):
    """Sends one plan to the arm, and watches the joints follow it.

    `goal` must hold the plan's trajectory. `also` lists more names that the policy must allow.
    """

    share = (0.0, 1.0)
    """Where its part of the command's progress begins, and how large that is."""
    doing: str | None = None

    def __init__(
        self, arm: Manipulator, plan: Plan, goal: Goal, also: Sequence[str] = (), plans: Plans | None = None
    ) -> None:
        """`plans` is the store that holds the plan, by default the one that the planning tools use."""
        self._arm, self._plan, self._goal, self._plans = arm, plan, goal, plans or arm.memory.plans
        self._earlier_goals = 0
        self._trajectory = trajectory = plan.motion.trajectory
        self._handle: Handle | None = None
        """Set once the plan is reserved."""
        self._positions: dict[str, float] = {}
        self._progress = TrajectoryProgress(
            arm.model, trajectory.joints, arm.robot.settings.arm.max_velocity_scaling
        )
        self._is_grip = goal.type not in (FOLLOW, EXECUTE) or (
            goal.type == EXECUTE and moves_only_fingers(arm, plan)
        )
        self._clock: Clock | None = None
        self._notes: dict[str, Any] = {}
        self._times = trajectory.spaced(lambda name: arm.model.tolerance(name, _MARK_RAD))
        self._marks = [trajectory.at(moment) for moment in self._times]
        self.timeout_sec = math.ceil(2 * trajectory.duration + 15)
        chains = {name for group in arm.model.longest_chains() for name in group.joints}
        self.step = Step(
            summary=describe(plan, "The gripper" if self._is_grip else own_speed(arm, plan)),
            components=components_of(arm, goal, with_grippers=not set(plan.group.joints) <= chains),
            names=(goal.name, *also),
            # The obstacles stay where they were only while the base does.
            resources=base_resources(arm.robot),
            plan=(goal.message, trajectory),
            duration_sec=trajectory.duration,
            assumptions={"scene": plan.scene_revision, **trajectory.state(0)},
        )

    @property
    def _running(self) -> RunningGoal | None:
        return next(iter(self._handle.goals[self._earlier_goals :]), None) if self._handle else None

    @property
    def positions(self) -> dict[str, float]:
        """The joint positions as last measured."""
        return self._positions

    async def predict_step(self, prediction: Prediction) -> None:
        """Refuse a plan that a mission's earlier steps make invalid, and record where it leaves the arm."""
        arm, plan, ahead = self._arm, self._plan, prediction.of(ArmPrediction, self._arm.wiring.name)
        start = self._trajectory.state(0)
        if ahead.changes_scene or plan.id in ahead.plans:
            why = "an earlier step changes the scene" if ahead.changes_scene else "a plan is used once"
            raise SafetyRejectedError(
                f"{plan.id} would no longer be valid when this step starts: {why}.", rule="plan_used"
            )
        if ahead.positions:
            require_permitted(arm.robot)
            self._plans.require_ready(plan.id)
            now = {**await arm.state(self._trajectory.joints), **ahead.positions}
            if gaps := differences(arm.model, now, start, arm.robot.settings.arm.start_tolerance_rad):
                raise SafetyRejectedError(
                    f"When this step starts, the arm will not be at the plan's start: {'; '.join(gaps)}.",
                    "Plan it with the `goal` of the plan before it as `start`.",
                    rule="arm.start_tolerance_rad",
                )
        else:
            await self.check()
        ahead.positions |= self._trajectory.state(-1)
        ahead.plans.add(plan.id)

    def watch_with(self, states: JointStates) -> None:
        """Use joint states that are already followed. A `Stages` job calls this in place of `check`."""
        self._states = states

    async def check(self) -> None:
        """Raise unless the plan is unused and still valid, and the arm may move and is at rest at
        its start.
        """
        arm, plan = self._arm, self._plan
        require_permitted(arm.robot)
        self._plans.require_ready(plan.id)
        await preconditions.require_still(arm, self._trajectory.joints)
        scene, now = await preconditions.current_problem(arm, plan)
        for fault in preconditions.changes(arm, plan, scene, now) or await preconditions.path_faults(
            arm, plan, now
        ):
            raise fault
        self._states = await joint_states_of(arm.robot, arm.wiring)
        if arm.robot.settings.mode != "sim" and self.step.picture is None:
            self.step = replace(self.step, picture=await picture(arm, plan))

    @contextmanager
    def following(self) -> Iterator[None]:
        """Stay subscribed to the joint states."""
        with self._states.following():
            yield

    async def run(self, handle: Handle) -> None:
        """Reserve the plan, check its start and scene again, send the goal and wait for it to succeed."""
        arm, plan = self._arm, self._plan
        require_permitted(arm.robot)
        self._plans.reserve(plan.id)
        self._handle, self._earlier_goals = handle, len(handle.goals)
        # The check can be slow, and only now does this command own the arm.
        scene, now = await preconditions.current_problem(arm, plan)
        for fault in preconditions.changes(arm, plan, scene, now):
            raise fault
        clock = await arm.robot.clock()
        running = await handle.send_goal(self._goal, cancel=self._stop_event())
        self._plans.settle(plan.id, consumed=True)
        self._clock = clock
        self._require_success(await handle.watch(self._outcome(running)))

    async def _outcome(self, running: RunningGoal) -> Outcome:
        """MoveIt checks nothing while it executes, so a scene that another node changes ends the motion."""
        ending = asyncio.ensure_future(running.wait())
        watching = asyncio.ensure_future(self._until_scene_changes())
        try:
            await asyncio.wait([ending, watching], return_when=asyncio.FIRST_COMPLETED)
            return (ending if ending.done() else watching).result()
        finally:
            ending.cancel()
            watching.cancel()

    async def _until_scene_changes(self) -> NoReturn:
        revision, backend = self._plan.scene_revision, self._arm.backend
        while revision == self._plan.scene_revision:
            await asyncio.sleep(_SCENE_SEC)
            with suppress(ReinsError):  # A MoveIt that has died shows in the goal.
                revision = (await backend.scene()).revision if backend.scene_names else revision
        raise SafetyStopError(
            "The planning scene changed while the arm was moving, so its path may no longer be clear.",
            "get_planning_scene shows the scene. Plan again from where the arm is.",
            stop_reason="scene_changed",
        )

    def monitor(self) -> None:
        """Raise SafetyStopError if the joint states are stale, or the arm leaves its path or is too fast."""
        if self._clock and self._handle:
            self._require_fresh_states(self._states, self._clock)
            self._positions = self._states.positions
            self._follow(self._handle)
            if not self._is_grip:
                self._progress.check(self._states)

    def now(self) -> float:
        """The arm's progress in trajectory time, so that the deadline waits for a slowed controller."""
        return self._progress.now()

    def _stop_event(self) -> StopStep | None:
        """The stop event that replaces the cancel of a MoveIt 2 goal. None for any other goal."""
        ignores_cancel = self._goal.type == EXECUTE and self._arm.wiring.ros_version == 2
        return stop_event(namespace(self._goal.name)) if ignores_cancel else None

    def _require_fresh_states(self, watch: JointStates, clock: Clock) -> None:
        stale_sec = self._arm.robot.settings.safety.sensor_stale_sec
        clock.check(stale_sec)
        try:
            watch.require_fresh(self._trajectory.joints)
        except SensorStaleError as error:
            clock.check(stale_sec / 2)  # A paused simulation is the better explanation.
            raise SafetyStopError(str(error), error.remediation, stop_reason="sensor_stale") from None

    def _follow(self, handle: Handle) -> None:
        """Stop an arm that has left its path, and report progress.

        It compares with the nearest point of the path, not the one that is due, because a controller may run
        slow.
        """
        model, joints = self._arm.model, self._trajectory.joints

        def distance(mark: Sequence[float]) -> float:
            gaps = zip(joints, mark, strict=True)
            return max(
                abs(offset(model, n, self._positions[n], at)) / model.tolerance(n, 1) for n, at in gaps
            )

        gaps = list(map(distance, self._marks))
        gap, limit = min(gaps), self._arm.robot.settings.arm.path_tolerance_rad
        if gap > limit + _MARK_RAD / 2:
            raise SafetyStopError(
                f"The arm left its path by {gap:.2f} rad; arm.path_tolerance_rad is {limit:g}.",
                "Check whether something else commands the arm, or something pushes it.",
                stop_reason="off_path",
            )
        # A path may pass the same place twice.
        near = (time for time, each in zip(self._times, gaps, strict=True) if each <= gap + _MARK_RAD / 2)
        self._progress.reach(next((time for time in near if time >= self._progress.reached_sec), 0))
        done = self._progress.reached_sec / (self._trajectory.duration or 1)
        handle.progress(self.share[0] + self.share[1] * done, self.doing)

    def _require_success(self, outcome: Outcome) -> None:
        result = outcome.result
        if self._goal.type == EXECUTE:
            succeeded, why = code_of(result) == SUCCESS, meaning(code_of(result))
        else:
            succeeded = not result.get("error_code")
            why = (
                result.get("error_string") or outcome.text or ("it stalled" if result.get("stalled") else "")
            )
        if outcome.status != "succeeded" or not succeeded:
            raise RobotError(
                f"{self._goal.name} ended the motion as {outcome.status}{f': {why}' if why else ''}.",
                "get_arm_state shows where the arm is. Plan again from there.",
                stop_reason="aborted",
            )

    async def settle(self, error: ReinsError | None) -> None:
        """Mark the plan as used if it was sent, and verify that the arm reached the goal.

        If it is not certain that the motion has ended, quarantine the arm: nothing is executed until Reins
        restarts.
        """
        running, memory = self._running, self._arm.memory
        if self._handle:
            unused = running is None or not running.goal_state.sent or _was_refused(running)
            self._plans.settle(self._plan.id, consumed=not unused)
        if running is None or not running.goal_state.sent:
            return
        if doubt := self._why_may_be_moving(running, error):
            memory.impose_quarantine(doubt)
            raise RobotError(
                f"{error or 'The goal ended.'} The arm is quarantined until Reins restarts: {doubt}",
                USE_HARDWARE_STOP,
                **(error.data if error else {}) | {"quarantined": True},
            )
        if error is None:
            self._require_arrival(running)
        elif error.code == "CANCELLED" and running.outcome and not self._was_stopped(running.outcome):
            raise RobotError(
                f"The motion had ended as {running.outcome.status} before it could be cancelled.",
                "get_arm_state shows where the arm is.",
                stop_reason="ended_first",
            )

    async def measure_rest(self) -> bool | None:
        """Whether the trajectory's joints come to rest. It also records their final positions."""
        self._positions = {}
        stopped = await self._states.comes_to_rest(self._arm.model, self._trajectory.joints, REST_SEC)
        self._positions = self._states.positions
        return stopped

    def _why_may_be_moving(self, running: RunningGoal, error: ReinsError | None) -> str | None:
        if self.stopped is False:
            return "it was still moving after its stop."
        if running.outcome is None and not _was_refused(running):
            return f"{self._goal.name} never confirmed that the motion ended."
        if self.stopped is None:
            return "its joints could not be measured after its stop."
        ran_on = running.outcome is not None and running.outcome.status == "succeeded"
        was_told = error is not None and error.code != "ROBOT_ERROR"
        if (
            ran_on
            and was_told
            and not self._is_grip
            and self._trajectory.duration - self._progress.reached_sec > _TOO_LATE_SEC
        ):
            return f"{self._goal.name} ran to the end, and may have ignored the stop."
        return None

    def _was_stopped(self, outcome: Outcome) -> bool:
        by_event = self._goal.type == EXECUTE and code_of(outcome.result) == PREEMPTED
        return by_event or outcome.status in ("canceled", "rejected")

    def _require_arrival(self, running: RunningGoal) -> None:
        tolerance = self._arm.robot.settings.arm.goal_tolerance_rad
        missed = differences(self._arm.model, self._positions, self._trajectory.state(-1), tolerance)
        self._notes["goal_reached"] = not missed
        if missed and running.outcome and (running.outcome.result.get("stalled") or self._holds_something()):
            self._notes["warnings"] = [f"The gripper stalled on something: {'; '.join(missed)}."]
        elif missed:
            raise RobotError(
                f"{self._goal.name} reported success, but {'; '.join(missed)}.",
                "Check that the arm is powered and free. If it merely sags, raise arm.goal_tolerance_rad.",
                stop_reason="missed_goal",
            )

    def _holds_something(self) -> bool:
        """Whether a gripper went only part of its way. MoveIt does not pass on that it stalled."""
        starts, ends = self._trajectory.state(0), self._trajectory.state(-1)
        shares = [
            (self._positions[name] - starts[name]) / (end - starts[name])
            for name, end in ends.items()
            if end != starts[name]
        ]
        return self._is_grip and bool(shares) and all(0.05 < share < 1.05 for share in shares)

    def report(self) -> dict[str, Any]:
        """The plan's id, the goal's status, and the measured joint positions and link pose."""
        plan, outcome = self._plan, self._running.outcome if self._running else None
        report = {"plan_id": plan.id, "stopped": self.stopped, **self._notes}
        if plan.kind == "raw" and self._handle:
            feedback = self._running.feedback if self._running else None
            report |= {**describe_goal(self._goal, outcome, feedback), "goal_id": self._handle.command.id}
        elif outcome:
            report["status_text"] = outcome.status
        if set(plan.group.joints) <= set(self._positions):
            report["positions"] = {name: round(self._positions[name], 5) + 0.0 for name in plan.group.joints}
            state = {**plan.problem.start, **self._positions}
            report["pose"] = link_pose(self._arm.model.urdf, plan.link, state).message(5)
        return report


def components_of(arm: Manipulator, goal: Goal, *, with_grippers: bool) -> tuple[Actuator, ...]:
    """The components that a goal may move, its owner first.

    The arm is built anew with the goal's type, because discovery may not have known that.
    """
    wiring, discovery = arm.wiring, arm.robot.discovery
    if goal.name in wiring.grippers and (owner := discovery.owner(goal)):
        return (owner,)
    own = ArmActuator(arm.robot, replace(wiring, actions={**wiring.actions, goal.name: goal.type}))
    grips = wiring.grippers if with_grippers and goal.type == EXECUTE else []
    others = discovery.owners(goal, *(Goal(name, wiring.actions[name], {}) for name in grips))
    # MoveIt may move any arm of its description.
    beside = [
        each
        for each in discovery.components
        if goal.type == EXECUTE and isinstance(each, ArmActuator) and each.wiring.space == wiring.space
    ]
    return (own, *(each for each in dict.fromkeys([*others, *beside]) if each.name != own.name))


def _was_refused(running: RunningGoal) -> bool:
    """Whether the server rejected the goal.

    Through rosbridge, a rejection shows only as silence. MoveIt rejects nothing, but may queue a goal.
    """
    if running.outcome:
        return running.outcome.status == "rejected"
    return running.seems_rejected and running.goal_state.goal.type != EXECUTE


async def execution_of(arm: Manipulator, plan: Plan, also: Sequence[str] = ()) -> Execution:
    """The job that executes a stored plan. Raises if execution is not allowed or the plan is used."""
    require_permitted(arm.robot)
    arm.memory.plans.require_ready(plan.id)
    state = await arm.state(arm.needed(plan.group.joints))
    goal = await arm.backend.goal(replace(plan.problem, start=state), plan.motion.trajectory)
    return Execution(arm, plan, goal, also)
