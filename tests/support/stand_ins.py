"""Starting the stand-in robots of nodes/models.py, and what their tests share."""

import contextlib
import json

import pytest

from tests.support.client import PATIENT, reins
from tests.support.nodes.models import NUMBER, NUMBERS, REFERENCE, TWIST, TWIST_STAMPED
from tests.support.ros import NODES, RosRig, ros_system
from tests.support.sim import sim_robot
from tests.support.waiting import until

REAL = ("ros1", "ros2")
ARM = ["shoulder", "elbow", "wrist"]
WRIST_LIMIT_RAD = 1.0
SERVO_TWIST, SERVO_JOINTS = "/servo_node/delta_twist_cmds", "/servo_node/delta_joint_cmds"
KINOVA_TWIST = "/twist_controller/commands"
JOG = {
    SERVO_TWIST: ("/servo_node", TWIST_STAMPED),
    SERVO_JOINTS: ("/servo_node", "control_msgs/JointJog"),
    KINOVA_TWIST: ("/twist_controller", TWIST),
}
_NO_COMMANDS = ("header", "layout", "stamp", "duration")


def each_host(group, hosts=(*REAL, "sim-ros2")):
    """Parameters for a module's fixture. Each host's tests stay on one worker, so that it starts once."""
    return [pytest.param(host, marks=pytest.mark.xdist_group(f"{group}-{host}")) for host in hosts]


def model(kind, **options):
    return kind, options


@contextlib.asynccontextmanager
async def stand_in(host, folder, **parts):
    """A robot made of models, by name. `host` is ros1, ros2, sim-ros1 or sim-ros2."""
    if host.startswith("sim-"):
        module = "tests.support.sim_stand_in"
        async with sim_robot(host[4:], folder, "--parts", json.dumps(parts), module=module) as rig:
            yield rig
    else:
        async with ros_system(int(host[-1]), folder) as ros:
            yield await start_on(ros, **parts)


async def start_on(ros, **parts):
    """Start models in a real ROS, with an empty log."""
    log = ros.folder / "received.jsonl"
    log.write_text("")
    process = await ros.start_node(NODES / "stand_in.py", log, json.dumps(parts))
    rig = RosRig(dict(ros.target), ros.version, False, process, log, ros.prefix, ros=ros)
    try:
        await rig.command("graph")
    except AssertionError:
        pytest.fail((ros.folder / "errors.log").read_text()[-2000:])
    return rig


@contextlib.asynccontextmanager
async def patient_reins(rig, folder, safety=None, **settings):
    """A server with patient monitors, once it sees all of a stand-in."""

    async def sees_it():
        topics = await server.call("list_topics")
        nodes = await server.call("list_nodes") if graph["nodes"] else {}
        seen = json.dumps([topics, nodes])
        return all(f'"{name}"' in seen for name in (*graph["topics"], *graph["nodes"]))

    graph = await rig.command("graph")
    async with reins(rig, folder, safety=PATIENT | (safety or {}), **settings) as server:
        await until(sees_it, "the server to see the robot")
        yield server


async def order(rig, part, do, **arguments):
    return await rig.command("model", part=part, do=do, **arguments)


async def truth(rig, part):
    return await order(rig, part, "state")


async def until_true(rig, part, condition, what):
    """Wait until the true state of a model meets a condition, and return that state."""

    async def is_met():
        state = await truth(rig, part)
        return condition(state) and state

    return await until(is_met, what)


async def confirmed(server, tool, /, **arguments):
    """The result of a call in `sim` mode, repeated with its token if it asks for one."""
    result = await server.call(tool, **arguments)
    if result.get("error_code") == "PENDING_CONFIRMATION":
        return await server.call(tool, **arguments, confirm_token=result["confirm_token"])
    return result


async def end_commands(server):
    """Leave a shared server with nothing running and no emergency stop, however the last test ended."""
    state = await server.call("get_state")
    for each in state.get("active_commands", ()):
        await server.call("cancel_command", command_id=each["command_id"])
    if state.get("emergency_stop"):
        await confirmed(server, "release_emergency_stop")


async def components(server):
    return {each["name"]: each for each in (await server.ok("get_capabilities"))["components"]}


def numbers(value):
    """Every number that a message commands, in order."""
    if isinstance(value, dict):
        return numbers([item for key, item in value.items() if key not in _NO_COMMANDS])
    if isinstance(value, list):
        return [number for item in value for number in numbers(item)]
    return [value] if isinstance(value, int | float) else []


def sent(rig, name):
    """The numbers of each message that the robot has received under a name."""
    return [numbers(entry["message"]) for entry in rig.received(name)]


def non_zero(rig, name):
    return [values for values in sent(rig, name) if any(values)]


async def until_zeroed(rig, topic):
    """Wait until the last message on a topic is all zeros."""

    def is_zeroed():
        messages = sent(rig, topic)
        return messages and messages[-1] and not any(messages[-1])

    await until(is_zeroed, f"a zero on {topic}")


def words(result):
    """All that a result says in sentences, in lower case."""
    said = [result.get(key) or "" for key in ("error", "remediation", "note", "summary")]
    return " ".join([*said, *result.get("warnings", ())]).lower()


def jog(topic, linear=None, angular=None):
    """The arguments of `publish_message` for a velocity of the tool."""
    twist = {"linear": linear or {}, "angular": angular or {}}
    stamped = {"header": {"frame_id": "base"}, "twist": twist}
    return {"topic": topic, "message": stamped if JOG[topic][1] == TWIST_STAMPED else twist}


def arm_links(prefix="", y=0.0):
    """Three joints about z, with the tool 0.8 m from the first."""
    text, parent, origin = "", "base", f"0 {y} 0"
    for name, length, limit in zip(ARM, (0.4, 0.3, 0.1), (3, 2.6, WRIST_LIMIT_RAD), strict=True):
        link = f"{prefix}{name}_link"
        text += f"""<link name="{link}"><collision><origin xyz="{length / 2} 0 0"/>
<geometry><box size="{length} 0.04 0.04"/></geometry></collision></link>
<joint name="{prefix}{name}" type="revolute"><parent link="{parent}"/><child link="{link}"/>
<origin xyz="{origin}"/><axis xyz="0 0 1"/><limit lower="-{limit}" upper="{limit}" velocity="2" effort="5"/>
</joint>"""
        parent, origin = link, f"{length} 0 0"
    return f"""{text}<link name="{prefix}tool"/><joint name="{prefix}flange" type="fixed">
<parent link="{parent}"/><child link="{prefix}tool"/><origin xyz="{origin}"/></joint>"""


def lone_joint(name, limit=None):
    """A joint on the base that reaches 4 rad/s and 3 N·m, and without a limit turns for ever."""
    kind, bounds = ("revolute", f'lower="-{limit}" upper="{limit}"') if limit else ("continuous", "")
    return f"""<link name="{name}_link"/><joint name="{name}" type="{kind}"><parent link="base"/>
<child link="{name}_link"/><axis xyz="0 0 1"/><limit {bounds} velocity="4" effort="3"/></joint>"""


def urdf(*pieces):
    return f'<robot name="stand_in"><link name="base"/>{"".join(pieces)}</robot>'


def controller(
    name, quantity, joints, kind=None, message=NUMBERS, leaf="commands", interface=None, parameters=None
):
    """A joint controller. The controller manager lists it only if it has a `kind`."""
    described = {"name": name, "type": kind, "topic": f"/{name}/{leaf}", "message": message}
    driven = {"quantity": quantity, "interface": interface or quantity, "joints": joints}
    return described | driven | {"parameters": parameters or {}}


def controllers(version):
    """Upstream's controllers, by name. The wheel's is a PID, and on ROS 1 so is the pan joint's."""

    def group(name, quantity, joints):
        kind = f"{quantity}_controllers/JointGroup{quantity.title()}Controller"
        leaf = "command" if version == 1 else "commands"
        return controller(name, quantity, joints, kind, leaf=leaf, parameters={"joints": joints})

    def single(joint, quantity):
        kind = f"effort_controllers/Joint{quantity.title()}Controller"
        return controller(
            f"{joint}_controller", quantity, [joint], kind, NUMBER, "command", "effort", {"joint": joint}
        )

    def forward(joint, quantity):
        kind = "forward_command_controller/ForwardCommandController"
        parameters = {"joints": [joint], "interface_name": quantity}
        return controller(f"{joint}_controller", quantity, [joint], kind, parameters=parameters)

    listed = [group("arm_speeds", "velocity", ARM), group("arm_angles", "position", ARM)]
    if version == 1:
        listed += [group("belt_controller", "velocity", ["belt"]), single("wheel", "velocity")]
        listed += [single("pan", "position"), single("spindle", "effort")]
    else:
        pid = {"dof_names": ["wheel"], "reference_and_state_interfaces": ["velocity"]}
        pid |= {"command_interface": "effort"}
        kind = "pid_controller/PidController"
        listed += [
            forward("belt", "velocity"),
            controller(
                "wheel_controller", "velocity", ["wheel"], kind, REFERENCE, "reference", "effort", pid
            ),
            forward("pan", "position"),
            group("spindle_controller", "effort", ["spindle"]),
        ]
    return {each["name"]: each for each in listed}


def command(described, *values):
    """The arguments of `publish_message` for a controller."""
    messages = {
        NUMBER: {"data": values[0]},
        NUMBERS: {"data": list(values)},
        REFERENCE: {"dof_names": described["joints"], "values": list(values)},
    }
    return {"topic": described["topic"], "message": messages[described["message"]]}


def arm(jog_topics=tuple(JOG), **options):
    """An arm with a trajectory controller and jog topics."""
    chosen = {topic: JOG[topic] for topic in jog_topics}
    return model(
        "Joints", urdf=urdf(arm_links()), joints=ARM, arms={"/arm_controller": ARM}, jog=chosen, **options
    )


def workcell(host):
    """That arm with two more controllers, beside four joints that are no part of it."""
    lone = {"belt": None, "wheel": None, "pan": 1.5, "spindle": None}
    kind, options = arm(controllers=list(controllers(int(host[-1])).values()))
    description = urdf(arm_links(), *(lone_joint(name, limit) for name, limit in lone.items()))
    return kind, options | {"urdf": description, "joints": [*ARM, *lone]}


async def until_heard(server, topic, condition):
    """Wait until the server's latest message on a topic meets a condition."""

    async def is_heard():
        return any(map(condition, (await server.call("echo_topic", topic=topic)).get("messages", ())))

    await until(is_heard, f"the server to hear of it on {topic}")


async def place_joints(rig, server, **positions):
    """Put the joints at rest, wait until the server has heard of it, and empty the log."""

    def is_placed(message):
        wanted = [positions.get(name, 0) for name in message["name"]]
        return message["position"] == pytest.approx(wanted, abs=1e-6) and not any(message["velocity"])

    await order(rig, "joints", "place", **positions)
    await until_heard(server, "/joint_states", is_placed)
    await rig.command("clear")


async def drive_joint(rig, server, joint, quantity, value, **more):
    """Set a joint moving as another node would, and wait until the server has heard of it."""
    await order(rig, "joints", "command", joint=joint, quantity=quantity, value=value, **more)
    await until_heard(server, "/joint_states", lambda state: state["velocity"][state["name"].index(joint)])


async def until_joints_rest(rig):
    state = await until_true(rig, "joints", lambda state: not any(state["speeds"].values()), "joints at rest")
    return state["positions"]
