"""Promises that add up, or fail to: constants under windows and functions, gaps, and files."""

import pytest

DAYS = "day DATE, v BIGINT, PUNCTUATED ON (day)"
MONTH = "date_trunc('month', day)::DATE"
TWICE = "SELECT * FROM s UNION ALL SELECT * FROM s"
KEYED = "t BIGINT, k TEXT, v DOUBLE, WATERMARK FOR t SLACK 0 PER (k)"


def stream(columns, path="-"):
    return f"CREATE STREAM s ({columns}) WITH (path = '{path}', format = 'csv');"


def promise(pattern):
    return f"#punctuation {pattern}"


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("window_start, sum(v) FROM s [RANGE 1 DAY SLIDE 1 DAY WATTR day]", "2020-01-31,3"),
        ("day::TIMESTAMP, sum(v) FROM s GROUP BY 1", "2020-01-31T00:00:00Z,3"),
        (f"{MONTH}, sum(v) FROM s GROUP BY 1", "2020-01-01,3"),
        (f"{MONTH}, sum(v) FROM ({TWICE}) GROUP BY 1", "2020-01-01,6"),
    ],
)
def test_days_close_windows_and_buckets(weir, query, first):
    earlier = ", ".join(f'"2020-01-{day:02}"' for day in range(30, 0, -1))
    with weir.live(stream(DAYS) + "SELECT " + query) as live:
        live.send("day,v", "2020-01-31,1", promise(f'{{"day": [{earlier}]}}'), "2020-01-31,2")
        live.send(promise('{"day": "2020-01-31"}'))
        assert live.receive(2)[1] == first
        assert live.finish().stderr == ""


def test_constants_as_ranges_break_and_complete_the_same_rows(weir):
    lines = ["k,g,v", "9,a,1", "10,a,2", ",a,4", "9,b,8"]
    lines += [promise(f'{{"k": {k}, "g": "a"}}') for k in ("9", "[null, 11]", 2**63 - 1)]
    lines += ["9,a,16", "8,a,32", ",a,64", "11,a,128", "9,b,256", "10,a,512"]
    weir.write("in.csv", "\n".join(lines) + "\n")
    declared = stream("k BIGINT, g TEXT, v BIGINT, PUNCTUATED ON (k, g)", "in.csv")
    result = weir.run(declared + "SELECT time_bucket(10, k), g, sum(v) FROM s GROUP BY 1, 2")
    assert sorted(row[2] for row in result.rows) == ["264", "33", "4", "514"]
    assert result.reasons == {"late": 3}


def test_a_constant_stays_one_where_nothing_needs_a_range(weir):
    weir.write("in.csv", "day,v\n2020-01-31,1\n" + promise('{"day": "2020-01-31"}\n'))
    query = "SELECT day AS d, sum(v) FROM s GROUP BY d"
    assert '{"d":"2020-01-31"}' in weir.run(stream(DAYS, "in.csv") + query, "--punctuate").stdout


@pytest.mark.parametrize(
    ("patterns", "warnings"),
    [
        (['{"ge": 0, "lt": 10}', '{"ge": 10, "lt": 20}'], 1),
        (['{"lt": 10}', "[10, 12]"], 1),
        (['{"lt": 10}', '{"ge": 10, "lt": 20}', "[21, 20, 3]"], 0),
    ],
)
def test_a_gap_above_the_watermark_is_told_of(weir, patterns, warnings):
    weir.write("in.csv", "t\n1\n" + "".join(promise(f'{{"t": {p}}}\n') for p in patterns))
    declared = stream("t BIGINT, WATERMARK FOR t PUNCTUATED", "in.csv")
    result = weir.run(declared + "SELECT count(*) FROM s [RANGE 10 SLIDE 10]")
    assert result.stderr.count("declare PUNCTUATED ON (t) to close windows") == warnings


def test_a_clustered_key_runs_on_into_the_next_file(weir):
    weir.write("a.csv", "k\n1\n2\n")
    weir.write("b.csv", "k\n2\n3\n")
    declared = stream("k BIGINT, CLUSTERED ON (k)", "*.csv")
    rows = weir.rows(declared + "SELECT k, count(*) FROM s GROUP BY k")
    assert sorted(rows) == [("1", "1"), ("2", "2"), ("3", "1")]


def test_state_ttl_names_the_watermark_that_it_cannot_use(weir):
    script = stream(KEYED) + "SET state_ttl = 5; SELECT k, count(*) FROM s GROUP BY k"
    assert "PER (k) gives each key a time of its own" in weir.run(script, status=2).stderr


def test_resample_says_that_it_has_no_use_for_a_watermark_of_keys(weir):
    query = "SELECT a.t, avg(b.v) FROM s a RESAMPLE JOIN s b WITHIN 5 ON a.k = b.k"
    assert "RESAMPLE JOIN needs one time" in weir.run(stream(KEYED) + query, status=2).stderr


@pytest.mark.parametrize("call", ["row_number() OVER ({} ORDER BY v)", "max(v) OVER ({})"])
def test_a_silent_key_keeps_its_last_partition(weir, call):
    ranked = call.format("PARTITION BY k, window_start")
    plan = weir.explain(stream(KEYED) + f"SELECT * FROM TUMBLE(s, t, 10) QUALIFY {ranked} = 1")
    assert "partition (bounded per key)\n     freed by: WATERMARK FOR t SLACK 0 PER (k)" in plan
