"""Everything that a plug-in imports from Reins to add a kind of component or a toolset.

Register a subclass of `Component` under the entry point group `reins_mcp.components`, and a module of `@tool`
functions under `reins_mcp.toolsets`. `reins_mcp.plugin.testing` tests a kind against the gate's seven safety
rules.
"""

from reins_mcp.errors import (
    BusyError,
    CapabilityUnavailableError,
    InvalidArgumentError,
    NotFoundError,
    NotReadyError,
    ReinsError,
    RobotError,
    SafetyRejectedError,
    SafetyStopError,
    SensorStaleError,
)
from reins_mcp.links.goal_state import cancel_step
from reins_mcp.links.writes import Goal, Message, Publish, Request, StopStep, Write
from reins_mcp.plugin.component_functions import choose_component, fresh_message, raw_job, stays_true
from reins_mcp.robot import health
from reins_mcp.robot.component import Check, Component, names_for
from reins_mcp.robot.discovery.capability import Absent, Capability, Finding
from reins_mcp.robot.discovery.options import ActionOptions, Options, TopicOptions
from reins_mcp.robot.discovery.survey import Survey
from reins_mcp.robot.feeds import Feed, Reading
from reins_mcp.robot.robot import Robot
from reins_mcp.safety.handle import Handle
from reins_mcp.safety.job import Job
from reins_mcp.safety.limits import require_at_most
from reins_mcp.safety.step import Step
from reins_mcp.settings.sections import GraphName, Positive
from reins_mcp.toolsets.call import Call
from reins_mcp.toolsets.declaring import prompt, resource, tool
from reins_mcp.toolsets.reply import Picture, Reply

CheckFinding = health.Finding

__all__ = [
    "Absent",
    "ActionOptions",
    "BusyError",
    "Call",
    "Capability",
    "CapabilityUnavailableError",
    "Check",
    "CheckFinding",
    "Component",
    "Feed",
    "Finding",
    "Goal",
    "GraphName",
    "Handle",
    "InvalidArgumentError",
    "Job",
    "Message",
    "NotFoundError",
    "NotReadyError",
    "Options",
    "Picture",
    "Positive",
    "Publish",
    "Reading",
    "ReinsError",
    "Reply",
    "Request",
    "Robot",
    "RobotError",
    "SafetyRejectedError",
    "SafetyStopError",
    "SensorStaleError",
    "Step",
    "StopStep",
    "Survey",
    "TopicOptions",
    "Write",
    "cancel_step",
    "choose_component",
    "fresh_message",
    "names_for",
    "prompt",
    "raw_job",
    "require_at_most",
    "resource",
    "stays_true",
    "tool",
]
