"""The settings: their schema, their defaults, and what a file and each environment variable set."""

import os
from unittest.mock import patch

from reins_mcp.settings.home import home_folder
from reins_mcp.settings.loading import load_settings
from reins_mcp.settings.sections import Settings
from tests.released.schemas import normalized
from tests.released.shapes import exactly

# Each variable with a value, and the setting that it changes.
VARIABLES = (
    ("REINS_TARGET", "sim:ros1", "target.url"),
    ("ROSBRIDGE_URL", "ws://robot.example:9090", "target.url"),
    ("REINS_MODE", "unpowered", "target.mode"),
    ("TARGET_MODE", "sim", "target.mode"),
    ("ROSBRIDGE_MCP_READONLY", "1", "target.mode"),
    ("ROBOT_TYPE", "hero", "target.robot_type"),
    ("ROS_DISTRO_SETUP", "/opt/ros/jazzy/setup.bash", "target.setup"),
    ("ROS_MCP_BASE_FRAME", "base_footprint", "base.frame"),
)
# The forms that the code checks or converts beyond what the schema says.
FILE = """
Target: {URL: "ssh://ubuntu@robot.example", mode: Real, env: {ROS_DOMAIN_ID: 7}}
approval: {method: TOKEN}
safety:
  require_scan: true
  geofence: {polygon: [[0, 0], [4, 0], [4, 3.5]]}
  deny: ["/shooter/*"]
  bounds: {lift/command: {fields: {data: [0, 0.4]}, stop: {data: 0}}}
base: {cmd_vel_topic: nav_vel}
navigation: {places: {front door: [1, 2, 0.5]}}
vision:
arm:
  joint_limits: {joint1: {lower: -1, velocity: 0.5}}
  obstacles: {table: {type: Box, dimensions: [1, 1, 0.1], position: [0, 0, -0.1]}}
"""


async def settings(folder):
    return {"settings": normalized(Settings.model_json_schema())}


async def loading(folder):
    def loaded(environment, **flags):
        return load_settings(environment, **flags).model_dump(mode="json")

    shapes = {"no settings": exactly(loaded({}))}
    for target in (
        "sim",
        "ros2",
        "ros1",
        "none",
        "wss://robot.example",
        "sim:yunji",
        "yunji://robot.example",
    ):
        found = load_settings({}, target=target)
        limits = {
            "max_linear_mps": found.safety.max_linear_mps,
            "max_angular_rps": found.safety.max_angular_rps,
        }
        shapes[f"--target {target}"] = exactly({"mode": found.mode, **limits})
    for variable, value, setting in VARIABLES:
        section, key = setting.split(".")
        shapes[f"{variable}={value}"] = exactly({setting: loaded({variable: value})[section][key]})

    (folder / "reins.yaml").write_text(FILE)
    environment = {"REINS_CONFIG": str(folder / "reins.yaml")}
    found = load_settings(environment).model_dump(mode="json", exclude_unset=True)
    shapes["REINS_CONFIG=a file"] = exactly(found)
    environment |= {"REINS_TARGET": "ros1", "ROSBRIDGE_URL": "ros2", "REINS_MODE": "sim"}
    for name, flags in (("the environment", {}), ("flags", {"target": "none", "mode": "sim"})):
        target = loaded(environment, **flags)["target"]
        shapes[f"{name} over a file"] = exactly({"url": target["url"], "mode": target["mode"]})

    for value in ("", "/var/lib/reins"):
        with patch.dict(os.environ, {"HOME": "/home/user", "REINS_HOME": value}):
            shapes[f"REINS_HOME={value}"] = exactly(str(home_folder()))
    return shapes
