"""Random robots, and the settings that go with them."""

from tests.rules.graph import Graph
from tests.rules.record import Record
from tests.rules.stand_ins.arms import Arm, Gripper
from tests.rules.stand_ins.controllers import Gimbal, JointController
from tests.rules.stand_ins.errands import ChargingChassis, Docking, Lamp, Picker
from tests.rules.stand_ins.site import Site
from tests.rules.stand_ins.unmeasured import Bounded, Settings, Unknown
from tests.rules.stand_ins.vehicles import Aircraft, Base, Car, Chassis, Navigation

STAND_INS = {
    part.kind: part
    for part in (Base, Car, Navigation, Arm, Gripper, JointController, Gimbal, Chassis, Bounded, Aircraft)
}
"""By the name under which the kind is registered in `reins_mcp.components`."""

_MODES = ["sim"] * 9 + ["real"] * 9 + ["unpowered", "readonly"]


def assemble(random, host):
    """A graph with its record. `host` is the name in the target's address, which is never looked up."""
    is_chassis = random.random() < 0.07
    servers = ["first", "second"][: random.choice([1, 1, 2])]
    settings = _settings(random, f"{'yunji' if is_chassis else 'ssh'}://{host}")
    record = Record(settings, {server: random.choice(_MODES) for server in servers})
    graph = Graph(2 if is_chassis else random.choice([1, 2]), record)
    if is_chassis:
        Chassis(Site(graph, "", random))
    else:
        for space in random.choice([[""]] * 4 + [["/left", "/right"]]):
            _furnish(Site(graph, space, random, is_restamped=random.random() < 0.15))
    return graph


def assemble_for_errands(random, host):
    """The same for a robot that can dock, and often pick."""
    is_chassis = random.random() < 0.2
    servers = ["first", "second"][: random.choice([1, 1, 2])]
    settings = _settings(random, f"{'yunji' if is_chassis else 'ssh'}://{host}")
    graph = Graph(2, Record(settings, {server: random.choice(_MODES) for server in servers}))
    site = Site(graph, "", random)
    if is_chassis:
        ChargingChassis(site)
        return graph
    Docking(site, Base(site, variant=random.choice(["plain"] * 4 + ["mux", "go2"])))
    if random.random() < 0.6:
        Picker(site, jog_node=None)
    site.finish(owner := Settings(site))
    Lamp(owner)
    return graph


def _settings(random, url):
    safety = {
        "max_linear_mps": random.choice([0.3, 0.5]),
        "max_angular_rps": random.choice([0.6, 1.0]),
        # Short ramps keep commands short, and so the run fast.
        "max_linear_acceleration_mps2": 3.0,
        "max_angular_acceleration_rps2": 6.0,
        "max_commands_per_sec": 20,
        "lease_sec": random.choice([0.3, 0.5]),
        "bounds": {},
    }
    return {
        "target": {"url": url},
        "approval": {"method": random.choice(["human"] * 4 + ["token"])},
        "safety": safety,
        "arm": {"execution_enabled": random.choice([True] * 5 + [False, None]), "default_scaling": 0.5},
    }


def _furnish(site):
    chance = site.random.random
    has_measured_base = _add_vehicle(site)
    if has_arm := chance() < 0.35:
        Arm(site)
    if chance() < (0.5 if has_arm else 0.05):
        Gripper(site)
    if chance() < 0.2:
        Gimbal(site)
    for stem in ("lift", "winch")[: site.random.choice([0, 0, 0, 0, 1, 1, 2])]:
        JointController(site, stem)
    for stem in ("pump", "valve")[: site.random.choice([0, 0, 0, 0, 1, 1, 2])]:
        Bounded(site, stem)
    if chance() < 0.3:
        # With no base that is known by its odometry, the only Twist topic is taken for the base.
        Unknown(site, has_twist=has_measured_base)
    site.finish(Settings(site))


def _add_vehicle(site):
    """Returns whether it is a base with odometry."""
    draw = site.random.random()
    if draw < 0.45:
        base = Base(site, variant=site.random.choice(["plain"] * 4 + ["mux", "go2"]))
        if draw < 0.22:
            Navigation(site, base)
        return True
    if draw < 0.5 and not site.space:
        # Beside a vehicle that has odometry, nothing would show that this is a base.
        Base(site, has_odometry=False)
    elif draw < 0.65:
        Car(site)
    elif draw < 0.75:
        Aircraft(site)
    return False
