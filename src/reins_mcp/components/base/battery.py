"""Reading the charge and the charging state from a sensor_msgs/BatteryState."""

import math
from typing import Any

from reins_mcp.links.writes import Message

_UNKNOWN, _CHARGING, _FULL = 0, 1, 4
_CHARGING_A = 0.1


def charge_percent(message: Message) -> float | None:
    """The charge in percent, or None if the driver does not measure it."""
    share = message.get("percentage")
    if not isinstance(share, int | float) or not math.isfinite(share):
        return None
    if share == 0 and not message.get("present"):  # A driver that fills in only the voltage.
        return None
    # The field is a fraction, but TurtleBot3 and others put a percentage in it.
    return round(share if share > 1.2 else share * 100, 1)


def is_charging(message: Message) -> bool:
    """Whether the battery is charging. Many drivers leave the status unknown; then the current decides."""
    status, current = message.get("power_supply_status", _UNKNOWN), message.get("current") or 0
    return bool(current > _CHARGING_A if status == _UNKNOWN else status == _CHARGING)


def is_on_charger(message: Message) -> bool:
    """Whether the battery is charging, or is full and not discharging.

    A full battery takes no charge. One that powers the robot is not on a charger, however full it is.
    """
    is_full = message.get("power_supply_status") == _FULL and not (message.get("current") or 0) < -_CHARGING_A
    return is_full or is_charging(message)


def describe_battery(message: Message) -> dict[str, Any]:
    """The charge in percent, the voltage and whether it is charging, for a tool's result."""
    return {
        "percent": charge_percent(message),
        "voltage_v": message.get("voltage"),
        "charging": is_charging(message),
    }
