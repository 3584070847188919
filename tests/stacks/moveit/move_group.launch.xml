<launch>
  <let name="generation" value="jazzy"/>
  <let name="generation" value="humble" if="$(equals $(env ROS_DISTRO) humble)"/>
  <node pkg="moveit_ros_move_group" exec="move_group" output="screen">
    <param name="robot_description" value="$(file-content '$(dirname)/arm.urdf')" type="str"/>
    <param name="robot_description_semantic" value="$(file-content '$(dirname)/arm.srdf')" type="str"/>
    <param from="$(dirname)/arm.yaml"/>
    <param from="$(dirname)/ompl_$(var generation).yaml"/>
  </node>
</launch>
