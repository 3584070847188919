"""A three-cell battery that holds its charge, and the diagnostics that report it."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

from reins_mcp.sim.part import Part
from reins_mcp.sim.parts.driver import NODE
from reins_mcp.sim.ros.payloads import Message

_EMPTY_V, _FULL_V = 10.5, 12.6
_LOW_PERCENT = 20
_DISCHARGING = 2


class Battery(Part):
    @classmethod
    def wanted(cls, options: Namespace) -> bool:
        return not options.turtlesim

    def start(self) -> None:
        self._node = self.sim.node(NODE)
        self._node.stream("battery_state", "sensor_msgs/msg/BatteryState", 5, self._battery)
        self._node.stream("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray", 1, self._diagnostics)

    def reset(self) -> None:
        self.percent = 87.0

    def _battery(self) -> Message:
        return {
            "header": self._node.header(),
            "voltage": _EMPTY_V + (_FULL_V - _EMPTY_V) * self.percent / 100,
            "percentage": self.percent / 100,
            "design_capacity": 1.8,
            "power_supply_status": _DISCHARGING,
            "present": True,
        }

    def _diagnostics(self) -> Message:
        low = self.percent < _LOW_PERCENT
        status = {
            "level": int(low),
            "name": "Power",
            "message": "Charge the battery" if low else "OK",
            "hardware_id": "battery",
            "values": [{"key": "percent", "value": f"{self.percent:g}"}],
        }
        return {"header": self._node.header(), "status": [status]}

    def orders(self) -> dict[str, Callable[..., dict[str, Any] | None]]:
        return {"battery": self._set}

    def _set(self, percent: float) -> None:
        self.percent = float(percent)
        if self.percent < _LOW_PERCENT:
            self._node.log("warn", f"The battery is at {self.percent:g}%.")
