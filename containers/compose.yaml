# Gazebo, Nav2 and Reins, which serves MCP at http://127.0.0.1:8765/mcp. See docs/containers.md.
# Keep them on Compose's own network: Reins runs in sim mode here, and must not discover a real robot.
name: reins

x-simulation: &simulation
  build:
    context: ..
    dockerfile: containers/gazebo.Containerfile
    args:
      BASE: ${ROS_BASE:-docker.io/library/ros:jazzy-ros-base}
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  gazebo:
    <<: *simulation

  nav2:
    <<: *simulation
    command: [ros2, launch, /opt/room/room.launch.xml]
    depends_on: [gazebo]

  reins:
    build:
      context: ..
      dockerfile: containers/ros2.Containerfile
      args:
        BASE: ${ROS_BASE:-docker.io/library/ros:jazzy-ros-base}
    command: [--config, /etc/reins.yaml, --http, "0.0.0.0:8765"]
    environment:
      REINS_HTTP_TOKEN: ${REINS_HTTP_TOKEN:?set it to a secret, such as the output of openssl rand -hex 32}
    ports: ["127.0.0.1:8765:8765"]
    volumes:
      - home:/var/lib/reins
      - ./gazebo/reins.yaml:/etc/reins.yaml:ro
    # Compose stops Reins first, so the robot is still there to receive its stop.
    depends_on: [gazebo, nav2]
    stop_grace_period: 15s
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  home:
