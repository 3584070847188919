"""The controllers of ros_control and ros2_control, as their managers list them."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from reins_mcp.errors import CapabilityUnavailableError, InvalidArgumentError, NotReadyError, not_found
from reins_mcp.links.writes import Message, Request
from reins_mcp.messages.names import namespace, resolve_name
from reins_mcp.robot.robot import Robot

SERVICES = "controller_manager_msgs/srv"
LIST_SEC = 5


@dataclass(frozen=True)
class Controller:
    """One loaded controller, as its manager's `list_controllers` service reports it."""

    name: str
    type: str
    state: str
    claimed: Sequence[str]
    """Its joints, or on ROS 2 its command interfaces."""
    namespace: str
    """Where its topics and parameters are."""

    @property
    def running(self) -> bool:
        """Whether its state is `running` (ROS 1) or `active` (ROS 2)."""
        return self.state in ("running", "active")

    def describe(self) -> dict[str, Any]:
        """Its fields and `running`, for a tool's result."""
        return dataclasses.asdict(self) | {"running": self.running}


async def managers(robot: Robot) -> list[str]:
    """The names of the controller managers, found by their `list_controllers` services."""
    await robot.link.settle()
    services = await (await robot.link.reader()).services()
    return sorted(namespace(service) for service in services if service.endswith("/list_controllers"))


async def choose_manager(robot: Robot, wanted: str | None) -> str:
    """The controller manager named `wanted`, or else the only one. Raises if there is no such choice."""
    found = await managers(robot)
    if not found:
        raise CapabilityUnavailableError(
            "No controller manager is running.", "Launch the robot's hardware node, or its simulation."
        )
    if wanted and resolve_name(wanted) not in found:
        raise not_found("controller manager", wanted, found, f"There are: {', '.join(found)}.")
    if not wanted and len(found) > 1:
        raise InvalidArgumentError(
            f"There are several controller managers: {', '.join(found)}.", "Give controller_manager."
        )
    return resolve_name(wanted) if wanted else found[0]


async def controllers_of(robot: Robot, manager: str) -> list[Controller]:
    """Ask one controller manager for its loaded controllers."""
    request = Request(f"{manager}/list_controllers", f"{SERVICES}/ListControllers", {})
    return [_controller(manager, each) for each in (await robot.link.query(request, LIST_SEC))["controller"]]


async def all_controllers(robot: Robot) -> list[Controller]:
    """The loaded controllers of every controller manager in the graph."""
    return [each for manager in await managers(robot) for each in await controllers_of(robot, manager)]


def _controller(manager: str, listed: Message) -> Controller:
    joints = [joint for claim in listed.get("claimed_resources", ()) for joint in claim["resources"]]
    name = listed["name"]
    space = name if name.startswith("/") else f"{namespace(manager)}/{name}"
    return Controller(name, listed["type"], listed["state"], listed.get("claimed_interfaces", joints), space)


async def require_running(robot: Robot, topic: str) -> None:
    """Raise if a manager lists the controller of this command topic as stopped."""
    for controller in await all_controllers(robot):
        if controller.namespace == namespace(topic) and not controller.running:
            raise NotReadyError(
                f"{controller.name} is {controller.state}, so a command on {topic} would do nothing now, and "
                "might act when it is started.",
                f"Call switch_controller with start_controllers=[{controller.name!r}].",
            )
