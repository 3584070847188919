"""The settings of a fleet."""

import pytest

from reins_mcp.errors import SettingsError
from reins_mcp.safety.latch import Latch
from reins_mcp.server.keys import read_keys
from reins_mcp.settings.loading import load_robots

ZONE = "{polygon: [[0, 0], [1, 0], [1, 1]]}"
FLEET = f"""
target: {{url: ros2}}
safety: {{max_linear_mps: 0.4, deny: [/x], keep_out: {{stairs: {ZONE}}}}}
Robots:
  picker:
    Target: {{URL: "ssh://picker.local", mode: readonly}}
    safety: {{max_linear_mps: 0.3, keep_out: {{lift: {ZONE}}}}}
    arm: {{urdf: picker.urdf}}
  cart1: {{target: {{namespace: cart1/}}}}
  chassis: {{target: {{url: "yunji://chassis"}}}}
"""


@pytest.fixture
def load(tmp_path):
    def load(text, targets=(), mode=None, environment=None):
        (file := tmp_path / "reins.yaml").write_text(text)
        return {each.target.name: each for each in load_robots(environment or {}, str(file), targets, mode)}

    return load


def test_an_entry_overrides_only_what_it_gives(load, tmp_path):
    picker, cart, chassis = load(FLEET).values()
    assert (picker.safety.max_linear_mps, picker.safety.deny) == (0.3, ("/x",))
    assert (list(picker.safety.keep_out), list(cart.safety.keep_out)) == (["stairs", "lift"], ["stairs"])
    assert (picker.arm.urdf, cart.arm.urdf) == (str(tmp_path / "picker.urdf"), None)
    assert (cart.target.address, cart.mode, cart.safety.max_linear_mps) == ("ros2 /cart1", "real", 0.4)
    assert (chassis.safety.max_angular_rps, cart.safety.max_angular_rps) == (0.4, 1.0)


@pytest.mark.parametrize("outer", [{"mode": "sim"}, {"environment": {"REINS_MODE": "unpowered"}}])
def test_a_mode_from_outside_never_loosens_a_robots_own(load, outer):
    wanted = outer.get("mode", "unpowered")
    assert [each.mode for each in load(FLEET, **outer).values()] == ["readonly", wanted, wanted]


def test_flags_make_a_fleet_or_add_to_one(load):
    assert [each.mode for each in load("", ["a=sim", "b=sim", "c=ws://c/?k=v"]).values()] == [
        "sim",
        "sim",
        "real",
    ]
    robots = load(FLEET, ["picker=ws://picker", "new=none"])
    assert (robots["picker"].target.url, robots["picker"].mode, list(robots)[-1]) == (
        "ws://picker",
        "readonly",
        "new",
    )
    assert list(load("", ["ws://robot/?token=a"])) == [None]


@pytest.mark.parametrize(
    ("text", "targets", "words"),
    [
        ("", ["a=ws://localhost:9090", "b=ws://127.0.0.1:9090/"], "same actuators"),
        ("", ["a=ssh://robot", "b=ws://robot:9090"], "same actuators"),
        ("", ["a=ros2", "b=ROS2"], "same actuators"),
        (FLEET, ["all=ros2"], "cart1 .* and all .* same actuators"),
        (FLEET + "  arm: {target: {namespace: /cart1/arm}}", [], "same actuators"),
        ("", ["a=sim", "A=sim"], "letter case"),
        ("", ["a=sim", "a=none"], "a= is given twice"),
        ("", ["a=sim", "none"], "apply to no robot"),
        ("", ["a=nowhere"], "--target a"),
        ("robots: {a: }", [], "robots.a has no target.url"),
        ("robots: {a: {target: {url: sim}, saftey: {}}}", [], "robots.a: saftey .* Did you mean safety"),
        ("robots: {a: {target: sim}}", [], "robots.a: target must be a section"),
        ("robots: {a: {target: {url: sim, mode: fast}}}", [], "robots.a: target.mode"),
        ("robots: {a: {target: {url: sim}, robots: {b: {}}}}", [], "robots of its own"),
        ("robots: {a: {target: {url: 'yunji://a', namespace: a}}}", [], "no namespace"),
        ("robots: {a b: {}}", [], "robots.a b"),
        ("robots: [a, b]", [], "robots"),
    ],
)
def test_a_bad_fleet_is_refused(load, text, targets, words):
    with pytest.raises(SettingsError, match=words):
        load(text, targets)


def test_robots_in_other_domains_are_distinct_and_keep_a_latch_from_before(load, home):
    text = "target: {url: ros2}\nrobots:\n" + "".join(
        f"  r{n}: {{target: {{env: {{ROS_DOMAIN_ID: {n}}}}}}}\n" for n in (1, 12)
    )
    one, other = (Latch(home, each.target.label, each.target.scope) for each in load(text).values())
    one.save()
    assert (other.is_set, Latch(home, "ros2").is_set) == (False, True)
    one.release()
    Latch(home, "ros2").save()
    assert (one.is_set, other.is_set) == (True, True)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no keys"),
        ("a: {token: SECRET}", "a.access"),
        ("a: {token: SECRET, access: all}", "a.access"),
        ("a: {token: SECRET, access: read, robots: []}", "a.robots"),
        ("a: {token: SECRET, access: read, robots: [cart]}", "no robot cart. Did you mean cart1"),
        ("a: {token: SECRET, access: read}\nb: {token: SECRET, access: write}", "same token"),
    ],
)
def test_a_bad_file_of_keys_is_refused_without_its_secrets(tmp_path, text, words):
    (file := tmp_path / "keys.yaml").write_text(text)
    with pytest.raises(SettingsError, match=words) as refusal:
        read_keys(file, ["cart1"])
    assert "SECRET" not in str(refusal.value)
