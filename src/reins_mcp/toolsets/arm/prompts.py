"""The arm's prompts."""

from reins_mcp.toolsets.declaring import prompt

_STILL = "Move nothing and change nothing."


def _about(**given: str) -> str:
    return "".join(f"{name}: {value!r}\n" for name, value in given.items() if value)


@prompt
def inspect_manipulator(planning_group: str = "") -> str:
    """Look over the arm without moving it."""
    return _about(planning_group=planning_group) + (
        "Read manipulator://health and manipulator://safety, then call describe_manipulator, get_arm_state, "
        "get_planning_scene and check_robot_state_validity. Tell me what the arm is, where its tool is, what "
        f"it knows of its surroundings, and what would keep it from moving. {_STILL}"
    )


@prompt
def diagnose_kinematics_failure(planning_group: str = "", error: str = "") -> str:
    """Find out why a pose has no joint solution."""
    return _about(planning_group=planning_group, error=error) + (
        "Check the pose's frame and units and the tool link against describe_manipulator. Call "
        "compute_inverse_kinematics again and read its `reason`; then try without the orientation, and then "
        "with avoid_collisions false. Say whether reach, a joint limit, the orientation or a collision is "
        f"the cause, and offer the nearest pose that works. {_STILL}"
    )


@prompt
def diagnose_planning_failure(planning_group: str = "", error: str = "") -> str:
    """Find out why no plan was found."""
    return _about(planning_group=planning_group, error=error) + (
        "Call check_robot_state_validity for the start and for the goal, and get_planning_scene. If both are "
        "valid, try more planning_time_sec, or a pose in the open on the way. For a Cartesian path, "
        f"`fraction` says where it ends. Never remove an obstacle to make a plan succeed. {_STILL}"
    )


@prompt
def review_motion_plan(plan_id: str) -> str:
    """Judge a plan before it is executed."""
    return _about(plan_id=plan_id) + (
        "Call get_motion_plan with plot true, and validate_motion_plan. Tell me where the tool goes, how "
        "fast, how near it comes to what, any wide swing, and what may be near the arm that the scene lacks. "
        f"Recommend executing or discarding it. {_STILL}"
    )


@prompt
def review_planning_scene_change(object_id: str = "", change: str = "") -> str:
    """Judge a change of the planning scene before it is made."""
    return _about(object_id=object_id, change=change) + (
        "Call get_planning_scene and get_arm_state. Check the object's frame, that its pose is its centre, "
        "and the order of its dimensions. Say whether it would touch the arm and, for a removal, how we "
        f"know that the real thing has gone. Any change voids every plan. {_STILL}"
    )


@prompt
def safe_manipulation_workflow(goal: str = "") -> str:
    """Take an arm task from inspection to execution, a step at a time."""
    return _about(goal=goal) + (
        "1. Call describe_manipulator, get_arm_state and get_planning_scene.\n"
        "2. Add what is near the arm with apply_collision_object. Ask me for what you cannot measure.\n"
        "3. Plan one move at the default speed, with plot true, and show me its summary.\n"
        "4. Call execute_motion_plan once. If it needs approval, ask me; never approve it yourself.\n"
        "5. Read the measured result before planning the next move. If anything is unexpected, call stop."
    )


@prompt
def diagnose_execution_failure(execution_id: str) -> str:
    """Find out why an execution failed."""
    return _about(execution_id=execution_id) + (
        "Call get_command_status with that id, read manipulator://health, and call get_arm_state and "
        "get_logs. Keep apart what the controller reported, what the joints measured, and what a person "
        "would have to look at. If `stopped` is not true or the arm is quarantined, tell me that first. "
        f"Do not try the motion again. {_STILL}"
    )
