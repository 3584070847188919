import pytest

from reins_mcp.messages import catalogue
from reins_mcp.messages.definitions import PARTS, Definitions
from tests.support.shared import shared


def listed(version):
    return [name for package in catalogue.packages() for name in catalogue.interfaces(package, version)]


def parts(name):
    return [name + suffix for suffix in PARTS[name.split("/")[1]]]


@pytest.mark.parametrize("version", [1, 2])
def test_fields_and_constants_are_those_of_upstream(version):
    ours, theirs, folder = Definitions(version), Definitions(version), shared(f"interfaces/ros{version}")
    files = {name: folder / f"{name}.{name.split('/')[1]}" for name in listed(version)}
    compared = [name for name, path in files.items() if path.exists()]
    assert len(compared) > 20
    for name in compared:
        theirs.add(name, files[name].read_text())
        for part in parts(name):
            assert ours[part].fields == theirs[part].fields, part
            assert ours[part].constants.items() <= theirs[part].constants.items(), part


@pytest.mark.parametrize("version", [1, 2])
def test_every_field_has_a_known_type(version):
    definitions = Definitions(version)
    fields = [field for name in listed(version) for part in parts(name) for field in definitions[part].fields]
    assert [field.type for field in fields if field.is_message and not definitions.get(field.type)] == []


def test_ros1_has_the_messages_that_actionlib_makes_of_an_action():
    definitions = Definitions(1)
    wrapper = definitions["move_base_msgs/msg/MoveBaseActionGoal"]
    assert [field.name for field in wrapper.fields] == ["header", "goal_id", "goal"]
    assert definitions[wrapper.fields[2].type] == definitions["move_base_msgs/action/MoveBase_Goal"]
    assert Definitions(2).get("move_base_msgs/msg/MoveBaseActionGoal") is None


def test_the_robots_own_definition_outranks_the_catalogue():
    definitions = Definitions(2)
    definitions.add("std_srvs/srv/Trigger", "int32 odd\n---\n")
    assert [field.name for field in definitions["std_srvs/srv/Trigger_Request"].fields] == ["odd"]


def test_an_unknown_type_is_none():
    assert Definitions(2).get("std_srvs/srv/Nope_Request") is None
    assert Definitions(2).get("nope/msg/Nope") is None
