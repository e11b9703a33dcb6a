"""`weir gen`."""

import bisect
import hashlib
import json
import random
import re
import signal
from collections import Counter
from datetime import datetime, timedelta
from itertools import accumulate

import pytest


def times(rows):
    return [datetime.fromisoformat(row[0].replace("Z", "+00:00")) for row in rows]


@pytest.mark.parametrize("kind", ["trades", "sensors"])
def test_the_seed_decides_the_bytes(weir, kind):
    first, again, other = (
        weir.command("gen", kind, "--rows", 500, "--disorder", "1s", "--seed", seed).stdout
        for seed in (7, 7, 8)
    )
    assert first == again != other


def test_the_bytes_do_not_change_between_versions(weir):
    text = weir.command("gen", "trades", "--rows", 500, "--disorder", "2s", "--skew", 1).stdout
    assert hashlib.sha256(text.encode()).hexdigest().startswith("5cfa3f972efc0ffe")


def test_trades_are_believable(weir):
    result = weir.command("gen", "trades", "--rows", 20000)
    assert result.header == ("ts", "symbol", "price", "qty")
    assert len(result.rows) == 20000
    last = {}
    for _, symbol, price, qty in result.rows:
        assert 10 < float(price) < 600
        assert float(price) == pytest.approx(last.get(symbol, float(price)), rel=0.01)
        assert 1 <= int(qty) <= 10000
        last[symbol] = float(price)
    assert len(last) == 10


def test_sensor_readings_are_believable(weir):
    result = weir.command("gen", "sensors", "--rows", 20000, "--keys", 6)
    assert result.header == ("ts", "sensor", "site", "temperature", "humidity")
    assert len({row[1:3] for row in result.rows}) == 6
    assert all(10 < float(row[3]) < 35 and 20 < float(row[4]) < 70 for row in result.rows)


@pytest.mark.parametrize(("kind", "texts"), [("trades", 2), ("sensors", 3)])
def test_json_lines_hold_the_same_rows(weir, kind, texts):
    csv = weir.command("gen", kind, "--rows", 300)
    assert weir.command("gen", kind, "--rows", 300, "-f", "jsonl").objects == [
        dict(zip(csv.header, [*row[:texts], *map(float, row[texts:])], strict=True))
        for row in csv.rows
    ]


def test_rate_and_start_set_the_times(weir):
    rows = weir.command(
        "gen", "trades", "--rows=3", "--rate=0.4", "--start=1969-12-31 23:59:58"
    ).rows
    assert [row[0] for row in rows] == [
        "1969-12-31T23:59:58Z",
        "1970-01-01T00:00:00.500Z",
        "1970-01-01T00:00:03Z",
    ]


@pytest.mark.parametrize(
    ("rate", "disorder", "micros"),
    [(100, "0", 0), (300, "2s", 2_000_000), (100_000, "1500 microseconds", 1500)],
)
def test_disorder_is_a_tight_bound(weir, rate, disorder, micros):
    rows = weir.command(
        "gen", "trades", "--rows", 9000, "--rate", rate, "--disorder", disorder
    ).rows
    worst = max(top - at for top, at in zip(accumulate(times(rows), max), times(rows), strict=True))
    assert 0.9 * micros <= worst / timedelta(microseconds=1) <= micros


def test_each_key_has_its_own_name(weir):
    rows = weir.command("gen", "trades", "--rows", 30000, "--keys", 1500).rows
    assert len({row[1] for row in rows}) == 1500


def test_skew_follows_zipfs_law(weir):
    rows = weir.command("gen", "sensors", "--rows", 22000, "--keys", 3, "--skew", 1).rows
    counts = Counter(row[1] for row in rows)
    assert counts == pytest.approx(
        {"sensor-1": 12000, "sensor-2": 6000, "sensor-3": 4000}, rel=0.05
    )


def test_realtime_writes_a_row_when_it_is_due_and_no_sooner(weir):
    with weir.start("gen", "trades", "--realtime", "--rate", 0.001) as live:
        assert live.receive(2)[1].startswith("2024-03-01T00:00:00Z,")
        assert live.is_silent()


def test_a_closed_pipe_ends_it_quietly(weir):
    with weir.start("gen", "trades") as live:
        live.receive(10)
        live.close_output()
        assert live.wait().stderr == ""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_whole_rows(weir, number):
    with weir.start("gen", "trades") as live:
        live.receive(5000)
        live.signal(number)
        assert {len(row) for row in live.wait(status=128 + number).rows} <= {4}


def test_it_stops_at_the_end_of_the_calendar(weir):
    result = weir.command("gen", "trades", "--start", "9999-12-31 23:59:59", status=1)
    assert len(result.rows) == 100
    assert "row 101 would be past the year 9999" in result.stderr


def test_it_stops_at_the_start_of_the_calendar(weir):
    result = weir.command("gen", "trades", "--shape=reversed", "--start=0001-01-01", status=1)
    assert "row 2 would be before the year 1" in result.stderr


def profile(weir, text, time="ts", key="symbol"):
    args = ("profile", "-", "--time", time, "--key", key, "-f", "json")
    return json.loads(weir.command(*args, stdin=text).stdout)


@pytest.mark.parametrize(("rate", "micros"), [(100, 2_000_000), (50_000, 300), (0.1, 9 * 10**9)])
@pytest.mark.parametrize("shape", ["band", "block_sorted", "per_key"])
def test_profile_recognises_each_shape(weir, shape, rate, micros):
    args = ("--shape", shape, "--rate", rate, "--disorder", f"{micros}us", "--rows", 8000)
    found = profile(weir, weir.command("gen", "trades", *args).stdout)
    assert found["shape"] == ("band" if shape == "per_key" else shape)
    assert (found["keys"]["out_of_order"] == 0) == (shape == "per_key")
    assert 0.9 * micros <= found["worst_trail"] <= micros
    assert found["advance"] == pytest.approx(8000 / rate * 1e6, rel=0.1)


@pytest.mark.parametrize("shape", ["in_order", "reversed"])
def test_shapes_that_take_no_disorder(weir, shape):
    text = weir.command("gen", "trades", "--shape", shape, "--rows", 100).stdout
    assert profile(weir, text)["shape"] == shape


def lost_at(found, slack):
    curve = (found["wild_jumps"] or found["by_time"])["curve"]
    return curve[bisect.bisect_right(curve, slack, key=lambda point: point[0]) - 1][1]


# Each gives row i's time in milliseconds and its key.
ORIGINALS = {
    "sorted": lambda i, rng: (i * 7, i % 3),
    "reversed": lambda i, rng: (-i * 7, i % 3),
    "long tail": lambda i, rng: (i * 10 - int(rng.paretovariate(1.5) * 20), i % 7),
    "stragglers": lambda i, rng: (i * 10 - (i % 500 == 499) * rng.randrange(9000), i % 7),
    "wild jump": lambda i, rng: (i * 10 - rng.randrange(900) + (i == 99) * 10**11, i % 7),
    "blocks": lambda i, rng: (i // 200 * 500 + i % 200 * 9, i % 4),
    "a run for each key": lambda i, rng: (i % 2000 * 1000, i // 2000),
    "lagging keys": lambda i, rng: (i * 10 - (i % 40) ** 2 * 5, i % 40),
}


@pytest.mark.parametrize("name", ORIGINALS)
def test_an_imitation_has_a_like_profile(weir, name):
    rng = random.Random(1)
    rows = (ORIGINALS[name](i, rng) for i in range(6000))
    text = "t,k\n" + "".join(f"{1_709_251_200_000 + time},{key}\n" for time, key in rows)
    original = profile(weir, text, "t", "k")
    copy = profile(weir, weir.command("gen", "--like", "-", stdin=json.dumps(original)).stdout)

    assert (copy["shape"], copy["rows"]) == (original["shape"], 6000)
    assert copy["advance"] / 1000 == pytest.approx(original["advance"], rel=0.02)
    assert copy["keys"]["count"] == original["keys"]["count"]
    if original["keys"]["out_of_order"] == 0:
        assert copy["keys"]["out_of_order"] == 0
    curve = (original["wild_jumps"] or original["by_time"])["curve"]
    assert copy["worst_trail"] / 1000 == pytest.approx(curve[-1][0], rel=0.05)
    for slack, lost in curve[:-1]:
        assert abs(lost_at(copy, slack * 1000) - lost) <= 0.03 * curve[0][1] + 1


def test_options_override_an_imitation(weir):
    original = profile(weir, weir.command("gen", "trades", "--rows=900", "--disorder=1s").stdout)
    weir.write("p.json", json.dumps(original))
    args = ("gen", "sensors", "--like", "p.json", "--rows", 2700, "--keys", 2, "--rate", 10)
    first, other = (weir.command(*args, "--seed", seed).stdout for seed in (1, 2))
    copy = profile(weir, first, key="sensor")
    assert (copy["rows"], copy["keys"]["count"]) == (2700, 2)
    assert copy["behind"] == pytest.approx(3 * original["behind"], abs=1)
    assert copy["advance"] == pytest.approx(270e6, rel=0.05)
    assert first != other


GOOD_PROFILE = {
    "weir_profile": 1,
    "tick": "second",
    "shape": "band",
    "rows": 10,
    "steps_back": 2,
    "advance": 9,
    "by_time": {"curve": [[0, 3], [5, 0]]},
}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("", "not valid JSON"),
        ("ts,symbol\n", "not valid JSON"),
        ("[1]", "member 'weir_profile'"),
        ({"weir_profile": 2}, "version 2, and this Weir reads version 1"),
        ({"tick": "fortnight"}, "member 'tick'"),
        ({"shape": 3}, "member 'shape'"),
        ({"rows": 0}, "member 'rows'"),
        ({"advance": 1.5}, "member 'advance'"),
        ({"by_time": []}, "member 'by_time'"),
        ({"by_time": {"curve": []}}, "must end with no loss"),
        ({"by_time": {"curve": [[0, 3]]}}, "must end with no loss"),
        ({"by_time": {"curve": [[0, 10], [5, 0]]}}, "cannot have the point '[0, 10]'"),
        ({"by_time": {"curve": [[0, 3], [2, 4], [5, 0]]}}, "cannot have the point '[2, 4]'"),
        ({"by_time": {"curve": [[0, 3], "x"]}}, "cannot have the point"),
        ({"by_time": {"curve": [[0, 3], [2**62, 0]]}}, "too far for the calendar"),
        ({"keys": {"count": 0}}, "member 'count'"),
    ],
)
def test_a_bad_profile(weir, change, message):
    weir.write("p.json", change if isinstance(change, str) else json.dumps(GOOD_PROFILE | change))
    result = weir.command("gen", "--like", "p.json", status=2)
    assert "'p.json'" in result.stderr
    assert message in result.stderr
    assert result.stdout == ""


def test_help_has_examples(weir):
    assert "weir gen trades --" in weir.command("gen", "--help").stdout


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("", "trades, sensors or nexmark"),
        ("bids", "unknown kind of stream 'bids'"),
        ("trades sensors", "unexpected argument 'sensors'"),
        ("trades --disordr 1s", "Did you mean.*--disorder"),
        ("trades --rows", "--rows needs a value"),
        ("trades --rows -1", "--rows takes a whole number"),
        ("trades --rate 0", "--rate takes"),
        ("trades --rate nan", "--rate takes"),
        ("trades --keys 0", "--keys takes"),
        ("trades --skew -1", "--skew takes"),
        ("trades --disorder 5", "--disorder takes a duration"),
        ("trades --disorder P1M", "--disorder takes a duration"),
        ("trades --start soon", "not 'soon'"),
        ("trades --shape wavy", "--shape takes band, block_sorted"),
        ("trades --shape block-sorted", "needs a --disorder"),
        ("trades --shape block_sorted --disorder 20ms", "spans 8 rows"),
        ("trades --shape reversed --disorder 1s", "takes no --disorder"),
        ("trades --shape per_key --disorder 1s --keys 1", "two or more --keys"),
        ("--like p.json --disorder 1s", "--disorder cannot be given too"),
        ("--like no.json", "cannot read the profile 'no.json'"),
        ("trades -f xml", "csv or jsonl"),
    ],
)
def test_bad_usage(weir, args, message):
    result = weir.command("gen", *args.split(), status=2)
    assert re.search(message, result.stderr)
    assert result.stdout == ""


@pytest.mark.parametrize(
    "options",
    [
        "trades --disorder 2s --skew 1",
        "sensors --disorder 3s --shape block_sorted",
        "trades --disorder 2s --shape per_key --rate 3000",
        "sensors",
    ],
)
def test_each_punctuation_comes_as_soon_as_it_is_true(weir, options):
    args = ["gen", *options.split(), "--rows", 3000, "-f", "jsonl"]
    rows = weir.command(*args).objects
    seconds = [time.replace(microsecond=0) for time in times([row["ts"]] for row in rows)]
    least_to_come = list(accumulate(reversed(seconds), min))[::-1]
    expected, promised = rows[:1], None
    for row, least in zip(rows[1:], least_to_come[1:], strict=True):
        if least != promised:
            expected.append({"$punctuation": {"ts": {"lt": f"{least:%Y-%m-%dT%H:%M:%SZ}"}}})
        expected.append(row)
        promised = least
    assert weir.command(*args, "--punctuate", "1s").objects == expected


@pytest.mark.parametrize(
    "options",
    ["trades --punctuate 0s", "trades --shape reversed --punctuate 1s", "nexmark --punctuate 1s"],
)
def test_what_cannot_be_punctuated(weir, options):
    assert "--punctuate" in weir.command("gen", *options.split(), "--rows", 1, status=2).stderr
