/**:
  ros__parameters:
    ompl:
      planning_plugin: ompl_interface/OMPLPlanner
      request_adapters: default_planner_request_adapters/AddTimeOptimalParameterization default_planner_request_adapters/FixWorkspaceBounds
      arm: {longest_valid_segment_fraction: 0.001}
