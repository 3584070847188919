<launch>
  <param name="robot_description_semantic" textfile="$(dirname)/arm.srdf"/>
  <param name="robot_description_kinematics/arm/kinematics_solver" value="kdl_kinematics_plugin/KDLKinematicsPlugin"/>
  <param name="robot_description_kinematics/arm/kinematics_solver_timeout" value="0.2"/>
  <node pkg="moveit_ros_move_group" type="move_group" name="move_group" output="screen">
    <rosparam>
      planning_plugin: ompl_interface/OMPLPlanner
      request_adapters: default_planner_request_adapters/AddTimeOptimalParameterization default_planner_request_adapters/FixWorkspaceBounds
      arm: {longest_valid_segment_fraction: 0.001}
      moveit_controller_manager: moveit_simple_controller_manager/MoveItSimpleControllerManager
      controller_list:
        - {name: arm_controller, action_ns: follow_joint_trajectory, type: FollowJointTrajectory, joints: [pan, lift, elbow, roll, wrist, flange]}
        - {name: gripper_controller, action_ns: gripper_cmd, type: GripperCommand, joints: [finger]}
    </rosparam>
  </node>
</launch>
