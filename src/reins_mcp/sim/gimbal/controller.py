"""The gimbal's controller as rm-controls presents it: a command topic, state topics and live gains."""

import functools
import math
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

from reins_mcp.sim.gimbal.axis import (
    CYCLE_SEC,
    EFFORT_LIMIT_NM,
    K_POSITION,
    K_VELOCITY,
    SHIPPED_GAINS,
    SOFT_MARGIN_RAD,
    Axis,
    Motor,
)
from reins_mcp.sim.gimbal.controllers import ControllerManager
from reins_mcp.sim.part import Part
from reins_mcp.sim.ros.graph import Publisher
from reins_mcp.sim.ros.node import Node
from reins_mcp.sim.ros.parameters import Parameter
from reins_mcp.sim.ros.payloads import Message
from reins_mcp.sim.ros.reconfigure import Reconfigure

NAME = "controllers/gimbal_controller"
_COMMAND = "rm_msgs/msg/GimbalCmd"
_RATE, _DIRECT, _TRAJ = 0, 2, 3
_PITCH_LIMIT_RAD = 0.6
_SOFT_LIMIT_RAD = _PITCH_LIMIT_RAD - SOFT_MARGIN_RAD
_STATE_HZ = 100
# With nobody watching, the loops run on for this long after a change and then rest.
_UNWATCHED_SEC = 5.0
_RANGES = {"p": (-1e5, 1e5), "i": (-1e5, 1e5), "d": (-1e3, 1e3)}
_RANGES |= {"i_clamp_min": (-1e5, 0.0), "i_clamp_max": (0.0, 1e5)}

_URDF = f"""<link name="yaw"/><link name="pitch"/>
<joint name="yaw_joint" type="continuous">
  <parent link="base_link"/><child link="yaw"/><origin xyz="-0.16 0 0.14"/><axis xyz="0 0 1"/>
  <limit effort="{EFFORT_LIMIT_NM}" velocity="30"/>
</joint>
<joint name="pitch_joint" type="revolute">
  <parent link="yaw"/><child link="pitch"/><origin xyz="0 0 0.04"/><axis xyz="0 1 0"/>
  <limit lower="-{_PITCH_LIMIT_RAD}" upper="{_PITCH_LIMIT_RAD}" effort="{EFFORT_LIMIT_NM}" velocity="30"/>
  <safety_controller soft_lower_limit="-{_SOFT_LIMIT_RAD:g}" soft_upper_limit="{_SOFT_LIMIT_RAD:g}"
    k_position="{K_POSITION}" k_velocity="{K_VELOCITY}"/>
</joint>
"""


class Gimbal(Part):
    """A yaw and pitch gimbal with the interface of rm_gimbal_controllers. It is not part of the
    MuJoCo model.
    """

    def urdf(self) -> str:
        """Return a continuous yaw joint, and a pitch joint with soft limits."""
        return _URDF

    def start(self) -> None:
        """Subscribe to the command topic, and offer each axis' state topics and gains."""
        self._axes = {"yaw": Axis(Motor()), "pitch": Axis(Motor(), _PITCH_LIMIT_RAD)}
        self._controllers = self.sim.part(ControllerManager)
        self._controllers.on_switch = self._switch
        self._time = self._busy_until = 0.0
        self._controlled = True
        self._other_publisher: Publisher | None = None
        node = self.sim.node(NAME if self.sim.ros_version == 2 else "rm_hw")
        node.subscribe(f"{NAME}/command", _COMMAND, self._command)
        for name, axis in self._axes.items():
            for topic, type_name, read in (
                ("pos_state", "rm_msgs/msg/GimbalPosState", axis.position_state),
                ("state", "control_msgs/msg/JointControllerState", axis.velocity_state),
            ):
                report = functools.partial(self._report, node, read)
                node.stream(f"{NAME}/{name}/{topic}", type_name, _STATE_HZ, report)
            for loop in SHIPPED_GAINS:
                self._offer_gains(node, name, loop)
        self.sim.clock.every(0.1, self._advance)

    def _offer_gains(self, node: Node, axis: str, loop: str) -> None:
        def change(key: str, value: float) -> None:
            self._wake()
            self._axes[axis].loops[loop].gains[key] = value

        prefix = f"{axis}.{loop}." if self.sim.ros_version == 2 else ""
        parameters = [
            Parameter(prefix + key, value, limits=_RANGES.get(key), on_change=functools.partial(change, key))
            for key, value in SHIPPED_GAINS[loop].items()
        ]
        if self.sim.ros_version == 1:
            Reconfigure(node, f"{NAME}/{axis}/{loop}", parameters)
        else:
            for parameter in parameters:
                node.parameters.declare(parameter)

    def reset(self) -> None:
        """Put both axes at rest with the motor that `--gimbal` chose, and remove the competing publisher."""
        self._busy_until, self._controlled = 0.0, True
        if self._other_publisher:
            self._other_publisher.topic.publishers.remove(self._other_publisher)
            self._other_publisher = None
        for axis in self._axes.values():
            axis.reset(Motor.variation(self.sim.options.gimbal))

    def _advance(self) -> None:
        now = self.sim.clock.elapsed()
        turning = any(axis.rate for axis in self._axes.values())
        cycles = round(((now if turning else min(now, self._busy_until)) - self._time) / CYCLE_SEC)
        self._time = now
        for axis in self._axes.values():
            for _ in range(cycles):
                axis.cycle(self._controlled)

    def _wake(self) -> None:
        self._advance()
        self._busy_until = self._time + _UNWATCHED_SEC

    def _report(self, node: Node, read: Callable[[], dict[str, float]]) -> Message | None:
        self._wake()
        return {"header": node.header(), **read()} if self._controlled else None

    def _switch(self, running: set[str]) -> None:
        self._wake()
        # Without the chassis controller's odom frame it skips every cycle, yet still lists as running.
        self._controlled = {NAME, "controllers/chassis_controller"} <= running
        if not self._controlled:
            for axis in self._axes.values():
                axis.restart()

    def _command(self, message: Message) -> None:
        """Apply a GimbalCmd. There is no timeout: the last command stays in force."""
        self._wake()
        x, y, z = (message["target_pos"]["point"][key] for key in "xyz")
        aimed = {"yaw": math.atan2(y, x), "pitch": -math.atan2(z, math.hypot(x, y))}
        for name, axis in self._axes.items():
            axis.rate = message[f"rate_{name}"] if message["mode"] == _RATE else 0.0
            if message["mode"] in (_TRAJ, _DIRECT):
                axis.setpoint = message[f"traj_{name}"] if message["mode"] == _TRAJ else aimed[name]

    def control_commands(self) -> dict[str, Callable[..., dict[str, Any] | None]]:
        """Return `gimbal`, which reports the axes or changes the motors, and `gimbal_rival`.

        `gimbal_rival` publishes a command from another node.
        """
        return {"gimbal": self._order, "gimbal_rival": self._publish_from_other_node}

    def _publish_from_other_node(self, **command: Any) -> None:
        if self._other_publisher is None:
            graph = self.sim.graph
            topic = graph.topic(graph.resolve(f"{NAME}/command"), _COMMAND)
            self._other_publisher = Publisher(
                graph, graph.resolve("rm_manual"), topic, latch=0, best_effort=False
            )
        self._other_publisher.publish(command)

    def _order(self, variation: int | None = None, **motor: Any) -> dict[str, Any]:
        self._wake()
        if variation is not None or motor:
            for axis in self._axes.values():
                axis.reset(replace(axis.motor if variation is None else Motor.variation(variation), **motor))
        truth = ("angle", "speed", "setpoint", "rate")
        return asdict(self._axes["yaw"].motor) | {
            name: {key: getattr(axis, key) for key in truth} | {k: v.gains for k, v in axis.loops.items()}
            for name, axis in self._axes.items()
        }
