"""A three-cell battery that drains while the base drives and charges on the dock, and its diagnostics."""

import math
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from reins_mcp.sim.part import Mjcf, Part
from reins_mcp.sim.parts.base import Base
from reins_mcp.sim.parts.driver import NODE
from reins_mcp.sim.places import STATIONS
from reins_mcp.sim.ros.geometry import Pose
from reins_mcp.sim.ros.payloads import Message

_EMPTY_V, _FULL_V = 10.5, 12.6
_LOW_PERCENT = 20
_CHARGING, _DISCHARGING, _FULL = 1, 2, 4
_PERIOD_SEC = 0.5
_DRAIN_PER_M, _CHARGE_PER_SEC = 0.02, 0.2
"""Percent of charge lost per metre driven, and gained per second on the dock."""
_CONTACT_M, _CONTACT_RAD = 0.06, 0.2
_PLATE = (
    '<geom name="dock" type="box" pos="{} {} 0" size=".12 .16 .002" rgba=".15 .15 .17 1" '
    'contype="0" conaffinity="0"/>'
)


class Battery(Part):
    """The battery and its charging dock. A room from `--map` has no dock."""

    @classmethod
    def wanted(cls, options: Namespace) -> bool:
        """Exist on Yunji too, but not with `--turtlesim`."""
        return not options.turtlesim

    def mjcf(self) -> Mjcf:
        """Set `dock`, and return its plate on the floor, which nothing collides with."""
        self.dock = None if self.sim.options.map else Pose(*STATIONS["dock"])
        return Mjcf(world=_PLATE.format(*self.dock) if self.dock else "")

    def start(self) -> None:
        """Start draining and charging, and publish `battery_state` and `/diagnostics`."""
        self._base = self.sim.part(Base)
        self.sim.clock.every(_PERIOD_SEC, self._update)
        self._node = self.sim.node(NODE)
        self._node.stream("battery_state", "sensor_msgs/msg/BatteryState", 5, self._battery)
        self._node.stream("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray", 1, self._diagnostics)

    def reset(self) -> None:
        """Set the charge to 87% and switch the dock's power on."""
        self.percent, self._has_power = 87.0, True

    @property
    def is_docked(self) -> bool:
        """Whether the base is within 6 cm and 0.2 rad of the dock's pose."""
        x, y, yaw = self.dock.inverse().then(self._base.pose) if self.dock else (math.inf, 0, 0)
        return math.hypot(x, y) < _CONTACT_M and math.cos(yaw) > math.cos(_CONTACT_RAD)

    @property
    def is_charging(self) -> bool:
        """Whether the base is docked and the dock has power."""
        return self._has_power and self.is_docked

    def _update(self) -> None:
        rate = _CHARGE_PER_SEC if self.is_charging else -_DRAIN_PER_M * abs(self._base.velocity[0])
        self.percent = min(max(self.percent + rate * _PERIOD_SEC, 0), 100)

    def state(self) -> dict[str, Any]:
        """Return the charge in percent, and whether it is charging."""
        return {"battery_percent": self.percent, "charging": self.is_charging}

    def _battery(self) -> Message:
        return {
            "header": self._node.header(),
            "voltage": _EMPTY_V + (_FULL_V - _EMPTY_V) * self.percent / 100,
            "percentage": self.percent / 100,
            "design_capacity": 1.8,
            "current": (1.2 if self.percent < 100 else 0.0) if self.is_charging else -0.6,
            "power_supply_status": (_CHARGING if self.percent < 100 else _FULL)
            if self.is_charging
            else _DISCHARGING,
            "present": True,
        }

    def _diagnostics(self) -> Message:
        low = self.percent < _LOW_PERCENT
        status = {
            "level": int(low),
            "name": "Power",
            "message": "Charge the battery" if low else "OK",
            "hardware_id": "battery",
            "values": [{"key": "percent", "value": f"{self.percent:.1f}"}],
        }
        return {"header": self._node.header(), "status": [status]}

    def control_commands(self) -> dict[str, Callable[..., dict[str, Any] | None]]:
        """Return `battery`, which sets the charge in percent, and `dock_power`, which switches the dock."""
        return {"battery": self._set, "dock_power": lambda on: setattr(self, "_has_power", on)}

    def _set(self, percent: float) -> None:
        self.percent = float(percent)
        if self.percent < _LOW_PERCENT:
            self._node.log("warn", f"The battery is at {self.percent:g}%.")
