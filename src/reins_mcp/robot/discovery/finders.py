"""Every capability that is looked for."""

from collections.abc import Awaitable, Callable

from reins_mcp.robot.discovery import arm, base, cameras, gimbal, navigation, sensors
from reins_mcp.robot.discovery.capability import Finding
from reins_mcp.robot.discovery.survey import Survey

FINDERS: tuple[Callable[[Survey], Awaitable[Finding]], ...] = (
    base.find_base,
    sensors.find_odometry,
    sensors.find_scan,
    sensors.find_battery,
    cameras.find_camera,
    cameras.find_object_detection,
    sensors.find_transforms,
    sensors.find_simulated_time,
    navigation.find_navigation,
    navigation.find_map,
    arm.find_arm,
    gimbal.find_gimbal,
)
