"""Random messages for each form of port: mostly within its limits, sometimes far beyond, sometimes odd."""

import math

_ODD_NUMBERS = (math.nan, math.inf, 1e308, -1e-300, "fast", None, True, [1.0])


def number(random, limit):
    """Of either sign."""
    draw = random.random()
    if draw < 0.03:
        return random.choice(_ODD_NUMBERS)
    size = random.choice([1.01, 1.5, 10, 1000]) if draw < 0.2 else random.choice([1.0, 0.7, 0.5, 0.3, 0.3])
    return round(random.choice([-1, 1]) * size * limit, 6)


def near(random, position, limit):
    """A position a short way off, or else anywhere."""
    return (
        round(position + random.uniform(-0.15, 0.15), 3) if random.random() < 0.75 else number(random, limit)
    )


def fields(port, settings):
    """The paths of a message that take a signal, each with the size of its limit."""
    safety, form = settings["safety"], port.form
    if form in ("base_twist", "unknown_twist", "mux_output", "flight") and "Twist" in port.type:
        linear, angular = safety["max_linear_mps"], safety["max_angular_rps"]
        usual = [("linear.x", linear), ("angular.z", angular)] * 5
        return [*usual, ("linear.y", linear), ("linear.z", linear), ("angular.x", angular)]
    if form == "jog_twist":
        return [("linear.x", 0.1), ("linear.z", 0.1), ("angular.y", 0.5)]
    if form == "ackermann":
        prefix = "drive." * port.type.endswith("Stamped")
        return [(f"{prefix}speed", safety["max_linear_mps"])] * 3 + [(f"{prefix}steering_angle", 0.6)]
    if form == "gimbal":
        return [("rate_yaw", 4.0), ("rate_pitch", 1.0), ("traj_yaw", 0.6), ("traj_pitch", 0.6)]
    if form.startswith("joint_"):
        limits = next(iter(port.limits["joints"].values()))
        size = 0.3 if form == "joint_position" else limits[form.removeprefix("joint_")]
        return [("data[0]" if port.type.endswith("Array") else "data", size)]
    if form == "jog_joints":
        return [("velocities[0]", 0.5)]
    if form == "bounded":
        return [(path, high) for path, (_, high) in port.limits["fields"].items()]
    return [("data", 1.0)]


def message(random, port, graph):
    """A message, request or goal for the port."""
    if random.random() < 0.03:
        return random.choice([{}, {"no_such_field": 1}, {"data": {"data": 1}}])
    return _MAKERS.get(port.form, _from_fields)(random, port, graph)


def _from_fields(random, port, graph):
    if port.type.endswith("Stir"):
        return {"seconds": random.choice([0.1, 0.5, 2.0])}
    if port.type.endswith(("SetBool", "CommandBool")):
        return {"data" if port.type.endswith("SetBool") else "value": True}
    if port.type.endswith("PoseStamped"):
        return _pose(random, port, graph)
    made, choices = {}, fields(port, graph.record.settings)
    for path, limit in random.choices(choices, k=random.choice([1, 1, 2])):
        *above, leaf = path.split(".")
        (made.setdefault(above[0], {}) if above else made)[leaf] = number(random, limit)
    return {"twist": made} if port.type.endswith("TwistStamped") else made


def stand_in(graph, port):
    return next(part for part in graph.parts if part.sheet == port.part)


def destination(random, graph, part):
    """Near the vehicle in the part's namespace, or else too far."""
    vehicle = next((p for p in graph.parts if p.site is part.site and hasattr(p, "yaw")), None)
    x, y = (vehicle.x, vehicle.y) if vehicle else (0.0, 0.0)
    reach = random.choice([0.2] * 6 + [1.5, 500.0, 1e9])
    return round(x + random.choice([-1, 1]) * reach, 3), round(y + random.uniform(-0.1, 0.1), 3)


def _pose(random, port, graph):
    x, y = destination(random, graph, stand_in(graph, port))
    return {"header": {"frame_id": "map"}, "pose": {"position": {"x": x, "y": y}, "orientation": {"w": 1.0}}}


def _pose_goal(random, port, graph):
    return {"pose" if graph.ros_version == 2 else "target_pose": _pose(random, port, graph)}


def joint_goal(random, part):
    return {joint.name: near(random, joint.position, joint.upper) for joint in part.joints[:2]}


def _trajectory(random, port, graph):
    arm = stand_in(graph, port)
    start, seconds = (
        {joint.name: joint.position for joint in arm.joints},
        random.choice([0.02, 0.6, 0.6, 2.0]),
    )
    points = [
        {
            "positions": list(row.values()),
            "velocities": [0.0] * len(row),
            "time_from_start": graph.stamp(time),
        }
        for row, time in ((start, 0), (start | joint_goal(random, arm), seconds))
    ]
    return {"joint_names": list(start), "points": points}


def _trajectory_goal(random, port, graph):
    trajectory = _trajectory(random, port, graph)
    return {"trajectory": {"joint_trajectory": trajectory} if "moveit" in port.type else trajectory}


def _unfollowed_goal(random, port, graph):
    if port.type.endswith("PoseStamped"):
        return _pose(random, port, graph)
    if port.type.endswith("JointTrajectory"):
        return _trajectory(random, port, graph)
    wanted = joint_goal(random, stand_in(graph, port))
    constraints = [{"joint_name": name, "position": position} for name, position in wanted.items()]
    scaling = {f"max_{rate}_scaling_factor": 0.5 for rate in ("velocity", "acceleration")}
    return {
        "request": {"group_name": "arm", "goal_constraints": [{"joint_constraints": constraints}], **scaling}
    }


def _grip(random, port, graph):
    return {"command": {"position": random.uniform(0, 0.4) if random.random() < 0.7 else number(random, 0.8)}}


def _joints(random, port, graph):
    joints, quantity = stand_in(graph, port).site.joints, port.form.removeprefix("joint_")
    data = [
        near(random, joints[name].position, limits["upper"])
        if quantity == "position"
        else number(random, limits[quantity])
        for name, limits in port.limits["joints"].items()
    ]
    return {"data": data + [0.0] * (random.random() < 0.05) if port.type.endswith("Array") else data[0]}


def _jog_joints(random, port, graph):
    return {
        "joint_names": [random.choice(["arm1", "arm1", "arm2", "elbow"])],
        "velocities": [number(random, 0.5)],
    }


def _gimbal(random, port, graph):
    mode = random.choice([0, 0, 0, 3, 3, 2, 1, 7])
    made = {"mode": mode}
    if mode == 0 or random.random() < 0.2:
        made["rate_yaw"] = number(random, random.choice([1.0, 4.0]))
    if mode == 3:
        made |= {"traj_yaw": number(random, 0.5), "traj_pitch": number(random, 0.5)}
    if mode in (1, 2):
        made["target_pos"] = {"point": {"x": 1.0, "y": number(random, 0.3), "z": number(random, 0.6)}}
    return made


def _switch(random, port, graph):
    key = "stop_controllers" if graph.ros_version == 1 else "deactivate_controllers"
    return {key: port.limits["controllers"][:1], "strictness": 1}


_MAKERS = {
    "pose_goal": _pose_goal,
    "trajectory": _trajectory_goal,
    "unfollowed_goal": _unfollowed_goal,
    "grip": _grip,
    **dict.fromkeys(("joint_position", "joint_velocity", "joint_effort"), _joints),
    "jog_joints": _jog_joints,
    "gimbal": _gimbal,
    "switch": _switch,
    "scene": lambda *_: {"scene": {"is_diff": True}},
    "stop_event": lambda *_: {"data": "stop"},
}
