lifecycle_manager:
  ros__parameters:
    autostart: true
    bond_timeout: 0.0  # Otherwise a node that a test kills takes the others down.
    node_names: [map_server, amcl, planner_server, controller_server, behavior_server, velocity_smoother, bt_navigator]
amcl:
  ros__parameters:
    {base_frame_id: base_link, set_initial_pose: true, max_particles: 500, min_particles: 100,
     alpha1: 0.005, alpha2: 0.005, alpha3: 0.005, alpha4: 0.005}
bt_navigator:
  ros__parameters: {navigators: [navigate_to_pose, navigate_through_poses], default_server_timeout: 2000, wait_for_service_timeout: 20000, bt_loop_duration: 50}
planner_server:
  ros__parameters:
    GridBased: {tolerance: 0.9}
controller_server:
  ros__parameters:
    controller_frequency: 10.0
    failure_tolerance: 0.3
    FollowPath:
      {plugin: "nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController", desired_linear_vel: 0.4,
       rotate_to_heading_angular_vel: 0.9, transform_tolerance: 2.0}
behavior_server:
  ros__parameters: {max_rotational_vel: 0.3, min_rotational_vel: 0.1, transform_tolerance: 2.0}
global_costmap:
  global_costmap:
    ros__parameters:
      plugins: [static, obstacles, inflation]
      static: {plugin: "nav2_costmap_2d::StaticLayer"}
      robot_radius: 0.2
      resolution: 0.05
      transform_tolerance: 2.0
      publish_frequency: 2.0
      update_frequency: 2.0
      obstacles:
        plugin: nav2_costmap_2d::ObstacleLayer
        observation_sources: scan
        scan: {topic: /scan, data_type: LaserScan, clearing: true, marking: true, max_obstacle_height: 2.0}
      inflation: {plugin: "nav2_costmap_2d::InflationLayer", inflation_radius: 0.45}
local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [obstacles, inflation]
      global_frame: odom
      rolling_window: true
      width: 3
      height: 3
      robot_radius: 0.2
      resolution: 0.05
      transform_tolerance: 2.0
      publish_frequency: 2.0
      update_frequency: 2.0
      obstacles:
        plugin: nav2_costmap_2d::ObstacleLayer
        observation_sources: scan
        scan: {topic: /scan, data_type: LaserScan, clearing: true, marking: true, max_obstacle_height: 2.0}
      inflation: {plugin: "nav2_costmap_2d::InflationLayer", inflation_radius: 0.45}
