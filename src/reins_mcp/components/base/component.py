"""The kind `base`: finding bases, and the jobs for what is written to them."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import ClassVar, Self

from reins_mcp.components.base import health
from reins_mcp.components.base.held import HeldVelocity
from reins_mcp.components.base.layout import (
    BaseOptions,
    Layout,
    find_base,
    misconfigured,
    other_robots,
    own_topic,
    read_layouts,
)
from reins_mcp.components.base.mobile_base import MobileBase
from reins_mcp.components.base.other_publishers import OtherPublishers
from reins_mcp.components.base.sensors import BATTERY_TYPE, find_battery, find_odometry, find_scan
from reins_mcp.components.base.signal import VelocitySignal
from reins_mcp.components.base.wiring import COMMAND_TYPES, read_wiring
from reins_mcp.errors import ReinsError, SafetyRejectedError
from reins_mcp.links.writes import Publish, Write
from reins_mcp.robot.component import Check, Component, choose
from reins_mcp.robot.discovery.capability import Capability, Finding, require
from reins_mcp.robot.discovery.options import Options
from reins_mcp.robot.discovery.survey import Survey
from reins_mcp.robot.injection import Injection, SignalJob
from reins_mcp.robot.odometry import ODOMETRY_TYPES
from reins_mcp.robot.raw.publishing import DEFAULT_HOLD_SEC
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.job import Job

# go2_ros2_sdk's driver subscribes to one of these.
_GO2_TYPES = ("go2_interfaces/msg/WebRtcReq", "unitree_go/msg/WebRtcReq")


class DrivenBase(MobileBase):
    """The parts that all kinds of base share: raw velocities, test signals and measuring rest."""

    topic_types = (*COMMAND_TYPES, *ODOMETRY_TYPES, BATTERY_TYPE, *_GO2_TYPES)

    @classmethod
    async def of_layout(cls, robot: Robot, survey: Survey, layout: Layout) -> Self:
        """Create the component for a layout. Finds its odometry, and whether its driver ignores zeros."""
        found, odometry = await find_odometry(survey, layout.input_topics[0]), list[str]()
        if isinstance(found, Capability):
            odometry = [found.topic] if found.is_usable else found.details["candidates"]
        base = cls(robot, layout, odometry)
        requests = (await survey.endpoints_of(survey.of_type(_GO2_TYPES))).values()
        go2_nodes = {end.node for sides in requests for end in sides.subscribers}
        base.drops_zero = not layout.is_steered and any(
            n in go2_nodes or "go2_driver" in n for n in layout.drivers
        )
        return base

    async def prepare(self, write: Write, duration_sec: float | None) -> Job:
        """The job that holds a raw velocity message for `duration_sec`. Any other write is refused."""
        if not isinstance(write, Publish):
            raise SafetyRejectedError(f"{write.name} is a topic of the {self.name}.", rule="type")
        return HeldVelocity(self.on(write.name), write, duration_sec or DEFAULT_HOLD_SEC)

    async def measure_rest(self) -> bool | None:
        """Whether odometry shows the base at rest and no other node keeps commanding it.

        A base that another node goes on driving is not at rest, even while Reins' zero velocities hold it
        still.
        """
        drivers, self.why_moving = self.robot.part(OtherPublishers), None
        resting = asyncio.ensure_future(self._rests_without_other_publishers())
        overriding = asyncio.ensure_future(drivers.until_overridden(self))
        try:
            await asyncio.wait([resting, overriding], return_when=asyncio.FIRST_COMPLETED)
            if not resting.done() and not overriding.exception():
                self.why_moving = overriding.result()
                return False
            return await resting
        finally:
            resting.cancel()
            overriding.cancel()

    async def _rests_without_other_publishers(self) -> bool | None:
        if verdict := await super().measure_rest():
            with suppress(ReinsError):
                self.why_moving = await self.robot.part(OtherPublishers).persisting_command(self)
        return False if self.why_moving else verdict

    async def prepare_signal(self, injection: Injection) -> SignalJob:
        """The job that sends a waveform as velocity commands, under the monitors of a move."""
        return VelocitySignal(self.on(injection.template.topic), injection)


class Base(DrivenBase):
    """A base that takes Twist or TwistStamped commands."""

    kind = "base"
    precedence = 60
    options_type: ClassVar[type[Options]] = BaseOptions

    @classmethod
    async def discover(cls, robot: Robot, survey: Survey) -> Sequence[Component]:
        """Find the bases without Ackermann steering, and note in the survey which topic is this robot's."""
        if topic := await own_topic(survey):
            survey.own_topic, survey.other_robots = topic, await other_robots(survey, topic)
        layouts = [each for each in await read_layouts(survey) if not survey.claimant(each.end)]
        return [await cls.of_layout(robot, survey, each) for each in layouts if not each.is_steered]

    @classmethod
    async def capabilities(cls, survey: Survey) -> Sequence[Finding]:
        """The findings for the base, its odometry, its lidar and its battery."""
        return [await find(survey) for find in (find_base, find_odometry, find_scan, find_battery)]

    @classmethod
    def checks(cls, robot: Robot) -> Sequence[Check]:
        """The checks of TF, sensors, other publishers and network loss. A Yunji chassis has its own."""
        if robot.settings.target.is_yunji:
            return ()
        return health.tf, health.sensors, health.rival_publishers, health.network_loss


async def choose_base(robot: Robot, name: str | None) -> MobileBase:
    """The named or only base, bound to its one command topic. Raises if that is missing or ambiguous."""
    found = await robot.discovery.current()
    if fault := misconfigured(found.survey, await read_wiring(found.survey)):
        require(fault)
    base = choose(found, MobileBase, "base", name)
    if len(base.commands) > 1:
        require(Capability.ambiguous("base", "base.cmd_vel_topic", base.commands))
    return base.on(base.commands[0])
