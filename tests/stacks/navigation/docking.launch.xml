<launch>
  <node pkg="opennav_docking" exec="opennav_docking"><param from="$(dirname)/docking.yaml"/></node>
  <node pkg="nav2_lifecycle_manager" exec="lifecycle_manager" name="docking_manager"><param from="$(dirname)/docking.yaml"/></node>
</launch>
