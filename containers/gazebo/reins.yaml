# Reins in compose.yaml. Mode sim asks for no approval, so never use this file with hardware.
target: {url: ros2, mode: sim}
base: {radius_m: 0.23}
# Gazebo renders on the processor here, and its sensors can be late.
safety: {odom_stale_sec: 2, sensor_stale_sec: 3}
navigation:
  places:
    middle: [0, 0, 0]
    couch: [0.4, -1.5, -1.57]
    shelf: [-1.2, 1.9, 1.57]
