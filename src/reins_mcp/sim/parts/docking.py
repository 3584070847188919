"""Nav2's docking server, as in Jazzy, for the one dock."""

import functools
from argparse import Namespace

from reins_mcp.errors import NoSolutionError, RobotError
from reins_mcp.sim.part import Part
from reins_mcp.sim.parts.battery import Battery
from reins_mcp.sim.parts.driver import send_twist, twist_type
from reins_mcp.sim.parts.lifecycle import Lifecycle
from reins_mcp.sim.parts.localization import Localization
from reins_mcp.sim.parts.path_follower import PathFollower
from reins_mcp.sim.places import STATIONS
from reins_mcp.sim.ros.actions import Goal
from reins_mcp.sim.ros.geometry import Pose
from reins_mcp.sim.ros.payloads import Message

STAGING = Pose(-0.7)
_CHARGE_SEC = 2.0
_NOT_IN_DB, _FAILED_TO_STAGE, _FAILED_TO_CONTROL, _FAILED_TO_CHARGE = 901, 903, 905, 906


class Docking(Part):
    """The `docking_server` lifecycle node, which drives to the staging pose and then onto the dock."""

    dialects = ("ros2",)

    @classmethod
    def wanted(cls, options: Namespace) -> bool:
        """Also require the built-in room, Nav2 with the parts that it needs, and the battery."""
        needs = {"localization", "pilot", "nav2", "battery"}
        return super().wanted(options) and not options.map and not needs & set(options.without)

    def start(self) -> None:
        """Declare the dock's parameters, and offer the `dock_robot` and `undock_robot` actions."""
        sim, node = self.sim, self.sim.node("docking_server")
        self._follower, self._battery, self._localization = (
            sim.part(PathFollower),
            sim.part(Battery),
            sim.part(Localization),
        )
        output = node.publisher("nav_vel" if sim.options.twist_mux else "cmd_vel", twist_type(sim))
        self._drive = functools.partial(send_twist, sim, output)
        for name, value in {
            "docks": ["dock"],
            "dock.type": "charger",
            "dock.frame": "map",
            "dock.pose": list(STATIONS["dock"]),
            "dock_plugins": ["charger"],
            "charger.staging_x_offset": STAGING.x,
        }.items():
            node.parameter(name, value, read_only=True)
        lifecycle = Lifecycle(node)
        for action, kind, execute in (("dock", "Dock", self._dock), ("undock", "Undock", self._undock)):
            node.action(
                f"{action}_robot", f"nav2_msgs/action/{kind}Robot", execute, lambda _: lifecycle.refusal()
            )

    def _locate(self) -> Pose | None:
        return self._localization.pose

    async def _dock(self, goal: Goal) -> Message:
        request = goal.request
        known = Pose(*STATIONS["dock"]) if request["dock_id"] == "dock" else None
        dock = known if request["use_dock_id"] else self._localization.on_map(request["dock_pose"])
        if dock is None:
            raise RobotError("There is no such dock.", error_code=_NOT_IN_DB)
        if self._battery.is_docked:
            return {"success": True}
        code = _FAILED_TO_STAGE
        try:
            if request["navigate_to_staging_pose"]:
                path = await self._follower.plan(self._locate(), dock.then(STAGING))
                await self._follower.follow(path, dock.yaw, self._locate, self._drive, lambda *_: None)
            code = _FAILED_TO_CONTROL
            await self._follower.approach_slowly(dock, self._locate, self._drive)
        except NoSolutionError as error:
            raise RobotError(str(error), error_code=code) from error
        if not self._battery.is_charging:
            await self.sim.clock.sleep(_CHARGE_SEC)
            raise RobotError("It does not charge.", error_code=_FAILED_TO_CHARGE)
        return {"success": True}

    async def _undock(self, goal: Goal) -> Message:
        if not (self._battery.is_docked and (pose := self._locate())):
            raise RobotError("The robot is on no dock.")
        try:
            await self._follower.approach_slowly(pose.then(STAGING), self._locate, self._drive)
        except NoSolutionError as error:
            raise RobotError(str(error), error_code=_FAILED_TO_CONTROL) from error
        return {"success": True}
