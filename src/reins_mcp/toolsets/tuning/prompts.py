"""The prompt for tuning a loop."""

from reins_mcp.toolsets.declaring import prompt


@prompt
def tune_controller(loop: str = "", goal: str = "") -> str:
    """Tune a PID loop from measurements, and keep the new gains only if they are better."""
    return f"""\
Tune this control loop: {loop.strip() or "ask the person which"}
The goal: {goal.strip() or "a fast response with little overshoot and no steady error"}
If there is only a bag or a CSV log, use inspect_bag, analyze_step_response and propose_pid_gains, and \
apply nothing. With a robot:
1. Call get_capabilities, preflight and list_controllers. Find the command topic, and the fields of the \
setpoint, the feedback and the controller's output. Note the present gains with get_param, and the range \
with get_joint_limits.
2. Tell the person what will move and how far. Ask them to clear it and to hold the hardware stop.
3. Call tune_pid with a small amplitude. It measures, changes the gains, measures again, and restores the \
old ones unless the new are better.
4. Only if that does not fit the loop, go by hand: capture_inject_sync with a small step, first with \
dry_run; analyze_step_response; propose_pid_gains; set_dynamic_param or set_param; then the same step \
again. Tune an inner loop before its outer one, and put the old gains back if the response is worse.
Call stop at once if it oscillates or runs away. Read every warning: a saturated test or a poor fit proves \
nothing, so repeat it and never guess gains.
Report the old and new gains, and the rise time, overshoot, settling time and steady error before and \
after, as measured. Say which gains are in force now, and that they last only until the controller \
restarts."""
