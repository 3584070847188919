<!-- An arm with the dimensions of an OpenMANIPULATOR-X, on a deck above the plane of the lidar. -->
<joint name="arm_mount" type="fixed">
  <parent link="base_link"/><child link="link1"/><origin xyz="0 0 0.15"/>
</joint>
<link name="link1">
  <collision><origin xyz="0.012 0 0.017"/><geometry><box size="0.046 0.036 0.034"/></geometry></collision>
  <collision><origin xyz="0 0 -0.003"/><geometry><box size="0.1 0.1 0.006"/></geometry></collision>
</link>
<joint name="joint1" type="revolute">
  <parent link="link1"/><child link="link2"/><origin xyz="0.012 0 0"/><axis xyz="0 0 1"/>
  <limit lower="-3.14159" upper="3.14159" velocity="4.8" effort="4.1"/>
</joint>
<link name="link2">
  <collision><origin xyz="0 0 0.054"/><geometry><box size="0.03 0.04 0.036"/></geometry></collision>
</link>
<joint name="joint2" type="revolute">
  <parent link="link2"/><child link="link3"/><origin xyz="0 0 0.0595"/><axis xyz="0 1 0"/>
  <limit lower="-1.5" upper="1.5" velocity="4.8" effort="4.1"/>
</joint>
<link name="link3">
  <collision><origin xyz="0 0 0.06"/><geometry><box size="0.022 0.036 0.12"/></geometry></collision>
  <collision><origin xyz="0.012 0 0.128"/><geometry><box size="0.046 0.036 0.028"/></geometry></collision>
</link>
<joint name="joint3" type="revolute">
  <parent link="link3"/><child link="link4"/><origin xyz="0.024 0 0.128"/><axis xyz="0 1 0"/>
  <limit lower="-1.5" upper="1.4" velocity="4.8" effort="4.1"/>
</joint>
<link name="link4">
  <collision><origin xyz="0.066 0 0"/><geometry><box size="0.136 0.034 0.024"/></geometry></collision>
</link>
<joint name="joint4" type="revolute">
  <parent link="link4"/><child link="link5"/><origin xyz="0.124 0 0"/><axis xyz="0 1 0"/>
  <limit lower="-1.7" upper="1.97" velocity="4.8" effort="4.1"/>
</joint>
<link name="link5">
  <collision><origin xyz="0.032 0 0"/><geometry><box size="0.064 0.036 0.034"/></geometry></collision>
  <collision><origin xyz="0.07 0 0"/><geometry><box size="0.012 0.1 0.03"/></geometry></collision>
</link>
<joint name="gripper_left_joint" type="prismatic">
  <parent link="link5"/><child link="gripper_left_link"/><origin xyz="0.0817 0.021 0"/><axis xyz="0 1 0"/>
  <limit lower="-0.011" upper="0.02" velocity="0.2" effort="20"/>
</joint>
<link name="gripper_left_link">
  <collision><origin xyz="0.028 -0.004 0"/><geometry><box size="0.064 0.008 0.02"/></geometry></collision>
</link>
<joint name="gripper_right_joint" type="prismatic">
  <parent link="link5"/><child link="gripper_right_link"/><origin xyz="0.0817 -0.021 0"/><axis xyz="0 -1 0"/>
  <limit lower="-0.011" upper="0.02" velocity="0.2" effort="20"/><mimic joint="gripper_left_joint"/>
</joint>
<link name="gripper_right_link">
  <collision><origin xyz="0.028 0.004 0"/><geometry><box size="0.064 0.008 0.02"/></geometry></collision>
</link>
<joint name="end_effector_joint" type="fixed">
  <parent link="link5"/><child link="end_effector_link"/><origin xyz="0.126 0 0"/>
</joint>
<link name="end_effector_link"/>
