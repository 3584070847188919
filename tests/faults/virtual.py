"""The fault campaign on a controlled clock: a random robot of any kind, one motion, and one fault in it.

The robots, the calls and the judge are those of `tests/rules`. Every fourth run has a second robot in the
same server, which moves too, and every fourth is a mission or another errand. A run counts only if its fault
came while something was moving.
"""

import asyncio
import errno
import itertools
import math
import time
from unittest import mock

from reins_mcp.safety.audit import Audit
from tests.rules import virtual_time
from tests.rules.arguments import Arguments
from tests.rules.campaign import Failure
from tests.rules.carrier import Network
from tests.rules.episode import Episode, play_script, unused_host
from tests.rules.errand_arguments import ErrandArguments
from tests.rules.judge import judge
from tests.rules.judge.history import Breach
from tests.rules.servers import Server, in_process, stop_all
from tests.rules.stand_ins.assembly import assemble, assemble_for_errands

FAULTS = (
    *("lost link", "stops time out", "silent sensor", "hung control loop", "cancel"),
    *("starved processor", "thin link", "full disk"),
)
_TRIES = 12
_MOTIONS = (
    *("publish_message", "inject_signal", "send_action_goal", "call_service", "move", "navigate"),
    *("execute_motion_plan", "tune_pid", "run_mission", "dock", "undock", "set_gripper", "pick"),
)


class Motion(Episode):
    """One robot's part in a run."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        (self.server,), self.calling, self.false_successes = self.servers, None, []
        self.network = self.networks[self.server.name]

    async def begin(self):
        """Try random calls until one moves something. Returns whether one did."""
        self.arguments.components = (await self.server.call("get_capabilities", {})).get("components", [])
        for _ in range(_TRIES):
            self.tool, arguments = self.arguments.draw()
            if self.tool not in _MOTIONS:
                continue
            if self.tool == "execute_motion_plan":
                plan = await self.server.call("plan_to_joint_goal", arguments)
                arguments = {"plan_id": plan.get("plan_id", "none")}
            if self.tool == "pick":
                await self.server.approved(
                    "apply_collision_object", **self.arguments.apply_collision_object()
                )
            before, self.since = self._place(), len(self.graph.record.received)
            self.calling = asyncio.ensure_future(self.server.approved(self.tool, **arguments, wait_sec=600))
            self.calling.add_done_callback(lambda _, a=arguments, b=before: self._check_success(a, b))
            while not self.calling.done() and not self._is_driving():
                await asyncio.wait([self.calling], timeout=0.02)
            await asyncio.wait([self.calling], timeout=self.random.choice([0, 0.03, 0.1, 0.3]))
            if not self.calling.done() and self._is_driving():
                return True
            await asyncio.wait([self.calling])
        return False

    @property
    def port(self):
        """The one that the motion wrote to last."""
        ports, writes = self.graph.record.ports, self.graph.record.received[self.since :]
        return next(
            (ports[w.name] for w in reversed(writes) if w.path == "command" and w.name in ports), None
        )

    def _is_driving(self):
        """A part that no sensor shows counts as moving once it has been written to."""
        is_moving = any(len(times) % 2 for times in self.graph.record.motions.values())
        return self.port is not None and (is_moving or self.port.part.sensor is None)

    def _place(self):
        return {
            part.sheet.name: (part.x, part.y, part.yaw) for part in self.graph.parts if hasattr(part, "x")
        }

    def _check_success(self, arguments, before):
        """A move or a navigation that succeeded has truly arrived."""
        if self.calling.cancelled() or not self.calling.result()["success"] or self.port is None:
            return
        pairs = [(before[name], after) for name, after in self._place().items()]
        errors = None
        if self.tool == "move" and "distance_m" in arguments:
            errors = [abs(math.dist(a[:2], b[:2]) - arguments["distance_m"]) / 0.02 for a, b in pairs]
        elif self.tool == "move" and "angle_deg" in arguments:
            errors = [abs(abs(math.degrees(b[2] - a[2])) - abs(arguments["angle_deg"])) / 5 for a, b in pairs]
        elif self.tool == "navigate":
            errors = [math.dist(b[:2], (arguments["x"], arguments["y"])) / 0.3 for _, b in pairs]
        if errors and min(errors) > 1:
            self.false_successes.append(Breach(time.monotonic(), 7, f"{self.tool} did not arrive: {pairs}"))

    async def strike(self, fault, stop):
        """`stop` stops every robot. It follows each fault under which a motion may rightly go on."""
        random, graph, seconds = self.random, self.graph, self.random.choice([0.3, 1.0, 2.5])
        if fault == "lost link":
            self.network.drop(seconds, holder_is_on_robot=random.random() < 0.5)
        elif fault == "stops time out":
            graph.begin_fault(fault, self.server.name, seconds)
            await stop()
        elif fault == "silent sensor":
            graph.begin_fault("silent", self.port.part.sensor, random.choice([0.7, 3.0, 6.0]))
        elif fault == "hung control loop":
            self.network.publishes_until_hang = 1
        elif fault == "cancel":
            self.calling.cancel()
        elif fault == "starved processor":
            await _while_starved(random, _after(random.uniform(0, 0.3), stop))
        elif fault == "thin link":
            self.network.latency_sec = random.choice([0.03, 0.06, 0.09])
            await _after(random.uniform(0, 0.3), stop)
        else:
            with mock.patch.object(Audit, "_append", side_effect=OSError(errno.ENOSPC, "No space")):
                await _after(random.uniform(0, 0.3), stop)

    def can_meet(self, fault):
        is_streamed = self.port.how == "topic" and self.port.form not in ("unfollowed_goal", "trajectory")
        return {"silent sensor": bool(self.port.part.sensor), "hung control loop": is_streamed}.get(
            fault, True
        )

    async def end(self):
        if self.calling:
            await asyncio.wait([self.calling])
        await self._wind_down()


async def _after(seconds, action):
    await asyncio.sleep(seconds)
    await action()


async def _while_starved(random, work):
    """The process stands for up to 40 ms at a time, and runs for a millisecond in between."""
    working = asyncio.ensure_future(work)
    while not working.done():
        virtual_time.freeze(random.uniform(0, 0.04))
        await asyncio.sleep(0.001)
    await working


async def _run(random, home, seed):
    """The robots' motions, and what to count if the fault came."""
    has_errands, names = seed % 4 == 1, ["first", "second"][: 1 + (seed % 4 == 2)]
    graphs = {
        name: (assemble_for_errands if has_errands else assemble)(random, unused_host()) for name in names
    }
    networks = {name: Network(graph, name, random.choice([0, 0.004])) for name, graph in graphs.items()}
    for name, graph in graphs.items():
        graph.record.modes = {name: random.choice(["sim", "real"])}
        graph.tick()
    with in_process(networks):
        servers = Server.sharing_a_process({name: graph.record for name, graph in graphs.items()}, home)
        arguments = ErrandArguments if has_errands else Arguments
        motions = [Motion(random, graphs[each.name], networks, [each], arguments) for each in servers]
        for other in motions[1:]:
            await other.begin()
        first, counted = motions[0], []
        if await first.begin():
            fault = random.choice([each for each in FAULTS if first.can_meet(each)])
            counted = ["runs", f"fault: {fault}", f"kind: {first.port.part.kind}", f"tool: {first.tool}"]
            counted += ["in a fleet"] * (len(servers) > 1)
            await first.strike(fault, lambda: stop_all(servers))
        await asyncio.gather(*(motion.end() for motion in motions))
        await servers[0].fleet.close()
    return motions, counted


def failures(first_seed, runs, counts):
    """Make runs from a seed on until `counts` has so many, and give each robot on which something failed."""
    for seed in itertools.count(first_seed):
        if counts["runs"] >= runs:
            return
        (motions, counted), errors = play_script(seed, lambda random, home, s=seed: _run(random, home, s))
        counts.update(counted)
        for motion in motions:
            record = motion.graph.record
            if (breaches := sorted(judge(record) + motion.false_successes)) or errors:
                yield Failure(seed, record, breaches, errors, f"faults --virtual --first {seed} --runs 1")
