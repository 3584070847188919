"""Planning groups: those of an SRDF, or one for each chain of a URDF that has none."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from reins_mcp.errors import InvalidArgumentError, did_you_mean
from reins_mcp.kinematics.poses import Positions
from reins_mcp.kinematics.urdf import Joint, Urdf, read_robot_element

Pair = frozenset[str]
_TOOL = re.compile(r"tcp|grasp|end_?effector|(^|_)(ee|eef)(_|$)|tool|gripper_frame", re.IGNORECASE)
_FINGER = re.compile(r"gripper|finger|jaw|knuckle", re.IGNORECASE)
_CORRECT = "Use the SRDF that was made for this URDF."


@dataclass(frozen=True)
class Group:
    """A planning group: joints that are planned together, with their tip link and named states."""

    name: str
    joints: tuple[str, ...]
    """The joints that can be commanded: no fixed, passive or mimic ones."""
    tip: str | None
    """The link that a pose goal is for. None unless the joints form one chain."""
    named_states: Mapping[str, Positions] = field(default_factory=dict)


@dataclass(frozen=True)
class Semantics:
    """What an SRDF adds to a URDF: planning groups, allowed collisions and fixed frames."""

    groups: Mapping[str, Group]
    allowed: frozenset[Pair] = frozenset()
    """The pairs of links that may touch."""
    fixed_frames: tuple[str, ...] = ()
    """Other names for the root link's frame."""


def parse_srdf(text: str | bytes, urdf: Urdf) -> Semantics:
    """Read an SRDF, or raise `InvalidArgumentError`. Without usable groups, they come from `chain_groups`."""
    robot = read_robot_element(text, "SRDF")
    elements = {group.get("name", ""): group for group in robot.findall("group")}
    virtual = robot.findall("virtual_joint")
    uncommanded = {joint.get("name", "") for joint in (*virtual, *robot.iter("passive_joint"))}
    groups = {}
    for name, element in elements.items():
        members = _members(name, elements, urdf, uncommanded, set())
        joints = [joint for joint in urdf.joints.values() if joint.name in members]
        active = [j for j in joints if j.moves and not j.mimic and j.name not in uncommanded]
        if active:
            names = tuple(joint.name for joint in active)
            tip = _tip(robot, element, urdf, joints, active)
            groups[name] = Group(name, names, tip, _named_states(robot, name, names))
    pairs = robot.findall("disable_collisions")
    return Semantics(
        groups or chain_groups(urdf),
        frozenset(Pair((pair.get("link1", ""), pair.get("link2", ""))) for pair in pairs),
        tuple(joint.get("parent_frame", "").lstrip("/") for joint in virtual if joint.get("type") == "fixed"),
    )


def _members(
    name: str, groups: Mapping[str, Element], urdf: Urdf, uncommanded: set[str], visited: set[str]
) -> set[str]:
    visited.add(name)

    def known(kind: str, member: str, names: Mapping[str, object]) -> str:
        if member not in names:
            raise InvalidArgumentError(
                f"The SRDF's group {name} has the {kind} {member!r}, which the robot does not have."
                + did_you_mean(member, names),
                _CORRECT,
            )
        return member

    members: set[str] = set()
    for child in groups[name]:
        member = child.get("name", "")
        if child.tag == "joint" and member not in uncommanded:
            members.add(known("joint", member, urdf.joints))
        elif child.tag == "link":
            members.update(joint.name for joint in urdf.chain(known("link", member, urdf.links))[-1:])
        elif child.tag == "chain":
            base, tip = (known("link", child.get(end, ""), urdf.links) for end in ("base_link", "tip_link"))
            members.update({j.name for j in urdf.chain(tip)} - {j.name for j in urdf.chain(base)})
        elif child.tag == "group" and member not in visited:
            members |= _members(known("group", member, groups), groups, urdf, uncommanded, visited)
    return members


def _tip(robot: Element, group: Element, urdf: Urdf, joints: list[Joint], active: list[Joint]) -> str | None:
    def ends_chain(link: str) -> bool:
        return link in urdf.links and set(active) <= set(urdf.chain(link))

    candidates = [chain.get("tip_link", "") for chain in group.findall("chain")]
    candidates += [
        effector.get("parent_link", "")
        for effector in robot.findall("end_effector")
        if group.get("name") in (effector.get("parent_group"), effector.get("group"))
    ]
    if set(joints) <= set(urdf.chain(joints[-1].child)):
        candidates.append(joints[-1].child)
    return next(filter(ends_chain, candidates), None)


def _named_states(robot: Element, group: str, joints: tuple[str, ...]) -> dict[str, Positions]:
    states: dict[str, Positions] = {}
    for state in robot.findall("group_state"):
        if state.get("group") == group:
            name, values = state.get("name", ""), {j.get("name", ""): j.get("value", "") for j in state}
            try:
                states[name] = {joint: float(values[joint]) for joint in joints if joint in values}
            except ValueError as error:
                raise InvalidArgumentError(f"In the SRDF's state {name}: {error}.", _CORRECT) from None
            if not all(map(math.isfinite, states[name].values())):
                raise InvalidArgumentError(f"The SRDF's state {name} is not finite.", _CORRECT)
    return states


def chain_groups(urdf: Urdf) -> dict[str, Group]:
    """Make a planning group of each unbranched chain of joints, named after its tip link.

    A gripper's fingers start a new chain. A chain of only continuous joints, such as a wheel, is left out.
    """
    groups = {}
    pending = [[joint] for joint in _next_joints(urdf, urdf.root)]
    while pending:
        run = pending.pop(0)
        below = _next_joints(urdf, run[-1].child)
        if len(below) == 1 and (_FINGER.search(run[-1].name) or not _FINGER.search(below[0].name)):
            pending.insert(0, run + below)
            continue
        pending += [[joint] for joint in below]
        active = [joint for joint in run if not joint.mimic]
        # Joints that all turn without end are wheels and casters.
        if any(joint.bounds[1] - joint.bounds[0] < 100 * math.tau for joint in active):
            tip = _tool_link(urdf, run[-1].child)
            groups[tip] = Group(tip, tuple(joint.name for joint in active), tip)
    return groups


def rigid_links(urdf: Urdf, link: str) -> list[str]:
    """The link and those fixed below it, parents first."""
    links = [link]
    for joint in urdf.joints.values():
        if joint.parent in links and not joint.moves:
            links.append(joint.child)
    return links


def _next_joints(urdf: Urdf, link: str) -> list[Joint]:
    links = rigid_links(urdf, link)
    return [joint for joint in urdf.joints.values() if joint.parent in links and joint.moves]


def _tool_link(urdf: Urdf, link: str) -> str:
    """A link that is named like a tool point, or else the end of the fixed links that do not branch."""
    if named := [name for name in rigid_links(urdf, link) if _TOOL.search(name)]:
        return named[-1]
    while len(below := [j for j in urdf.joints.values() if j.parent == link]) == 1 and not below[0].moves:
        link = below[0].child
    return link
