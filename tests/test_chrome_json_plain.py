"""Ordinary events are read straight from the text, and others by an index. The two ways must agree."""

import random

import pytest

from harness import convert

STRINGS = [
    '""',
    '"a"',
    '"é€😀"',
    r'"a\"b\\"',
    r'"\u00e9\ud83d\ude00\n"',
    '"' + "long " * 40 + '"',
    '"' + "x" * 48 + '"',
]
NUMBERS = ["0", "007", "-1", "12345678", "123456789", "1234567890123456", "9999999999999999", "18446744073709551615"]
NUMBERS += ["1.5", "-2.25e-3", "1E+2", "1e999"]
REPAIRED = [r'"C:\dir"', r'"\ud800"', '"tab\there"', "NaN", "[1,]"]
TIMES = [
    "5",
    "12345678",
    "1700000000000000",
    "7.5",
    "7.25",
    "7.125",
    "7.0625",
    "1e2",
    "-3",
    '"12"',
    "99999999999999999",
]


def random_value(choose, depth=0):
    kind = choose.randrange(8 if depth < 3 else 5)
    if kind < 5:
        return choose.choice(REPAIRED if choose.random() < 0.005 else [*STRINGS, *NUMBERS, "true", "false", "null"])
    items = [random_value(choose, depth + 1) for _ in range(choose.randrange(4))]
    if kind == 5:
        return "[ " + " , ".join(items) + "]"
    return "{" + ",\n".join(f"{choose.choice(STRINGS)}: {item}" for item in items) + " }"


def random_members(choose):
    members = {"ph": f'"{choose.choice("XXXXBEiIRbenSFstfO")}"', "ts": choose.choice(TIMES[:-2] * 30 + TIMES)}
    optional = {
        "name": choose.choice(STRINGS),
        "cat": choose.choice(STRINGS),
        "pid": choose.choice(["1", "123456789"]),
        "tid": choose.choice(["1", "2"] * 100 + ['"label"', "-1", "2.0"]),
        "dur": choose.choice(TIMES[:9]),
        "tts": choose.choice(TIMES[:9]),
        "tdur": choose.choice(TIMES[:9]),
        "args": f'{{"{choose.choice(["detail", "k"])}":{random_value(choose)}}}',
        "id": choose.choice(["1", '"0x2"', r'"\u0031"']),
        "id2": choose.choice(['{"local":"0x1"}', '{ "global": 2 }']),
        "s": choose.choice(['"t"', '"p"', '"g"']),
        "bp": '"e"',
        "other": random_value(choose),
    }
    pairs = [*members.items(), *(pair for pair in optional.items() if choose.random() < 0.7)]
    choose.shuffle(pairs)
    return pairs


@pytest.mark.parametrize("extension", [".tcir", ".folded"])
def test_a_space_before_each_colon_changes_nothing(extension, tmp_path):
    choose = random.Random(1)
    events = [random_members(choose) for _ in range(5000)]
    results = []
    for colon, is_piped in ((":", False), (": ", True), (" :", False)):
        objects = ("{" + ",".join(f'"{key}"{colon}{value}' for key, value in members) + "}" for members in events)
        text = ("[" + ",\n".join(objects) + "]").encode()
        source, output = tmp_path / "in.json", tmp_path / f"out{extension}"
        source.write_bytes(text)
        result = convert("-" if is_piped else source, output, stdin=text if is_piped else b"")
        results.append((output.read_bytes(), result.losses, result.report["events"]))
    assert results[0] == results[1] == results[2]
    assert results[0][2] == len(events)
