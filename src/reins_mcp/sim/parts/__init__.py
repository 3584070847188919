"""The robot and its room, as independent parts. To add one, subclass `sim.part.Part` and list it here."""

# In the order in which they start. The name is what `--without` takes.
PARTS = {
    "room": "reins_mcp.sim.parts.room:Room",
    "base": "reins_mcp.sim.parts.base:Base",
    "driver": "reins_mcp.sim.parts.driver:Driver",
    "turtlesim": "reins_mcp.sim.parts.turtlesim:Turtlesim",
    "twist_mux": "reins_mcp.sim.parts.twist_mux:TwistMux",
    "lidar": "reins_mcp.sim.parts.lidar:Lidar",
    "battery": "reins_mcp.sim.parts.battery:Battery",
    "camera": "reins_mcp.sim.parts.camera:Camera",
    "detector": "reins_mcp.sim.parts.detector:Detector",
    "localization": "reins_mcp.sim.parts.localization:Localization",
    "pilot": "reins_mcp.sim.parts.pilot:Pilot",
    "nav2": "reins_mcp.sim.parts.nav2:Nav2",
    "move_base": "reins_mcp.sim.parts.move_base:MoveBase",
    "arm": "reins_mcp.sim.arm.body:Arm",
    "arm_controllers": "reins_mcp.sim.arm.controllers:ArmControllers",
    "controller_manager": "reins_mcp.sim.gimbal.controllers:ControllerManager",
    "gimbal": "reins_mcp.sim.gimbal.controller:Gimbal",
    "description": "reins_mcp.sim.parts.description:Description",
    "move_group": "reins_mcp.sim.arm.move_group:MoveGroup",
    "system": "reins_mcp.sim.parts.system:System",
    "chassis": "reins_mcp.sim.yunji.chassis:Chassis",
    "chassis_server": "reins_mcp.sim.yunji.server:Server",
    "rosapi": "reins_mcp.sim.bridge.rosapi:Rosapi",
    "rosbridge": "reins_mcp.sim.bridge.server:Rosbridge",
}
