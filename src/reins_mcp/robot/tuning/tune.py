"""The command that measures a loop, finds gains, tries them, and keeps them only if they are better."""

import asyncio
import dataclasses
import json
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from reins_mcp.bags.capture import Capture
from reins_mcp.errors import NoSolutionError, ReinsError, RobotError
from reins_mcp.links.parameters import is_same
from reins_mcp.messages.paths import get_path
from reins_mcp.robot.injection import Span, token_for
from reins_mcp.robot.loop_wiring import LoopWiring, split_field
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.tuning.captures import Captures, Listener
from reins_mcp.robot.tuning.divergence import Divergence
from reins_mcp.robot.tuning.loops import OldGains, as_yaml, read_pids
from reins_mcp.robot.tuning.step_tester import StepTester
from reins_mcp.robot.tuning.templates import driven_by, make_template, require_alone
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.job import Job
from reins_mcp.safety.step import Step, Trace
from reins_mcp.safety.stop import Stop
from reins_mcp.signals.trial import REST, SHAKE, TEST, TuningConstraints, is_better, length, level_at

_COMPUTING_SEC = 120
_CYCLE_WAIT_SEC = 2
_BOOST, _MOST_BOOSTS = 2.0, 3
_WORK = "reins_mcp.signals.tuning"


@dataclass(frozen=True)
class TuneOptions:
    """The caller's options for `tune_pid`: the steps' size and length, and the targets for the result."""

    amplitude: float
    threshold: float
    max_sensitivity: float
    step_sec: float


class Tune(Job):
    """The job of `tune_pid`. Its stop restores the old gains, unless it ends normally with better ones."""

    def __init__(self, robot: Robot, wiring: LoopWiring, tune_options: TuneOptions) -> None:
        self._robot, self._wiring, self._wishes = robot, wiring, tune_options
        self._listener = Listener(robot, wiring.fields())
        self._tries = 3 if wiring.cycle_sec else 2
        self._seconds = tune_options.step_sec * length(
            TEST + (3 + 2 * _MOST_BOOSTS) * SHAKE + self._tries * (REST + TEST)
        )
        self.timeout_sec = 1.5 * self._seconds + _COMPUTING_SEC
        self._handle: Handle | None = None
        self._captures: dict[str, Capture] = {}
        self._tried: list[dict[str, Any]] = []
        self._present: dict[int, dict[str, Any]] = {}
        """The values that each PID holds now, by its index, once it has been changed."""
        self._d = 0.0
        """The derivative gain with which the latest data were taken."""
        self._keep = False
        self._outcome: dict[str, Any] = {}

    async def check(self) -> None:
        """Read the setpoint and the gains, check the test's motion against the limits, and build the step."""
        robot, wiring, amplitude = self._robot, self._wiring, self._wishes.amplitude
        template = await make_template(robot, wiring.command_topic, wiring.command_field, wiring.extra_fields)
        await require_alone(robot, template.topic, "Stop that node while tuning.")
        await self._listener.prepare()
        centre, feedback = self._latest(wiring.signals.setpoint), self._latest(wiring.signals.feedback)
        driven = await driven_by(robot, template, centre)
        self._pids = await read_pids(robot, wiring, self._wishes.step_sec)
        assumptions: dict[str, float | str] = {
            **driven.assumptions,
            "centre": centre,
            "gains": json.dumps([pid.original for pid in self._pids]),
        }
        centre, fields = plan = self.plan_to_keep((centre, driven.template.fields), assumptions)
        template = dataclasses.replace(driven.template, fields=fields)
        self._driven = dataclasses.replace(
            driven, template=template, last=driven.last and template.write(centre)
        )
        self._clock = await robot.clock()
        self._divergence = Divergence(
            centre, amplitude, centre - feedback, wiring.effort_limit, angle=wiring.signals.angle
        )
        # Each test ends one step's worth further on, should the setpoint be a velocity.
        step_sec = self._wishes.step_sec
        drift, stride = centre * self._seconds, amplitude * step_sec
        extremes = (centre - amplitude, centre + amplitude)
        travel = (min(drift, 0) - stride, max(drift, 0) + (2 + self._tries) * stride)
        driven.check(Span(extremes, travel, self._seconds))
        self._old = OldGains(self._pids)
        gains = tuple(pid.group.full_name(key) for pid in self._pids for key in pid.original | pid.clearing)
        self.step = Step(
            summary=self._summary(extremes),
            category=f"tuning of {self._pids[0].label}",
            components=(driven.component, self._old),
            names=(template.topic, *gains),
            writes=(*map(template.write, extremes), *self._old.possible_writes()),
            resources=frozenset(gains),
            limited=driven.is_limited,
            needs_token=token_for(amplitude),
            trace=Trace(
                template.path,
                length(TEST + SHAKE) * step_sec,
                lambda time: centre + amplitude * level_at(TEST + SHAKE, time / step_sec),
                centre,
                driven.unit,
            ),
            plan=plan,
            assumptions=assumptions,
        )

    def _summary(self, extremes: tuple[float, float]) -> str:
        template, limit = self._driven.template, self._wiring.effort_limit
        clamp = f"{limit:g}" if limit else "twice the output seen in the test"
        clearing = "To clear the integral, its clamps are then 0 for a moment. " * any(
            pid.clearing for pid in self._pids
        )
        amplitude, unit = self._wishes.amplitude, self._driven.unit
        size = f"{amplitude:g} {unit}".strip() + f" ({math.degrees(amplitude):.3g}°)" * (unit == "rad")
        return (
            f"Tune by stepping {template.path} of {template.topic} with an amplitude of "
            f"{size}, between {extremes[0]:.4g} and {extremes[1]:.4g}, for up to "
            f"{self._seconds:.0f} s of motion, and trying new gains. "
            f"{'. '.join(pid.describe_ranges() for pid in self._pids)}. "
            f"The integral's clamp may be narrowed for a moment and widened to {clamp}, with antiwindup on. "
            "The old gains come back unless the new ones prove better, and at once on a stop or if the "
            f"feedback strays by {self._divergence.reach:.3g}. {clearing}{self._driven.ending}"
        )

    def _latest(self, name: str) -> float:
        topic, path = split_field(name)
        reading = self._listener.latest(topic, path)
        if reading is None or (value := get_path(reading.message, path)) is None:
            raise RobotError(
                f"{name} has no value, so the loop cannot be watched.", "Check that it is published."
            )
        return float(value)

    async def run(self, handle: Handle) -> None:
        """Test the loop as it is, fit a model, set the gains computed from it, and test again."""
        self._handle = handle
        stale_sec = self._robot.settings.safety.sensor_stale_sec
        tester = StepTester(
            handle, self._driven.template, self._listener, self._clock, self._divergence, stale_sec
        )
        warming = asyncio.ensure_future(self._robot.worker.run(f"{_WORK}:warm_up"))
        warming.add_done_callback(lambda done: done.cancelled() or done.exception())
        with tester.watching(self._wiring.signals):
            if self._driven.stops_first:
                await self._robot.gate.send_stop(Stop(self._driven.component, occasion="finish"))
            await self._tune(handle, tester)
        if last := self._driven.last:
            await handle.publish(self._driven.template.stamped(last, self._clock.now()))
        self._old.is_replaced = self._keep

    async def _tune(self, handle: Handle, tester: StepTester) -> None:
        step_sec = self._wishes.step_sec
        handle.progress(0.02, "Measuring the loop as it is")
        with self._listener.listening():
            test, data = await tester.play(TEST, step_sec), await tester.play(SHAKE, step_sec)
        self._d = self._pids[0].gains.get("d", 0.0)
        before = await self._judge(tester, "before", test)
        handle.progress(0.25, "Fitting a model, and trying its gains")
        data = await self._apply_first(handle, tester, data, before)
        after = await self._test(tester, before)
        if not after["passed"] and after["oscillation"] == "none" and self._wiring.cycle_sec:
            handle.progress(0.5, "Too slow: trying more aggressive gains")
            await self._apply(handle, tester, data, firmer=True)
            after = await self._test(tester, before)
        if after["passed"]:
            return
        # A tighter loop shows the fast dynamics better, so a second model may do better.
        handle.progress(0.7, "Fitting a second model, and trying its gains")
        with self._listener.listening():
            data = await tester.play(SHAKE + SHAKE, step_sec)
        self._d = self._tried[0].get(self._pids[0].keys.get("d", ""), 0.0)
        try:
            await self._apply(handle, tester, data)
        except NoSolutionError:
            return
        await self._test(tester, before)

    async def _apply_first(
        self, handle: Handle, tester: StepTester, data: Capture, before: Mapping[str, Any]
    ) -> Capture:
        """Give the data that a model was found from.

        A motor that its friction holds shows nothing of itself. Then the innermost loop is made stronger, and
        shaken again. That damps a cascade, but would make a single loop that rings worse.
        """
        first = self._pids[0]
        may_boost = len(self._pids) > 1 or before["oscillation"] == "none"
        boosts = [_BOOST**times for times in range(1, 1 + _MOST_BOOSTS * may_boost)]
        stronger = (
            {term: first.gains.get(term, 0.0) * (1 if term == "i" else boost) for term in "pid"}
            for boost in boosts
        )
        allowed = filter(first.allows, stronger)
        while True:
            try:
                await self._apply(handle, tester, data)
            except NoSolutionError:
                if (gains := next(allowed, None)) is None:
                    raise
            else:
                return data
            await self._change(handle, tester, [first.values_for(gains, 0.0)])
            with self._listener.listening():
                data = await tester.play(SHAKE + SHAKE, self._wishes.step_sec)
            self._d = gains["d"]

    async def _test(self, tester: StepTester, before: Mapping[str, Any]) -> dict[str, Any]:
        await tester.play(REST, self._wishes.step_sec)
        with self._listener.listening():
            capture = await tester.play(TEST, self._wishes.step_sec)
        after = await self._judge(tester, "after", capture)
        self._keep = is_better(after, before)
        return after

    async def _judge(self, tester: StepTester, when: str, capture: Capture) -> dict[str, Any]:
        if self._listener.truncated:
            raise RobotError("The test is too long for a capture of this loop.", "Give a shorter step_sec.")
        self._captures[when], tune_options = capture, self._wishes
        work = self._robot.worker.run(
            f"{_WORK}:judge", capture, self._wiring.signals, tune_options.amplitude, tune_options.threshold
        )
        figures: dict[str, Any] = await tester.hold_during(work)
        self._outcome[when] = figures | {"capture_id": self._robot.part(Captures).add(capture)}
        return figures

    async def _apply(
        self, handle: Handle, tester: StepTester, data: Capture, *, firmer: bool = False
    ) -> None:
        robot, wiring = self._robot, self._wiring
        tuning_constraints = TuningConstraints(
            self._wishes.max_sensitivity,
            tuple(pid.ceilings for pid in self._pids),
            2 * self._wishes.amplitude,
            self._d,
            wiring.effort_limit,
            wiring.cycle_sec,
            wiring.is_motor,
            firmer,
        )
        found = await tester.hold_during(
            robot.worker.run(f"{_WORK}:retune", data, wiring.signals, tuning_constraints)
        )
        tried = [
            pid.values_for(gains, found["clamp"])
            for pid, gains in zip(self._pids, found["gains"], strict=True)
        ]
        self._outcome |= {"model": found["model"], "fit": found["fit"]}
        await self._change(handle, tester, tried)

    async def _change(self, handle: Handle, tester: StepTester, tried: list[dict[str, Any]]) -> None:
        """Set the gains of the innermost loops."""
        robot, output = self._robot, self._wiring.signals.output
        self._outcome.pop("after", None)
        self._tried, self._keep, self._divergence.has_new_gains = tried, False, True
        for index, (pid, values) in enumerate(zip(self._pids, tried, strict=False)):
            self._old.prepare_for(index, values)
            await tester.hold_during(handle.lease_stop())
            present = self._present.setdefault(index, pid.original)
            for number, step in enumerate(pid.steps_to(values, present, self._latest(output))):
                if number and not await tester.hold_during(self._has_cycled()):
                    raise RobotError(f"{output} fell silent while the gains were changed.")
                await tester.hold_during(pid.group.change(robot.link, handle, step))
                present |= step

    async def settle(self, error: ReinsError | None) -> None:
        """Verify that the old gains are back unless the new ones are kept, and plot the responses."""
        robot, stopped = self._robot, self.stopped
        self._keep &= error is None and stopped is not False
        self._outcome["stopped"] = stopped
        if self._tried and not self._keep:
            await self._require_restored(error)
        if self._handle and self._captures and (error is None or isinstance(error, NoSolutionError)):
            work = robot.worker.run(
                f"{_WORK}:compare", self._captures, self._wiring.signals, self._wishes.threshold
            )
            with suppress(ReinsError, TimeoutError):  # The gains stand or fall without their picture.
                self._handle.command.picture = await asyncio.wait_for(work, 20)

    async def _require_restored(self, error: ReinsError | None) -> None:
        """The stop has sent the old gains, but a change that was under way may have overtaken it."""
        self._outcome["restored"] = None
        with suppress(ReinsError):
            if self._robot.link.connected and not await self._are_restored():
                await self._robot.gate.send_stop(Stop(self._old))
            if self._robot.link.connected and self._old.clears_integral:
                await self._reopen_clamps()
            if self._robot.link.connected:
                self._outcome["restored"] = await self._are_restored()
        if not self._outcome["restored"] and (error is None or error.data.get("stop_delivered", True)):
            raise RobotError(
                f"{error or 'The new gains were no better.'} The old gains were sent, but do not read back.",
                "Tell the person at once, and set `previous_gains` with set_dynamic_param.",
            )

    async def _has_cycled(self) -> bool:
        """Whether two new states come, which shows that the controller has run with its latest gains."""
        feed = await self._robot.feeds.open(split_field(self._wiring.signals.output)[0])
        return bool(await feed.next(_CYCLE_WAIT_SEC) and await feed.next(_CYCLE_WAIT_SEC))

    async def _reopen_clamps(self) -> None:
        """Set the old clamps again, once the controller has run a cycle with clamps of 0."""
        if not await self._has_cycled():
            self._outcome["warnings"] = [
                "The controller is silent, so the integral's clamps stay at 0 and antiwindup stays on. That "
                "keeps the tested integral from driving the motor. Set them again before you raise i."
            ]
            return
        if widened := self._old.reopen_clamps():
            names = " and ".join(widened)
            self._outcome["warnings"] = [f"{names}: infinite before, and now ±1e30, which acts the same."]
        await self._robot.gate.send_stop(Stop(self._old))

    async def _are_restored(self) -> bool:
        for pid, wanted in zip(self._pids, self._old.values, strict=True):
            held = (await pid.group.read_again(self._robot.link)).values
            if not all(is_same(held.get(key), value) for key, value in wanted.items()):
                return False
        return True

    def report(self) -> dict[str, Any]:
        """The old and the tried gains, the test results, whether the gains were kept, and if so
        their YAML.
        """

        def by_loop(values: list[dict[str, Any]]) -> Mapping[str, Any]:
            return {pid.label: own for pid, own in zip(self._pids, values, strict=False)}

        report = {
            "kept": self._keep and "stopped" in self._outcome,
            "amplitude": self._wishes.amplitude,
            "threshold": self._wishes.threshold,
            "previous_gains": by_loop([pid.original for pid in self._pids]),
            "gains": by_loop(self._tried) or None,
            **self._outcome,
        }
        if report["kept"]:
            note = "The gains last until the controller is reloaded. Save `yaml` in its configuration."
            if not self._outcome["after"]["passed"]:
                note = f"The loop is better, but still fails its threshold. {note}"
            return report | {"yaml": as_yaml(self._pids, self._tried), "note": note}
        restored = self._outcome.get("restored")
        return report | (
            {"note": "The new gains were not proven better, so the old ones are back."} if restored else {}
        )
