// Ideal hardware for ros_control at 1 kHz. Its joints are the parameters ~position, ~velocity and ~effort.
// An effort drives an inertia of 0.02 kg m² against a little drag.
#include <controller_manager/controller_manager.h>
#include <hardware_interface/joint_command_interface.h>
#include <hardware_interface/robot_hw.h>

#include <algorithm>
#include <deque>

namespace hw = hardware_interface;

struct Joint {
  std::string kind;
  double position = 0, velocity = 0, effort = 0, command = 0;

  void advance(double seconds) {
    if (kind == "effort") {
      effort = std::clamp(command, -5.0, 5.0);
      velocity += (effort - 0.01 * velocity) / 0.02 * seconds;
    } else {
      velocity = kind == "velocity" ? command : (command - position) / std::max(seconds, 0.01);
    }
    position += velocity * seconds;
  }
};

int main(int argc, char** argv) {
  ros::init(argc, argv, "hardware");
  ros::NodeHandle node, own("~");
  hw::RobotHW robot;
  hw::JointStateInterface states;
  hw::PositionJointInterface positions;
  hw::VelocityJointInterface velocities;
  hw::EffortJointInterface efforts;
  std::deque<Joint> joints;
  const std::map<std::string, hw::JointCommandInterface*> kinds{
      {"position", &positions}, {"velocity", &velocities}, {"effort", &efforts}};
  for (const auto& [kind, interface] : kinds) {
    for (const auto& name : own.param(kind, std::vector<std::string>())) {
      Joint& joint = joints.emplace_back(Joint{kind});
      states.registerHandle({name, &joint.position, &joint.velocity, &joint.effort});
      interface->registerHandle({states.getHandle(name), &joint.command});
    }
  }
  robot.registerInterface(&states);
  robot.registerInterface(&positions);
  robot.registerInterface(&velocities);
  robot.registerInterface(&efforts);

  controller_manager::ControllerManager manager(&robot, node);
  ros::AsyncSpinner spinner(2);
  spinner.start();
  // A cycle that is late is made up for, so that the joints keep to the clock on a busy machine.
  const ros::Duration period(0.001);
  for (ros::Time now = ros::Time::now(); ros::ok(); now += period) {
    ros::Time::sleepUntil(now);
    manager.update(now, period);
    for (Joint& joint : joints) joint.advance(period.toSec());
  }
}
