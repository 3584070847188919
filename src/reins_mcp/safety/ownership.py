"""The rule that a write has one owner, whose limits it meets whichever tool sends it."""

from collections.abc import Callable

from reins_mcp.errors import SafetyRejectedError
from reins_mcp.links.writes import Write
from reins_mcp.safety.actuator import Actuator
from reins_mcp.safety.limits import check_finite
from reins_mcp.safety.step import Step

OwnerOf = Callable[[Write], Actuator | None]
"""The component of the robot that claims a write; None if the write is unknown."""


def check_owned_write(write: Write, step: Step, owner_of: OwnerOf) -> None:
    """Check a write against the limits of the step's component that claims it.

    Raises SafetyRejectedError if it breaks them, or if it belongs to a component that is not in the step.
    """
    if component := next((each for each in step.components if each.claims(write)), None):
        component.check(write)
    elif owner := owner_of(write):
        raise _refusal(write, owner)


def check_owners(step: Step, owner_of: OwnerOf) -> None:
    """Before a step starts, check that each write's current owner is in the step and accepts the write."""
    names = {component.name for component in step.components}
    for write in step.writes:
        check_finite(write)
        if (owner := owner_of(write)) and owner.name not in names:
            raise _refusal(write, owner)
        check_owned_write(write, step, owner_of)


def _refusal(write: Write, owner: Actuator) -> SafetyRejectedError:
    return SafetyRejectedError(
        f"{write.name} belongs to the component {owner.name}, and this call would bypass that component's "
        "safety rules.",
        "get_capabilities lists the components. If the robot has just changed, call again.",
        rule="owner",
        value=owner.name,
    )
