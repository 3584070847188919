"""A controller manager, with Noetic's services on ROS 1 and Jazzy's on ROS 2."""

from collections.abc import Callable

from reins_mcp.sim.part import Part
from reins_mcp.sim.ros.payloads import Message

_STRICT = 2
# The type of each, and the joints that it claims.
_LOADED = {
    "controllers/chassis_controller": ("rm_chassis_controllers/OmniController", ()),
    "controllers/gimbal_controller": ("rm_gimbal_controllers/Controller", ("yaw_joint", "pitch_joint")),
}


class ControllerManager(Part):
    """Lists and switches the chassis and gimbal controllers. `on_switch` gets the names that now run."""

    on_switch: Callable[[set[str]], None] | None = None

    def start(self) -> None:
        """Offer `list_controllers` and `switch_controller`."""
        node = self.sim.node("controller_manager" if self.sim.ros_version == 2 else "rm_hw")
        package = "controller_manager_msgs/srv"
        node.service("controller_manager/list_controllers", f"{package}/ListControllers", self._list, False)
        node.service("controller_manager/switch_controller", f"{package}/SwitchController", self._switch)

    def reset(self) -> None:
        """Mark every controller as running."""
        self._running = set(_LOADED)

    def _list(self, _: Message) -> Message:
        return {"controller": [self._describe(name) for name in _LOADED]}

    def _describe(self, name: str) -> Message:
        (kind, joints), on = _LOADED[name], name in self._running
        if self.sim.ros_version == 2:
            claimed = [f"{joint}/effort" for joint in joints if on]
            return {
                "name": name,
                "type": kind,
                "state": "active" if on else "inactive",
                "claimed_interfaces": claimed,
            }
        resources = [
            {"hardware_interface": "hardware_interface::EffortJointInterface", "resources": list(joints)}
        ]
        return {
            "name": name,
            "type": kind,
            "state": "running" if on else "stopped",
            "claimed_resources": resources,
        }

    def _switch(self, request: Message) -> Message:
        verbs = ("start", "stop") if self.sim.ros_version == 1 else ("activate", "deactivate")
        start, stop = (set(request[f"{verb}_controllers"]) for verb in verbs)
        impossible = (start - _LOADED.keys()) | (stop - self._running) | (start & self._running - stop)
        if impossible and request["strictness"] == _STRICT:
            return {"ok": False}
        # Best effort skips what it cannot do, and still says ok.
        self._running = (self._running - stop) | (start & _LOADED.keys())
        if self.on_switch:
            self.on_switch(self._running)
        return {"ok": True}
