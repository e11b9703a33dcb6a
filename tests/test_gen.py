"""`weir gen`."""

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


def test_help_has_examples(weir):
    assert "weir gen trades --" in weir.command("gen", "--help").stdout


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("", "trades or sensors"),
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
        ("trades -f xml", "csv or jsonl"),
    ],
)
def test_bad_usage(weir, args, message):
    result = weir.command("gen", *args.split(), status=2)
    assert re.search(message, result.stderr)
    assert result.stdout == ""
