"""The battery's charge."""

import math
from typing import Any

from reins_mcp.links.writes import Message


def charge_percent(message: Message) -> float | None:
    """From a BatteryState, or None if it is not measured."""
    share = message.get("percentage")
    if not isinstance(share, int | float) or not math.isfinite(share):
        return None
    if share == 0 and not message.get("present"):  # A driver that fills in only the voltage.
        return None
    # The field is a fraction, but TurtleBot3 and others put a percentage in it.
    return round(share if share > 1.2 else share * 100, 1)


def describe_battery(message: Message) -> dict[str, Any]:
    return {
        "percent": charge_percent(message),
        "voltage_v": message.get("voltage"),
        "charging": message.get("power_supply_status") == 1,
    }
