"""A lift that takes a speed on …/lift/velocity, and reports on …/lift/state."""

from collections.abc import Sequence
from typing import Any

from reins_mcp import plugin

SPEED, STATE = "std_msgs/msg/Float64", "sensor_msgs/msg/JointState"


class LiftOptions(plugin.TopicOptions):
    max_speed_mps: plugin.Positive = 0.1
    """The highest speed, up or down."""
    max_height_m: plugin.Positive = 1.0
    """It is stopped on reaching this height."""


class Lift(plugin.Component):
    kind = "lift"
    precedence = 10
    options_type = LiftOptions
    topic_types = (SPEED,)
    grant_class = "lift moves"

    def __init__(self, robot: plugin.Robot, name: str, options: LiftOptions) -> None:
        super().__init__(robot, name, [options.topic])
        self.options = options
        self.sensor = f"{options.topic.rpartition('/')[0]}/state"
        self.measured_by = (self.sensor,)

    @classmethod
    async def discover(cls, robot: plugin.Robot, survey: plugin.Survey) -> Sequence[plugin.Component]:
        heard = await survey.subscribed([SPEED])
        topics = [topic for topic in heard if topic.endswith("/lift/velocity") and survey.is_free(topic)]
        names = plugin.names_for(cls.kind, topics)
        found = {name: LiftOptions(topic=topic) for name, topic in zip(names, topics, strict=True)}
        found |= survey.configured(cls.kind, LiftOptions)
        return [cls(robot, name, options) for name, options in found.items() if options.topic in heard]

    def check(self, write: plugin.Write) -> None:
        speed, limit = abs(write.message.get("data", 0)), self.options.max_speed_mps
        plugin.require_at_most("A speed", speed, limit, "m/s", f"components.{self.name}.max_speed_mps")

    async def prepare(self, write: plugin.Write, duration_sec: float | None) -> plugin.Job:
        summary = f"Move the {self.name} at {write.message.get('data', 0):+g} m/s."
        return await plugin.raw_job(self, write, duration_sec, summary)

    def monitor(self) -> None:
        state = plugin.fresh_message(self.robot, self.sensor)
        height, speed = state["position"][0], state["velocity"][0]
        if (speed > 0 and height >= self.options.max_height_m) or (speed < 0 and height <= 0):
            raise plugin.SafetyStopError(f"The {self.name} is at the end of its travel.", stop_reason="limit")

    def stop_writes(self) -> Sequence[plugin.StopStep]:
        return [plugin.Publish(self.options.topic, SPEED, {"data": 0.0})]

    async def measure_rest(self) -> bool | None:
        return await plugin.stays_true(
            self.robot, self.sensor, lambda state: abs(state["velocity"][0]) < 1e-3
        )

    async def state(self, frame: str | None) -> dict[str, Any]:
        await self.robot.feeds.read(self.sensor, 3)
        state = plugin.fresh_message(self.robot, self.sensor)
        return {"height_m": round(state["position"][0], 3), "is_moving": abs(state["velocity"][0]) >= 1e-3}


@plugin.tool("command", is_step=True)
async def move_lift(
    call: plugin.Call, speed_mps: float, duration_sec: plugin.Positive = 1, component: str | None = None
) -> dict[str, Any]:
    """Raise or lower the lift for a time. get_state with its name as `component` gives its height.

    Args:
        speed_mps: Up is positive.
    """
    lift = await plugin.choose_component(call.robot, Lift, component)
    write = plugin.Publish(lift.options.topic, SPEED, {"data": speed_mps})
    return await call.run(await lift.prepare(write, duration_sec))
