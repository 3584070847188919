# Gazebo with the example's room and robot, and Nav2 for that robot. compose.yaml runs both from this image.
# BASE is an official ROS 2 image, whose entry point sources ROS.
ARG BASE=docker.io/library/ros:jazzy-ros-base
FROM ${BASE}

RUN apt-get update -qq \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        "ros-$ROS_DISTRO-ros-gz-sim" "ros-$ROS_DISTRO-ros-gz-bridge" "ros-$ROS_DISTRO-navigation2" \
        libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 reins \
    && useradd --uid 10001 --gid reins --create-home reins

COPY examples/gazebo /opt/room/gazebo
COPY containers/gazebo tests/stacks/navigation/nav2.launch.xml tests/stacks/navigation/nav2.yaml /opt/room/
RUN python3 /opt/room/make_map.py /opt/room/gazebo/room.sdf /opt/room/map.yaml && chmod -R a+rX /opt/room

# Containers do not share memory.
ENV FASTDDS_BUILTIN_TRANSPORTS=UDPv4
USER 10001:10001
WORKDIR /home/reins
CMD ["/opt/room/gazebo/start.sh"]
