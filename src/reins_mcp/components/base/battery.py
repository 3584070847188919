"""The battery's charge."""

import math
from typing import Any

from reins_mcp.links.writes import Message

_UNKNOWN, _CHARGING, _FULL = 0, 1, 4
_CHARGING_A = 0.1


def charge_percent(message: Message) -> float | None:
    """From a BatteryState, or None if it is not measured."""
    share = message.get("percentage")
    if not isinstance(share, int | float) or not math.isfinite(share):
        return None
    if share == 0 and not message.get("present"):  # A driver that fills in only the voltage.
        return None
    # The field is a fraction, but TurtleBot3 and others put a percentage in it.
    return round(share if share > 1.2 else share * 100, 1)


def is_charging(message: Message) -> bool:
    """By a BatteryState's status. Many drivers leave that unknown, and then its current tells."""
    status, current = message.get("power_supply_status", _UNKNOWN), message.get("current") or 0
    return bool(current > _CHARGING_A if status == _UNKNOWN else status == _CHARGING)


def is_on_charger(message: Message) -> bool:
    """A full battery takes no charge. One that feeds the robot is not on a charger, however full."""
    is_full = message.get("power_supply_status") == _FULL and not (message.get("current") or 0) < -_CHARGING_A
    return is_full or is_charging(message)


def describe_battery(message: Message) -> dict[str, Any]:
    return {
        "percent": charge_percent(message),
        "voltage_v": message.get("voltage"),
        "charging": is_charging(message),
    }
