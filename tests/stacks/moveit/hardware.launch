<launch>
  <param name="robot_description" textfile="$(dirname)/arm.urdf"/>
  <rosparam>
    hardware: {position: [pan, lift, elbow, roll, wrist, flange, finger]}
    joint_state_broadcaster: {type: joint_state_controller/JointStateController, publish_rate: 50}
    arm_controller: {type: position_controllers/JointTrajectoryController, joints: [pan, lift, elbow, roll, wrist, flange],
      constraints: {goal_time: 1.0}}
    gripper_controller: {type: position_controllers/GripperActionController, joint: finger, goal_tolerance: 0.001}
  </rosparam>
</launch>
