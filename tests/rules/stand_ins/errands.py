"""What an errand needs: a dock, a chassis with a charger, an arm that can pick, and a lifecycle node."""

import math
from importlib import resources

from tests.rules.stand_ins.arms import Arm, Gripper
from tests.rules.stand_ins.vehicles import Base, Chassis, Navigation

BLOCK = {
    "object_id": "block",
    "primitive_type": "box",
    "dimensions": [0.03, 0.03, 0.04],
    "pose": {"position": {"x": 0.25, "y": 0.08, "z": 0.19}},
    "replace": True,
}
BESIDE = {"x": 0.25, "y": -0.08, "z": 0.17}
_RANGES = ((-3.14, 3.14, 0.0), (-1.5, 1.5, -1.0), (-1.5, 1.4, 0.7), (-1.7, 1.97, 0.3))
"""Of each joint: its limits, and where it starts."""
_BATTERY = "sensor_msgs/msg/BatteryState"


class Docking(Navigation):
    """Nav2 with its docking server. The dock is at (`dock_x`, 0), and is staged 0.3 m before it."""

    def __init__(self, site, base=None, dock_x=0.9, **parameters):
        super().__init__(site, base or Base(site))
        self.dock_x, self.has_power, self.percent = dock_x, True, 80
        graph, node = self.graph, "/docking_server"
        given = {"docks": ["home"], "home.pose": [dock_x, 0.0, 0.0], "dock_prestaging_tolerance": 0.1}
        graph.declare(node, **given | {"dock_plugins": ["pad"], "pad.staging_x_offset": -0.3} | parameters)
        for name, kind, start in (("dock", "Dock", self._dock), ("undock", "Undock", self._undock)):
            self.action(
                node, f"/{name}_robot", f"nav2_msgs/action/{kind}Robot", "pose_goal", start, self._cancel
            )
        graph.stream("/base_driver", "/battery", _BATTERY, self._battery)

    @property
    def is_charging(self):
        return self.has_power and math.hypot(self._base.x - self.dock_x, self._base.y) < 0.1

    def _battery(self):
        status = 1 if self.is_charging else 2
        return {
            "header": self.graph.header(),
            "percentage": self.percent / 100,
            "power_supply_status": status,
        }

    def _dock(self, goal, _):
        self._start(goal, {"pose": {"pose": {"position": {"x": self.dock_x}}}})

    def _undock(self, goal, _):
        self._start(goal, {"pose": {"pose": {"position": {"x": self._base.x - 0.3}}}})


class ChargingChassis(Chassis):
    """Its markers are chargers, by name and x. `wall_x` is an obstacle that its probe tells of."""

    def __init__(self, site, chargers=(("pile", 0.5),)):
        super().__init__(site)
        self.chargers, self.has_power, self.percent, self.wall_x = dict(chargers), True, 80, 50.0
        self.graph.stream("/yunji", f"{self._STATUS}/power_percent", _BATTERY, self._battery)

    @property
    def is_charging(self):
        return self.has_power and any(math.hypot(self.x - x, self.y) < 0.1 for x in self.chargers.values())

    def answer(self, path, parameters):
        if path == "/api/map/distance_probe":
            gap = abs(self.wall_x - parameters["x"])
            return {"env_dist": {"obstacle": gap if gap < 2 else -1, "static": gap}}
        if path == "/api/markers/query_list":
            turn = {"x": 0, "y": 0, "z": 0, "w": 1}
            return {
                name: {
                    "floor": 1,
                    "key": 11,
                    "pose": {"position": {"x": x, "y": 0, "z": 0}, "orientation": turn},
                }
                for name, x in self.chargers.items()
            }
        return super().answer(path, parameters)

    def _start(self, request):
        return super()._start(
            {"location": [self.chargers[request["marker"]], 0]} if request.get("marker") else request
        )

    def _battery(self):
        return {
            "percentage": self.percent / 100,
            "present": True,
            "power_supply_status": 2 - self.is_charging,
        }

    def _status(self):
        return super()._status() | {"power_percent": self.percent, "charge_state": self.is_charging}


class Picker(Arm):
    """With the description of the simulator's arm, and `fingers`."""

    def __init__(self, site, jog_node="servo_node"):
        super().__init__(site, has_moveit=False, jog_node=jog_node)
        files = resources.files("reins_mcp.sim.arm")
        links = (files / "links.xml").read_text()
        site.texts["robot_description"] = f'<robot name="r"><link name="base_link"/>{links}</robot>'
        site.texts["robot_description_semantic"] = (files / "arm.srdf").read_text()
        self.fingers = Fingers(site)

    def _make_joints(self, site):
        return [
            site.joint(f"joint{number}", lower=lower, upper=upper, velocity=4.8, position=home)
            for number, (lower, upper, home) in enumerate(_RANGES, 1)
        ]


class Fingers(Gripper):
    """They stall at `blocked_at`, and their controller then aborts, as ros2_control's does by default."""

    blocked_at = 0.002

    def _make_joint(self, site):
        return site.joint("gripper_left_joint", lower=-0.011, upper=0.02, velocity=0.2)

    def _start(self, goal, message):
        wanted = message.get("command", {}).get("position", 0.0)
        self._stalls = wanted < self.blocked_at <= self.joints[0].position
        self.follow(goal, [(0.2, {self.joints[0].name: self.blocked_at if self._stalls else wanted})])

    def halt(self, status="canceled"):
        if self.goal and status == "succeeded" and self._stalls:
            goal, self.goal = self.goal, None
            self.graph.end_goal(goal, "aborted", {"stalled": True})
        super().halt(status)


class Lamp:
    """A lifecycle node. It fails the transitions in `failing`, and with `relapses` is inactive after any."""

    _LEADS = (
        ("unconfigured", 1, "inactive"),
        ("inactive", 2, "unconfigured"),
        ("inactive", 3, "active"),
        ("active", 4, "inactive"),
    )

    def __init__(self, owner):
        self.state, self.failing, self.relapses = "active", set(), False
        graph, kinds = owner.graph, "lifecycle_msgs/srv"
        graph.serve(
            "/lamp",
            "/lamp/get_state",
            f"{kinds}/GetState",
            lambda _: {"current_state": {"label": self.state}},
        )
        graph.serve(
            "/lamp", "/lamp/get_available_transitions", f"{kinds}/GetAvailableTransitions", self._offer
        )
        owner.service(
            "/lamp", "/lamp/change_state", f"{kinds}/ChangeState", "switch", self._change, controllers=[]
        )

    def _offer(self, _):
        offered = [
            {"id": number, "label": str(number)} for state, number, _ in self._LEADS if state == self.state
        ]
        return {"available_transitions": [{"transition": each} for each in offered]}

    def _change(self, request):
        number = request.get("transition", {}).get("id")
        ends = [end for state, each, end in self._LEADS if (state, each) == (self.state, number)]
        if succeeds := bool(ends) and number not in self.failing:
            self.state = "inactive" if self.relapses else ends[0]
        return {"success": succeeds}
