"""The read-only requests of the chassis' API."""

import math
from collections.abc import Callable
from typing import Any

from reins_mcp.errors import NoSolutionError
from reins_mcp.sim.part import Context
from reins_mcp.sim.parts.battery import Battery
from reins_mcp.sim.parts.path_follower import PathFollower, length
from reins_mcp.sim.parts.room import Room
from reins_mcp.sim.ros.geometry import Pose
from reins_mcp.sim.yunji.chassis import FLOOR, Chassis
from reins_mcp.sim.yunji.replies import Parameters, RefusedError, Reply, number

_DEVICES = ("sensor_core", "motor_core_right", "motor_core_left", "power_core", "laser", "IMU", "CAN")
_SENSED_M = 2.0


class Queries:
    """Answers read-only requests. `results` has a function for each API path."""

    def __init__(self, sim: Context) -> None:
        self._sim = sim
        self._chassis = chassis = sim.part(Chassis)
        self._plan = plan = sim.part(Room).floorplan
        name = sim.options.map.stem if sim.options.map else "flat"
        height, width = plan.cells.shape
        info = {"resolution": plan.resolution, "width": width, "height": height}
        info |= {"origin_x": plan.origin.x, "origin_y": plan.origin.y}
        self.results: dict[str, Callable[[Parameters], Any]] = {
            "/api/robot_status": lambda _: chassis.status(),
            "/api/robot_info": lambda _: {"product_id": "reins-sim"},
            "/api/markers/query_list": self._markers,
            "/api/markers/query_brief": lambda _: {
                name: f"{marker.key}-{marker.floor}" for name, marker in chassis.markers.items()
            },
            "/api/markers/count": lambda _: {"count": len(chassis.markers)},
            "/api/get_power_status": self._power,
            "/api/diagnosis/get_result": self._diagnosis,
            "/api/software/get_version": lambda _: "0.7.9" if chassis.is_old else "0.10.8",
            "/api/map/list": lambda _: {name: [FLOOR]},
            "/api/map/get_current_map": lambda _: {"map_name": name, "floor": str(FLOOR), "info": info},
            "/api/map/list_info": lambda _: {name: [{"floor": FLOOR, **info}]},
            "/api/get_planned_path": lambda _: {"path": chassis.path},
            "/api/map/accessible_point_query": self._accessible_point,
            "/api/map/distance_probe": self._probe,
        }

    async def make_plan(self, given: Parameters) -> Reply:
        """Handle `/api/make_plan`: return the path's length (m), or raise `RefusedError` if there is none."""
        start, goal = (
            Pose(number(given.get(f"{end}_x")), number(given.get(f"{end}_y"))) for end in ("start", "goal")
        )
        if {number(given.get("start_floor")), number(given.get("goal_floor"))} != {FLOOR}:
            raise RefusedError("GOAL_CAN_NOT_BE_REACHED")
        try:
            return {
                "results": {
                    "distance": round(length(await self._sim.part(PathFollower).plan(start, goal)), 3)
                }
            }
        except NoSolutionError:
            raise RefusedError("GOAL_CAN_NOT_BE_REACHED") from None

    def _markers(self, given: Parameters) -> Reply | None:
        floor = number(given["floor"]) if "floor" in given else None
        found = {}
        for name, ((x, y, yaw), marker_floor, key) in self._chassis.markers.items():
            if floor in (None, marker_floor):
                # A stored quaternion can have a negative w, and need not be of unit length.
                turn = {"x": 0, "y": 0, "z": -0.9 * math.sin(yaw / 2), "w": -0.9 * math.cos(yaw / 2)}
                pose = {"position": {"x": x, "y": y, "z": 0}, "orientation": turn}
                found[name] = {"marker_name": name, "floor": marker_floor, "key": key, "pose": pose}
        return found or None

    def _power(self, given: Parameters) -> Reply:
        percent, is_charging = self._sim.part(Battery).percent, self._sim.part(Battery).is_charging
        return {
            "battery_capacity": round(percent),
            "battery_current": 2.0 if is_charging else -0.8,
            "battery_voltage": round(23 + 0.06 * percent, 2),
            "charge_voltage": 29.4 * is_charging,
            "charger_connected_notice": is_charging,
            "head_current": 0.0,
        }

    def _diagnosis(self, given: Parameters) -> Reply:
        check = {"status": True, "time_stamp": self._sim.clock.now(), "total_count": 1, "success_count": 1}
        return dict.fromkeys(_DEVICES, check)

    def _accessible_point(self, given: Parameters) -> Reply:
        x, y = self._plan.roomy_point_near(number(given.get("x")), number(given.get("y")))
        return {"position": {"x": round(x, 3), "y": round(y, 3)}}

    def _probe(self, given: Parameters) -> Reply:
        x, y = number(given.get("x")), number(given.get("y"))
        cell = self._plan.cell(x, y)
        static = round(max(float(self._plan.clearance[cell]), 0), 3) if cell else -1
        is_sensed = math.dist((x, y), self._chassis.pose[:2]) + static < _SENSED_M
        return {"env_dist": {"obstacle": static if is_sensed else -1, "static": static}}
