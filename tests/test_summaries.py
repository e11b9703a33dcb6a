"""The approximate aggregates: exact for small groups, and within docs/summaries.md's errors for
large, skewed ones. WEIR_SUMMARY_ROWS=1000000 with `pytest -s` prints the figures given there."""

import bisect
import itertools
import json
import math
import os
import random
from collections import Counter

import pytest

ROWS = int(os.environ.get("WEIR_SUMMARY_ROWS", "40000"))
SAMPLED = ["equi_height", "max_diff", "v_optimal"]
EVERY = """approx_count_distinct(x) AS n, approx_quantile(x, 0.3) AS q, approx_top_k(x, 2) AS top,
    approx_top_k_counts(x, 2) AS counts, reservoir_sample(x, 500) AS sample,
    histogram(x, 2, 8, 3) AS width, histogram_equi_height(x, 3) AS height,
    histogram_max_diff(x, 3) AS diff, histogram_v_optimal(x, 3) AS optimal"""
STREAM = """CREATE STREAM s (t BIGINT, k BIGINT, x BIGINT, WATERMARK FOR t AS t)
    WITH (path = 'in.csv');"""


def write(weir, header, rows):
    lines = (",".join("" if cell is None else str(cell) for cell in row) for row in rows)
    weir.write("in.csv", "\n".join([header, *lines, ""]))


def objects(weir, sql, *flags):
    return weir.run(sql, "--format", "jsonl", *flags).objects


def of_values(weir, call, values):
    rows = ", ".join(f"({value})" for value in values)
    return objects(weir, f"SELECT {call} AS r FROM (VALUES {rows}) v(x)")[0]["r"]


def buckets(histogram):
    return [(bucket["lo"], bucket["hi"], bucket["count"]) for bucket in histogram["buckets"]]


def quantile(ordered, fraction):
    position = fraction * (len(ordered) - 1)
    low, high = ordered[math.floor(position)], ordered[math.ceil(position)]
    return low + (high - low) * (position % 1)


@pytest.fixture(scope="module")
def skewed():
    """A time, a Zipf-distributed key, and a log-normal size."""
    chance = random.Random(1)
    weights = list(itertools.accumulate(1 / rank for rank in range(1, ROWS + 1)))
    keys = chance.choices(range(1, ROWS + 1), cum_weights=weights, k=ROWS)
    return [(t, key, chance.lognormvariate(0, 2)) for t, key in enumerate(keys)]


# ---- Small groups

LONG = "a text too long to be held inline"


@pytest.mark.parametrize(
    ("call", "values", "want"),
    [
        ("approx_count_distinct(x)", [1, 0, 1, "NULL"], 2),
        ("approx_count_distinct(x)", ["NULL::BIGINT"], 0),
        ("approx_count_distinct(x::DOUBLE)", ["'0'", "'-0.0'", "'NaN'", "'NaN'"], 2),
        ("approx_count_distinct(x::INTERVAL)", ["'1 day'", "'24 hours'", "'1 hour'"], 2),
        ("approx_count_distinct(DISTINCT x)", [f"'{LONG}'", f"'{LONG}'", "''", "'a'"], 3),
        ("approx_count_distinct(x) FILTER (WHERE x > 1)", [0.5, 1.5, 2.5, 2.5], 2),
        ("approx_quantile(x, 0.5)", [4, 1, "NULL", 2, 9], 3),
        ("approx_quantile(DISTINCT x, 0.5)", [1, 1, 1, 2, 9], 2),
        ("approx_quantile(x, 0.5)", ["NULL::BIGINT"], None),
        ("approx_quantile(x::INTERVAL, 0.5)", ["'1 second'", "'3 seconds'"], "00:00:02"),
        ("approx_quantile(x::DATE, 1)", ["'2024-01-02'", "'2024-01-01'"], "2024-01-02T00:00:00Z"),
        ("approx_top_k(x, 2)", [3, 2, 1, 3, "NULL", "NULL", "NULL"], [3, 1]),
        ("approx_top_k(x, 9)", ["'a'", f"'{LONG}'", f"'{LONG}'"], [LONG, "a"]),
        ("approx_top_k(x, 1)", ["NULL::BIGINT"], None),
        (
            "approx_top_k_counts(x, 1)",
            [True, False, True],
            [{"value": True, "count": 2, "error": 0}],
        ),
        ("reservoir_sample(x, 4)", [3, 1, "NULL", 3], [1, 3, 3]),
        ("reservoir_sample(x, 2)", [f"'{LONG}'"] * 9, [LONG, LONG]),
        ("reservoir_sample(DISTINCT x, 3)", ["'b'", f"'{LONG}'"] * 9, [LONG, "b"]),
        ("reservoir_sample(x, 1)", ["NULL::BIGINT"], None),
        ("histogram(x, 0, 1, 1)", ["NULL::BIGINT"], None),
        ("histogram_max_diff(x, 1)", ["NULL::BIGINT"], None),
        ("estimate_count(histogram(DISTINCT x, 0, 4, 2), 0, 2)", [1, 1, 0, 3], 2),
        ("estimate_count(histogram_equi_height(DISTINCT x, 2), 0, 9)", [1, 1, 0, 3], 3),
        ("estimate_count(histogram(x, 0, 10, 1), 2, 4)", [1] * 5, 1),
        ("estimate_count(histogram(x, 0, 10, 1), 4, 2)", [1], 0),
        ("estimate_count(histogram(x, 0, 10, 1), NULL, 2)", [1], None),
        ("estimate_count(histogram(x, 0, 10, 1), -100, 100)", [-7, 1, 10, 99], 4),
        ("estimate_count(histogram(x, 0, 10, 1), 0, 10)", [-7, 1, 10], 1),
        ("estimate_count(histogram(x, 0, 10, 1), 50, 61)", [50, 60], 2),
        ("estimate_count(histogram(x, 0, 10, 1), -60, -49)", [-50, -60], 2),
        ("estimate_count(histogram_v_optimal(x, 2), 1, 2)", [1, 1, 1, 1000], 3),
        (
            "estimate_count(histogram_max_diff(x::DOUBLE, 2), '-Infinity', 'Infinity')",
            ["'NaN'", "'-Infinity'", "'1'"],
            3,
        ),
        (
            "estimate_count(histogram(x::TIMESTAMP, '2024-01-01', '2024-01-03', 2),"
            " TIMESTAMP '2024-01-01 12:00:00', TIMESTAMP '2024-01-03 00:00:00')",
            ["'2024-01-01 01:00:00'", "'2024-01-02 01:00:00'"],
            1.5,
        ),
        (
            "estimate_count(histogram_equi_height(x::INTERVAL, 2), INTERVAL '0 seconds',"
            " INTERVAL '2 seconds')",
            ["'1 second'", "'3 seconds'"],
            1,
        ),
    ],
)
def test_a_small_group_is_exact(weir, call, values, want):
    assert of_values(weir, call, values) == want


def test_a_subquery_with_no_rows_counts_none(weir):
    sql = """WITH v(x) AS (VALUES (1), (2))
        SELECT x, (SELECT approx_count_distinct(i.x) FROM v i WHERE i.x = o.x + 1) FROM v o"""
    assert sorted(weir.rows(sql)) == [("1", "1"), ("2", "0")]


def test_buckets_are_half_open_and_what_is_outside_is_counted(weir):
    values = [f"'{x}'" for x in (-1, 0, 0.3, 0.7, 0.99, 1, "NaN")]
    got = of_values(weir, "histogram(x::DOUBLE, 0, 1, 10)", values)
    counts = [1, 0, 0, 1, 0, 0, 0, 1, 0, 1]
    assert buckets(got) == [(i / 10, (i + 1) / 10, count) for i, count in enumerate(counts)]
    del got["buckets"]
    assert got == {
        "kind": "equi_width",
        "count": 7,
        "min": -1,
        "max": "NaN",
        "below": 1,
        "above": 2,
    }


def test_each_kind_of_histogram_cuts_by_its_own_rule(weir):
    counts = [2, 2, 2, 9, 8, 7, 3, 1, 4, 6, 1, 2]
    values = [value for value, count in enumerate(counts) for _ in range(count)]

    def cuts(kind):
        found = buckets(of_values(weir, f"histogram_{kind}(x, 4)", values))
        assert all(count == sum(counts[low:high]) for low, high, count in found)
        return tuple(low for low, _, _ in found[1:])

    def squared_error(inner):
        parts = [counts[a:b] for a, b in itertools.pairwise([0, *inner, len(counts)])]
        return sum((count - sum(part) / len(part)) ** 2 for part in parts for count in part)

    assert cuts("equi_height") == (4, 5, 8)  # 15, 8, 11 and 13 rows
    assert cuts("max_diff") == (3, 6, 10)
    assert cuts("v_optimal") == min(itertools.combinations(range(1, 12), 3), key=squared_error)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("approx_quantile(x, 2)", "approx_quantile's fraction must be a constant from 0 to 1"),
        ("approx_quantile(x::TEXT, 0.5)", "needs a number"),
        ("approx_top_k(x, 0)", "from 1 to 10000"),
        ("approx_top_k(DISTINCT x, 1)", "cannot take DISTINCT"),
        ("reservoir_sample(x, x)", "must be a constant"),
        ("histogram(x)", "Write histogram(x, lo, hi, buckets)"),
        ("histogram(x, 1, 1, 1)", "lo must be less than its hi"),
        ("histogram(x, x, 9, 1)", "must be constants"),
        ("histogram(x, 0, 'Infinity', 1)", "too wide"),
        ("histogram(x, 1e16, 1e16 + 2, 9)", "too narrow"),
        ("histogram(x, 0, 1, 1.5)", "whole number"),
        ("histogram_v_optimal(x, 257)", "from 1 to 256"),
        ("estimate_count(to_json(x), 0, 1)", "needs a histogram of numbers"),
    ],
)
def test_a_bad_call_is_explained(weir, call, message):
    result = weir.run(f"SELECT {call} FROM (VALUES (1), (2)) v(x)", status=None)
    assert result.status
    assert message in result.stderr


# ---- Every way of grouping gives what a plain group of the same rows does


@pytest.fixture
def small(weir):
    chance = random.Random(2)
    times = itertools.accumulate(chance.choice([1, 1, 1, 1, 2, 6]) for _ in range(60))
    rows = [(t, chance.randrange(2), chance.choice([None, 1, 1, *range(10)])) for t in times]
    write(weir, "t,k,x", rows)
    return rows


def summaries(rows):
    names = ["n", "q", "top", "counts", "sample", "width", "height", "diff", "optimal"]
    return sorted(json.dumps([row[name] for name in names]) for row in rows)


def plainly(weir, groups):
    cells = (
        f"({i}, {'NULL' if x is None else x})" for i, group in enumerate(groups) for *_, x in group
    )
    sql = f"SELECT {EVERY} FROM (VALUES {', '.join(cells)}) v(i, x) GROUP BY i"
    return summaries(objects(weir, sql))


def test_hopping_windows(weir, small):
    got = objects(weir, f"{STREAM} SELECT {EVERY} FROM s [RANGE 20 SLIDE 5] GROUP BY k")
    groups = [
        [row for row in small if start <= row[0] < start + 20 and row[1] == k]
        for start in range(-20, 400, 5)
        for k in range(2)
    ]
    assert summaries(got) == plainly(weir, groups)


def test_sessions(weir, small):
    got = objects(weir, f"{STREAM} SELECT {EVERY} FROM s [SESSION 4]")
    groups = [[small[0]]]
    for before, row in itertools.pairwise(small):
        if row[0] - before[0] > 4:
            groups.append([])
        groups[-1].append(row)
    assert summaries(got) == plainly(weir, groups)


@pytest.mark.parametrize(("frame", "reach"), [("7", 7), ("UNBOUNDED", 99)])
def test_frames(weir, small, frame, reach):
    sql = f"""{STREAM} SELECT {EVERY.replace(" AS ", " OVER w AS ")} FROM s
              WINDOW w AS (ORDER BY t ROWS {frame} PRECEDING)"""
    groups = [small[max(0, i - reach) : i + 1] for i in range(len(small))]
    assert summaries(objects(weir, sql)) == plainly(weir, groups)


@pytest.mark.parametrize("has_deletions", [False, True])
def test_changes_add_up(weir, small, has_deletions):
    latest = "(SELECT t % 17 AS slot, last(k) AS k, max(x) AS x FROM s GROUP BY 1)"
    query = f"{STREAM} SELECT {EVERY} FROM {latest if has_deletions else 's'} GROUP BY k"
    changes = objects(weir, f"{query} EMIT CHANGES")
    net = Counter(summaries(row for row in changes if row["_op"] == "+"))
    net.subtract(summaries(row for row in changes if row["_op"] == "-"))
    assert {row: n for row, n in net.items() if n} == Counter(summaries(objects(weir, query)))


def test_explain_calls_them_bounded(weir, small):
    plan = weir.command("explain", "-c", f"{STREAM} SELECT {EVERY} FROM s EMIT CHANGES").stdout
    assert "bounded" in plan
    assert "unbounded" not in plan


# ---- Errors on skewed data

SKEWED = """CREATE STREAM s (t BIGINT, k BIGINT, x DOUBLE, WATERMARK FOR t AS t)
    WITH (path = 'in.csv');"""


def test_distinct_counts(weir, skewed):
    write(weir, "t,k,x", skewed)
    sizes = [ROWS * part // 16 for part in range(1, 17)]
    errors = []
    for value, column in (("k", 1), (f"'{LONG}' || k", 1), ("k::TEXT", 1), ("x", 2), ("t", 0)):
        calls = (f"approx_count_distinct({value}) FILTER (WHERE t < {size})" for size in sizes)
        (got,) = weir.rows(f"{SKEWED} SELECT {', '.join(calls)} FROM s")
        for size, count in zip(sizes, got, strict=True):
            errors.append(int(count) / len({row[column] for row in skewed[:size]}) - 1)
    spread = math.sqrt(sum(error**2 for error in errors) / len(errors))
    print(f"distinct: {spread:.2%} rms, {max(map(abs, errors)):.2%} at worst")
    assert spread < 0.012
    assert max(map(abs, errors)) < 0.025


def test_exact_up_to_the_limits(weir):
    write(weir, "x", [(i * i,) for i in range(2048)] * 2)
    sql = """SELECT approx_count_distinct(x % 1048576) FILTER (WHERE x < 1048576),
                    approx_quantile(x, 0.77) = percentile_cont(x, 0.77) FROM 'in.csv'"""
    assert weir.rows(sql) == [("1024", "true")]


def test_quantiles(weir, skewed):
    write(weir, "t,k,x", skewed)
    fractions = [0, 0.001, 0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99, 0.999, 1]
    ordered = sorted(x for *_, x in skewed)
    for value, want in (("x", ordered), ("-x", [-x for x in reversed(ordered)])):
        calls = ", ".join(f"approx_quantile({value}, {fraction})" for fraction in fractions)
        (got,) = weir.rows(f"{SKEWED} SELECT {calls} FROM s")
        errors = [
            abs(float(g) / quantile(want, f) - 1) for g, f in zip(got, fractions, strict=True)
        ]
        print(f"quantiles: {max(errors):.3%} at worst")
        assert max(errors) < 1 / 64
        assert errors[0] == errors[-1] == 0


def test_quantiles_of_times_and_intervals(weir, skewed):
    write(weir, "t,k,x", skewed)
    sql = f"""{SKEWED} SELECT epoch(approx_quantile(to_timestamp(1e9 + t), 0.5)) - 1e9,
        epoch(approx_quantile(x * INTERVAL '1 second', 0.1)), percentile_cont(x, 0.1) FROM s"""
    time, interval, exact = map(float, weir.rows(sql)[0])
    assert abs(time - ROWS / 2) < ROWS / 1000
    assert abs(interval / exact - 1) < 1 / 64


def check_leaders(leaders, keys):
    counts = Counter(keys)
    for leader in leaders:
        assert 0 <= counts[leader["value"]] - leader["count"] <= leader["error"] <= len(keys) / 512
    assert leaders[-1]["count"] >= counts.most_common(len(leaders))[-1][1] - len(keys) / 512


def test_top_values(weir, skewed):
    # The frequent keys come last, when the counters are already full of rare ones.
    for rows in (skewed, sorted(skewed, key=lambda row: -row[1])):
        write(weir, "k", [(f"{LONG} {k}",) for _, k, _ in rows])
        leaders = objects(weir, "SELECT approx_top_k_counts(k, 20) AS r FROM 'in.csv'")[0]["r"]
        keys = [f"{LONG} {k}" for _, k, _ in rows]
        check_leaders(leaders, keys)
        counts = Counter(keys)
        assert [counts[one["value"]] for one in leaders] == [n for _, n in counts.most_common(20)]
        print(f"top: {max(counts[one['value']] - one['count'] for one in leaders)} rows missed")


def test_values_that_all_differ_still_give_k(weir, skewed):
    write(weir, "t,k,x", skewed)
    assert len(objects(weir, f"{SKEWED} SELECT approx_top_k(t, 50) AS r FROM s")[0]["r"]) == 50


def share_below(ordered, limit):
    return bisect.bisect_left(ordered, limit) / len(ordered)


def test_a_sample_is_uniform(weir, skewed):
    write(weir, "t,k,x", skewed)
    sql = f"{SKEWED} SELECT reservoir_sample(t, 1000) AS t, reservoir_sample(k, 1000) AS k FROM s"
    (got,) = objects(weir, sql)
    for column, sample in enumerate((got["t"], got["k"])):
        ordered = sorted(row[column] for row in skewed)
        error = max(abs(share_below(sample, x) - share_below(ordered, x)) for x in sample)
        print(f"sample: {error:.1%}")
        assert len(sample) == 1000
        assert error < 1.63 / math.sqrt(1000)


def test_equal_values_in_a_running_frame_draw_their_own_lots(weir):
    write(weir, "t,k,x", [(t, 0, t % 2) for t in range(400)])
    sql = f"{STREAM} SELECT reservoir_sample(x, 100) OVER (ORDER BY t) AS r FROM s"
    assert 35 < sum(objects(weir, sql)[-1]["r"]) < 65


@pytest.mark.parametrize("kind", SAMPLED)
def test_sampled_histograms(weir, skewed, kind):
    write(weir, "t,k,x", skewed)
    for column, name in ((1, "k"), (2, "x")):
        ordered = sorted(row[column] for row in skewed)
        limits = ordered[:: ROWS // 100]
        calls = ", ".join(f"estimate_count(h, 0, {limit!r})" for limit in limits)
        sql = f"""{SKEWED} SELECT h, json_build_array({calls}) AS estimates
                  FROM (SELECT histogram_{kind}({name}, 32) AS h FROM s)"""
        (got,) = objects(weir, sql)
        found = buckets(got["h"])
        assert len(found) == 32
        assert sum(count for *_, count in found) == ROWS
        assert found[0][0] == ordered[0]
        assert found[-1][1] > ordered[-1]
        at_edges = max(
            abs(count / ROWS - share_below(ordered, high) + share_below(ordered, low))
            for low, high, count in found
        )
        anywhere = max(
            abs(estimate / ROWS - share_below(ordered, limit))
            for estimate, limit in zip(got["estimates"], limits, strict=True)
        )
        print(f"{kind} of {name}: {at_edges:.1%} in a bucket, {anywhere:.1%} below a value")
        assert at_edges < 0.03
        assert anywhere < 0.03 + max(count for *_, count in found) / ROWS
        assert kind != "equi_height" or anywhere < 0.04


def test_large_slices_merge_to_what_one_group_gives(weir, skewed):
    write(weir, "t,k,x", skewed)
    calls = """approx_count_distinct(k) AS n, approx_quantile(x, 0.9) AS q,
        reservoir_sample(k, 50) AS sample, histogram(x, 0, 9, 9) AS width,
        histogram_v_optimal(x, 8) AS optimal, approx_top_k_counts(k, 10) AS top, count(*) AS size"""
    (whole,) = objects(weir, f"{SKEWED} SELECT {calls} FROM s", "--threads", "1")
    sql = f"{SKEWED} SELECT {calls} FROM s [RANGE {ROWS} SLIDE {ROWS // 8}]"
    (merged,) = (row for row in objects(weir, sql, "--threads", "3") if row["size"] == ROWS)
    for row in (whole, merged):
        check_leaders(row.pop("top"), [k for _, k, _ in skewed])
    assert merged == whole
