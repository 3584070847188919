"""Whether the robot knows where it is, by AMCL's own estimate."""

import math
import time

from reins_mcp.robot.feeds import Feed
from reins_mcp.robot.robot import Robot

ESTIMATE_TYPE = "geometry_msgs/msg/PoseWithCovarianceStamped"
SET_THE_POSE = "Ask the person to set its initial pose, or turn on the spot with move until it converges."
_LOST_SIGMA_M = 1.0
_WAIT_SEC = 1


async def open_estimates(robot: Robot, space: str) -> Feed | None:
    """Subscribe to `amcl_pose` in a namespace, or return None if there is no such topic.

    AMCL publishes only after some motion, so an old estimate is as good as a new one.
    """
    topic = f"{space}/amcl_pose"
    if (await robot.discovery.current(math.inf)).survey.topics.get(topic) != ESTIMATE_TYPE:
        return None
    feed = await robot.feeds.open(topic, ESTIMATE_TYPE)
    if feed.latest is None:
        await feed.next(feed.opened + _WAIT_SEC - time.monotonic())
    return feed


def why_lost(estimates: Feed | None) -> str | None:
    """A sentence that says why the latest estimate is too uncertain to use, or None if it is not."""
    if not (estimates and (reading := estimates.latest)):
        return None
    covariance = reading.message["pose"]["covariance"]
    variances = [covariance[0], covariance[7]]
    is_known = all(each is not None and math.isfinite(each) for each in variances)
    sigma = math.sqrt(max(0, *variances)) if is_known else math.inf
    if sigma <= _LOST_SIGMA_M:
        return None
    return (
        f"The robot is lost, or not sure where it is: {estimates.topic} has a standard deviation of "
        f"{sigma:.1f} m, over the limit of {_LOST_SIGMA_M:g} m."
    )


async def why_robot_lost(robot: Robot) -> str | None:
    """Return why this robot's AMCL estimate is too uncertain to use, or None if it is not.

    It is None too if the robot has no AMCL. No navigation needs to be running.
    """
    survey = (await robot.discovery.current(math.inf)).survey
    spaces = [
        t.removesuffix("/amcl_pose") for t in survey.of_type([ESTIMATE_TYPE]) if t.endswith("/amcl_pose")
    ]
    own = [space for space in spaces if (survey.own_topic or "/").startswith(f"{space}/") or len(spaces) == 1]
    return why_lost(await open_estimates(robot, max(own, key=len))) if own else None
