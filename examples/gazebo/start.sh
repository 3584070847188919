#!/usr/bin/env bash
# Start Gazebo with the room, and bridge it to the ROS 2 that is sourced. Ctrl-C ends both.
# The arguments go to `gz sim`. Without a display it runs as a server.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
command -v gz >/dev/null || { echo "Gazebo's gz is not on the PATH. See docs/gazebo.md." >&2; exit 1; }
# Background jobs of a script ignore SIGINT.
trap 'trap - EXIT; trap "" TERM; kill -TERM 0; wait' EXIT
export GZ_IP=${GZ_IP:-127.0.0.1}

headless=()
[ -n "${DISPLAY:-}${WAYLAND_DISPLAY:-}" ] || headless=(-s --headless-rendering)
# Gazebo embeds the first Python on its PATH, which must be its own.
PATH=$(dirname "$(command -v gz)"):$PATH gz sim -r "${headless[@]}" "$@" "$here/room.sdf" &

if ros2 pkg prefix ros_gz_bridge >/dev/null 2>&1; then
    place() { ros2 run tf2_ros static_transform_publisher --frame-id base_link --child-frame-id "$@" & }
    place lidar --z 0.25
    place camera_optical --x 0.18 --z 0.2 --qx -0.5 --qy 0.5 --qz -0.5 --qw 0.5
    ros2 run ros_gz_bridge parameter_bridge \
        '/clock@rosgraph_msgs/msg/Clock[gz.msgs.Clock' '/cmd_vel@geometry_msgs/msg/Twist]gz.msgs.Twist' \
        '/odom@nav_msgs/msg/Odometry[gz.msgs.Odometry' '/tf@tf2_msgs/msg/TFMessage[gz.msgs.Pose_V' \
        '/scan@sensor_msgs/msg/LaserScan[gz.msgs.LaserScan' '/camera/image@sensor_msgs/msg/Image[gz.msgs.Image' \
        '/camera/depth_image@sensor_msgs/msg/Image[gz.msgs.Image' \
        '/camera/camera_info@sensor_msgs/msg/CameraInfo[gz.msgs.CameraInfo' &
else
    "${ROS_PYTHON:-python3}" "$here/bridge.py" "${GZ_PYTHON:-$(dirname "$(command -v gz)")/python3}" &
fi
wait -n
