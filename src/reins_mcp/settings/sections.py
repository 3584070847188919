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
        forms = [*(f"{scheme}://HOST[:PORT]" for scheme in _SCHEMES), *_PLAIN_TARGETS]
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
    """The base of every group of settings. It is immutable, and an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True)


class Target(Section):
    """The `target:` section: which robot to connect to, how, and in which mode."""

    url: Annotated[str, AfterValidator(_target)] = "ws://localhost:9090"
    """The robot: `ws://HOST:PORT`, `wss://…`, `ros1`, `ros2`, `ssh://USER@HOST`, `yunji://HOST`, `sim`,
    `sim:ros1`, `sim:yunji` or `none`."""
    mode: Annotated[Mode | None, Word] = None
    """`readonly`, `sim`, `unpowered` or `real`. By default `sim` for the built-in simulator, else `real`."""
    namespace: GraphName | None = None
    """The robot's namespace, if robots share a ROS graph. Reins sees and writes only what is under it."""
    name: Identifier | None = None
    """The robot's name in a fleet. Its key under `robots:` sets this."""
    setup: str | None = None
    """The `setup.bash` for the relay, the node that Reins runs beside ROS. By default from `/opt/ros`."""
    python: str = "python3"
    """The Python that ROS was built for, on the machine where the relay runs."""
    ssh_host: str | None = None
    """With a `ws://` target, the `[USER@]HOST[:PORT]` on which launches and recordings run."""
    ssh_config: str | None = None
    """The configuration file for `ssh`, in place of `~/.ssh/config`."""
    env: dict[str, str] = {}
    """Extra environment variables for the relay, such as `ROS_DOMAIN_ID`."""
    headers: dict[str, str] = {}
    """HTTP headers for a `ws://` or `wss://` target, such as `Authorization`."""
    ca_file: str | None = None
    """The certificate authority to trust for a `wss://` target, in place of the system's."""
    robot_type: str | None = None
    """The vehicle's name in an rm-controls workspace, as in `ROBOT_TYPE`."""

    @property
    def scheme(self) -> str:
        """The part of `url` before the colon, such as `ws`, `ssh`, `ros2` or `sim`."""
        return self.url.partition(":")[0]

    @property
    def is_simulator(self) -> bool:
        """Whether the target is the built-in simulator."""
        return self.scheme == "sim"

    @property
    def is_yunji(self) -> bool:
        """Whether the target is a Yunji chassis, real or simulated."""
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
        """A path that tells this robot from others with the same `label`: its ROS graph and namespace.

        It is empty for a robot with neither a name nor a namespace.
        """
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
    """The `approval:` section: who confirms a write."""

    method: Annotated[Literal["human", "token"], Word] = "human"
    """`human`: a person must approve each token. `token`: repeating the call with the token is enough."""


class Geofence(Section):
    """The area that the base must stay in."""

    frame: str = "map"
    """The frame of the polygon."""
    polygon: Annotated[tuple[tuple[Number, Number], ...], Field(min_length=3)]
    """The corners, in metres, of the area that the centre of the base must stay in."""


class KeepOut(Section):
    """An area that the base must stay out of."""

    frame: str = "map"
    """The frame of the polygon."""
    polygon: Annotated[tuple[tuple[Number, Number], ...], Field(min_length=3, max_length=MAX_ZONE_CORNERS)]
    """The corners, in metres, of an area that no part of the base may enter."""


class Bound(Section):
    """The limits and the stop for one name in `safety.bounds`."""

    fields: dict[Annotated[str, AfterValidator(_field_path)], Range] = {}
    """The lowest and highest value of each field. A field that is not listed must be left at zero."""
    stop: dict[str, Any] | None = None
    """The message or request that stops what the write started."""


class Safety(Section):
    """The `safety:` section: the limits that the gate enforces."""

    max_linear_mps: Positive = 0.5
    """The highest linear speed in any velocity message. On a Yunji chassis the default is 0.2."""
    max_angular_rps: Positive = 1.0
    """The highest angular speed in any velocity message, in rad/s. On a Yunji chassis the default is 0.4."""
    max_linear_acceleration_mps2: Positive = 0.5
    """How fast a commanded speed may change, and the braking that Reins counts on. A stop is immediate."""
    max_angular_acceleration_rps2: Positive = 1.0
    """How fast a commanded angular speed may change, in rad/s²."""
    max_move_distance_m: Positive = 5
    """The longest distance that one `move`, or one published velocity command, may cover."""
    max_navigation_distance_m: Positive = 10
    """The greatest distance to a navigation goal."""
    max_navigation_mps: Positive = 1.0
    """A navigation is cancelled above this measured speed."""
    obstacle_stop_distance_m: Annotated[Number, Field(ge=0)] = 0.3
    """The gap to keep between the edge of the base and anything in its path."""
    require_scan: Annotated[Literal["auto"] | bool, Word] = "auto"
    """`true`: no motion without a fresh scan. `auto`: as `true`, once a scan has been seen. `false`: drive
    without obstacle checks when the scan is missing."""
    odom_stale_sec: Positive = 0.5
    """Odometry older than this stops a command."""
    sensor_stale_sec: Positive = 1
    """A sensor reading other than odometry counts as stale when it is older than this."""
    min_battery_percent: Annotated[Number, Field(ge=0, le=100)] = 15
    """No base motion starts below this charge."""
    lease_sec: Annotated[Number, Field(ge=0.1, le=10)] = 0.5
    """How long Reins may be frozen or cut off before the relay or the guard stops the robot."""
    max_commands_per_sec: Positive = 5
    """The most write commands that are accepted each second. Stopping is never limited."""
    geofence: Geofence | None = None
    """The area that the base may not leave."""
    keep_out: dict[str, KeepOut] = {}
    """The areas that the base may not enter, by name."""
    allow: tuple[str, ...] = ("*",)
    """Wildcard patterns of the topics, services, actions and parameters that may be written."""
    deny: tuple[str, ...] = ()
    """Wildcard patterns of the names that may not be written. This outranks `allow`."""
    red_lines: tuple[str, ...] = ("chassis", "shooter", "friction", "balance", "legged")
    """A write with one of these words in its name, type or message needs a token, even in `sim` mode. An
    approval for a period (`approve --for`) does not cover it."""
    bounds: dict[GraphName, Bound] = {}
    """Limits and stops for topics, services, actions and parameters whose effect Reins does not know."""


class Base(Section):
    """The `base:` section: the mobile base's topics, frame and size."""

    cmd_vel_topic: GraphName | None = None
    """The topic for velocity commands. By default discovered."""
    odom_topic: GraphName | None = None
    """The odometry topic. By default discovered."""
    scan_topic: GraphName | None = None
    """The LaserScan topic. By default discovered."""
    battery_topic: GraphName | None = None
    """The BatteryState topic. By default discovered."""
    frame: str | None = None
    """The frame of the base. By default the odometry's child frame."""
    radius_m: Positive = 0.25
    """The radius of a circle about the turning centre that holds the whole robot."""


class Navigation(Section):
    """The `navigation:` section: the navigation action, the map, goal tolerances and named places."""

    action: GraphName | None = None
    """The action of Nav2 or move_base that takes the base to a pose. By default discovered."""
    frame: str = "map"
    """The frame in which the robot is localized and places are stored. Use `odom` if there is no map."""
    map_topic: GraphName | None = None
    """The OccupancyGrid topic. By default discovered."""
    map_name: str | None = None
    """The map's name, under which its places are saved. By default derived from the map's content."""
    tolerance_m: Positive = 0.35
    """A navigation that ends farther than this from its goal has failed, whatever its server says."""
    tolerance_rad: Positive = 0.35
    """A navigation that ends farther than this from the requested heading has failed."""
    places: dict[str, tuple[Number, Number, Number]] = {}
    """Places as `name: [x, y, yaw]`, in metres and radians, in addition to those of `save_place`."""


class Vision(Section):
    """The `vision:` section: the cameras and the object detector."""

    camera_topic: GraphName | None = None
    """The camera's image topic, raw or compressed. By default discovered."""
    depth_topic: GraphName | None = None
    """The depth image that gives detected objects their distance. By default discovered."""
    detector: Annotated[Literal["auto", "robot", "model"], Word] = "auto"
    """`robot`: the robot's own detector. `model`: `vision.model`. `auto`: the robot's if it has one."""
    detections_topic: GraphName | None = None
    """The robot's `vision_msgs` detections. By default discovered."""
    class_labels: tuple[str, ...] = ()
    """The names of the classes, from class 0, for a robot's detector that gives only numbers."""
    model: Annotated[str, Field(min_length=1)] = "facebook/detr-resnet-50"
    """An object detection model for `transformers`: its name on Hugging Face, or a folder."""
    device: str = "cpu"
    """Where the model runs, as PyTorch names it: `cpu`, `cuda`, `mps`."""
    min_confidence: Annotated[Number, Field(gt=0, le=1)] | None = None
    """Detections under this score are left out. By default 0.7 for the model; the robot's are all kept."""


Fraction = Annotated[Number, Field(ge=0.001, le=1)]
Count = Annotated[int, BeforeValidator(_not_boolean), Field(ge=1)]


class ArmObstacle(Section):
    """A fixed obstacle in the arm's planning scene. Lengths are in metres, and angles in radians."""

    type: Annotated[Literal["box", "sphere", "cylinder", "cone", "mesh"], Word]
    """The shape: `box`, `sphere`, `cylinder`, `cone` or `mesh`."""
    dimensions: tuple[Annotated[Number, Field(ge=1e-4)], ...]
    """A box's x, y and z; a sphere's radius; a cylinder's or cone's height and radius; a mesh's scale."""
    mesh: str | None = None
    """A mesh's file, as a URDF would name it."""
    position: tuple[Number, Number, Number]
    """Its centre or a mesh's origin, in the frame of the URDF's root link."""
    rpy: tuple[Number, Number, Number] = (0, 0, 0)
    """Its roll, pitch and yaw, in radians."""

    @model_validator(mode="after")
    def _has_its_dimensions(self) -> Self:
        if len(self.dimensions) != (count := {"box": 3, "mesh": 3, "sphere": 1}.get(self.type, 2)):
            raise ValueError(f"a {self.type} has {count} dimensions, not {len(self.dimensions)}")
        if (self.type == "mesh") != bool(self.mesh):
            raise ValueError("`mesh` is required when the type is mesh, and not allowed otherwise")
        return self


class JointLimits(Section):
    """Limits for one joint of the arm, in radians or, for a prismatic joint, metres."""

    lower: Number | None = None
    """The lowest position, if above the URDF's."""
    upper: Number | None = None
    """The highest position, if below the URDF's."""
    velocity: Positive | None = None
    """The joint's top speed in rad/s or m/s, if below the URDF's."""
    acceleration: Positive | None = None
    """The joint's top acceleration. By default MoveIt's, or else 4 rad/s² or 0.5 m/s²."""


class Arm(Section):
    """The `arm:` section: the arm's description, its planner, and the limits of planning and execution."""

    backend: Annotated[Literal["auto", "moveit", "builtin"], Word] = "auto"
    """The planner: `moveit`, Reins' own (`builtin`), or MoveIt if it is running (`auto`)."""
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
    """The joints of each trajectory or gripper action, if its controller does not report them."""
    assumed_positions: dict[str, Number] = {}
    """The positions to assume for joints whose state is never published."""
    joint_limits: dict[str, JointLimits] = {}
    """Limits by joint, in place of the description's."""
    obstacles: dict[Annotated[str, Field(pattern=r"\S")], ArmObstacle] = {}
    """Obstacles by id, such as the table, that the agent can neither remove nor replace."""
    clearance_m: Annotated[Number, Field(ge=0, le=0.5)] = 0.01
    """The gap that the built-in planner keeps from obstacles, where the start and the goal allow."""
    default_scaling: Fraction = 0.1
    """The fraction of the joints' top speed and acceleration that a plan uses if the call gives none."""
    max_velocity_scaling: Fraction = 0.5
    """The largest fraction of the joints' top speed, for any plan or raw trajectory."""
    max_acceleration_scaling: Fraction = 0.5
    """The largest fraction of the joints' top acceleration."""
    max_planning_time_sec: Annotated[Positive, Field(le=60)] = 10
    """The longest `planning_time_sec` that a call may ask for."""
    max_waypoints: Count = 50
    """The most waypoints of a Cartesian path."""
    max_objects: Count = 100
    """The most objects in the scene, beside the configured obstacles."""
    max_plans: Count = 32
    """How many plans are kept."""
    start_tolerance_rad: Positive = 0.01
    """How far a joint may be from a plan's start. For a prismatic joint, 0.01 rad counts as 1 mm."""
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
    """The `query:` section: the resources that SQL queries over recordings may use."""

    timeout_sec: Annotated[float, Field(gt=0, le=600)] = 60
    """How long the SQL of `query_recording` may run, after its fields have been read."""
    memory_mb: Annotated[int, Field(ge=64)] = 256
    """The memory for one query. Sorts and joins that need more use the disk."""
    cache_mb: Annotated[int, Field(ge=0)] = 2000
    """The size of the disk cache for the fields that queries have decoded."""


class Recorder(Section):
    """The `recorder:` section: the flight recorder, which records each motion."""

    enabled: bool = True
    """Whether the flight recorder keeps each motion as an MCAP file."""
    before_sec: Annotated[Number, Field(ge=0, le=60)] = 10
    """How long before its motion a recording starts, for topics that Reins was already reading."""
    max_disk_mb: Annotated[Number, Field(ge=0.1, le=1e9)] = 200
    """The most that all recordings in `REINS_HOME` may take. The oldest files are deleted first."""


class ComponentEntry(Section, extra="allow"):
    """One entry of `components:`. Its other keys are the options of its kind, which checks them."""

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
    """The whole configuration, with one attribute for each section of the YAML file."""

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
        """Return a copy with `base`, `arm` and `components` reset, since they describe one robot."""
        return self.model_copy(update={"base": Base(), "arm": Arm(), "components": {}})

    @property
    def mode(self) -> Mode:
        """The mode in force: `target.mode`, or by default `sim` for the simulator and otherwise `real`."""
        return self.target.mode or ("sim" if self.target.is_simulator else "real")
