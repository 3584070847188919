"""The services and actions that are known to change nothing, by type. Every mode allows them."""

_ROSAPI = (
    *("Topics", "TopicsAndRawTypes", "TopicsForType", "TopicType", "Publishers", "Subscribers"),
    *("Nodes", "NodeDetails", "Services", "ServicesForType", "ServiceType", "ServiceNode", "ServiceHost"),
    *("ServiceProviders", "GetActionServers", "Interfaces", "GetTime", "GetROSVersion"),
    *("MessageDetails", "ServiceRequestDetails", "ServiceResponseDetails"),
    *("GetParam", "GetParamNames", "HasParam", "SearchParam"),
)
_SERVICES = {
    "rosapi": _ROSAPI,
    "rosapi_msgs": _ROSAPI,
    "rcl_interfaces": (
        *("DescribeParameters", "GetParameters", "GetParameterTypes", "ListParameters", "GetLoggerLevels"),
    ),
    "roscpp": ("GetLoggers",),
    "type_description_interfaces": ("GetTypeDescription",),
    "composition_interfaces": ("ListNodes",),
    "lifecycle_msgs": ("GetState", "GetAvailableStates", "GetAvailableTransitions"),
    "tf2_msgs": ("FrameGraph",),
    "nav_msgs": ("GetMap", "GetPlan"),
    "nav2_msgs": ("GetCostmap", "IsPathValid"),
    "controller_manager_msgs": (
        *("ListControllers", "ListControllerTypes", "ListHardwareComponents", "ListHardwareInterfaces"),
    ),
    "moveit_msgs": (
        *("GetPositionFK", "GetPositionIK", "GetStateValidity", "GetMotionPlan", "GetCartesianPath"),
        *("GetPlanningScene", "GetPlannerParams", "QueryPlannerInterfaces"),
    ),
}
READ_SERVICES = frozenset(f"{package}/srv/{name}" for package, names in _SERVICES.items() for name in names)
READ_ACTIONS = frozenset({"nav2_msgs/action/ComputePathToPose", "nav2_msgs/action/ComputePathThroughPoses"})

# On ROS 2 each of these can kill rosapi or hang its caller. The values are the tools that do the same job.
ROSAPI_HAZARDS = {
    f"rosapi_msgs/srv/{name}": tool
    for tool, names in {
        "get_interface": (
            *("MessageDetails", "ServiceRequestDetails", "ServiceResponseDetails"),
            *("ActionGoalDetails", "ActionResultDetails", "ActionFeedbackDetails", "ActionType"),
        ),
        "get_node_info": ("NodeDetails",),
        "get_param": ("GetParam", "GetParamNames", "HasParam"),
        "set_param": ("SetParam", "DeleteParam"),
    }.items()
    for name in names
}
