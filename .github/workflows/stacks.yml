name: Stacks

on:
  workflow_dispatch:
  schedule:
    - cron: "0 3 * * 1"

permissions:
  contents: read

jobs:
  stacks:
    name: ${{ matrix.distro }} ${{ matrix.rmw }}
    runs-on: ubuntu-latest
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - {distro: noetic, rmw: ""}
          - {distro: humble, rmw: rmw_fastrtps_cpp}
          - {distro: humble, rmw: rmw_cyclonedds_cpp}
          - {distro: jazzy, rmw: rmw_fastrtps_cpp}
          - {distro: jazzy, rmw: rmw_cyclonedds_cpp}
          - {distro: jazzy, rmw: rmw_zenoh_cpp}
    container:
      image: ros:${{ matrix.distro }}-ros-base
      # Each suite runs in a network namespace.
      options: --privileged --init
    defaults:
      run:
        shell: bash
    env:
      DEBIAN_FRONTEND: noninteractive
      DISTRO: ${{ matrix.distro }}
      RMW_IMPLEMENTATION: ${{ matrix.rmw }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install the stacks
        run: |
          if [ "$DISTRO" = noetic ]; then
            stacks=(navigation ros-control ros-controllers moveit)
          else
            stacks=(navigation2 ros2-control ros2-controllers moveit "${RMW_IMPLEMENTATION//_/-}")
          fi
          apt-get update -qq
          apt-get install -y -qq cmake g++ iproute2 make python3-venv "${stacks[@]/#/ros-$DISTRO-}"
      # In CI a skip is a failure, so only the suites of this version of ROS are chosen.
      - name: Run their suites
        env:
          PYTEST_ADDOPTS: >-
            -k "${{ matrix.distro == 'noetic' && 'move_base or ros_control or moveit1' || 'nav2 or ros2_control or moveit2' }}"
        run: |
          # shellcheck source=/dev/null
          source "/opt/ros/$DISTRO/setup.bash"
          make stacks
