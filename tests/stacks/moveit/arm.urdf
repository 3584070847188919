<?xml version="1.0"?>
<!-- Six joints and a finger. Its links are spheres, so that the tests can judge collisions themselves. -->
<robot name="arm">
  <link name="base_link">
    <collision><origin xyz="0 0 0.04"/><geometry><sphere radius="0.05"/></geometry></collision>
  </link>
  <joint name="pan" type="revolute">
    <parent link="base_link"/><child link="pan_link"/><origin xyz="0 0 0.1"/><axis xyz="0 0 1"/>
    <limit lower="-3.0" upper="3.0" velocity="2" effort="50"/>
  </joint>
  <link name="pan_link">
    <collision><origin xyz="0 0 0.06"/><geometry><sphere radius="0.04"/></geometry></collision>
  </link>
  <joint name="lift" type="revolute">
    <parent link="pan_link"/><child link="lift_link"/><origin xyz="0 0 0.1"/><axis xyz="0 1 0"/>
    <limit lower="-2.0" upper="2.0" velocity="2" effort="50"/>
  </joint>
  <link name="lift_link">
    <collision><origin xyz="0 0 0.1"/><geometry><sphere radius="0.04"/></geometry></collision>
    <collision><origin xyz="0 0 0.2"/><geometry><sphere radius="0.04"/></geometry></collision>
  </link>
  <joint name="elbow" type="revolute">
    <parent link="lift_link"/><child link="elbow_link"/><origin xyz="0 0 0.3"/><axis xyz="0 1 0"/>
    <limit lower="-2.5" upper="2.5" velocity="2" effort="50"/>
  </joint>
  <link name="elbow_link">
    <collision><origin xyz="0 0 0.02"/><geometry><sphere radius="0.04"/></geometry></collision>
    <collision><origin xyz="0 0 0.09"/><geometry><sphere radius="0.035"/></geometry></collision>
  </link>
  <joint name="roll" type="revolute">
    <parent link="elbow_link"/><child link="roll_link"/><origin xyz="0 0 0.15"/><axis xyz="0 0 1"/>
    <limit lower="-3.0" upper="3.0" velocity="2" effort="50"/>
  </joint>
  <link name="roll_link">
    <collision><origin xyz="0 0 0.07"/><geometry><sphere radius="0.035"/></geometry></collision>
  </link>
  <joint name="wrist" type="revolute">
    <parent link="roll_link"/><child link="wrist_link"/><origin xyz="0 0 0.15"/><axis xyz="0 1 0"/>
    <limit lower="-2.0" upper="2.0" velocity="2" effort="50"/>
  </joint>
  <link name="wrist_link">
    <collision><origin xyz="0 0 0.04"/><geometry><sphere radius="0.03"/></geometry></collision>
  </link>
  <joint name="flange" type="revolute">
    <parent link="wrist_link"/><child link="flange_link"/><origin xyz="0 0 0.1"/><axis xyz="0 0 1"/>
    <limit lower="-3.0" upper="3.0" velocity="2" effort="50"/>
  </joint>
  <link name="flange_link">
    <collision><origin xyz="0 0 0.02"/><geometry><sphere radius="0.025"/></geometry></collision>
  </link>
  <joint name="tool_joint" type="fixed"><parent link="flange_link"/><child link="tool"/><origin xyz="0 0 0.08"/></joint>
  <link name="tool"/>
  <joint name="finger" type="prismatic">
    <parent link="tool"/><child link="finger_link"/><axis xyz="0 1 0"/><limit lower="0" upper="0.04" velocity="0.1" effort="20"/>
  </joint>
  <link name="finger_link"/>
  <ros2_control name="arm" type="system">
    <hardware><plugin>mock_components/GenericSystem</plugin></hardware>
    <joint name="pan">
      <command_interface name="position"/>
      <state_interface name="position"><param name="initial_value">0</param></state_interface><state_interface name="velocity"/>
    </joint>
    <joint name="lift">
      <command_interface name="position"/>
      <state_interface name="position"><param name="initial_value">0</param></state_interface><state_interface name="velocity"/>
    </joint>
    <joint name="elbow">
      <command_interface name="position"/>
      <state_interface name="position"><param name="initial_value">0</param></state_interface><state_interface name="velocity"/>
    </joint>
    <joint name="roll">
      <command_interface name="position"/>
      <state_interface name="position"><param name="initial_value">0</param></state_interface><state_interface name="velocity"/>
    </joint>
    <joint name="wrist">
      <command_interface name="position"/>
      <state_interface name="position"><param name="initial_value">0</param></state_interface><state_interface name="velocity"/>
    </joint>
    <joint name="flange">
      <command_interface name="position"/>
      <state_interface name="position"><param name="initial_value">0</param></state_interface><state_interface name="velocity"/>
    </joint>
    <joint name="finger">
      <command_interface name="position"/>
      <state_interface name="position"><param name="initial_value">0</param></state_interface><state_interface name="velocity"/>
    </joint>
  </ros2_control>
</robot>
