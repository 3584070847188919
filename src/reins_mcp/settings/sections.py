"""Every setting, with its default and its meaning."""

from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import quote, urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from reins_mcp.errors import InvalidArgumentError
from reins_mcp.messages.names import resolve_name
from reins_mcp.messages.paths import split_path

Mode = Literal["readonly", "unpowered", "real", "sim"]
MODES_BY_STRICTNESS: tuple[Mode, ...] = get_args(Mode)
LEVELS: dict[Mode, str] = {"readonly": "L0", "sim": "L1", "unpowered": "L2", "real": "L3"}

_PLAIN_TARGETS = ("ros1", "ros2", "sim", "sim:ros1", "sim:ros2", "sim:yunji", "none")
_SCHEMES = ("ws", "wss", "ssh", "yunji")
_GRAPH_VARIABLES = ("ROS_DOMAIN_ID", "ROS_MASTER_URI")
_YUNJI_LIMITS: dict[str, Any] = {"max_linear_mps": 0.2, "max_angular_rps": 0.4}


def _target(url: str) -> str:
    if url.lower() in _PLAIN_TARGETS:
        return url.lower()
    parts = urlsplit(url)
    if parts.scheme not in _SCHEMES or not parts.hostname or parts.port == 0:
        forms = [*(f"{scheme}://HOST" for scheme in _SCHEMES), *_PLAIN_TARGETS]
        raise ValueError(f"{url!r} is not a target; use one of {', '.join(forms)}")
    if parts.scheme == "ssh" and parts.password is not None:
        raise ValueError("an ssh:// target cannot hold a password; Reins logs in with keys only")
    return parts.geturl()


def _graph_name(name: str) -> str:
    try:
        return resolve_name(name)
    except InvalidArgumentError as error:
        raise ValueError(str(error)) from None


def _field_path(path: str) -> str:
    try:
        split_path(path)
    except InvalidArgumentError as error:
        raise ValueError(str(error)) from None
    return path


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("a number is needed, not true or false")
    return value


def _ordered(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("the lower bound must come first")
    return bounds


def _word(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


# A choice among words may be typed in any letter case.
Word = BeforeValidator(_word)
GraphName = Annotated[str, AfterValidator(_graph_name)]
Number = Annotated[float, BeforeValidator(_not_boolean), Field(allow_inf_nan=False)]
Positive = Annotated[Number, Field(gt=0)]
Range = Annotated[tuple[Number, Number], AfterValidator(_ordered)]

Identifier = Annotated[str, Field(pattern=r"^\w[\w-]*$", max_length=100)]

MAX_ZONE_CORNERS = 100
MAX_ROBOTS = 200


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, use_attribute_docstrings=True
    )


class Target(Section):
    url: Annotated[str, AfterValidator(_target)] = "ws://localhost:9090"
    """The robot: `ws://HOST:PORT`, `wss://…`, `ros1`, `ros2`, `ssh://USER@HOST`, `yunji://HOST`, `sim`,
    `sim:ros1`, `sim:yunji` or `none`."""
    mode: Annotated[Mode | None, Word] = None
    """`readonly`, `sim`, `unpowered` or `real`. By default `sim` for the built-in simulator, else `real`."""
    namespace: GraphName | None = None
    """The robot's namespace in a graph that it shares. Reins then sees and writes only what is under it."""
    name: Identifier | None = None
    """The robot's name in a fleet. Its key under `robots:` sets this."""
    setup: str | None = None
    """The shell file that gives the relay its ROS environment. By default the one under `/opt/ros`."""
    python: str = "python3"
    """The Python that ROS was built for, on the machine where the relay runs."""
    ssh_host: str | None = None
    """With a `ws://` target, where launches and recordings run."""
    ssh_config: str | None = None
    """The configuration file for `ssh`, in place of `~/.ssh/config`."""
    env: dict[str, str] = {}
    """More environment for the relay, such as `ROS_DOMAIN_ID`."""
    headers: dict[str, str] = {}
    """HTTP headers for a `ws://` or `wss://` target, such as `Authorization`."""
    ca_file: str | None = None
    """The certificate authority to trust for a `wss://` target, in place of the system's."""
    robot_type: str | None = None
    """The vehicle's name in an rm-controls workspace, as in `ROBOT_TYPE`."""

    @property
    def scheme(self) -> str:
        return self.url.partition(":")[0]

    @property
    def is_simulator(self) -> bool:
        return self.scheme == "sim"

    @property
    def is_yunji(self) -> bool:
        return self.scheme == "yunji" or self.url == "sim:yunji"

    @property
    def label(self) -> str:
        """The address without a password or a query, which may hold secrets."""
        parts = urlsplit(self.url)
        if self.scheme not in ("ws", "wss"):
            return self.url
        return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()

    @property
    def scope(self) -> str:
        """What tells the robot from others with the same label, as a path. Empty if nothing has to."""
        if not (self.name or self.namespace):
            return ""
        if self.is_simulator or self.url == "none":
            graph = self.name or ""
        elif self.scheme in ("ros1", "ros2", "ssh"):
            graph = " ".join(f"{key}={self.env[key]}" for key in _GRAPH_VARIABLES if key in self.env)
        else:
            graph = ""
        return quote(graph, safe="=") + (self.namespace or "")

    @property
    def address(self) -> str:
        """The label with the namespace, for people."""
        return f"{self.label} {self.namespace}" if self.namespace else self.label

    @model_validator(mode="after")
    def _only_ros_has_namespaces(self) -> Self:
        if self.namespace and self.is_yunji:
            raise ValueError("a Yunji chassis has no namespace")
        return self


class Approval(Section):
    method: Annotated[Literal["human", "token"], Word] = "human"
    """`human`: a person must approve each token. `token`: repeating the call with the token is enough."""


class Geofence(Section):
    frame: str = "map"
    """The frame of the polygon."""
    polygon: Annotated[tuple[tuple[Number, Number], ...], Field(min_length=3)]
    """The corners, in metres, of the area that the centre of the base must stay in."""


class KeepOut(Section):
    frame: str = "map"
    """The frame of the polygon."""
    polygon: Annotated[tuple[tuple[Number, Number], ...], Field(min_length=3, max_length=MAX_ZONE_CORNERS)]
    """The corners, in metres, of an area that no part of the base may enter."""


class Bound(Section):
    fields: dict[Annotated[str, AfterValidator(_field_path)], Range] = {}
    """The lowest and highest value of each field. A field that is not listed must be left at zero."""
    stop: dict[str, Any] | None = None
    """The message or request that stops what the write started."""


class Safety(Section):
    max_linear_mps: Positive = 0.5
    """The highest linear speed in any velocity message. On a Yunji chassis the default is 0.2."""
    max_angular_rps: Positive = 1.0
    """The highest angular speed in any velocity message, in rad/s. On a Yunji chassis the default is 0.4."""
    max_linear_acceleration_mps2: Positive = 0.5
    """How fast a commanded speed may change, and the braking that Reins counts on. A stop is immediate."""
    max_angular_acceleration_rps2: Positive = 1.0
    """The same for turning."""
    max_move_distance_m: Positive = 5
    """The longest `move` or raw velocity."""
    max_navigation_distance_m: Positive = 10
    """The farthest navigation goal."""
    max_navigation_mps: Positive = 1.0
    """A navigation is cancelled above this measured speed."""
    obstacle_stop_distance_m: Annotated[Number, Field(ge=0)] = 0.3
    """The gap to keep between the edge of the base and anything in its path."""
    require_scan: Annotated[Literal["auto"] | bool, Word] = "auto"
    """`true`: no motion without a fresh scan. `auto`: the same once a scan has been seen. `false`: drive
    blind where the scan is missing."""
    odom_stale_sec: Positive = 0.5
    """Odometry older than this stops a command."""
    sensor_stale_sec: Positive = 1
    """Any other reading older than this is stale."""
    min_battery_percent: Annotated[Number, Field(ge=0, le=100)] = 15
    """No base motion starts below this charge."""
    lease_sec: Annotated[Number, Field(ge=0.1, le=10)] = 0.5
    """How long Reins may be frozen or cut off before the relay or the guard stops the robot."""
    max_commands_per_sec: Positive = 5
    """The rate of accepted writes. Stopping is never limited."""
    geofence: Geofence | None = None
    """The area that the base may not leave."""
    keep_out: dict[str, KeepOut] = {}
    """The areas that the base may not enter, by name."""
    allow: tuple[str, ...] = ("*",)
    """Patterns of the names that may be written."""
    deny: tuple[str, ...] = ()
    """Patterns of the names that may not be written. This outranks `allow`."""
    red_lines: tuple[str, ...] = ("chassis", "shooter", "friction", "balance", "legged")
    """Words that make a write need a token even in `sim` mode, and that no grant covers."""
    bounds: dict[GraphName, Bound] = {}
    """Limits and stops for topics, services, actions and parameters whose effect Reins does not know."""


class Base(Section):
    cmd_vel_topic: GraphName | None = None
    """Where velocities go. By default discovered."""
    odom_topic: GraphName | None = None
    """The odometry. By default discovered."""
    scan_topic: GraphName | None = None
    """The lidar. By default discovered."""
    battery_topic: GraphName | None = None
    """The battery. By default discovered."""
    frame: str | None = None
    """The frame of the base. By default the odometry's child frame."""
    radius_m: Positive = 0.25
    """The radius of a circle about the turning centre that holds the whole robot."""


class Navigation(Section):
    action: GraphName | None = None
    """The action of Nav2 or move_base that takes the base to a pose. By default discovered."""
    frame: str = "map"
    """The frame in which the robot is localized, and of places. `odom` for a robot with no map."""
    map_topic: GraphName | None = None
    """The occupancy grid. By default discovered."""
    map_name: str | None = None
    """The name under which places are saved. By default one made from the map's content."""
    tolerance_m: Positive = 0.35
    """A navigation that ends farther than this from its goal has failed, whatever its server says."""
    tolerance_rad: Positive = 0.35
    """The same for the heading, where one was asked for."""
    places: dict[str, tuple[Number, Number, Number]] = {}
    """Places as `name: [x, y, yaw]`, beside those that `save_place` keeps."""


class Vision(Section):
    camera_topic: GraphName | None = None
    """The camera, raw or compressed. By default discovered."""
    depth_topic: GraphName | None = None
    """The depth image that gives detected objects their distance. By default discovered."""
    detector: Annotated[Literal["auto", "robot", "model"], Word] = "auto"
    """Who detects objects: the robot's own detector where it has one (`auto`), always that, or the model."""
    detections_topic: GraphName | None = None
    """The robot's `vision_msgs` detections. By default discovered."""
    class_labels: tuple[str, ...] = ()
    """The names of the classes, from class 0, for a robot's detector that gives only numbers."""
    model: Annotated[str, Field(min_length=1)] = "facebook/detr-resnet-50"
    """An object detection model for `transformers`: its name on Hugging Face, or a folder."""
    device: str = "cpu"
    """Where the model runs, as PyTorch names it: `cpu`, `cuda`, `mps`."""
    min_confidence: Annotated[Number, Field(gt=0, le=1)] | None = None
    """Detections under this score are left out. By default 0.7 for the model, and none of the robot's."""


Fraction = Annotated[Number, Field(ge=0.001, le=1)]
Count = Annotated[int, BeforeValidator(_not_boolean), Field(ge=1)]


class ArmObstacle(Section):
    type: Annotated[Literal["box", "sphere", "cylinder", "cone", "mesh"], Word]
    """The shape."""
    dimensions: tuple[Annotated[Number, Field(ge=1e-4)], ...]
    """A box's x, y and z; a sphere's radius; a cylinder's or cone's height and radius; a mesh's scale."""
    mesh: str | None = None
    """A mesh's file, as a URDF would name it."""
    position: tuple[Number, Number, Number]
    """Its centre or a mesh's origin, in the frame of the URDF's root link."""
    rpy: tuple[Number, Number, Number] = (0, 0, 0)
    """Its roll, pitch and yaw."""

    @model_validator(mode="after")
    def _has_its_dimensions(self) -> Self:
        if len(self.dimensions) != (count := {"box": 3, "mesh": 3, "sphere": 1}.get(self.type, 2)):
            raise ValueError(f"a {self.type} has {count} dimensions, not {len(self.dimensions)}")
        if (self.type == "mesh") != bool(self.mesh):
            raise ValueError("`mesh` goes with the type mesh, and with no other")
        return self


class JointLimits(Section):
    lower: Number | None = None
    """The lowest position, if above the URDF's."""
    upper: Number | None = None
    """The highest position, if below the URDF's."""
    velocity: Positive | None = None
    """The full speed, if below the URDF's."""
    acceleration: Positive | None = None
    """The full acceleration. By default MoveIt's, or else 4 rad/s² or 0.5 m/s²."""


class Arm(Section):
    backend: Annotated[Literal["auto", "moveit", "builtin"], Word] = "auto"
    """Who plans: MoveIt where it runs (`auto`), always MoveIt, or always Reins."""
    urdf: str | None = None
    """The robot's URDF or Xacro file. By default the robot's own description."""
    srdf: str | None = None
    """The robot's SRDF file, which may be Xacro too. By default the robot's own, if it has one."""
    xacro_args: dict[str, str | bool | int | float] = {}
    """The Xacro arguments of both files, as `name:=value` gives them to `xacro`."""
    execution_enabled: bool | None = None
    """Whether plans may be executed. By default only in the built-in simulator."""
    package_paths: tuple[str, ...] = ()
    """Packages, source trees or install spaces, in which `package://` and `$(find)` are looked for."""
    joint_states_topic: GraphName | None = None
    """The arm's joint states. By default discovered."""
    controllers: dict[GraphName, tuple[str, ...]] = {}
    """The joints of each trajectory or gripper action, where its controller does not tell them."""
    assumed_positions: dict[str, Number] = {}
    """The positions of joints that are never published."""
    joint_limits: dict[str, JointLimits] = {}
    """Limits by joint, in place of the description's."""
    obstacles: dict[Annotated[str, Field(pattern=r"\S")], ArmObstacle] = {}
    """Obstacles by id, such as the table, that the agent can neither remove nor replace."""
    clearance_m: Annotated[Number, Field(ge=0, le=0.5)] = 0.01
    """The gap that the built-in planner keeps from obstacles, where the start and the goal allow."""
    default_scaling: Fraction = 0.1
    """The fraction of the joints' full speed and acceleration at which a plan is timed, unless asked."""
    max_velocity_scaling: Fraction = 0.5
    """The largest fraction of the joints' full speed, for any plan or raw trajectory."""
    max_acceleration_scaling: Fraction = 0.5
    """The same for acceleration."""
    max_planning_time_sec: Annotated[Positive, Field(le=60)] = 10
    """The longest search that may be asked for."""
    max_waypoints: Count = 50
    """The most waypoints of a Cartesian path."""
    max_objects: Count = 100
    """The most objects in the scene, beside the configured obstacles."""
    max_plans: Count = 32
    """How many plans are kept."""
    start_tolerance_rad: Positive = 0.01
    """How far a joint may be from a plan's start. For a sliding joint, 0.01 rad counts as 1 mm."""
    path_tolerance_rad: Positive = 0.2
    """An execution is stopped if a joint is farther than this from the planned path."""
    goal_tolerance_rad: Positive = 0.03
    """An execution that ends farther than this from its goal has failed, whatever its controller says."""
    max_tool_mps: Positive = 0.1
    """The highest linear speed on a jog topic, such as MoveIt Servo's."""
    max_tool_rps: Positive = 0.5
    """The highest angular speed on a jog topic, in rad/s."""
    gripper_max_effort: Annotated[Number, Field(ge=0)] = 0
    """The `max_effort` that a gripper is sent, and the most in a raw goal. 0 leaves it to the gripper."""


class Query(Section):
    timeout_sec: Annotated[float, Field(gt=0, le=600)] = 60
    """How long the SQL of `query_recording` may run, after its fields have been read."""
    memory_mb: Annotated[int, Field(ge=64)] = 256
    """The memory for one query. Sorting and joining go on to use the disk."""
    cache_mb: Annotated[int, Field(ge=0)] = 2000
    """How much of the fields that queries have decoded is kept on disk."""


class Recorder(Section):
    enabled: bool = True
    """Whether the flight recorder keeps each motion as an MCAP file."""
    before_sec: Annotated[Number, Field(ge=0, le=60)] = 10
    """How far a recording reaches back before its motion, for topics that Reins was reading by then."""
    max_disk_mb: Annotated[Number, Field(ge=0.1, le=1e9)] = 200
    """The most that all recordings in `REINS_HOME` may take. The oldest files are deleted first."""


class ComponentEntry(Section, extra="allow"):
    """Its other keys are the options of its kind, which checks them."""

    kind: Annotated[str, Word]
    """What it is, such as `base` or `joint_controller`. `none` says that its `topic` moves nothing."""

    @model_validator(mode="before")
    @classmethod
    def _keys_in_any_case(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        spelt = {str(key).lower(): value for key, value in given.items()}
        if len(spelt) < len(given):
            raise ValueError("a key is given twice")
        return spelt


class Settings(Section):
    target: Target = Target()
    approval: Approval = Approval()
    safety: Safety = Safety()
    base: Base = Base()
    navigation: Navigation = Navigation()
    vision: Vision = Vision()
    arm: Arm = Arm()
    query: Query = Query()
    recorder: Recorder = Recorder()
    components: dict[Identifier, ComponentEntry] = {}
    """Components by name, for what discovery cannot tell or gets wrong."""
    robots: Annotated[dict[Identifier, dict[str, Any]], Field(max_length=MAX_ROBOTS)] = {}
    """A fleet: each robot's own sections by its name. `load_robots` joins them to the shared ones."""

    @field_validator("components", "robots", mode="before")
    @classmethod
    def _empty_is_missing(cls, given: Any) -> Any:
        return {} if given is None else given

    @model_validator(mode="after")
    def _patterns_are_not_empty(self) -> Self:
        if "" in (*self.safety.allow, *self.safety.deny, *self.safety.red_lines):
            raise ValueError("safety.allow, deny and red_lines cannot hold an empty entry")
        return self

    @model_validator(mode="after")
    def _chassis_is_slower(self) -> Self:
        if self.target.is_yunji:
            # They stay marked as not set, so that they do not follow a change of target.
            given = self.safety.model_fields_set
            lower = {name: value for name, value in _YUNJI_LIMITS.items() if name not in given}
            self.__dict__["safety"] = Safety.model_construct(given, **dict(self.safety) | lower)
        return self

    def without_hardware(self) -> Self:
        """These settings less the sections that describe one robot's topics and parts."""
        return self.model_copy(update={"base": Base(), "arm": Arm(), "components": {}})

    @property
    def mode(self) -> Mode:
        return self.target.mode or ("sim" if self.target.is_simulator else "real")
