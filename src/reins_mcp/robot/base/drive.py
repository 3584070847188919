"""What every command that drives a base by velocities has in common."""

import asyncio
import dataclasses
import math
from abc import abstractmethod
from typing import Any

from reins_mcp.errors import ReinsError, RobotError, SafetyStopError
from reins_mcp.links.writes import Publish
from reins_mcp.messages.stamps import from_seconds
from reins_mcp.messages.velocity import Velocity
from reins_mcp.robot.base.control import slew
from reins_mcp.robot.base.odometry import comes_to_rest, describe_pose
from reins_mcp.robot.base.rivals import Rivals
from reins_mcp.robot.base.setup import open_base, zero_velocity
from reins_mcp.robot.base.watch import Watch
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.execution import USE_HARDWARE_STOP
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.intent import Course, Intent
from reins_mcp.safety.job import Job
from reins_mcp.safety.sweep import path_ahead
from reins_mcp.settings.sections import Safety

TICK_SEC = 0.05
NO_PROGRESS_SEC = 2.5


def rest_timeout(safety: Safety) -> float:
    """How long a base may take to come to rest."""
    return 2 + max(
        safety.max_linear_mps / safety.max_linear_acceleration_mps2,
        safety.max_angular_rps / safety.max_angular_acceleration_rps2,
    )


class Drive(Job):
    """`cruise` is the velocity that the command is made of, and `distance_m` how far it goes."""

    needs_odometry = True
    turn_rad = 0.0
    """How far it turns the base."""

    def __init__(
        self, robot: Robot, topic: str, type_name: str, cruise: Velocity, distance_m: float, summary: str
    ) -> None:
        self.intent = Intent(
            summary=summary,
            kind="base moves",
            names=(topic,),
            writes=(Publish(topic, type_name, cruise.to_message(type_name, {})),),
            actuators=frozenset({"the base"}),
            distance_m=distance_m,
        )
        self.robot = robot
        self.cruise = cruise
        self.sent = Velocity()
        self.frame_id: str | None = None
        self._topic, self._type = topic, type_name
        self._plain_intent = self.intent
        self._watch: Watch | None = None
        self._sent_at: float | None = None
        self._stopped: bool | None = None
        self._stop_reason: str | None = None

    @property
    def watch(self) -> Watch:
        assert self._watch, "check() comes first"
        return self._watch

    @abstractmethod
    async def drive(self, handle: Handle) -> None:
        """Call `step` until the work is done."""

    def check_course(self) -> None:
        """Raise if the way that it will go is barred."""
        self.watch.check_course(self.cruise, self._plain_intent.distance_m)

    def verify(self) -> None:
        """Raise if the base, now at rest, did not do what was asked."""

    async def check(self) -> None:
        robot, plain = self.robot, self._plain_intent
        feeds = await open_base(robot, self._topic, needs_odometry=self.needs_odometry)
        watch = self._watch = Watch(robot, feeds, await robot.clock(), await robot.transform_tree())
        await watch.prepare()
        self.check_course()
        self.stop = (zero_velocity(self._topic, self._type, watch.frame),)
        sentences, basis = [plain.summary, *watch.warnings], {"warnings": " ".join(watch.warnings)}
        pose: dict[str, float] = {}
        if watch.trip:
            at = watch.trip.start
            sentences.insert(
                1,
                f"It starts at ({at.x:.2f}, {at.y:.2f}), facing {math.degrees(at.yaw):.0f}°, in {at.frame}.",
            )
            pose = {"x": at.x, "y": at.y, "cos": math.cos(at.yaw), "sin": math.sin(at.yaw)}
        path = path_ahead(self.cruise, plain.distance_m)
        course = Course(path, self.turn_rad, robot.settings.base.radius_m, watch.obstacles)
        self.intent = dataclasses.replace(
            plain, summary=" ".join(sentences), basis={**basis, **pose}, course=course
        )

    async def run(self, handle: Handle) -> None:
        with self.watch.following():
            await self.drive(handle)

    async def step(self, handle: Handle, wanted: Velocity, remaining_m: float) -> None:
        """Send one tick's velocity, and wait for the next tick."""
        await self.send(handle, wanted, remaining_m)
        await asyncio.sleep(TICK_SEC)

    async def send(self, handle: Handle, wanted: Velocity, remaining_m: float) -> None:
        """Send a velocity as near to the wanted one as acceleration and the monitors allow."""
        safety, now = self.robot.settings.safety, self.watch.clock.now()
        # A late tick must not make up for lost time with a jump.
        elapsed = TICK_SEC if self._sent_at is None else min(max(now - self._sent_at, 0), 2 * TICK_SEC)
        velocity = slew(
            self.sent,
            wanted,
            safety.max_linear_acceleration_mps2 * elapsed,
            safety.max_angular_acceleration_rps2 * elapsed,
        )
        self.watch.during(velocity, remaining_m)
        ros_version = (await self.robot.link.reader()).ros_version
        header = {"stamp": from_seconds(now, ros_version), "frame_id": self.frame_id or self.watch.frame}
        self.robot.part(Rivals).note_ours(velocity)
        await handle.publish(Publish(self._topic, self._type, velocity.to_message(self._type, header)))
        self.sent, self._sent_at = velocity, now

    def no_progress(self, hint: str = "") -> SafetyStopError:
        return SafetyStopError(
            f"The odometry has shown no progress for {NO_PROGRESS_SEC:g} s.{hint}",
            "Check that the motors are on, that nothing holds the base, and that no mux overrides Reins.",
            stop_reason="no_progress",
        )

    async def settle(self, error: ReinsError | None) -> None:
        watch, safety = self.watch, self.robot.settings.safety
        self._stop_reason = error.data.get("stop_reason", error.code.lower()) if error else "completed"
        if watch.feeds.odometry and self.robot.link.connected:
            with watch.following():
                self._stopped = await comes_to_rest(
                    watch.feeds.odometry, rest_timeout(safety), safety.odom_stale_sec
                )
        if self._stopped is False and (error is None or error.data.get("stop_delivered", True)):
            raise RobotError(
                f"{error or 'The motion ended.'} The stop was sent, but the base is still moving.",
                USE_HARDWARE_STOP,
            )
        if error is None:
            if watch.trip and (self._stopped is None or watch.trip.fault):
                self._stop_reason = "odometry_stale"
                raise SafetyStopError("The odometry failed before the base was seen at rest.")
            self.verify()

    def report(self) -> dict[str, Any]:
        report: dict[str, Any] = {"topic": self._topic, "blind": self.watch.is_blind}
        if trip := self.watch.trip:
            report |= {
                "distance_traveled_m": round(self.distance_traveled_m(), 4),
                "angle_turned_deg": round(math.degrees(trip.turned_rad), 2) + 0,
                "final_pose" if self._stop_reason else "pose": describe_pose(trip.now.pose, trip.now.frame),
            }
        if self._stop_reason:
            report |= {"stop_reason": self._stop_reason, "stopped": self._stopped}
        return report | ({"warnings": self.watch.warnings} if self.watch.warnings else {})

    def distance_traveled_m(self) -> float:
        return self.watch.trip.path_m if self.watch.trip else 0.0
