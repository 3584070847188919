<launch>
  <arg name="map"/>
  <node pkg="map_server" type="map_server" name="map_server" args="$(arg map)"/>
  <node pkg="amcl" type="amcl" name="amcl">
    <rosparam>{initial_cov_xx: 0.001, initial_cov_yy: 0.001, initial_cov_aa: 0.001, max_particles: 500,
      odom_model_type: diff-corrected, odom_alpha1: 0.005, odom_alpha2: 0.005, odom_alpha3: 0.005, odom_alpha4: 0.005}</rosparam>
  </node>
  <node pkg="move_base" type="move_base" name="move_base">
    <rosparam>
      base_local_planner: dwa_local_planner/DWAPlannerROS
      controller_frequency: 10
      planner_patience: 3
      controller_patience: 3
      NavfnROS: {default_tolerance: 0.9}
      DWAPlannerROS: {max_vel_x: 0.4, min_vel_x: 0, max_vel_y: 0, min_vel_y: 0, max_vel_trans: 0.4, vy_samples: 1,
        xy_goal_tolerance: 0.12, yaw_goal_tolerance: 0.15, latch_xy_goal_tolerance: true, sim_time: 1.5}
      global_costmap: &amp;costmap
        global_frame: map
        robot_radius: 0.2
        transform_tolerance: 2
        publish_frequency: 2
        plugins:
          - {name: static, type: "costmap_2d::StaticLayer"}
          - {name: obstacles, type: "costmap_2d::ObstacleLayer"}
          - {name: inflation, type: "costmap_2d::InflationLayer"}
        obstacles: {observation_sources: scan, scan: {topic: /scan, data_type: LaserScan, clearing: true}}
        inflation: {inflation_radius: 0.45}
      local_costmap: *costmap
    </rosparam>
  </node>
</launch>
