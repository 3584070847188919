controller_manager:
  ros__parameters:
    update_rate: 100
    fan_controller: {type: pid_controller/PidController}
fan_controller:
  ros__parameters:
    dof_names: [fan]
    command_interface: effort
    reference_and_state_interfaces: [velocity]
    use_external_measured_states: true
    # The integral's clamps keep their defaults: zero in older versions, infinite in newer ones.
    gains: {fan: {p: 0.1, i: 0.0}}
