<!-- Nav2 on the map of the room and on Gazebo's clock. The robot starts at the map's origin. -->
<launch>
  <set_parameter name="use_sim_time" value="true"/>
  <include file="$(dirname)/nav2.launch.xml">
    <arg name="map" value="$(dirname)/map.yaml"/>
  </include>
</launch>
