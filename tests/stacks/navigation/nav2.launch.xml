<launch>
  <arg name="map"/>
  <let name="separator" value="::"/>
  <let name="separator" value="/" if="$(equals $(env ROS_DISTRO) humble)"/>
  <let name="params" value="$(dirname)/nav2.yaml"/>
  <node pkg="nav2_map_server" exec="map_server"><param name="yaml_filename" value="$(var map)"/></node>
  <node pkg="nav2_amcl" exec="amcl"><param from="$(var params)"/></node>
  <node pkg="nav2_planner" exec="planner_server">
    <param from="$(var params)"/>
    <param name="GridBased.plugin" value="nav2_navfn_planner$(var separator)NavfnPlanner"/>
  </node>
  <node pkg="nav2_controller" exec="controller_server"><param from="$(var params)"/><remap from="cmd_vel" to="cmd_vel_nav"/></node>
  <node pkg="nav2_behaviors" exec="behavior_server"><param from="$(var params)"/><remap from="cmd_vel" to="cmd_vel_nav"/></node>
  <node pkg="nav2_velocity_smoother" exec="velocity_smoother">
    <remap from="cmd_vel" to="cmd_vel_nav"/><remap from="cmd_vel_smoothed" to="cmd_vel"/>
  </node>
  <node pkg="nav2_bt_navigator" exec="bt_navigator"><param from="$(var params)"/></node>
  <node pkg="nav2_lifecycle_manager" exec="lifecycle_manager"><param from="$(var params)"/></node>
</launch>
