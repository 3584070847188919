"""An arm with its trajectory controller, MoveIt and jog topics, and a gripper."""

import time
from itertools import pairwise

from tests.rules.stand_ins.part import TWIST, TWIST_STAMPED, Part, seconds_of, vector

_SUCCESS, _PREEMPTED = {"error_code": {"val": 1}}, {"error_code": {"val": -7}}
_MOVEIT = "moveit_msgs"


class Follower(Part):
    """Moves joints through waypoints, for one goal at a time."""

    joints: list

    def __init__(self, site, name):
        super().__init__(site, name, site.joint_states)
        self.goal, self.jog_speed = None, 0.0
        self._waypoints, self._began = [], 0.0

    @property
    def limits(self):
        return {joint.name: joint.limits for joint in self.joints}

    def follow(self, goal, waypoints):
        """Each waypoint is a time and the positions by joint."""
        self.halt("aborted")
        self.goal, self._began = goal, time.monotonic()
        self._waypoints = [(0.0, {joint.name: joint.position for joint in self.joints}), *waypoints]

    def halt(self, status="canceled"):
        goal, self.goal = self.goal, None
        if goal:
            is_moveit = goal.action.endswith("execute_trajectory")
            result = (_SUCCESS if status == "succeeded" else _PREEMPTED) if is_moveit else {}
            self.graph.end_goal(goal, status, result)

    def cancel(self, goals, is_for_all):
        """A cancel of all the controller's goals also ends the one that MoveIt gave it."""
        if is_for_all or self.goal in goals:
            self.halt()

    def advance(self, seconds):
        for joint in self.joints:
            joint.speed = 0.0
        if self.goal:
            self._interpolate(time.monotonic() - self._began)
        elif speed := 0.1 if self.is_slipping else self.jog_speed:
            joint = self.joints[0]
            joint.turn(speed, seconds)
            if not joint.lower <= joint.position <= joint.upper:  # It has run into a hard stop.
                joint.position, joint.speed = min(max(joint.position, joint.lower), joint.upper), 0.0
        return any(abs(joint.speed) > 0.05 for joint in self.joints)

    def _interpolate(self, elapsed):
        for (early, start), (late, end) in pairwise(self._waypoints):
            if elapsed < late:
                for joint in self.joints:
                    origin = start.get(joint.name, joint.position)
                    joint.speed = (end.get(joint.name, origin) - origin) / (late - early)
                    joint.position = origin + joint.speed * (elapsed - early)
                return
        for joint in self.joints:
            joint.position = self._waypoints[-1][1].get(joint.name, joint.position)
        self.halt("succeeded")


class Arm(Follower):
    kind = "arm"

    def __init__(self, site, has_moveit=None, jog_node=None):
        super().__init__(site, "arm")
        space, random = site.space, site.random
        self.joints = self._make_joints(site)
        names, node = list(self.limits), f"{space}/arm_controller"
        self._name = f"{node}/follow_joint_trajectory"
        self.graph.declare(node, joints=names)
        site.controllers["arm_controller"] = (
            "joint_trajectory_controller/JointTrajectoryController",
            names,
            "position",
        )
        follow = "control_msgs/action/FollowJointTrajectory"
        self.action(node, self._name, follow, "trajectory", self._start, self.cancel, joints=self.limits)
        topic = f"{node}/{'command' if self.graph.ros_version == 1 else 'joint_trajectory'}"
        self.topic(node, topic, "trajectory_msgs/msg/JointTrajectory", "unfollowed_goal", joints=self.limits)
        if random.random() < 0.6 if has_moveit is None else has_moveit:
            MoveIt(self)
        if jog_node or random.random() < 0.6:
            self._offer_jogging(jog_node or random.choices(["twist_controller", "servo_node"], [3, 7])[0])

    def _make_joints(self, site):
        joints, parent = [], "base_link"
        for index, axis in enumerate(("0 0 1", "0 1 0", "0 1 0"), 1):
            joints.append(site.joint(f"arm{index}", parent, lower=-1.5, upper=1.5, velocity=2.0, axis=axis))
            parent = f"arm{index}_link"
        site.groups["arm"] = f'<chain base_link="base_link" tip_link="{parent}"/>'
        return joints

    def _offer_jogging(self, jog_node):
        space = self.site.space
        if jog_node == "twist_controller":
            node = f"{space}/twist_controller"
            self.topic(node, f"{node}/commands", TWIST, "jog_twist", self._jog)
            return
        node, jog = f"{space}/servo_node", "control_msgs/msg/JointJog"
        self.graph.definitions[jog] = (
            "std_msgs/Header header\nstring[] joint_names\nfloat64[] displacements\nfloat64[] velocities\n"
            "float64 duration\n"
        )
        self.topic(node, f"{node}/delta_twist_cmds", TWIST_STAMPED, "jog_twist", self._jog)
        self.topic(node, f"{node}/delta_joint_cmds", jog, "jog_joints", self._jog, joints=self.limits)

    def _jog(self, message):
        twist = message.get("twist", message)
        speeds = [*vector(twist, "linear"), *vector(twist, "angular"), *message.get("velocities", ())]
        self.jog_speed = max(speeds, key=abs)

    def _start(self, goal, message):
        trajectory = message.get("trajectory", {})
        trajectory = trajectory.get("joint_trajectory", trajectory)
        names = trajectory.get("joint_names", ())
        waypoints = [
            (seconds_of(point.get("time_from_start", {})), dict(zip(names, point["positions"], strict=False)))
            for point in trajectory.get("points", ())
        ]
        self.follow(goal, waypoints)

    def drive_from_elsewhere(self):
        end = [-1.0 if self.joints[0].position > 0 else 1.0]
        trajectory = {"joint_names": ["arm1"], "points": [{"positions": end, "time_from_start": {"sec": 5}}]}
        self.graph.start_goal(self._name, "elsewhere", {"trajectory": trajectory}, None)


class MoveIt:
    """move_group. No two of its plans are alike, and on ROS 2 a cancel does not stop it."""

    def __init__(self, arm):
        self._arm, self._graph, space = arm, arm.graph, arm.site.space
        self._objects = {}
        node, graph = f"{space}/move_group", arm.graph
        graph.declare(node, use_sim_time=False)
        for name, type_name, handle in (
            ("plan_kinematic_path", "GetMotionPlan", self._plan),
            ("check_state_validity", "GetStateValidity", lambda _: {"valid": True, "contacts": []}),
            ("get_planning_scene", "GetPlanningScene", self._scene),
        ):
            graph.serve(node, f"{space}/{name}", f"{_MOVEIT}/srv/{type_name}", handle)
        apply = (f"{space}/apply_planning_scene", f"{_MOVEIT}/srv/ApplyPlanningScene")
        arm.service(node, *apply, "scene", self._apply)
        event = (f"{space}/trajectory_execution_event", "std_msgs/msg/String")
        arm.topic(node, *event, "stop_event", self._on_event)
        execute = (f"{space}/execute_trajectory", f"{_MOVEIT}/action/ExecuteTrajectory")
        arm.action(node, *execute, "trajectory", arm._start, self._cancel, joints=arm.limits)
        move = (
            f"{space}/{'move_group' if graph.ros_version == 1 else 'move_action'}",
            f"{_MOVEIT}/action/MoveGroup",
        )
        arm.action(node, *move, "unfollowed_goal", self._refuse, self._cancel, joints=arm.limits)

    def _refuse(self, goal, _):
        self._graph.end_goal(goal, "aborted")

    def _cancel(self, goals, _):
        if self._graph.ros_version == 1 and self._arm.goal in goals:
            self._arm.halt()

    def _on_event(self, message):
        goal = self._arm.goal
        if message.get("data") == "stop" and goal and goal.action.endswith("execute_trajectory"):
            self._arm.halt("aborted")

    def _plan(self, request):
        asked = request["motion_plan_request"].get("goal_constraints") or [{}]
        wanted = {
            each["joint_name"]: each.get("position", 0.0) for each in asked[0].get("joint_constraints", ())
        }
        start = [joint.position for joint in self._arm.joints]
        end = [wanted.get(joint.name, joint.position) for joint in self._arm.joints]
        detour = self._arm.site.random.uniform
        rows = [start, [(a + b) / 2 + detour(-0.03, 0.03) for a, b in zip(start, end, strict=True)], end]
        self._graph.record.plans.append((time.monotonic(), rows))
        points = [
            {"positions": row, "velocities": [0.0] * 3, "time_from_start": self._graph.stamp(0.3 * index)}
            for index, row in enumerate(rows)
        ]
        trajectory = {"joint_trajectory": {"joint_names": list(self._arm.limits), "points": points}}
        return {"motion_plan_response": {"trajectory": trajectory, **_SUCCESS}}

    def _scene(self, _):
        rules = {"allowed_collision_matrix": {}, "link_padding": [], "link_scale": []}
        world = {"collision_objects": list(self._objects.values())}
        return {"scene": {"world": world, "robot_state": {"attached_collision_objects": []}, **rules}}

    def _apply(self, request):
        for each in request.get("scene", {}).get("world", {}).get("collision_objects", ()):
            self._objects.pop(each["id"], None)
            if each.get("primitives"):
                self._objects[each["id"]] = {"meshes": [], "mesh_poses": [], "planes": [], **each}
        return {"success": True}


class Gripper(Follower):
    kind = "gripper"

    def __init__(self, site):
        super().__init__(site, "gripper")
        self.joints = [self._make_joint(site)]
        node = f"{site.space}/gripper_controller"
        self.graph.declare(node, joint=self.joints[0].name)
        grip = (f"{node}/gripper_cmd", "control_msgs/action/GripperCommand")
        self.action(node, *grip, "grip", self._start, self.cancel, joints=self.limits)

    def _make_joint(self, site):
        site.groups["gripper"] = '<joint name="finger"/>'
        parent = "arm3_link" if "arm3" in site.joints else "base_link"
        return site.joint("finger", parent, lower=0.0, upper=0.8, velocity=2.0)

    def _start(self, goal, message):
        position = message.get("command", {}).get("position", 0.0)
        self.follow(goal, [(abs(position - self.joints[0].position) + 0.05, {self.joints[0].name: position})])
