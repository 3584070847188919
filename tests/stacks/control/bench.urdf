<?xml version="1.0"?>
<!-- Two wheels, and two joints that an effort drives. -->
<robot name="bench">
  <link name="base_link"/>
  <link name="left_wheel_link"></link>
  <joint name="left_wheel" type="continuous">
    <parent link="base_link"/><child link="left_wheel_link"/><origin xyz="0 0.15 0"/><axis xyz="0 1 0"/><limit effort="10" velocity="30"/>
  </joint>
  <link name="right_wheel_link"></link>
  <joint name="right_wheel" type="continuous">
    <parent link="base_link"/><child link="right_wheel_link"/><origin xyz="0 -0.15 0"/><axis xyz="0 1 0"/><limit effort="10" velocity="30"/>
  </joint>
  <link name="shaft_link"></link>
  <joint name="shaft" type="revolute">
    <parent link="base_link"/><child link="shaft_link"/><origin xyz="0 0 0.2"/><axis xyz="0 0 1"/><limit lower="-3" upper="3" effort="5" velocity="20"/>
  </joint>
  <link name="spindle_link"></link>
  <joint name="spindle" type="continuous">
    <parent link="base_link"/><child link="spindle_link"/><origin xyz="0.1 0 0.2"/><axis xyz="0 0 1"/><limit effort="5" velocity="20"/>
  </joint>
  <!-- For ros2_control, whose mock hardware integrates a velocity. -->
  <ros2_control name="bench" type="system">
    <hardware><plugin>mock_components/GenericSystem</plugin><param name="calculate_dynamics">true</param></hardware>
    <joint name="left_wheel">
      <command_interface name="velocity"/>
      <state_interface name="position"><param name="initial_value">0</param></state_interface><state_interface name="velocity"/>
    </joint>
    <joint name="right_wheel">
      <command_interface name="velocity"/>
      <state_interface name="position"><param name="initial_value">0</param></state_interface><state_interface name="velocity"/>
    </joint>
    <joint name="shaft">
      <command_interface name="velocity"/>
      <state_interface name="position"><param name="initial_value">0</param></state_interface><state_interface name="velocity"/>
    </joint>
    <joint name="spindle">
      <command_interface name="velocity"/>
      <state_interface name="position"><param name="initial_value">0</param></state_interface><state_interface name="velocity"/>
    </joint>
  </ros2_control>
</robot>
