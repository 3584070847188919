"""Discovery on graphs that are described node by node."""

import pytest

from reins_mcp.components.base.layout import find_base
from reins_mcp.components.base.sensors import find_odometry, find_scan
from reins_mcp.links.session import Endpoint, Endpoints
from reins_mcp.messages.velocity import TWIST
from reins_mcp.robot.discovery.capability import Absent
from reins_mcp.robot.discovery.common_capabilities import SCAN_TYPE
from reins_mcp.robot.discovery.survey import Survey
from reins_mcp.settings.sections import Settings


class Graph:
    """`nodes` gives each node's inputs and outputs as "in in > out out". A topic's name tells its type."""

    lists_publishers_separately = False

    def __init__(self, nodes):
        self.nodes = {node: [side.split() for side in wiring.split(">")] for node, wiring in nodes.items()}

    async def publishers_of(self, topics):
        return [(await self.endpoints(topic)).publishers for topic in topics]

    async def endpoints_of(self, topics):
        return [await self.endpoints(topic) for topic in topics]

    async def endpoints(self, topic):
        sides = (
            tuple(Endpoint(node) for node, ends in self.nodes.items() if topic in ends[side])
            for side in (1, 0)
        )
        return Endpoints(*sides)


def survey(nodes, **base):
    graph = Graph(nodes)
    names = {topic for ends in graph.nodes.values() for side in ends for topic in side}
    topics = {
        t: "nav_msgs/msg/Odometry" if "odom" in t else SCAN_TYPE if "scan" in t else TWIST for t in names
    }
    return Survey(graph, topics, Settings.model_validate({"base": base}))


DRIVER = {"/driver": "/cmd_vel > /odom"}
TWO_ROBOTS = {"/a/driver": "/a/cmd_vel > /a/odom /a/scan", "/b/driver": "/b/cmd_vel > /b/odom"}


@pytest.mark.parametrize(
    ("nodes", "confidence", "topic"),
    [
        ({"/driver": "/go > /odom", "/teleop": "> /cmd_vel"}, "CONFIRMED", "/go"),
        ({"/motors": "/cmd_vel >", "/estimator": "> /odom"}, "LIKELY", "/cmd_vel"),
        ({**DRIVER, "/servo": "/servo/delta >"}, "CONFIRMED", "/cmd_vel"),
        ({"/motors": "/cmd_vel > /speed", "/record_1": "/speed >"}, "LIKELY", "/cmd_vel"),
        (
            {**DRIVER, "/smoother": "/nav > /smooth", "/monitor": "/smooth > /cmd_vel"},
            "CONFIRMED",
            "/cmd_vel",
        ),
        ({**DRIVER, "/twist_mux": "/key_vel > /cmd_vel"}, "CONFIRMED", "/key_vel"),
        (
            {**DRIVER, "/twist_mux": "/key_vel > /out", "/smoother": "/out > /cmd_vel"},
            "CONFIRMED",
            "/key_vel",
        ),
    ],
)
async def test_the_base_is_found_by_its_wiring(nodes, confidence, topic):
    found = await find_base(survey(nodes))
    assert (found.confidence, found.topic) == (confidence, topic)


@pytest.mark.parametrize(
    ("nodes", "candidates"),
    [
        (TWO_ROBOTS, ["/a/cmd_vel", "/b/cmd_vel"]),
        ({**DRIVER, "/arbiter": "/joy /nav > /cmd_vel"}, ["/joy", "/nav"]),
    ],
)
async def test_two_candidates_are_never_guessed_between(nodes, candidates):
    found = await find_base(survey(nodes))
    assert (found.confidence, found.details["candidates"]) == ("AMBIGUOUS", candidates)
    assert found.details["setting"] == f"base: {{cmd_vel_topic: {candidates[0]}}}"


@pytest.mark.parametrize(
    ("nodes", "setting", "says"),
    [
        ({"/teleop": "> /cmd_vel"}, None, "No node subscribes"),
        (DRIVER, "/cmd_vell", "Did you mean /cmd_vel"),
        ({**DRIVER, "/twist_mux": "/joy /nav > /cmd_vel"}, "/cmd_vel", "is the output of /twist_mux"),
    ],
)
async def test_no_base(nodes, setting, says):
    assert says in (await find_base(survey(nodes, cmd_vel_topic=setting))).reason


async def test_a_base_gets_its_own_sensors_and_never_another_robots():
    assert (await find_scan(survey(TWO_ROBOTS, cmd_vel_topic="/a/cmd_vel"))).topic == "/a/scan"
    assert (await find_odometry(survey(TWO_ROBOTS, cmd_vel_topic="/b/cmd_vel"))).topic == "/b/odom"
    assert isinstance(await find_scan(survey(TWO_ROBOTS, cmd_vel_topic="/b/cmd_vel")), Absent)
    configured = survey(TWO_ROBOTS, cmd_vel_topic="/a/cmd_vel", odom_topic="/a/odom", scan_topic="/a/scan")
    assert (await find_odometry(configured, "/b/cmd_vel")).topic == "/b/odom"
    assert isinstance(await find_scan(configured, "/b/cmd_vel"), Absent)


async def test_the_drivers_odometry_outranks_a_filters_but_two_lidars_are_ambiguous():
    nodes = {**DRIVER, "/ekf": "/odom > /odom_filtered", "/lidars": "> /front/scan /rear/scan"}
    assert (await find_odometry(survey(nodes))).topic == "/odom"
    assert (await find_scan(survey(nodes))).confidence == "AMBIGUOUS"
    assert (await find_scan(survey(nodes, scan_topic="rear/scan"))).topic == "/rear/scan"


async def test_a_fleet_takes_no_more_questions_than_two_robots(monkeypatch):
    async def counted(graph, topics, ask=Graph.endpoints_of):
        questions[-1] += 1
        return await ask(graph, topics)

    questions = []
    monkeypatch.setattr(Graph, "endpoints_of", counted)
    for count in (2, 100):
        questions.append(0)
        fleet = survey({f"/r{n}/driver": f"/r{n}/cmd_vel > /r{n}/odom /r{n}/scan" for n in range(count)})
        for find in (find_base, find_odometry, find_scan):
            await find(fleet)
    assert questions == [3, 3]
