import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reins_mcp.links.yunji.stream import ObjectStream

TEXT = st.text(st.sampled_from('{}[]"\\,: \n前台é🤖a'), max_size=6)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-999, 999) | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=4,
)
FRAMES = st.lists(
    st.tuples(
        st.dictionaries(TEXT, VALUES, max_size=3), st.booleans(), st.sampled_from(["", "", "\n", "\r\n "])
    ),
    min_size=1,
    max_size=4,
)


def parse(pieces, **options):
    faults = []
    stream = ObjectStream(faults.append, **options)
    return [found for piece in pieces for found in stream.feed(piece)], faults


def cuttings(data):
    """In two at every byte, and into single bytes."""
    yield from ([data[:at], data[at:]] for at in range(len(data) + 1))
    yield [data[at : at + 1] for at in range(len(data))]


@given(FRAMES)
def test_a_cut_at_any_byte_changes_nothing(frames):
    data = "".join(json.dumps(frame, ensure_ascii=escaped) + gap for frame, escaped, gap in frames).encode()
    for pieces in cuttings(data):
        assert parse(pieces) == ([frame for frame, _, _ in frames], [])


def test_any_two_cuts_in_interleaved_frames():
    frames = [
        {"type": "callback", "results": {"move_target": '前"}台\\'}},
        {"type": "notification", "code": "01002"},
        {"type": "response", "uuid": "🤖{"},
    ]
    data = "".join(json.dumps(frame, ensure_ascii=False) for frame in frames).encode()
    for first, second in itertools.combinations(range(len(data)), 2):
        assert parse([data[:first], data[first:second], data[second:]]) == (frames, [])


@settings(max_examples=200)
@given(st.lists(st.sampled_from([b"{", b"}", b'"', b"\\", b"\xff", b"x", b" ", b'{"a":1}'])).map(b"".join))
def test_garbage_too_reads_the_same_wherever_it_is_cut(data):
    whole = parse([data])
    assert all(parse(pieces) == whole for pieces in cuttings(data))


def test_what_is_malformed_is_reported_and_the_rest_is_read():
    objects, faults = parse([b'junk}{"a": 1}{"b": broken}{"c": "\xff"}{"d": 4}'])
    assert objects == [{"a": 1}, {"d": 4}]
    assert len(faults) == 3


def test_the_bound_is_on_one_object_and_not_on_the_stream():
    assert parse([b'{"a":1}' * 100, b"x" * 1000, b"{}"], max_bytes=7)[0] == [{"a": 1}] * 100 + [{}]
    for endless in (b'{"a":12}', b'{"aaaaaaaa', b"{" * 8):
        for pieces in cuttings(endless):
            with pytest.raises(OverflowError):
                parse(pieces, max_bytes=7)
