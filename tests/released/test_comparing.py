"""The comparisons pass what is added, and find what is taken away."""

import pytest

from tests.released.caller import result_shape
from tests.released.command_line import usage_schema
from tests.released.schemas import normalized, schema_breaks
from tests.released.shapes import common_shape, exactly, shape_breaks, shape_of

NUMBER, TEXT = {"type": "number"}, {"type": "string"}


def closed(*required, **properties):
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def array(**rules):
    return {"type": "array", **rules}


def keyed(schema):
    return {"type": "object", "patternProperties": {"a": schema}}


def compare(old, new):
    return schema_breaks(normalized(old), normalized(new), "x")


# The second of each pair takes more than the first. So the change back is a break, with this sentence.
@pytest.mark.parametrize(
    ("narrow", "wide", "sentence"),
    [
        (closed(a=TEXT), closed(a=TEXT, b=TEXT), "x.b is gone"),
        (closed(title=TEXT), closed(title=TEXT, description=TEXT), "x.description is gone"),
        (closed("a", a=TEXT), closed(a=TEXT), "x.a is now required"),
        (closed(a=closed("b", b=TEXT)), closed(a=closed(b=TEXT)), "x.a.b is now required"),
        (closed(), {"type": "object"}, "x.* is no longer accepted"),
        (TEXT | {"enum": ["a", "b"]}, TEXT | {"enum": ["c", "b", "a"]}, "x no longer takes 'c'"),
        (TEXT | {"const": "a"}, TEXT, "x no longer takes any string"),
        ({"type": "integer"}, NUMBER, "x no longer takes number"),
        (TEXT, {}, "x no longer takes any type"),
        (TEXT, {"anyOf": [NUMBER, TEXT]}, "x no longer takes number"),
        (TEXT, {"type": ["string", "null"]}, "x no longer takes null"),
        (NUMBER | {"maximum": 5}, NUMBER | {"maximum": 6}, "x has a narrower range"),
        (NUMBER | {"minimum": 0}, NUMBER, "x has a narrower range"),
        (NUMBER | {"gt": 0}, NUMBER | {"minimum": 0}, "x has a narrower range"),
        (NUMBER | {"exclusiveMaximum": 1}, NUMBER | {"le": 1}, "x has a narrower range"),
        (TEXT | {"minLength": 1}, TEXT, "x has a narrower minLength or maxLength"),
        (array(maxItems=2), array(maxItems=3), "x has a narrower minItems or maxItems"),
        (array(items=TEXT), array(), "x[0] no longer takes any type"),
        (array(prefixItems=[TEXT, TEXT]), array(prefixItems=[TEXT]), "x[1] no longer takes any type"),
        (keyed(closed(a=TEXT)), keyed(closed(a=TEXT, b=TEXT)), "x./a/.b is gone"),
        (keyed(TEXT), {"type": "object"}, "x./a/ no longer takes any type"),
        (TEXT | {"pattern": "a"}, TEXT, "x has the new rule pattern: 'a'"),
        (
            {"$defs": {"A": closed(a=TEXT)}, "anyOf": [{"$ref": "#/$defs/A"}, {"type": "null"}]},
            {"anyOf": [{"type": "null"}, closed(a=TEXT, b=TEXT)]},
            "x.b is gone",
        ),
    ],
)
def test_a_schema_may_widen_and_may_not_narrow(narrow, wide, sentence):
    assert compare(narrow, wide) == []
    assert compare(wide, narrow) == [sentence]


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [
        (closed(), closed("a", a=TEXT), ["x.a is now required"]),
        ({"default": 1}, {"default": 2}, ["x had the default 1, and now has 2"]),
        ({"default": 0}, {"default": False}, ["x had the default 0, and now has False"]),
        ({"default": 1}, {}, ["x had the default 1, and now has none"]),
        ({}, {"default": 1}, ["x had no default, and now has 1"]),
        ({"default": 1, "description": "One."}, {"default": 1.0, "description": "Two."}, []),
        (closed("a", a=TEXT), closed(a=TEXT | {"default": "b"}), []),
        (
            closed(a=TEXT) | {"default": {"a": ""}},
            closed(a=TEXT, b=TEXT) | {"default": {"a": "", "b": ""}},
            [],
        ),
    ],
)
def test_a_call_that_leaves_an_argument_out_keeps_its_meaning(old, new, breaks):
    assert compare(old, new) == breaks


@pytest.mark.parametrize(
    ("new", "breaks"),
    [
        ("[-h] [--as {b,a,c}] [--new N] [--at X Y] [--fast] NAME [MORE]", []),
        ("[-h] [--fast | --slow] [--as AS] [--at X [Y ...]] [WHO]", []),
        ("[-h] [--as {a,b}] [--at X Y] NAME", ["x.--fast is gone"]),
        ("[-h] [--as {a}] [--at X Y] [--fast] NAME", ["x.--as[0] no longer takes 'b'"]),
        ("[-h] --as {a,b} [--at X Y] [--fast] NAME", ["x.--as is now required"]),
        ("[-h] [--as {a,b}] [--at X] [--fast] NAME", ["x.--at has a narrower minItems or maxItems"]),
        ("[-h] [--as {a,b}] [--at X Y] [--fast N] NAME", ["x.--fast has a narrower minItems or maxItems"]),
        ("[-h] [--as {a,b}] [--at X Y] [--fast] NAME MORE", ["x.position 2 is now required"]),
        ("[-h] [--as {a,b}] [--at X Y] [--fast]", ["x.position 1 is gone"]),
    ],
)
def test_a_command_may_gain_flags_and_may_not_lose_them(new, breaks):
    old = usage_schema("usage: tool go [-h] [--as {a,b}] [--at X Y] [--fast] NAME")
    assert compare(old, usage_schema(f"usage: tool go {new}")) == breaks


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [
        ({"a": 1}, {"a": 2.5, "b": 1}, []),
        ({"a": None}, {"a": {"b": 1}}, []),
        ({"a": []}, {"a": [1]}, []),
        ({"a": [{"b": 1}]}, {"a": [{"c": 1}, None, {"b": None}, {"b": 2}]}, []),
        ({"warnings": ["Late."], "rate_hz": 5}, {"rate_hz": None}, []),
        ({"done": False, "state": "QUEUED"}, {"done": False, "state": "RUNNING"}, []),
        ({"a": None}, {}, ["x.a is gone"]),
        ({"a": {"b": [{"c": 1}, {"d": 1}]}}, {"a": {"b": [{"c": 1}]}}, ["x.a.b[].d is gone"]),
        ({"a": 1}, {"a": True}, ["x.a was number, and is now boolean"]),
        ({"a": 1}, {"a": None}, ["x.a was number, and is now null"]),
        ({"a": {"b": 1}}, {"a": [1]}, ["x.a was object, and is now array"]),
        ({"a": ["b"]}, {"a": ["b", {"c": 1}]}, ["x.a[] was string, and is now object|string"]),
        ({"a": [1]}, {"a": []}, ["x.a is now empty"]),
        ({"rate_hz": 5}, {"rate_hz": "5"}, ["x.rate_hz was null|number, and is now string"]),
        ({"rate_hz": 5}, {}, ["x.rate_hz is gone"]),
        ({"state": "FAILED"}, {"state": "failed"}, ['x.state was ="FAILED", and is now ="failed"']),
    ],
)
def test_a_result_may_gain_keys_and_may_not_lose_or_change_them(old, new, breaks):
    assert shape_breaks(result_shape(old), result_shape(new), "x") == breaks


def test_an_exact_value_may_only_gain_keys():
    old = exactly({"limits": {"speed": 1, "deny": []}})
    assert shape_breaks(old, exactly({"limits": {"speed": 1.0, "deny": [], "new": 2}}), "x") == []
    assert shape_breaks(old, exactly({"limits": {"speed": 2, "deny": ["a"]}}), "x") == [
        "x.limits.speed was =1, and is now =2",
        'x.limits.deny was =[], and is now =["a"]',
    ]


def test_only_what_every_run_gave_is_recorded():
    first = shape_of({"always": {"a": 1, "b": 1}, "once": 1, "pose": {"x": 1}, "items": [{"a": 1}]})
    second = shape_of({"always": {"a": 2}, "pose": None, "items": []})
    assert common_shape(first, second) == {"always": {"a": "number"}, "pose": "null|object", "items": []}
