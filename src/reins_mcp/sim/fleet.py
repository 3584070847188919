"""`--robots`: several robots in one room and one graph. Each has physics of its own."""

import copy
from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import Any

from reins_mcp.errors import InvalidArgumentError
from reins_mcp.sim.part import Mjcf, Part
from reins_mcp.sim.parts import PARTS
from reins_mcp.sim.parts.base import Base
from reins_mcp.sim.ros.geometry import Pose
from reins_mcp.sim.simulation import Simulation

STARTS = [(x, y, 0.0) for x in (0.0, -1.2, 1.2) for y in (0.0, 1.2, -1.2)]
_SHARED = ("system", "rosapi", "rosbridge")
_PERIOD_SEC = 0.02
_BODY = (
    '<body name="robot{0}" mocap="true" pos="0 0 -5">'
    '<geom name="robot{0}" type="cylinder" size=".16 .1" rgba=".2 .2 .22 1"/></body>'
)


class Neighbours(Part):
    """The other robots, each as a cylinder that the lidar and the camera see and the base runs into."""

    def mjcf(self) -> Mjcf:
        """Return one cylinder for each robot, under the floor until `place` moves it."""
        return Mjcf(world="".join(_BODY.format(number) for number in range(1, self.sim.options.robots + 1)))

    def place(self, number: int, base: Pose) -> None:
        """Move the cylinder of robot `number` (from 1) to that robot's base pose in the room."""
        physics, centre = self.sim.physics, base.then(Pose(-0.064))
        position = physics.data.mocap_pos[physics.model.body(f"robot{number}").mocapid[0]]
        if abs(position - (centre.x, centre.y, 0.11)).max() > 0.001:
            position[:] = centre.x, centre.y, 0.11
            physics.refresh()


class SimulatedFleet(Simulation):
    """Several simulated robots that share this simulation's graph, clock and rosbridge."""

    def __init__(self, options: Namespace, more_parts: Sequence[type[Part]] = ()) -> None:
        if (
            options.dialect == "yunji"
            or options.turtlesim
            or options.map
            or options.start
            or options.namespace
        ):
            raise InvalidArgumentError(
                "--robots does not go with --as yunji, --turtlesim, --map, --start or --namespace.",
                "Leave that out.",
            )
        if not 1 <= options.robots <= len(STARTS):
            raise InvalidArgumentError(f"The room has space for 1 to {len(STARTS)} robots.", "Ask for fewer.")
        self.members: list[Simulation] = []
        super().__init__(_with(options, without=[name for name in PARTS if name not in _SHARED]), more_parts)
        for number, start in enumerate(STARTS[: options.robots], 1):
            without = [*options.without, *_SHARED, "workbench"]
            own = _with(
                options, without=without, start=start, namespace=f"/robot{number}", seed=options.seed + number
            )
            self.members.append(Simulation(own, [Neighbours], self))
        self._place_neighbours()
        self.clock.every(_PERIOD_SEC, self._place_neighbours)

    def integrate(self, start: int, end: int) -> None:
        """Advance the physics of every robot from tick `start` to tick `end`."""
        for member in self.members:
            member.integrate(start, end)

    def reset(self) -> None:
        """Reset the shared parts and every robot."""
        super().reset()
        for member in self.members:
            member.reset()

    def control_commands(self) -> dict[str, Callable[..., dict[str, Any] | None]]:
        """Return the shared orders and the robots' own, which take a `robot` number (default 1)."""

        def of_a_member(name: str) -> Callable[..., dict[str, Any] | None]:
            return lambda robot=1, **arguments: self._member(int(robot)).control_commands()[name](**arguments)

        own = {name: order for name, order in super().control_commands().items() if name != "state"}
        return {name: of_a_member(name) for name in self.members[0].control_commands()} | own

    def _member(self, number: int) -> Simulation:
        if not 1 <= number <= len(self.members):
            raise ValueError(f"robot must be from 1 to {len(self.members)}, not {number}.")
        return self.members[number - 1]

    def _place_neighbours(self) -> None:
        poses = [member.part(Base).pose for member in self.members]
        for member in self.members:
            for number, (other, pose) in enumerate(zip(self.members, poses, strict=True), 1):
                if other is not member:
                    member.part(Neighbours).place(number, pose)


def _with(options: Namespace, **changes: Any) -> Namespace:
    changed = copy.copy(options)
    vars(changed).update(changes)
    return changed
