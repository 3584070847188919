"""The topics of a fleet, twenty for each robot. Discovery has to ask about six of the twenty."""

PUBLISHED = {
    "odom": "nav_msgs/Odometry",
    "scan": "sensor_msgs/LaserScan",
    "image_raw": "sensor_msgs/Image",
    "battery_state": "sensor_msgs/BatteryState",
    "joint_states": "sensor_msgs/JointState",
    **{f"value_{number}": "std_msgs/Float64" for number in range(14)},
}
SUBSCRIBED = {"cmd_vel": "geometry_msgs/Twist"}
TOPICS_EACH = len(PUBLISHED) + len(SUBSCRIBED)
