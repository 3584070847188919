<?xml version="1.0"?>
<!-- One joint that an effort drives. The mock hardware only takes the effort: fan.py is the motor. -->
<robot name="fan">
  <link name="base_link"/>
  <link name="fan_link"/>
  <joint name="fan" type="continuous">
    <parent link="base_link"/><child link="fan_link"/><axis xyz="0 0 1"/><limit effort="5" velocity="20"/>
  </joint>
  <ros2_control name="fan" type="system">
    <hardware><plugin>mock_components/GenericSystem</plugin></hardware>
    <joint name="fan"><command_interface name="effort"/><state_interface name="effort"/></joint>
  </ros2_control>
</robot>
