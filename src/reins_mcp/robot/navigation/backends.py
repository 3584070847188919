"""Every kind of navigation."""

from collections.abc import Callable

from reins_mcp.robot.discovery.capability import Capability, require
from reins_mcp.robot.navigation.backend import Backend
from reins_mcp.robot.navigation.move_base import MoveBase
from reins_mcp.robot.navigation.nav2 import Nav2
from reins_mcp.robot.robot import Robot
from reins_mcp.robot.yunji.navigation import ChassisNavigation

# By the `backend` of the `navigation` capability.
BACKENDS: dict[str, Callable[[Robot, Capability], Backend]] = {
    "nav2": Nav2,
    "move_base": MoveBase,
    "yunji": ChassisNavigation,
}


async def open_backend(robot: Robot) -> Backend:
    navigation = require((await robot.discovery.current()).findings["navigation"])
    return BACKENDS[navigation.details["backend"]](robot, navigation)
