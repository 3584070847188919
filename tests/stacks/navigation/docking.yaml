docking_manager:
  ros__parameters: {autostart: true, bond_timeout: 0.0, node_names: [docking_server]}
docking_server:
  ros__parameters:
    controller_frequency: 20.0
    controller: {transform_tolerance: 2.0}
    dock_plugins: [other, plate]  # With two types the server must be told which it is to use.
    other: {plugin: "opennav_docking::SimpleChargingDock", staging_x_offset: -1.5}
    plate: {plugin: "opennav_docking::SimpleChargingDock"}
    docks: [corner]
    corner: {type: plate, frame: map, pose: [1.2, -1.0, 0.0]}
