# Reins with ROS 2, for robots on the same network. See docs/containers.md.
# BASE has one ROS 2 under /opt/ros, and a python3 of 3.11 or newer.
ARG BASE=docker.io/library/ros:jazzy-ros-base
FROM ${BASE}

# Reins can use only the interfaces that are installed here. Add those of your robot.
ARG ROS_PACKAGES="nav2-msgs control-msgs controller-manager-msgs moveit-msgs vision-msgs ackermann-msgs rmw-cyclonedds-cpp"
# Fast DDS would use shared memory for nodes on the same host, which a container does not share.
ENV FASTDDS_BUILTIN_TRANSPORTS=UDPv4

COPY LICENSE README.md pyproject.toml uv.lock /usr/src/reins/
COPY src /usr/src/reins/src
COPY containers/install.sh containers/entrypoint.sh /usr/src/reins/containers/
RUN bash /usr/src/reins/containers/install.sh $(for name in $ROS_PACKAGES; do echo "ros-$ROS_DISTRO-$name"; done)

ENV REINS_HOME=/var/lib/reins
VOLUME /var/lib/reins
USER 10001:10001
WORKDIR /home/reins
STOPSIGNAL SIGTERM
ENTRYPOINT ["/usr/local/bin/reins-entrypoint"]
CMD ["--target", "ros2"]
