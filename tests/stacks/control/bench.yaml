controller_manager:
  ros__parameters:
    update_rate: 100
    joint_state_broadcaster: {type: joint_state_broadcaster/JointStateBroadcaster}
    base_controller: {type: diff_drive_controller/DiffDriveController}
    shaft_controller: {type: pid_controller/PidController}
    spindle_controller: {type: forward_command_controller/ForwardCommandController}
base_controller:
  ros__parameters:
    left_wheel_names: [left_wheel]
    right_wheel_names: [right_wheel]
    wheel_separation: 0.3
    wheel_radius: 0.05
    cmd_vel_timeout: 30.0
shaft_controller:
  ros__parameters:
    dof_names: [shaft]
    command_interface: velocity
    reference_and_state_interfaces: [position]
    gains: {shaft: {p: 1.5}}
spindle_controller:
  ros__parameters: {joints: [spindle], interface_name: velocity}
