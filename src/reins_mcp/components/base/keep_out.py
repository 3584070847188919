"""Keeping the footprint of a base out of the keep-out zones."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from reins_mcp.components.base.geofence import travel_before_entry
from reins_mcp.components.base.zones import RULE, Zone
from reins_mcp.errors import SafetyRejectedError, TransformError
from reins_mcp.messages.geometry import Point, Transform, path_length

PLANNED_MARGIN_M = 0.05
"""The clearance that a planned path must leave between the footprint and a zone."""
MOVING_MARGIN_M = 0.02
"""The clearance that must be left after braking. It is smaller, so that an allowed path can be driven."""


def first_zone(
    zones: Iterable[Zone], placing: Callable[[str], Transform], path: Sequence[Point], keep_m: float
) -> tuple[float, Zone] | None:
    """The first zone that a path comes within `keep_m` of, as (metres travelled, zone), or None.

    `placing` takes the name of a zone's frame, and returns the pose of the path's frame in it.
    """
    reach_m, entries = keep_m + path_length(path), []
    for zone in zones:
        with needing_localization(zone):
            pose = placing(zone.frame)
        if zone.may_be_within(pose.apply((*path[0], 0))[:2], reach_m):
            placed = [pose.apply((x, y, 0))[:2] for x, y in path]
            if (travel_m := travel_before_entry(zone.polygon, placed, keep_m)) is not None:
                entries.append((travel_m, zone))
    return min(entries, key=lambda entry: entry[0], default=None)


@contextmanager
def needing_localization(zone: Zone) -> Iterator[None]:
    """Reword a TransformError from the block to say that this zone cannot be checked."""
    try:
        yield
    except TransformError as error:
        raise TransformError(
            f"The keep-out zone {zone.name!r} cannot be checked, since the base is not localized in "
            f"{zone.frame}. {error}",
            "Ask the person to start the localization, or to remove the zone.",
            **error.data,
        ) from error


def entry_error(entry: tuple[float, Zone], subject: str, remediation: str) -> SafetyRejectedError:
    """The refusal for a result of `first_zone`. `subject` begins the sentence: "The planned path"."""
    travel_m, zone = entry
    where = f"after {travel_m:.2f} m" if travel_m >= 0.005 else "at once, or go further into it"
    return SafetyRejectedError(
        f"{subject} would reach the keep-out zone {zone.name!r} {where}.",
        remediation,
        rule=RULE,
        zone=zone.name,
        stop_reason="keep_out",
    )
