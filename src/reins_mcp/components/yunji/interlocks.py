"""The interlocks of a Yunji chassis, as pure functions. Each raises if something is forbidden."""

from reins_mcp.errors import BusyError, CapabilityUnavailableError, NotReadyError, SafetyRejectedError
from reins_mcp.links.yunji.status import Status
from reins_mcp.messages.velocity import Velocity
from reins_mcp.settings.sections import Safety

_RELEASE_BUTTON = "A person must release the button on the chassis first."


def check_start(status: Status, safety: Safety, *, needs_charge: bool = True) -> None:
    """Raise unless a motion may start: no emergency stop, fault or task and, if needed, enough charge."""
    check_may_move(status)
    check_no_task(status)
    if needs_charge:
        _check_battery(status, safety)


def check_may_move(status: Status) -> None:
    """Raise if an emergency stop is on or a fault is reported. It applies before and during a motion."""
    if status.is_emergency_stopped:
        is_hard = status.hard_estop_state
        raise SafetyRejectedError(
            f"The chassis' {'hardware' if is_hard else 'software'} emergency stop is on.",
            _RELEASE_BUTTON
            if is_hard
            else "When the person says that it is safe, call release_emergency_stop.",
            rule="emergency_stop",
            stop_reason="emergency_stop",
        )
    if status.has_fault:
        raise NotReadyError(
            f"The chassis reports the fault {status.error_code}.",
            "Call get_diagnosis_result, and tell the person.",
            stop_reason="chassis_fault",
        )


def check_no_task(status: Status) -> None:
    """Raise BusyError if the chassis is already navigating."""
    if status.is_navigating:
        target = f" to {status.move_target}" if status.move_target else ""
        raise BusyError(
            f"The chassis is already navigating{target}.",
            "Wait for it to arrive, or call stop.",
            stop_reason="rival_navigation",
        )


def check_direction(velocity: Velocity) -> None:
    """Raise CapabilityUnavailableError if the velocity has anything but linear.x and angular.z."""
    if velocity != Velocity(vx=velocity.vx, wz=velocity.wz):
        raise CapabilityUnavailableError(
            "A Yunji chassis cannot move sideways.", "Turn with rotate_left or rotate_right, then go forward."
        )


def check_release(status: Status, safety: Safety) -> None:
    """Refuse to release the software emergency stop if the hardware one is on or the battery is low."""
    if status.hard_estop_state:
        raise SafetyRejectedError(
            "The chassis' hardware emergency stop is on, so its software one is not released.",
            _RELEASE_BUTTON,
            rule="hardware_emergency_stop",
        )
    _check_battery(status, safety)


def _check_battery(status: Status, safety: Safety) -> None:
    charge, least = status.power_percent, safety.min_battery_percent
    if charge < least:
        raise SafetyRejectedError(
            f"The battery is at {charge:g}%, under the limit of {least:g}% (safety.min_battery_percent), "
            "so only queries, stops and docking are allowed.",
            "Call dock, or ask the person to take the chassis to its charger.",
            rule="safety.min_battery_percent",
            value=charge,
            limit=least,
        )
