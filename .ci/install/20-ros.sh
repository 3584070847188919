#!/usr/bin/env bash
# ROS 2, and the interfaces that no package has, for the test robots. Everything goes into a cache folder.
# The ROS 2 wheels get an environment of their own because they re-execute every Python that starts in it.
set -euo pipefail
cd "$(dirname "$0")/../.."
cache=${XDG_CACHE_HOME:-$HOME/.cache}/reins-tests
if [ ! -d ../shared ]; then
    echo "../shared is not beside the checkout. It holds the test robots' interfaces, so the tests on real ROS will be skipped." >&2
    exit
fi
interfaces=$(realpath ../shared/interfaces)
# Debian has no ackermann_msgs. Its field lists are here, and serve both versions of ROS.
own=.ci/install/interfaces
mkdir -p "$cache"
exec 9>"$cache/lock" && flock 9

# once STEP ARGUMENT...: run a step unless it has been done with these arguments.
once() {
    local stamp
    stamp=$cache/done-$(echo "$*" | md5sum | cut -c-12)
    [ -e "$stamp" ] || { "$@"; touch "$stamp"; }
}

ros2_wheels() {
    local uv
    uv=$(command -v uv || { make -s .tools/uv/bin/uv >&2; echo .tools/uv/bin/uv; })
    "$uv" venv --quiet --allow-existing --python /usr/bin/python3 "$cache/ros2"
    "$uv" pip install --quiet --no-config --python "$cache/ros2/bin/python" "$@"
    # The wheels name the headers of the machine that built them.
    find "$cache/ros2/share" -name '*.cmake' -exec sed -i -E \
        -e 's#/opt/python/cp311-cp311/include/python3.11#/usr/include/python3.11#g' \
        -e "s#/[^;\"]*/site-packages/numpy/#$cache/ros2/lib/python3.11/site-packages/numpy/#g" {} +
}

# ros2_package NAME DEPENDENCIES FILE...
ros2_package() {
    local name=$1 dependencies=$2 source=$cache/build/$1 origin=$interfaces/ros2/$1
    shift 2
    [ ! -d "$own/$name" ] || origin=$own/$name
    rm -rf "$source" && mkdir -p "$source"
    (cd "$origin" && cp --parents "$@" "$source")
    cat >"$source/package.xml" <<XML
<package format="3">
  <name>$name</name><version>0.0.0</version><description>For tests</description>
  <maintainer email="tests@example.com">tests</maintainer><license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
XML
    cat >"$source/CMakeLists.txt" <<CMAKE
cmake_minimum_required(VERSION 3.20)
project($name)
foreach(package ament_cmake rosidl_default_generators $dependencies)
  find_package(\${package} REQUIRED)
endforeach()
rosidl_generate_interfaces($name $* DEPENDENCIES $dependencies)
ament_package()
CMAKE
    (
        export PATH=$cache/ros2/bin:$PATH AMENT_PREFIX_PATH=$cache/ros2
        cmake -S "$source" -B "$source/out" -G Ninja -DBUILD_TESTING=OFF -DCMAKE_PREFIX_PATH="$cache/ros2" \
            -DCMAKE_INSTALL_PREFIX="$cache/ros2" -DPython3_EXECUTABLE="$cache/ros2/bin/python" &&
            cmake --build "$source/out" --parallel 2 --target install
    ) >"$source/log" 2>&1 || { tail -40 "$source/log"; exit 1; }
}

once ros2_wheels 'ros-jazzy-rclpy[fastrtps]==7.1.6' catkin_pkg ninja ros-jazzy-std-srvs \
    ros-jazzy-{std,sensor,nav,geometry,test,diagnostic,trajectory,rosgraph}-msgs \
    ros-jazzy-{rosidl-default-generators,rosidl-core-generators,ament-package,python-cmake-module} \
    ros-jazzy-ament-cmake{,-ros,-gmock,-gtest,-pytest,-include-directories}
once ros2_package tf2_msgs geometry_msgs msg/TFMessage.msg
once ros2_package nav2_msgs 'geometry_msgs nav_msgs action_msgs' action/{NavigateToPose,ComputePathToPose}.action
once ros2_package control_msgs 'trajectory_msgs action_msgs' action/FollowJointTrajectory.action \
    msg/Joint{,Component}Tolerance.msg msg/{JointJog,MultiDOFCommand}.msg
once ros2_package controller_manager_msgs builtin_interfaces srv/ListControllers.srv \
    msg/{ControllerState,ChainConnection}.msg
once ros2_package ackermann_msgs std_msgs msg/AckermannDrive{,Stamped}.msg
once /usr/bin/python3 .ci/install/ros1_interfaces.py "$interfaces/ros1" "$cache/ros1" \
    control_msgs controller_manager_msgs rm_msgs
once /usr/bin/python3 .ci/install/ros1_interfaces.py "$own" "$cache/ros1" ackermann_msgs
