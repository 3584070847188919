<launch>
  <param name="robot_description" textfile="$(dirname)/bench.urdf"/>
  <rosparam>
    hardware: {velocity: [left_wheel, right_wheel], effort: [shaft, spindle]}
    joint_state_controller: {type: joint_state_controller/JointStateController, publish_rate: 100}
    base_controller:
      type: diff_drive_controller/DiffDriveController
      left_wheel: left_wheel
      right_wheel: right_wheel
      wheel_separation: 0.3
      wheel_radius: 0.05
      cmd_vel_timeout: 30
      pose_covariance_diagonal: [0.001, 0.001, 0.001, 0.001, 0.001, 0.03]
      twist_covariance_diagonal: [0.001, 0.001, 0.001, 0.001, 0.001, 0.03]
    shaft_controller: {type: effort_controllers/JointPositionController, joint: shaft, pid: {p: 1.0, d: 0.05}}
    spindle_controller: {type: effort_controllers/JointVelocityController, joint: spindle, pid: {p: 0.02}}
  </rosparam>
</launch>
