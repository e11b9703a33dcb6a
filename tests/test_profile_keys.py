"""The promises that `weir profile` finds in keys, against a model and against the engine."""

import json
import random

import pytest


def profile(weir, *args):
    return json.loads(weir.command("profile", *args, "-f", "json").stdout)


def lines(*rows):
    return "".join(f"{row}\n" for row in rows)


def worst_gaps(keys):
    """For each row, the worst gap of its key so far."""
    last, worst = {}, {}
    for row, key in enumerate(keys):
        worst[key] = max(worst.get(key, 0), row - last.get(key, row - 1) - 1)
        last[key] = row
        yield worst[key]


def write_orders(weir, seed):
    """Two files of roughly clustered keys, each with a clock of its own. Some cells are NULL."""
    rng = random.Random(seed)
    gaps, trails = [], []
    for file in range(2):
        keys = [file * 10**6 + (n + int(300 * rng.random() ** 9)) // 7 for n in range(2500)]
        keys = [key or "" for key in keys]
        rows, largest = [], {}
        for n, key in enumerate(keys):
            time = n + (key or 0) % 5 * 1000 - rng.randrange(20) if n % 100 else ""
            rows.append(f"{key},{time}")
            if time != "":
                largest[key] = max(largest.get(key, time), time)
                trails.append(largest[key] - time)
        weir.write(f"{file}.csv", lines("k,t", *rows))
        gaps += worst_gaps(keys)
    return gaps, trails


@pytest.mark.parametrize("time", [(), ("--time", "t")])
def test_losses_are_exact(weir, time):
    gaps, trails = write_orders(weir, len(time))
    found = profile(weir, "*.csv", "--key", "k", "--slack", "137 rows", *time)
    clusters = found["clusters"]
    assert clusters["clustered"] == f"CLUSTERED ON (k) SLACK {max(gaps)} ROWS"
    assert (clusters["rows"], clusters["unique"], clusters["is_exact"]) == (5000, None, True)
    table = [(row["slack"], row["lost"]) for row in clusters["table"]]
    assert {0, 137, max(gaps)} <= dict(table).keys()
    for slack, lost in table + clusters["curve"]:
        assert lost == sum(gap > slack for gap in gaps)
    if time:
        assert found["keys"]["watermark"] == f"WATERMARK FOR t SLACK {max(trails)} PER (k)"
        for slack, lost in found["keys"]["curve"]:
            assert lost == sum(trail > slack for trail in trails)
        assert found["by_rows"]["watermark"] == f"WATERMARK FOR t SLACK {found['worst_depth']} ROWS"


@pytest.mark.parametrize(
    ("files", "ending"),
    [
        (["1 2 3"], "Unique: no row repeats a key.\n  UNIQUE (k)\n"),
        (["1 1 2 1 3 3"], "rows have passed:\n  CLUSTERED ON (k) SLACK 1 ROWS\n"),
        (["1 2 1 2"], "freed nothing:\n  CLUSTERED ON (k) SLACK 1 ROWS\n"),
        (["1 2", "2 3"], "more than one file, so none of UNIQUE, CLUSTERED ON and PER\nholds.\n"),
    ],
)
def test_keys_need_no_time(weir, files, ending):
    for number, keys in enumerate(files):
        weir.write(f"{number}.csv", lines("k", *keys.split()))
    assert weir.command("profile", "*.csv", "--key", "k").stdout.endswith(ending)


def test_it_says_when_it_has_forgotten_keys(weir):
    keys = [*range(300_000), 0, *range(300_000, 520_000)]
    weir.write("in.csv", lines("k", *keys))
    found = profile(weir, "in.csv", "--key", "k")["clusters"]
    assert (found["repeats"], found["worst_gap"], found["is_exact"]) == (1, 299_999, False)


@pytest.mark.parametrize(
    ("args", "message"), [("-f svg", "needs --time"), ("--slack 5s", "'5s' needs --time")]
)
def test_what_needs_a_time(weir, args, message):
    weir.write("in.csv", "k\n1\n")
    result = weir.command("profile", "in.csv", "--key", "k", *args.split(), status=2)
    assert message in result.stderr


def refused(weir, clauses, query):
    stream = f"CREATE STREAM s ({clauses}) WITH (path = '*.csv');"
    return weir.run(stream + query).reasons.get("late", 0)


def test_it_predicts_what_a_run_refuses(weir):
    write_orders(weir, 5)
    found = profile(weir, "*.csv", "--key", "k", "--time", "t")
    grouped, ordered = "SELECT count(*) FROM s GROUP BY k", "SELECT t FROM s ORDER BY t"
    assert refused(weir, found["clusters"]["clustered"], grouped) == 0
    assert refused(weir, found["by_rows"]["watermark"], ordered) == 0
    for row in found["clusters"]["table"][:-1]:
        assert refused(weir, f"CLUSTERED ON (k) SLACK {row['sql']}", grouped) == row["lost"] > 0
    counted = "SELECT count(*) OVER (PARTITION BY k ORDER BY t) FROM s"
    assert refused(weir, found["keys"]["watermark"], counted) == 0
    for row in found["keys"]["table"][::3]:
        assert refused(weir, f"WATERMARK FOR t SLACK {row['sql']} PER (k)", counted) == row["lost"]


def test_a_key_inside_json_comes_with_its_column(weir):
    weir.write("in.csv", lines(*(json.dumps({"a": {"b c": n}}) for n in (1, 2, 3))))
    found = profile(weir, "in.csv", "--key", "a.b c", "--with", "format=jsonl")["clusters"]
    assert (found["declaration"], found["unique"]) == (
        '"a_b c" AS a."b c"::TEXT',
        'UNIQUE ("a_b c")',
    )
    stream = f"CREATE STREAM s ({found['declaration']}, {found['unique']})"
    plan = weir.explain(
        f"""{stream} WITH (path = 'in.csv', format = 'jsonl'); SELECT DISTINCT "a_b c" FROM s"""
    )
    assert plan.endswith("state: bounded\n")
