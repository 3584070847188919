"""A method for each tool. `make reference` writes this file from the tools' own definitions."""

# ruff: noqa
# fmt: off

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Generic, Literal, TypeVar

R = TypeVar("R")


class Tools(ABC, Generic[R]):
    """In a fleet, `robot` names the robot. With no `wait_sec`, a command returns when it has ended."""

    @abstractmethod
    def call(self, tool: str, /, **arguments: Any) -> R:
        """Call a tool by its name."""

    def _pass(self, tool: str, given: dict[str, Any]) -> R:
        return self.call(tool, **{name: value for name, value in given.items() if name != "self"})

    def get_command_status(
        self,
        command_id: str,
        *,
        wait_sec: float = 0,
        explain: bool = False,
        robot: str | None = None,
    ) -> R:
        """A command's state, and its result once `done`.

        Args:
            command_id: An id, or `latest`.
            wait_sec: Wait this long for it to end.
            explain: Add a timeline and a plot of why it stopped.
        """
        return self._pass("get_command_status", locals())

    def cancel_command(self, command_id: str, *, robot: str | None = None) -> R:
        """Cancel one command (or `latest`) and send its stop. Always allowed.
        """
        return self._pass("cancel_command", locals())

    def list_robots(self, *, robot: str | None = None) -> R:
        """Every robot: its name, mode, pose, battery and running commands. Null is unknown.
        """
        return self._pass("list_robots", locals())

    def run_mission(
        self,
        steps: Sequence[Mapping[str, Any]],
        *,
        repeat: int = 1,
        on_failure: Literal["stop", "continue"] = "stop",
        dry_run: bool = False,
        confirm_token: str | None = None,
        wait_sec: float | None = None,
        timeout_sec: float | None = None,
        robot: str | None = None,
    ) -> R:
        """Run several tool calls (motions, readings, wait_for) in order on one approval. All are checked
        before anything moves, and each again at its turn. stop ends them all. Gives each step's result and
        picture.

        Args:
            repeat: How many times in all.
            dry_run: Give the summary and the route, and do not move.
            confirm_token: From PENDING_CONFIRMATION.
            wait_sec: Return by then; the command goes on.
            timeout_sec: Stop the command by then.
        """
        return self._pass("run_mission", locals())

    def preflight(self, *, robot: str | None = None) -> R:
        """Check the link, the host, TF, clocks, sensors, lifecycle nodes, /diagnostics, competing publishers,
        and what a lost network would do. Gives remedies; changes nothing.
        """
        return self._pass("preflight", locals())

    def configure_target(
        self,
        *,
        target: str | None = None,
        mode: str | None = None,
        ssh_host: str | None = None,
        confirm_token: str | None = None,
        robot: str | None = None,
    ) -> R:
        """Change the robot or the mode. It stops everything first, and voids tokens and plans. A person must
        approve, except for a stricter mode or the built-in simulator.

        Args:
            target: ws://HOST:PORT, ros1, ros2, ssh://USER@HOST, yunji://HOST, sim or none.
            mode: readonly, unpowered, real or sim.
            ssh_host: With ws://, where launches run.
            confirm_token: From PENDING_CONFIRMATION.
        """
        return self._pass("configure_target", locals())

    def get_capabilities(self, *, robot: str | None = None) -> R:
        """What this robot can do, the mode, the limits, and its `components`. If several fit a tool, name one
        in `component`. Call this first.
        """
        return self._pass("get_capabilities", locals())

    def get_state(
        self,
        *,
        frame: str | None = None,
        component: str | None = None,
        robot: str | None = None,
    ) -> R:
        """The base's pose and velocity, the battery, and the running commands.

        Args:
            frame: Give the pose in this TF frame, such as map. By default the odometry's.
        """
        return self._pass("get_state", locals())

    def stop(self, *, robot: str | None = None) -> R:
        """Stop the robot now: cancel every command and goal, whoever sent it, and halt every component.
        Always allowed. `stopped` is measured, or null if something cannot be.
        """
        return self._pass("stop", locals())

    def emergency_stop(self, *, robot: str | None = None) -> R:
        """Stop, and refuse every write until release_emergency_stop, also after a restart. It is no
        substitute for the hardware stop.
        """
        return self._pass("emergency_stop", locals())

    def release_emergency_stop(self, *, confirm_token: str | None = None, robot: str | None = None) -> R:
        """Allow writes again after emergency_stop. Needs approval. Nothing resumes.

        Args:
            confirm_token: From PENDING_CONFIRMATION.
        """
        return self._pass("release_emergency_stop", locals())

    def wait_for(
        self,
        topic: str,
        field: str,
        *,
        above: float | None = None,
        below: float | None = None,
        equals: bool | float | str | None = None,
        for_sec: float = 0,
        timeout_sec: float = 30,
        robot: str | None = None,
    ) -> R:
        """Wait until a field of a topic is above, below or equal to a value.

        Args:
            field: A path, such as twist.twist.linear.x.
            for_sec: It must stay so for this long.
        """
        return self._pass("wait_for", locals())

    def get_logs(
        self,
        *,
        level: Literal["debug", "info", "warn", "error", "fatal"] = "info",
        node: str | None = None,
        contains: str | None = None,
        max_messages: int = 50,
        robot: str | None = None,
    ) -> R:
        """rosout, newest first, and diagnostics. They are collected from the first call on. Earlier lines
        appear only if latched.

        Args:
            level: The lowest severity.
        """
        return self._pass("get_logs", locals())

    def list_nodes(self, *, robot: str | None = None) -> R:
        """The running nodes.
        """
        return self._pass("list_nodes", locals())

    def list_services(self, *, filter: str | None = None, robot: str | None = None) -> R:
        """The services and the actions. get_interface gives the fields of one.

        Args:
            filter: Only names that contain this. Without it, rosapi and standard node services are hidden.
        """
        return self._pass("list_services", locals())

    def get_node_info(self, node: str, *, robot: str | None = None) -> R:
        """What a node publishes, subscribes to and serves.
        """
        return self._pass("get_node_info", locals())

    def get_interface(self, type: str, *, robot: str | None = None) -> R:
        """The fields and constants of a message, service or action.

        Args:
            type: Such as geometry_msgs/Twist, or the name of a topic, service or action, with its leading /.
        """
        return self._pass("get_interface", locals())

    def get_param(
        self,
        *,
        param_name: str | None = None,
        node: str | None = None,
        robot: str | None = None,
    ) -> R:
        """A parameter with its range and description. Give only `node` for all of its parameters, or nothing
        for an overview.
        """
        return self._pass("get_param", locals())

    def list_topics(self, *, filter: str | None = None, robot: str | None = None) -> R:
        """The topics and their types.

        Args:
            filter: Only those whose name or type contains this.
        """
        return self._pass("list_topics", locals())

    def echo_topic(
        self,
        topic: str,
        *,
        max_messages: int = 1,
        duration_sec: float | None = None,
        fields: Sequence[str] | None = None,
        timeout_sec: float | None = None,
        robot: str | None = None,
    ) -> R:
        """Read a topic: its latest message, or a series with its rate and each field's statistics.

        Args:
            max_messages: How many messages to return.
            duration_sec: Listen this long; the statistics cover all of it.
            fields: Only these paths, such as twist.twist.linear.x.
            timeout_sec: Give up after this long (default 5, or duration_sec).
        """
        return self._pass("echo_topic", locals())

    def get_topic_info(self, topic: str, *, robot: str | None = None) -> R:
        """A topic's type, publishers, subscribers, QoS, rate and bandwidth. `problems` says why it is silent
        or why a subscriber gets nothing.
        """
        return self._pass("get_topic_info", locals())

    def get_tf_tree(
        self,
        *,
        source: str | None = None,
        target: str | None = None,
        duration_sec: float = 1.5,
        robot: str | None = None,
    ) -> R:
        """The TF frames. With two frames, `transform` is the pose of `source` in `target`.

        Args:
            duration_sec: How long to listen; frames published less often are missed.
        """
        return self._pass("get_tf_tree", locals())

    def get_camera_image(
        self,
        *,
        topic: str | None = None,
        max_width_px: int = 640,
        timeout_sec: float = 5,
        robot: str | None = None,
    ) -> R:
        """The camera's latest picture. A depth topic is drawn with its scale in metres.
        """
        return self._pass("get_camera_image", locals())

    def get_laser_scan(
        self,
        *,
        topic: str | None = None,
        include_raw_ranges: bool = False,
        robot: str | None = None,
    ) -> R:
        """The nearest and farthest obstacle, and the nearest in each of eight sectors. Ranges are from the
        lidar; angles are counter-clockwise from the base's front. Do not treat an unknown sector as free.
        """
        return self._pass("get_laser_scan", locals())

    def get_map(
        self,
        *,
        topic: str | None = None,
        radius_m: float | None = None,
        robot: str | None = None,
    ) -> R:
        """A picture of the map with axes in metres, the robot, its scan, its path, places, zones and
        geofence.

        Args:
            topic: Another occupancy grid, such as a costmap.
            radius_m: Show only this far round the robot.
        """
        return self._pass("get_map", locals())

    def save_map(self, *, output_path: str | None = None, robot: str | None = None) -> R:
        """Write the robot's map as map_server's YAML and PGM, on the machine that runs Reins.
        """
        return self._pass("save_map", locals())

    def detect_objects(
        self,
        *,
        labels: Sequence[str] | None = None,
        topic: str | None = None,
        robot: str | None = None,
    ) -> R:
        """The objects in the camera's view, with distance and position where depth or lidar measures them,
        and the picture. An object that is not listed may still be there.

        Args:
            labels: Only these, such as cup.
            topic: A camera or vision_msgs detections.
        """
        return self._pass("detect_objects", locals())

    def move(
        self,
        direction: Literal["forward", "backward", "left", "right", "rotate_left", "rotate_right", "arc_left", "arc_right"],
        *,
        distance_m: float | None = None,
        angle_deg: float | None = None,
        speed_mps: float | None = None,
        speed_rps: float | None = None,
        duration_sec: float | None = None,
        component: str | None = None,
        radius_m: float | None = None,
        confirm_token: str | None = None,
        wait_sec: float | None = None,
        timeout_sec: float | None = None,
        robot: str | None = None,
    ) -> R:
        """Drive straight by distance_m, turn on the spot by angle_deg, or drive an arc of radius_m through
        angle_deg, measured by odometry. It stops for obstacles but does not go round them. left and right are
        sideways, for holonomic bases.

        Args:
            duration_sec: Move for this long (at most 2 s), not by distance or angle.
            confirm_token: From PENDING_CONFIRMATION.
            wait_sec: Return by then; the command goes on.
            timeout_sec: Stop the command by then.
        """
        return self._pass("move", locals())

    def navigate(
        self,
        *,
        x: float | None = None,
        y: float | None = None,
        yaw: float | None = None,
        frame: str | None = None,
        place: str | None = None,
        dry_run: bool = False,
        component: str | None = None,
        via: Sequence[str | Mapping[str, Any]] | None = None,
        object: str | None = None,
        stand_off_m: float | None = None,
        confirm_token: str | None = None,
        wait_sec: float | None = None,
        timeout_sec: float | None = None,
        robot: str | None = None,
    ) -> R:
        """Go to (x, y), a named place or an object with the robot's own navigation, avoiding obstacles.

        Args:
            yaw: The final heading in radians. By default the place's, or any.
            frame: By default the map's. With base_link, x is ahead of the robot and y to its left.
            dry_run: Give the path and do not move.
            via: Places or points to pass first.
            object: A label of detect_objects. The base ends facing the nearest one.
            stand_off_m: From that object to the base's centre (default 0.8).
            confirm_token: From PENDING_CONFIRMATION.
            wait_sec: Return by then; the command goes on.
            timeout_sec: Stop the command by then.
        """
        return self._pass("navigate", locals())

    def dock(
        self,
        *,
        dock: str | None = None,
        component: str | None = None,
        confirm_token: str | None = None,
        wait_sec: float | None = None,
        timeout_sec: float | None = None,
        robot: str | None = None,
    ) -> R:
        """Drive onto a charger, also on a low battery. The battery state must confirm it.

        Args:
            dock: Its name, if there are several.
            confirm_token: From PENDING_CONFIRMATION.
            wait_sec: Return by then; the command goes on.
            timeout_sec: Stop the command by then.
        """
        return self._pass("dock", locals())

    def undock(
        self,
        *,
        component: str | None = None,
        confirm_token: str | None = None,
        wait_sec: float | None = None,
        timeout_sec: float | None = None,
        robot: str | None = None,
    ) -> R:
        """Drive off the charger.

        Args:
            confirm_token: From PENDING_CONFIRMATION.
            wait_sec: Return by then; the command goes on.
            timeout_sec: Stop the command by then.
        """
        return self._pass("undock", locals())

    def list_places(self, *, component: str | None = None, robot: str | None = None) -> R:
        """The named places on the robot's present map, for navigate.
        """
        return self._pass("list_places", locals())

    def save_place(
        self,
        name: str,
        *,
        forget: bool = False,
        component: str | None = None,
        x: float | None = None,
        y: float | None = None,
        yaw: float | None = None,
        rename_to: str | None = None,
        robot: str | None = None,
    ) -> R:
        """Remember where the robot is now, or (x, y) on the map, under a name. It replaces a place of that
        name.

        Args:
            forget: Remove the place instead.
            yaw: In radians. By default the robot's, or 0 with x and y.
        """
        return self._pass("save_place", locals())

    def set_keep_out_zone(
        self,
        name: str,
        *,
        polygon: Sequence[Sequence[float]] | None = None,
        frame: str | None = None,
        remove: bool = False,
        confirm_token: str | None = None,
        robot: str | None = None,
    ) -> R:
        """Store an area that no part of the base may enter. Only removing or shrinking one needs a person's
        approval. With only a name, it shows the zones. The planner does not know them: go around with
        navigate's `via`.

        Args:
            polygon: Its corners in order, each [x, y].
            frame: By default the map's.
            confirm_token: From PENDING_CONFIRMATION.
        """
        return self._pass("set_keep_out_zone", locals())

    def call_service(
        self,
        service: str,
        *,
        args: Mapping[str, Any] | None = None,
        duration_sec: float | None = None,
        timeout_sec: float | None = None,
        confirm_token: str | None = None,
        wait_sec: float | None = None,
        robot: str | None = None,
    ) -> R:
        """Call a service. Known read-only ones work in every mode.

        Args:
            duration_sec: Send its stop from safety.bounds, if any, after this long (default 1).
            timeout_sec: By default 10.
            confirm_token: From PENDING_CONFIRMATION.
            wait_sec: Return by then; the command goes on.
        """
        return self._pass("call_service", locals())

    def send_action_goal(
        self,
        action_name: str,
        *,
        goal: Mapping[str, Any] | None = None,
        action_type: str | None = None,
        timeout_sec: float | None = None,
        confirm_token: str | None = None,
        wait_sec: float | None = None,
        robot: str | None = None,
    ) -> R:
        """Send an action goal and follow it. stop and cancel_command cancel it.

        Args:
            timeout_sec: Cancel it after this long (default 120).
            confirm_token: From PENDING_CONFIRMATION.
            wait_sec: Return by then; the command goes on.
        """
        return self._pass("send_action_goal", locals())

    def set_param(
        self,
        param_name: str,
        value: str | float | bool | Sequence[str | float | bool] | Mapping[str, Any],
        *,
        node: str | None = None,
        dry_run: bool = False,
        confirm_token: str | None = None,
        robot: str | None = None,
    ) -> R:
        """Set a parameter and read it back. One that is refused, clamped or ignored is a failure.

        Args:
            dry_run: Only check it, and give the present value.
            confirm_token: From PENDING_CONFIRMATION.
        """
        return self._pass("set_param", locals())

    def publish_message(
        self,
        topic: str,
        message: Mapping[str, Any],
        *,
        msg_type: str | None = None,
        duration_sec: float | None = None,
        confirm_token: str | None = None,
        wait_sec: float | None = None,
        timeout_sec: float | None = None,
        robot: str | None = None,
    ) -> R:
        """Publish on a topic, checked against its type and the limits. A command to a component is repeated,
        monitored and then stopped. For a base, prefer move.

        Args:
            duration_sec: Repeat it this long, at most 10. By default 1 for a component, otherwise once.
            confirm_token: From PENDING_CONFIRMATION.
            wait_sec: Return by then; the command goes on.
            timeout_sec: Stop the command by then.
        """
        return self._pass("publish_message", locals())

    def inspect_bag(
        self,
        bag_path: str,
        *,
        fields: Sequence[str] | None = None,
        plot: bool = False,
        time_field: str | None = None,
        time_unit: Literal["s", "ms", "us", "ns", "min", "h"] | None = None,
        sample_period_sec: float | None = None,
        robot: str | None = None,
    ) -> R:
        """The topics and fields of a bag, ULog, text log, spreadsheet, Parquet, capture_id or recording_id.

        Args:
            fields: Give statistics of these: /topic.field.path or a column.
            sample_period_sec: For a log with no time column.
        """
        return self._pass("inspect_bag", locals())

    def analyze_step_response(
        self,
        bag_path: str,
        setpoint_field: str,
        feedback_field: str,
        *,
        mode: Literal["auto", "step", "tracking", "sine"] = "auto",
        signal_type: Literal["auto", "step", "sine"] = "auto",
        topic_filter: str | None = None,
        start_sec: float = 0,
        end_sec: float | None = None,
        settling_band: float = 0.05,
        threshold: float | None = None,
        plot: bool = False,
        time_field: str | None = None,
        time_unit: Literal["s", "ms", "us", "ns", "min", "h"] | None = None,
        sample_period_sec: float | None = None,
        robot: str | None = None,
    ) -> R:
        """Rise, overshoot, settling and steady error of steps; gain and phase of a sine; the tracking error.

        Args:
            signal_type: Overrides mode.
            topic_filter: Part of a topic name, for fields given without one.
            threshold: The largest error that passes.
        """
        return self._pass("analyze_step_response", locals())

    def analyze_gimbal_pid(
        self,
        bag_path: str,
        axis: str,
        *,
        loop: Literal["position", "velocity"] = "position",
        skip_initial_sec: float = 0,
        signal_type: Literal["auto", "step", "sine"] = "auto",
        threshold: float | None = None,
        plot: bool = False,
        time_field: str | None = None,
        time_unit: Literal["s", "ms", "us", "ns", "min", "h"] | None = None,
        sample_period_sec: float | None = None,
        robot: str | None = None,
    ) -> R:
        """Pass or fail the error of an rm-controls gimbal's axis (yaw or pitch), by default against 0.006
        rad.
        """
        return self._pass("analyze_gimbal_pid", locals())

    def diagnose_gimbal_tuning(
        self,
        bag_path: str,
        axis: str,
        *,
        step_threshold_rad: float | None = None,
        settle_criterion: float = 0.006,
        effort_limit: float | None = None,
        plot: bool = False,
        time_field: str | None = None,
        time_unit: Literal["s", "ms", "us", "ns", "min", "h"] | None = None,
        sample_period_sec: float | None = None,
        robot: str | None = None,
    ) -> R:
        """Find oscillation, windup, saturation and invalid tests in a gimbal's steps, with ranked advice.

        Args:
            step_threshold_rad: The least change that is a step.
            settle_criterion: The error that counts as settled, in rad.
            effort_limit: By default, for a capture, the URDF's.
        """
        return self._pass("diagnose_gimbal_tuning", locals())

    def propose_pid_gains(
        self,
        bag_path: str,
        input_field: str,
        output_field: str,
        *,
        max_sensitivity: float = 1.6,
        controller: Literal["pi", "pid"] = "pid",
        max_noise_gain: float | None = None,
        derivative_filter_sec: float | None = None,
        start_sec: float = 0,
        end_sec: float | None = None,
        plot: bool = False,
        time_field: str | None = None,
        time_unit: Literal["s", "ms", "us", "ns", "min", "h"] | None = None,
        sample_period_sec: float | None = None,
        robot: str | None = None,
    ) -> R:
        """Fit a model with delay to open- or closed-loop data. If it fits, propose parallel-form gains. They
        are not applied.

        Args:
            input_field: The controller's output, not the setpoint.
            max_sensitivity: Lower is more robust, higher is faster.
        """
        return self._pass("propose_pid_gains", locals())

    def list_controllers(self, *, controller_manager: str | None = None, robot: str | None = None) -> R:
        """The loaded ros_control controllers, with their states and joints.
        """
        return self._pass("list_controllers", locals())

    def switch_controller(
        self,
        *,
        start_controllers: Sequence[str] | None = None,
        stop_controllers: Sequence[str] | None = None,
        strictness: int = 2,
        controller_manager: str | None = None,
        confirm_token: str | None = None,
        robot: str | None = None,
    ) -> R:
        """Start and stop loaded controllers, and verify their states.

        Args:
            strictness: 1 is best effort; 2 is all or nothing.
            confirm_token: From PENDING_CONFIRMATION.
        """
        return self._pass("switch_controller", locals())

    def get_joint_limits(
        self,
        *,
        joint_name: str | None = None,
        robot_type: str | None = None,
        urdf_path: str | None = None,
        robot: str | None = None,
    ) -> R:
        """The hard and soft limits of the joints in the robot's URDF, or in a URDF file. A missing limit is
        null.

        Args:
            robot_type: Warn if the URDF is not this vehicle's.
        """
        return self._pass("get_joint_limits", locals())

    def inject_signal(
        self,
        topic: str,
        field: str,
        waveform: Literal["step", "sine", "square", "triangle", "chirp"],
        amplitude: float,
        duration_sec: float,
        *,
        frequency: float = 1.0,
        end_frequency: float = 10.0,
        offset: float = 0.0,
        publish_rate_hz: float = 50,
        extra_fields: Mapping[str, Any] | None = None,
        dry_run: bool = False,
        force: bool = False,
        confirm_token: str | None = None,
        wait_sec: float | None = None,
        timeout_sec: float | None = None,
        robot: str | None = None,
    ) -> R:
        """Send a waveform to one field of a command topic, within known limits, then the actuator's own stop.
        To see the response, use capture_inject_sync.

        Args:
            field: Such as data, angular.z, or a gimbal's traj_yaw (rad) or rate_yaw (rad/s).
            amplitude: A step holds offset + amplitude; the others swing this far around offset.
            end_frequency: Where a chirp ends, in Hz.
            force: Run even if another node publishes there. Limits still apply.
            confirm_token: From PENDING_CONFIRMATION.
            wait_sec: Return by then; the command goes on.
            timeout_sec: Stop the command by then.
        """
        return self._pass("inject_signal", locals())

    def capture_inject_sync(
        self,
        capture_topic: str,
        inject_topic: str,
        field: str,
        waveform: Literal["step", "sine", "square", "triangle", "chirp"],
        amplitude: float,
        duration_sec: float,
        *,
        frequency: float = 1.0,
        end_frequency: float = 10.0,
        offset: float = 0.0,
        publish_rate_hz: float = 50,
        extra_fields: Mapping[str, Any] | None = None,
        quiet_window_sec: float = 0.5,
        fields: Sequence[str] | None = None,
        max_messages: int | None = None,
        dry_run: bool = False,
        force: bool = False,
        confirm_token: str | None = None,
        wait_sec: float | None = None,
        timeout_sec: float | None = None,
        robot: str | None = None,
    ) -> R:
        """inject_signal, with the response and the signal captured in memory. Give the capture_id to any
        analysis as its bag_path.

        Args:
            quiet_window_sec: Go on capturing this long after the signal.
            fields: Paths in capture_topic (default: all its numbers), or /topic.path for another topic.
            confirm_token: From PENDING_CONFIRMATION.
            wait_sec: Return by then; the command goes on.
            timeout_sec: Stop the command by then.
        """
        return self._pass("capture_inject_sync", locals())

    def get_recording_image(
        self,
        bag_path: str,
        at_sec: float,
        *,
        topic: str | None = None,
        robot: str | None = None,
    ) -> R:
        """The camera frame nearest to at_sec after a bag's start.
        """
        return self._pass("get_recording_image", locals())

    def export_recording(
        self,
        bag_path: str,
        output_path: str,
        *,
        fields: Sequence[str] | None = None,
        topics: Sequence[str] | None = None,
        sql: str | None = None,
        start_sec: float = 0,
        end_sec: float | None = None,
        time_field: str | None = None,
        time_unit: Literal["s", "ms", "us", "ns", "min", "h"] | None = None,
        sample_period_sec: float | None = None,
        robot: str | None = None,
    ) -> R:
        """Write a recording, or part of it, to a new .csv, .parquet, .mcap or .bag file.
        """
        return self._pass("export_recording", locals())

    def tune_pid(
        self,
        *,
        axis: str | None = None,
        loop: Mapping[str, Any] | None = None,
        amplitude: float | None = None,
        threshold: float | None = None,
        max_sensitivity: float = 1.6,
        step_sec: float = 1.0,
        component: str | None = None,
        confirm_token: str | None = None,
        wait_sec: float | None = None,
        timeout_sec: float | None = None,
        robot: str | None = None,
    ) -> R:
        """Tune a running PID in one command: step it, fit a model, apply new gains, and step it again. They
        are kept only if better; divergence or a stop restores the old ones. Gives plots and the YAML to save.

        Args:
            axis: yaw or pitch of an rm-controls gimbal.
            loop: Any other loop. Its setpoint, feedback and controller output are /topic.field.
            amplitude: Step size around the present setpoint. For an axis, in rad (default 0.1).
            threshold: The steady error that passes. By default 0.006 rad, or for a loop 5% of amplitude.
            step_sec: How long each step is held: longer than the loop needs to settle.
            confirm_token: From PENDING_CONFIRMATION.
            wait_sec: Return by then; the command goes on.
            timeout_sec: Stop the command by then.
        """
        return self._pass("tune_pid", locals())

    def set_dynamic_param(
        self,
        node: str,
        params: Mapping[str, Any],
        *,
        dry_run: bool = False,
        confirm_token: str | None = None,
        robot: str | None = None,
    ) -> R:
        """Change live parameters such as gains together, and read them back: dynamic_reconfigure on ROS 1, a
        node's parameters on ROS 2.

        Args:
            node: Such as /controllers/gimbal_controller/yaw/pid.
            dry_run: Only check params (it may be empty), and give available_keys and the present values.
            confirm_token: From PENDING_CONFIRMATION.
        """
        return self._pass("set_dynamic_param", locals())

    def query_recording(
        self,
        bag_path: str | Mapping[str, Any],
        sql: str,
        *,
        plot: bool = False,
        time_field: str | None = None,
        time_unit: Literal["s", "ms", "us", "ns", "min", "h"] | None = None,
        sample_period_sec: float | None = None,
        robot: str | None = None,
    ) -> R:
        """DuckDB SQL, with a table for each topic: SELECT t, "position[elbow]" FROM "/joint_states". t is
        arrival time in seconds from the start. A CSV or spreadsheet is one table, named log. With bag_path
        {name: path}, each name is a schema. plot uses column 1 as x.
        """
        return self._pass("query_recording", locals())

    def record_bag(
        self,
        topics: Sequence[str],
        duration_sec: float,
        *,
        mode: Literal["link", "robot"] = "link",
        output_path: str | None = None,
        background: bool = False,
        trigger_on_topic: str | None = None,
        wait_sec: float = 45,
        robot: str | None = None,
    ) -> R:
        """Record topics into a bag. Nothing is overwritten.

        Args:
            mode: link records in Reins. robot records on the robot and fetches the bag, for heavy topics.
            background: Return once it is recording; end it early with stop_record_bag.
            trigger_on_topic: One more topic to record.
        """
        return self._pass("record_bag", locals())

    def stop_record_bag(self, bag_handle: str, *, robot: str | None = None) -> R:
        """End a recording, and give its bag's path and contents.
        """
        return self._pass("stop_record_bag", locals())

    def launch(
        self,
        package: str,
        launch_file: str,
        *,
        args: Sequence[str] | Mapping[str, Any] | None = None,
        confirm_token: str | None = None,
        robot: str | None = None,
    ) -> R:
        """Start roslaunch or ros2 launch on the robot's host. It runs until kill_launch.

        Args:
            args: ["name:=value", ...] or {name: value}.
            confirm_token: From PENDING_CONFIRMATION.
        """
        return self._pass("launch", locals())

    def list_launches(self, *, robot: str | None = None) -> R:
        """The launches that run on the robot's host, whoever started them.
        """
        return self._pass("list_launches", locals())

    def kill_launch(
        self,
        handle: str,
        *,
        grace_sec: float = 16,
        confirm_token: str | None = None,
        robot: str | None = None,
    ) -> R:
        """End a launch and its nodes: SIGINT, then SIGTERM, then SIGKILL, and verify.

        Args:
            grace_sec: How long to wait after SIGINT.
            confirm_token: From PENDING_CONFIRMATION.
        """
        return self._pass("kill_launch", locals())

    def ensure_infrastructure(
        self,
        *,
        target_services: Sequence[Literal["rosbridge_websocket", "rosapi", "robot_state_publisher"]] | None = None,
        confirm_token: str | None = None,
        robot: str | None = None,
    ) -> R:
        """Start any target_services not running. By default rosbridge and rosapi for a ws:// target, and
        otherwise robot_state_publisher.

        Args:
            confirm_token: From PENDING_CONFIRMATION.
        """
        return self._pass("ensure_infrastructure", locals())

    def set_node_state(
        self,
        node: str,
        state: Literal["active", "inactive", "unconfigured", "restart"],
        *,
        confirm_token: str | None = None,
        robot: str | None = None,
    ) -> R:
        """Take a ROS 2 lifecycle node to a state, and read it back.

        Args:
            confirm_token: From PENDING_CONFIRMATION.
        """
        return self._pass("set_node_state", locals())

    def set_gripper(
        self,
        *,
        state: Literal["open", "closed"] | None = None,
        position: float | None = None,
        max_effort: float | None = None,
        component: str | None = None,
        confirm_token: str | None = None,
        wait_sec: float | None = None,
        timeout_sec: float | None = None,
        robot: str | None = None,
    ) -> R:
        """Open or close the gripper. `holding` means its fingers stopped on something.

        Args:
            position: A joint position, in place of state.
            max_effort: In N.
            confirm_token: From PENDING_CONFIRMATION.
            wait_sec: Return by then; the command goes on.
            timeout_sec: Stop the command by then.
        """
        return self._pass("set_gripper", locals())

    def pick(
        self,
        *,
        object_id: str | None = None,
        label: str | None = None,
        target_link: str | None = None,
        component: str | None = None,
        confirm_token: str | None = None,
        wait_sec: float | None = None,
        timeout_sec: float | None = None,
        robot: str | None = None,
    ) -> R:
        """Grasp an object from above, attach it, and return to the present pose. A miss or a drop is a
        failure.

        Args:
            object_id: An id in the planning scene.
            label: A detect_objects label; needs depth. Takes the nearest.
            target_link: The link between the fingertips, if not the tool's.
            confirm_token: From PENDING_CONFIRMATION.
            wait_sec: Return by then; the command goes on.
            timeout_sec: Stop the command by then.
        """
        return self._pass("pick", locals())

    def place(
        self,
        *,
        position: Mapping[str, Any] | None = None,
        on: str | None = None,
        target_link: str | None = None,
        component: str | None = None,
        confirm_token: str | None = None,
        wait_sec: float | None = None,
        timeout_sec: float | None = None,
        robot: str | None = None,
    ) -> R:
        """Put the held object down, let go, and return to the present pose.

        Args:
            position: Where its bottom centre goes.
            on: An object's id, or a label of detect_objects.
            confirm_token: From PENDING_CONFIRMATION.
            wait_sec: Return by then; the command goes on.
            timeout_sec: Stop the command by then.
        """
        return self._pass("place", locals())

    def describe_manipulator(
        self,
        *,
        planning_group: str | None = None,
        component: str | None = None,
        robot: str | None = None,
    ) -> R:
        """The arm's planning groups with their joints, limits, tool links and named states. Start here. Arm
        tools default to the longest chain, its tool link and `planning_frame`.
        """
        return self._pass("describe_manipulator", locals())

    def get_arm_state(
        self,
        *,
        planning_group: str | None = None,
        target_link: str | None = None,
        component: str | None = None,
        robot: str | None = None,
    ) -> R:
        """The measured joint positions and the tool's pose.
        """
        return self._pass("get_arm_state", locals())

    def compute_forward_kinematics(
        self,
        positions: Mapping[str, Any],
        *,
        planning_group: str | None = None,
        target_link: str | None = None,
        component: str | None = None,
        robot: str | None = None,
    ) -> R:
        """A link's pose at these joint positions ({name: rad or m}). Other joints stay where they are.
        """
        return self._pass("compute_forward_kinematics", locals())

    def compute_inverse_kinematics(
        self,
        pose: Mapping[str, Any],
        *,
        planning_group: str | None = None,
        target_link: str | None = None,
        seed: Mapping[str, Any] | None = None,
        avoid_collisions: bool = True,
        component: str | None = None,
        robot: str | None = None,
    ) -> R:
        """Joint positions that put the tool at a pose, or why there are none.
        """
        return self._pass("compute_inverse_kinematics", locals())

    def check_robot_state_validity(
        self,
        positions: Mapping[str, Any],
        *,
        planning_group: str | None = None,
        component: str | None = None,
        robot: str | None = None,
    ) -> R:
        """Whether joint positions are within limits and free of collisions. Other joints stay where they are.
        """
        return self._pass("check_robot_state_validity", locals())

    def plan_to_joint_goal(
        self,
        *,
        positions: Mapping[str, Any] | None = None,
        named_state: str | None = None,
        planning_group: str | None = None,
        start: Mapping[str, Any] | None = None,
        velocity_scaling: float | None = None,
        acceleration_scaling: float | None = None,
        planning_time_sec: float | None = None,
        plot: bool = False,
        component: str | None = None,
        robot: str | None = None,
    ) -> R:
        """Plan a collision-free move to joint positions or a named state, such as a gripper's `open`. Moves
        nothing: pass `plan_id` to execute_motion_plan.

        Args:
            start: Joint positions; by default as measured.
            velocity_scaling: Fraction of the limit (default 0.1).
            acceleration_scaling: Fraction of the limit (default 0.1).
        """
        return self._pass("plan_to_joint_goal", locals())

    def plan_to_pose_goal(
        self,
        pose: Mapping[str, Any],
        *,
        relative: bool = False,
        planning_group: str | None = None,
        target_link: str | None = None,
        start: Mapping[str, Any] | None = None,
        velocity_scaling: float | None = None,
        acceleration_scaling: float | None = None,
        planning_time_sec: float | None = None,
        plot: bool = False,
        component: str | None = None,
        robot: str | None = None,
    ) -> R:
        """Plan a collision-free move of the tool to a pose. Leave orientation out unless it matters. frame_id
        may be any link or TF frame. Moves nothing.

        Args:
            relative: The pose is an offset from the tool, along frame_id's axes.
            velocity_scaling: Fraction of the limit (default 0.1).
            acceleration_scaling: Fraction of the limit (default 0.1).
        """
        return self._pass("plan_to_pose_goal", locals())

    def compute_cartesian_path(
        self,
        waypoints: Sequence[Mapping[str, Any]],
        *,
        relative: bool = False,
        planning_group: str | None = None,
        target_link: str | None = None,
        start: Mapping[str, Any] | None = None,
        velocity_scaling: float | None = None,
        acceleration_scaling: float | None = None,
        plot: bool = False,
        component: str | None = None,
        robot: str | None = None,
    ) -> R:
        """Plan straight lines of the tool through waypoints. A partial path fails, with its `fraction`.

        Args:
            relative: Each is an offset from the one before.
            velocity_scaling: Fraction of the limit (default 0.1).
            acceleration_scaling: Fraction of the limit (default 0.1).
        """
        return self._pass("compute_cartesian_path", locals())

    def get_motion_plan(
        self,
        plan_id: str,
        *,
        include_points: bool = False,
        plot: bool = False,
        robot: str | None = None,
    ) -> R:
        """A stored plan, with its points (thinned to fit) or its picture.
        """
        return self._pass("get_motion_plan", locals())

    def validate_motion_plan(self, plan_id: str, *, robot: str | None = None) -> R:
        """Whether a plan can still run: unused, same start and scene, no collision, within limits.
        """
        return self._pass("validate_motion_plan", locals())

    def discard_motion_plan(self, plan_id: str, *, robot: str | None = None) -> R:
        """Forget a plan.
        """
        return self._pass("discard_motion_plan", locals())

    def execute_motion_plan(
        self,
        plan_id: str,
        *,
        confirm_token: str | None = None,
        wait_sec: float | None = None,
        timeout_sec: float | None = None,
        robot: str | None = None,
    ) -> R:
        """Move the arm along a plan, once. Refused if the arm or the scene has changed since planning.

        Args:
            confirm_token: From PENDING_CONFIRMATION.
            wait_sec: Return by then; the command goes on.
            timeout_sec: Stop the command by then.
        """
        return self._pass("execute_motion_plan", locals())

    def get_planning_scene(
        self,
        *,
        object_id: str | None = None,
        component: str | None = None,
        robot: str | None = None,
    ) -> R:
        """The obstacles that plans avoid. None come from sensors, so add whatever is near the arm.
        """
        return self._pass("get_planning_scene", locals())

    def apply_collision_object(
        self,
        object_id: str,
        primitive_type: Literal["box", "sphere", "cylinder", "cone", "mesh"],
        dimensions: Sequence[float],
        pose: Mapping[str, Any],
        *,
        replace: bool = False,
        mesh: str | None = None,
        component: str | None = None,
        confirm_token: str | None = None,
        robot: str | None = None,
    ) -> R:
        """Add an obstacle, centred at pose. Existing plans become void.

        Args:
            dimensions: In m. box [x,y,z]; sphere [radius]; cylinder, cone [height,radius]; mesh: scale
                [x,y,z].
            mesh: A file's path or package:// address. Its origin goes to pose.
            confirm_token: From PENDING_CONFIRMATION.
        """
        return self._pass("apply_collision_object", locals())

    def remove_collision_object(
        self,
        object_id: str,
        *,
        component: str | None = None,
        confirm_token: str | None = None,
        robot: str | None = None,
    ) -> R:
        """Remove an obstacle, unless it is from the configuration.

        Args:
            confirm_token: From PENDING_CONFIRMATION.
        """
        return self._pass("remove_collision_object", locals())

    def attach_object(
        self,
        object_id: str,
        *,
        detach: bool = False,
        target_link: str | None = None,
        component: str | None = None,
        confirm_token: str | None = None,
        robot: str | None = None,
    ) -> R:
        """Attach a scene object to the tool for planning, or detach it. Moves nothing.

        Args:
            confirm_token: From PENDING_CONFIRMATION.
        """
        return self._pass("attach_object", locals())

    def get_chassis_status(self, *, robot: str | None = None) -> R:
        """Task, emergency stops, charge, pose, floor, fault code and latest notifications.
        """
        return self._pass("get_chassis_status", locals())

    def get_robot_info(self, *, robot: str | None = None) -> R:
        """The chassis' product id.
        """
        return self._pass("get_robot_info", locals())

    def list_markers(self, *, floor: int | None = None, robot: str | None = None) -> R:
        """Markers with their pose, floor and type (`key`; 11 is a charger).
        """
        return self._pass("list_markers", locals())

    def list_marker_brief(self, *, robot: str | None = None) -> R:
        """Each marker's name, with its type and floor as "type-floor".
        """
        return self._pass("list_marker_brief", locals())

    def count_markers(self, *, robot: str | None = None) -> R:
        """How many markers the map has.
        """
        return self._pass("count_markers", locals())

    def get_power_status(self, *, robot: str | None = None) -> R:
        """Battery charge, voltage and current (positive: charging).
        """
        return self._pass("get_power_status", locals())

    def get_diagnosis_result(self, *, robot: str | None = None) -> R:
        """The chassis' self-test, by device.
        """
        return self._pass("get_diagnosis_result", locals())

    def get_software_version(self, *, robot: str | None = None) -> R:
        """The firmware's version.
        """
        return self._pass("get_software_version", locals())

    def list_maps(self, *, robot: str | None = None) -> R:
        """Stored maps and their floors.
        """
        return self._pass("list_maps", locals())

    def get_current_map(self, *, robot: str | None = None) -> R:
        """The map in use: name, floor, size and origin.
        """
        return self._pass("get_current_map", locals())

    def list_map_info(self, *, robot: str | None = None) -> R:
        """The size of every floor of every map.
        """
        return self._pass("list_map_info", locals())

    def get_planned_path(self, *, robot: str | None = None) -> R:
        """The running navigation's path; empty without one.
        """
        return self._pass("get_planned_path", locals())

    def make_plan(
        self,
        goal_x: float,
        goal_y: float,
        *,
        goal_floor: int | None = None,
        start_x: float | None = None,
        start_y: float | None = None,
        start_floor: int | None = None,
        robot: str | None = None,
    ) -> R:
        """The length in metres of a route, without moving. The start and floors default to the chassis' own.
        """
        return self._pass("make_plan", locals())

    def query_accessible_point(self, x: float, y: float, *, robot: str | None = None) -> R:
        """A free point near a map point. make_plan tells whether it can be reached.
        """
        return self._pass("query_accessible_point", locals())

    def probe_distance_to_obstacle(self, x: float, y: float, *, robot: str | None = None) -> R:
        """Metres from a map point to the nearest sensed (`obstacle`) and mapped (`static`) thing. -1 means
        unknown.
        """
        return self._pass("probe_distance_to_obstacle", locals())
