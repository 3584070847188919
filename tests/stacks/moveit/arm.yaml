controller_manager:
  ros__parameters:
    update_rate: 50
    joint_state_broadcaster: {type: joint_state_broadcaster/JointStateBroadcaster}
    arm_controller: {type: joint_trajectory_controller/JointTrajectoryController}
    gripper_controller: {type: position_controllers/GripperActionController}
arm_controller:
  ros__parameters:
    joints: [pan, lift, elbow, roll, wrist, flange]
    command_interfaces: [position]
    state_interfaces: [position, velocity]
gripper_controller:
  ros__parameters: {joint: finger, goal_tolerance: 0.001}
/**:
  ros__parameters:
    robot_description_kinematics:
      arm: {kinematics_solver: kdl_kinematics_plugin/KDLKinematicsPlugin, kinematics_solver_timeout: 0.2}
    robot_description_planning:
      joint_limits:
        pan: {has_acceleration_limits: true, max_acceleration: 4.0}
        lift: {has_acceleration_limits: true, max_acceleration: 4.0}
        elbow: {has_acceleration_limits: true, max_acceleration: 4.0}
        roll: {has_acceleration_limits: true, max_acceleration: 4.0}
        wrist: {has_acceleration_limits: true, max_acceleration: 4.0}
        flange: {has_acceleration_limits: true, max_acceleration: 4.0}
        finger: {has_acceleration_limits: true, max_acceleration: 4.0}
    planning_pipelines: [ompl]
    default_planning_pipeline: ompl
    moveit_controller_manager: moveit_simple_controller_manager/MoveItSimpleControllerManager
    moveit_simple_controller_manager:
      controller_names: [arm_controller, gripper_controller]
      arm_controller: {action_ns: follow_joint_trajectory, type: FollowJointTrajectory, joints: [pan, lift, elbow, roll, wrist, flange]}
      gripper_controller: {action_ns: gripper_cmd, type: GripperCommand, joints: [finger]}
