<launch>
  <node pkg="robot_state_publisher" exec="robot_state_publisher">
    <param name="robot_description" value="$(file-content '$(dirname)/fan.urdf')" type="str"/>
  </node>
  <node pkg="controller_manager" exec="ros2_control_node">
    <param from="$(dirname)/fan.yaml"/><remap from="~/robot_description" to="/robot_description"/>
  </node>
</launch>
