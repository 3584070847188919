"""A URDF as plain data: joints, limits and collision shapes. Lengths are metres and angles radians."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from reins_mcp.errors import InvalidArgumentError, not_found

JOINT_TYPES = ("revolute", "continuous", "prismatic", "fixed", "floating", "planar")
MAX_DESCRIPTION_BYTES = 4 * 2**20
MAX_ELEMENTS = {"link": 1000, "joint": 1000, "group": 200}
_CORRECT = "Correct the robot's description."


@dataclass(frozen=True)
class Origin:
    """A URDF `<origin>`: a translation in metres, and roll, pitch and yaw in radians."""

    xyz: tuple[float, ...] = (0.0, 0.0, 0.0)
    rpy: tuple[float, ...] = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Mimic:
    """The joint's position is `multiplier` times that of `joint`, plus `offset`."""

    joint: str
    multiplier: float
    offset: float


@dataclass(frozen=True)
class Joint:
    """A joint as written. A limit that the file does not give is None."""

    name: str
    type: str
    parent: str
    child: str
    origin: Origin
    axis: tuple[float, ...]
    lower: float | None
    upper: float | None
    effort: float | None
    velocity: float | None
    acceleration: float | None
    soft_lower: float | None
    soft_upper: float | None
    k_position: float | None
    k_velocity: float | None
    mimic: Mimic | None

    @property
    def moves(self) -> bool:
        """Whether the joint has one degree of freedom."""
        return self.type in ("revolute", "continuous", "prismatic")

    @property
    def unit(self) -> str:
        """The unit of the joint's position: `m` if it is prismatic, and otherwise `rad`."""
        return "m" if self.type == "prismatic" else "rad"

    @property
    def bounds(self) -> tuple[float, float]:
        """The tighter of the hard and soft limits. Infinite for a continuous joint; a missing limit is 0."""
        if self.type == "continuous":
            return -math.inf, math.inf
        lower = max((value for value in (self.lower, self.soft_lower) if value is not None), default=0.0)
        upper = min((value for value in (self.upper, self.soft_upper) if value is not None), default=0.0)
        return lower, upper


@dataclass(frozen=True)
class Collision:
    """One collision shape of a link.

    `size` is a box's (x, y, z), a sphere's (radius,), a cylinder's or capsule's (length, radius), or a
    mesh's scale. Any other `kind` has no size, and is for the reader to refuse.
    """

    kind: str
    size: tuple[float, ...]
    origin: Origin
    filename: str = ""


@dataclass(frozen=True)
class Urdf:
    """A robot's kinematic tree. `links` has the collision shapes of each link, by name."""

    name: str
    root: str
    links: Mapping[str, tuple[Collision, ...]]
    joints: Mapping[str, Joint]
    """Every joint, each after the joint above it."""
    bare_links: tuple[str, ...]
    """The links that are drawn but have no collision shape."""

    @cached_property
    def joint_above(self) -> Mapping[str, Joint]:
        """The joint that carries each link but the root."""
        return {joint.child: joint for joint in self.joints.values()}

    def chain(self, link: str) -> list[Joint]:
        """The joints from the root down to `link`."""
        if link not in self.links:
            raise not_found("link", link, self.links, "describe_manipulator lists the links.")
        joints = []
        while link != self.root:
            joints.append(self.joint_above[link])
            link = joints[-1].parent
        return joints[::-1]


def read_description_file(path: Path) -> bytes:
    """Read a description, but at most one byte over the size limit, which is enough to refuse it."""
    with path.open("rb") as file:
        return file.read(MAX_DESCRIPTION_BYTES + 1)


def read_robot_element(text: str | bytes, kind: str) -> Element:
    """The `<robot>` of a URDF or SRDF. Pass a file as bytes, so that its declared encoding is used."""
    if len(text) > MAX_DESCRIPTION_BYTES:
        raise InvalidArgumentError(
            f"The {kind} is over the limit of {MAX_DESCRIPTION_BYTES} bytes.", _CORRECT
        )
    try:
        robot = ElementTree.fromstring(text.lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InvalidArgumentError(f"The {kind} is not well-formed XML: {error}.", _CORRECT) from None
    if robot.tag != "robot":
        raise InvalidArgumentError(f"The {kind} starts with <{robot.tag}>, not <robot>.", _CORRECT)
    for tag, most in MAX_ELEMENTS.items():
        if (count := len(robot.findall(tag))) > most:
            raise InvalidArgumentError(f"The {kind} has {count} {tag}s, over the limit of {most}.", _CORRECT)
    if macro := _first_macro(robot):
        raise InvalidArgumentError(
            f"The {kind} is xacro that has not been expanded: it has {macro}.",
            f"Xacro can run code, so Reins expands only the file that the settings give as "
            f"arm.{kind.lower()}. Ask the person to set that, or use the running robot's own description.",
        )
    return robot


def is_xacro(text: bytes) -> bool:
    """Whether a description's XML contains Xacro macros. False if the XML cannot be parsed."""
    try:
        return _first_macro(ElementTree.fromstring(text.lstrip())) is not None
    except (ElementTree.ParseError, LookupError, ValueError):
        return False


def _first_macro(robot: Element) -> str | None:
    for element in robot.iter():
        namespace, _, tag = element.tag.rpartition("}")
        macros = [value for value in element.attrib.values() if "${" in value]
        if "xacro" in namespace or macros:
            return macros[0] if macros else f"<xacro:{tag}>"
    return None


def parse_urdf(text: str | bytes) -> Urdf:
    """Read a URDF, or raise InvalidArgumentError with what is wrong with it."""
    robot = read_robot_element(text, "URDF")
    # Only direct children count: <transmission> and <gazebo> hold <joint> elements of their own.
    elements = _by_name(robot, "link")
    links = {name: _collisions(name, link) for name, link in elements.items()}
    bare = tuple(name for name, link in elements.items() if link.findall("visual") and not links[name])
    joints = {name: _joint(name, joint) for name, joint in _by_name(robot, "joint").items()}
    _check_references(links, joints)
    roots = sorted(set(links) - {joint.child for joint in joints.values()})
    if len(roots) != 1:
        found = ", ".join(roots) or "none"
        raise InvalidArgumentError(f"A URDF has one root link, and this has: {found}.", _CORRECT)
    return Urdf(robot.get("name", ""), roots[0], links, _parents_first(roots[0], joints), bare)


def _by_name(robot: Element, tag: str) -> dict[str, Element]:
    elements: dict[str, Element] = {}
    for element in robot.findall(tag):
        name = element.get("name", "")
        if not name or name in elements:
            fault = f"two {tag}s named {name}" if name else f"a {tag} with no name"
            raise InvalidArgumentError(f"The URDF has {fault}.", _CORRECT)
        elements[name] = element
    return elements


def _numbers(owner: str, element: Element | None, key: str, count: int) -> tuple[float, ...] | None:
    if element is None or (text := element.get(key)) is None:
        return None
    try:
        values = tuple(float(word) for word in text.split())
    except ValueError:
        values = ()
    is_limit = element.tag in ("limit", "safety_controller")
    if len(values) != count or not all(math.isfinite(v) or (is_limit and math.isinf(v)) for v in values):
        need = "a number" if count == 1 else f"{count} numbers with spaces between them"
        raise InvalidArgumentError(f'In {owner}, <{element.tag} {key}="{text:.80}"> needs {need}.', _CORRECT)
    return values


def _number(owner: str, element: Element | None, key: str) -> float | None:
    values = _numbers(owner, element, key, 1)
    return values[0] if values else None


def _origin(owner: str, parent: Element) -> Origin:
    element, zero = parent.find("origin"), (0.0, 0.0, 0.0)
    return Origin(_numbers(owner, element, "xyz", 3) or zero, _numbers(owner, element, "rpy", 3) or zero)


def _joint(name: str, element: Element) -> Joint:
    kind = element.get("type", "")
    if kind not in JOINT_TYPES:
        raise InvalidArgumentError(
            f"Joint {name} has the type {kind!r}; URDF knows {', '.join(JOINT_TYPES)}.", _CORRECT
        )
    limit, safety, mimic = (element.find(tag) for tag in ("limit", "safety_controller", "mimic"))
    parent, child = (element.find(tag) for tag in ("parent", "child"))
    multiplier = _number(name, mimic, "multiplier")
    return Joint(
        name=name,
        type=kind,
        parent="" if parent is None else parent.get("link", ""),
        child="" if child is None else child.get("link", ""),
        origin=_origin(name, element),
        axis=_numbers(name, element.find("axis"), "xyz", 3) or (1.0, 0.0, 0.0),
        lower=_number(name, limit, "lower"),
        upper=_number(name, limit, "upper"),
        effort=_number(name, limit, "effort"),
        velocity=_number(name, limit, "velocity"),
        acceleration=_number(name, limit, "acceleration"),
        soft_lower=_number(name, safety, "soft_lower_limit"),
        soft_upper=_number(name, safety, "soft_upper_limit"),
        k_position=_number(name, safety, "k_position"),
        k_velocity=_number(name, safety, "k_velocity"),
        mimic=None
        if mimic is None
        else Mimic(
            mimic.get("joint", ""),
            1.0 if multiplier is None else multiplier,
            _number(name, mimic, "offset") or 0.0,
        ),
    )


def _collisions(link: str, element: Element) -> tuple[Collision, ...]:
    shapes = []
    for collision in element.findall("collision"):
        shape = collision.find("geometry/*")
        if shape is None:
            shapes.append(Collision("empty", (), Origin()))
            continue
        size = {
            "box": _numbers(link, shape, "size", 3) or (),
            "mesh": _numbers(link, shape, "scale", 3) or (1.0, 1.0, 1.0),
        }.get(
            shape.tag, (_numbers(link, shape, "length", 1) or ()) + (_numbers(link, shape, "radius", 1) or ())
        )
        shapes.append(Collision(shape.tag, size, _origin(link, collision), shape.get("filename", "")))
    return tuple(shapes)


def _check_references(links: Mapping[str, object], joints: Mapping[str, Joint]) -> None:
    for joint in joints.values():
        for role, link in (("parent", joint.parent), ("child", joint.child)):
            if link not in links:
                raise InvalidArgumentError(
                    f"The {role} of joint {joint.name} is {link!r}, which is not a link of the URDF.",
                    _CORRECT,
                )
        if joint.mimic and joint.mimic.joint not in joints:
            raise InvalidArgumentError(
                f"Joint {joint.name} mimics {joint.mimic.joint!r}, which is not a joint of the URDF.",
                _CORRECT,
            )


def _parents_first(root: str, joints: Mapping[str, Joint]) -> dict[str, Joint]:
    ordered: dict[str, Joint] = {}
    reached, stack = {root}, [joint for joint in reversed(list(joints.values())) if joint.parent == root]
    while stack and stack[-1].child not in reached:
        joint = stack.pop()
        ordered[joint.name] = joint
        reached.add(joint.child)
        stack += [below for below in reversed(list(joints.values())) if below.parent == joint.child]
    if len(ordered) < len(joints):
        name = stack[-1].name if stack else next(name for name in joints if name not in ordered)
        raise InvalidArgumentError(f"Joint {name} closes a loop, and a URDF must be a tree.", _CORRECT)
    return ordered
