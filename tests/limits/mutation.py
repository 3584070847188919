"""Damage of the kinds that files and streams suffer, from a seeded source of chance."""

import copy
import re

WORDS = (
    *rb"0 -1 1e308 1e999 nan -inf 4294967296 null true [] {} '' . / [ ] : , ; < > = & * # \ --- ${a}".split(),
    *(b"", b" ", b"\n", b"\r", b"\t", b"\0", b'"', b"\xff", "\u0663\u00b2\u00e9".encode(), b"9" * 5000),
)
NUMBERS = (b"\0\0\0\0", b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b"\0\0\0\x40", b"\1\0\0\0")
VALUES = (None, True, 0, 1, -1, 3, 2**31, 2**64 - 1, 0.5, float("nan"), float("inf"), "", "x", b"", [], {})


def damage_bytes(random, data):
    for _ in range(random.choice((1, 1, 2, 4))):
        at, other = sorted(random.randint(0, len(data)) for _ in range(2))
        words = list(re.finditer(rb"[\w.-]+", data[:8000])) or [re.match(b"", data)]
        word, second = random.choice(words), random.choice(words)
        start, end, new = random.choice(
            [
                (at, len(data), b""),
                (at, other, b""),
                (at, at, data[at:other]),
                (at, at + 1, random.randbytes(1)),
                (other, other + 4, random.choice(NUMBERS)),
                (at, at + 4, random.choice(NUMBERS)),
                (at, at, random.choice(WORDS)),
                (*word.span(), random.choice(WORDS)),
                (*word.span(), second[0]),
            ]
        )
        data = data[:start] + new + data[end:]
    return data


def damage(random, value):
    """Bytes, text or a message, with a part missing, damaged or of another kind."""
    if isinstance(value, dict | list) and value:
        value = copy.copy(value)
        key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
        chance = random.random()
        if chance < 0.1:
            del value[key]
        else:
            value[key] = random.choice(VALUES) if chance < 0.3 else damage(random, value[key])
        return value
    if isinstance(value, str):
        return damage_bytes(random, value.encode()).decode(errors="replace")
    return damage_bytes(random, value) if isinstance(value, bytes) else random.choice(VALUES)
