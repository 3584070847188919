"""`--twist-mux`: passes on the live input of highest priority. Like upstream, it sends no zero itself."""

import functools
from argparse import Namespace

from reins_mcp.sim.part import Part
from reins_mcp.sim.parts.driver import twist_type
from reins_mcp.sim.ros.payloads import Message

_INPUTS = {"navigation": ("nav_vel", 10), "keyboard": ("key_vel", 90), "joystick": ("joy_vel", 100)}
_TIMEOUT_SEC = 0.5


class TwistMux(Part):
    """Forwards `nav_vel`, `key_vel` and `joy_vel`, in rising priority, to `cmd_vel`. Inputs expire
    in 0.5 s.
    """

    @classmethod
    def wanted(cls, options: Namespace) -> bool:
        """Also require `--twist-mux`."""
        return super().wanted(options) and options.twist_mux

    def start(self) -> None:
        """Subscribe to the inputs, and declare them as parameters in the layout of this ROS version."""
        node, type_name = self.sim.node("twist_mux"), twist_type(self.sim)
        self._output = node.publisher("cmd_vel", type_name)
        inputs = {
            name: {"topic": topic, "timeout": _TIMEOUT_SEC, "priority": priority}
            for name, (topic, priority) in _INPUTS.items()
        }
        for topic, priority in _INPUTS.values():
            node.subscribe(topic, type_name, functools.partial(self._on_input, priority))
        if self.sim.ros_version == 1:
            node.parameter("topics", [{"name": name, **settings} for name, settings in inputs.items()])
            return
        for name, settings in inputs.items():
            for key, value in settings.items():
                node.parameter(f"topics.{name}.{key}", value)

    def reset(self) -> None:
        """Forget when each input last had a message."""
        self._heard: dict[int, float] = {}

    def _on_input(self, priority: int, message: Message) -> None:
        self._heard[priority] = now = self.sim.clock.elapsed()
        if priority == max(rank for rank, heard in self._heard.items() if now - heard < _TIMEOUT_SEC):
            self._output.publish(message)
