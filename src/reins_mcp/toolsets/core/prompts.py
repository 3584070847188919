"""The prompt for a first inspection of a robot."""

from reins_mcp.toolsets.declaring import prompt


@prompt
def inspect_robot(focus: str = "") -> str:
    """Survey the robot without changing anything, and report what it is and whether it is ready."""
    concern = f"\nThe person is most concerned with: {focus}" if focus.strip() else ""
    return f"""\
Inspect this robot. Only read: move nothing and change nothing. Skip a step whose tool is not listed.
1. get_capabilities: the target, the mode, the limits, and what is missing or ambiguous.
2. preflight: note every check that did not pass, with its remediation.
3. get_state: where it is, whether it moves, its battery, and what is running.
4. get_laser_scan and get_camera_image: what is around it.
5. get_logs: recent warnings and errors.
6. For anything that looks wrong, find the cause with get_topic_info, get_node_info and get_tf_tree.
Then report in a few lines: what the robot is, what it can do now, what is wrong and how to put it right. \
Give measured values with their units. Call a stale or missing reading unknown, never fine. \
Say so if it is simulated.{concern}"""
