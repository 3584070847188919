"""A plan on its way through the gate to the arm, and the judging of how it ended."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from reins_mcp.errors import ReinsError, RobotError, SafetyStopError, SensorStaleError
from reins_mcp.kinematics.poses import link_pose
from reins_mcp.links.actions.running import RunningGoal
from reins_mcp.links.actions.track import Outcome, describe_goal
from reins_mcp.links.writes import Goal, StopStep
from reins_mcp.messages.names import namespace
from reins_mcp.robot.arm import contract
from reins_mcp.robot.arm.arm import Arm
from reins_mcp.robot.arm.backend import ACTUATOR
from reins_mcp.robot.arm.joints import JointWatch, differences, offset
from reins_mcp.robot.arm.moveit_messages import PREEMPTED, SUCCESS, code_of, meaning
from reins_mcp.robot.arm.plans import Plan
from reins_mcp.robot.arm.stop_steps import stop_all, stop_event
from reins_mcp.robot.arm.travel import describe, picture
from reins_mcp.robot.clock import Clock
from reins_mcp.robot.discovery.arm import EXECUTE, FOLLOW
from reins_mcp.safety.execution import USE_HARDWARE_STOP
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.intent import Intent
from reins_mcp.safety.job import Job

_WATCH_SEC = 0.05
_MARK_RAD = 0.04
_REST_SEC = 3
# A goal that runs to its end with more than this still to go when it was stopped has ignored the stop.
_TOO_LATE_SEC = 1.0


class Execution(Job):
    """Sends `goal`, which must be the plan's trajectory. `also` are more names that the policy must allow."""

    def __init__(self, arm: Arm, plan: Plan, goal: Goal, also: Sequence[str] = ()) -> None:
        self._arm, self._plan, self._goal = arm, plan, goal
        self._trajectory = trajectory = plan.motion.trajectory
        self._handle: Handle | None = None
        """Set once the plan is reserved."""
        self._positions: dict[str, float] = {}
        self._reached_sec = 0.0
        self._stopped: bool | None = None
        self._notes: dict[str, Any] = {}
        self._times = trajectory.spaced(lambda name: arm.model.tolerance(name, _MARK_RAD))
        self._marks = [trajectory.at(moment) for moment in self._times]
        self.timeout_sec = math.ceil(2 * trajectory.duration + 15)
        own_speed = "" if goal.type in (FOLLOW, EXECUTE) else " The gripper chooses its own speed."
        self.intent = Intent(
            summary=describe(plan) + own_speed,
            kind="arm moves",
            names=(goal.name, *also),
            # The obstacles stay where they were only while the base does.
            actuators=frozenset({ACTUATOR, "the base"}),
            basis={"scene": plan.scene_revision, **trajectory.state(0)},
        )

    @property
    def _running(self) -> RunningGoal | None:
        return self._handle.goals[0] if self._handle and self._handle.goals else None

    async def check(self) -> None:
        arm, plan = self._arm, self._plan
        contract.require_permitted(arm)
        arm.memory.plans.require_ready(plan.id)
        await contract.require_still(arm, self._trajectory.joints)
        scene, now = await contract.present(arm, plan)
        for fault in contract.changes(arm, plan, scene, now) or await contract.path_faults(arm, plan, now):
            raise fault
        if arm.robot.settings.mode != "sim" and self.intent.picture is None:
            self.intent = replace(self.intent, picture=await picture(arm, plan))

    async def run(self, handle: Handle) -> None:
        arm, plan = self._arm, self._plan
        contract.require_permitted(arm)
        arm.memory.plans.reserve(plan.id)
        self._handle = handle
        # The check can be slow, and only now does this command own the arm.
        scene, now = await contract.present(arm, plan)
        for fault in contract.changes(arm, plan, scene, now):
            raise fault
        clock = await arm.robot.clock()
        async with arm.watching() as watch:
            running = await handle.send_goal(self._goal, cancel=await self._stop_event())
            arm.memory.plans.settle(plan.id, consumed=True)
            while not await running.is_over(_WATCH_SEC):
                self._require_sight(watch, clock)
                self._positions = watch.positions
                self._follow(handle)
        self._require_success(await running.wait())

    async def _stop_event(self) -> StopStep | None:
        """What stops MoveIt 2, in place of a cancel."""
        is_deaf = self._goal.type == EXECUTE and (await self._arm.robot.link.reader()).ros_version == 2
        return stop_event(namespace(self._goal.name)) if is_deaf else None

    def _require_sight(self, watch: JointWatch, clock: Clock) -> None:
        stale_sec = self._arm.robot.settings.safety.sensor_stale_sec
        clock.check(stale_sec)
        try:
            watch.require_fresh(self._trajectory.joints)
        except SensorStaleError as error:
            clock.check(stale_sec / 2)  # A paused simulation is the better explanation.
            raise SafetyStopError(str(error), error.remediation, stop_reason="sensor_stale") from None

    def _follow(self, handle: Handle) -> None:
        """Find the nearest point of the path, whenever it was due: a controller may run slow."""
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
        self._reached_sec = next((time for time in near if time >= self._reached_sec), self._reached_sec)
        handle.progress(self._reached_sec / (self._trajectory.duration or 1))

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
        running, memory = self._running, self._arm.memory
        if self._handle:
            unused = running is None or not running.track.sent or _was_refused(running)
            memory.plans.settle(self._plan.id, consumed=not unused)
        if running is None or not running.track.sent:
            return
        doubt: str | None = "its last motion was never seen to end."
        try:
            await self._measure()
            doubt = self._doubt(running, error)
        finally:
            if doubt:
                memory.impose_quarantine(doubt)
        if doubt:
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

    async def _measure(self) -> None:
        arm = self._arm
        self._positions = {}
        with suppress(ReinsError):
            async with arm.watching() as watch:
                self._stopped = await watch.comes_to_rest(arm.model, self._trajectory.joints, _REST_SEC)
                self._positions = watch.positions
            if self._stopped is False:
                # MoveIt can end its goal and leave the controller's running.
                await arm.robot.gate.send_stop(
                    stop_all(arm.wiring, (await arm.robot.link.reader()).ros_version)
                )

    def _doubt(self, running: RunningGoal, error: ReinsError | None) -> str | None:
        if self._stopped is False:
            return "it was still moving after its stop."
        if running.outcome is None and not _was_refused(running):
            return f"{self._goal.name} never confirmed that the motion ended."
        if self._stopped is None:
            return "its joints could not be measured after its stop."
        ran_on = running.outcome is not None and running.outcome.status == "succeeded"
        was_told = error is not None and error.code != "ROBOT_ERROR"
        if (
            ran_on
            and was_told
            and self._goal.type in (FOLLOW, EXECUTE)
            and self._trajectory.duration - self._reached_sec > _TOO_LATE_SEC
        ):
            return f"{self._goal.name} ignored the stop and ran to the end."
        return None

    def _was_stopped(self, outcome: Outcome) -> bool:
        by_event = self._goal.type == EXECUTE and code_of(outcome.result) == PREEMPTED
        return by_event or outcome.status in ("canceled", "rejected")

    def _require_arrival(self, running: RunningGoal) -> None:
        tolerance = self._arm.robot.settings.arm.goal_tolerance_rad
        missed = differences(self._arm.model, self._positions, self._trajectory.state(-1), tolerance)
        self._notes["goal_reached"] = not missed
        if missed and running.outcome and running.outcome.result.get("stalled"):
            self._notes["warnings"] = [f"The gripper stalled on something: {'; '.join(missed)}."]
        elif missed:
            raise RobotError(
                f"{self._goal.name} reported success, but {'; '.join(missed)}.",
                "Check that the arm is powered and free. If it merely sags, raise arm.goal_tolerance_rad.",
                stop_reason="missed_goal",
            )

    def report(self) -> dict[str, Any]:
        plan, outcome = self._plan, self._running.outcome if self._running else None
        report = {"plan_id": plan.id, "stopped": self._stopped, **self._notes}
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


def _was_refused(running: RunningGoal) -> bool:
    """Through rosbridge, a rejection is only silence. MoveIt rejects nothing, but may queue a goal."""
    if running.outcome:
        return running.outcome.status == "rejected"
    return running.seems_rejected and running.track.goal.type != EXECUTE


async def execution_of(arm: Arm, plan: Plan, also: Sequence[str] = ()) -> Execution:
    contract.require_permitted(arm)
    arm.memory.plans.require_ready(plan.id)
    state = await arm.state(arm.needed(plan.group.joints))
    goal = await arm.backend.goal(replace(plan.problem, start=state), plan.motion.trajectory)
    return Execution(arm, plan, goal, also)
