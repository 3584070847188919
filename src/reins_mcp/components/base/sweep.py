"""The path that a round base sweeps at a constant velocity. Points are in the base's frame, in metres."""

import math
from collections.abc import Iterable

from reins_mcp.messages.geometry import Point
from reins_mcp.messages.velocity import Velocity

_STRAIGHT_BEYOND_RADIUS_M = 1e4
_ARC_STEP_RAD = 0.1


def stopping_distance(speed_mps: float, deceleration_mps2: float, delay_sec: float) -> float:
    """v·t + v²/2a: the metres covered before braking begins, and while braking."""
    return speed_mps * delay_sec + speed_mps**2 / (2 * deceleration_mps2)


def speed_to_stop_in(distance_m: float, deceleration_mps2: float, delay_sec: float) -> float:
    """The highest speed in m/s that stops within `distance_m`. The inverse of `stopping_distance`."""
    return deceleration_mps2 * (math.sqrt(delay_sec**2 + 2 * distance_m / deceleration_mps2) - delay_sec)


def free_travel(points: Iterable[Point], velocity: Velocity, radius_m: float) -> float:
    """How far the centre can travel before the edge touches a point; inf if it never does.

    A point that is already inside the circle blocks any travel towards it, and any turn on the spot, in
    which a corner could strike it. Backing away from it is free.
    """
    speed = math.hypot(velocity.vx, velocity.vy)
    if speed == 0:
        touching = velocity.wz != 0 and any(math.hypot(*point) < radius_m for point in points)
        return 0.0 if touching else math.inf
    cos, sin = velocity.vx / speed, velocity.vy / speed
    # Mirror a right turn into a left one, with the travel along x.
    side = -1 if velocity.wz < 0 else 1
    turn_radius = speed / abs(velocity.wz) if velocity.wz else math.inf
    ahead = ((x * cos + y * sin, side * (y * cos - x * sin)) for x, y in points)
    return min((_travel_to(x, y, turn_radius, radius_m) for x, y in ahead), default=math.inf)


def _travel_to(x: float, y: float, turn_radius: float, radius: float) -> float:
    if math.hypot(x, y) <= radius:
        return 0.0 if x > 0 or turn_radius < radius else math.inf
    if turn_radius > _STRAIGHT_BEYOND_RADIUS_M:
        return x - math.sqrt(radius**2 - y**2) if x > 0 and abs(y) < radius else math.inf
    from_centre = math.hypot(x, y - turn_radius)
    if abs(from_centre - turn_radius) >= radius:
        return math.inf
    # The law of cosines gives the angle, about the turn's centre, between base and point at contact.
    cosine = (from_centre**2 + turn_radius**2 - radius**2) / (2 * from_centre * turn_radius)
    return turn_radius * ((math.atan2(x, turn_radius - y) - math.acos(min(cosine, 1))) % math.tau)


def path_ahead(velocity: Velocity, distance_m: float) -> list[Point]:
    """The centre's path over a distance, as a polyline from the origin."""
    speed = math.hypot(velocity.vx, velocity.vy)
    if speed == 0:
        return [(0.0, 0.0)]
    cos, sin = velocity.vx / speed, velocity.vy / speed
    turn = min(max(velocity.wz * distance_m / speed, -math.tau), math.tau)
    if abs(turn) < 1e-6:
        return [(0.0, 0.0), (distance_m * cos, distance_m * sin)]
    radius, steps = speed / velocity.wz, math.ceil(abs(turn) / _ARC_STEP_RAD)
    angles = (turn * step / steps for step in range(steps + 1))
    arc = ((radius * math.sin(angle), radius * (1 - math.cos(angle))) for angle in angles)
    return [(x * cos - y * sin, x * sin + y * cos) for x, y in arc]
