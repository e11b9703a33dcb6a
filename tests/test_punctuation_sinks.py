"""Sinks that write punctuations, and one Weir that reads another."""

import json
import operator
import random
import subprocess

import pytest

from harness import PROGRAM, Live

PREFIX = "#punctuation "
BOUNDS = {"gt": operator.gt, "ge": operator.ge, "lt": operator.lt, "le": operator.le}


def stream(columns, path="-", more=""):
    return f"CREATE STREAM s ({columns}) WITH (path = '{path}'{more});"


def lines(*rows):
    return "".join(f"{row}\n" for row in rows)


def matches(pattern, row):
    return all(
        row[name] is not None and all(BOUNDS[side](row[name], end) for side, end in term.items())
        if isinstance(term, dict)
        else row[name] == term
        for name, term in pattern.items()
    )


def split(text):
    """The rows and the patterns of JSON Lines, in which every pattern must be new and true."""
    rows, patterns, latest = [], [], {}
    for line in map(json.loads, text.splitlines()):
        pattern = line.get("$punctuation")
        if pattern is None:
            assert not [broken for broken in latest.values() if matches(broken, line)], line
            rows.append(line)
            continue
        patterns.append(json.dumps(pattern))
        [first, *others] = pattern.values()
        is_watermark = not others and isinstance(first, dict) and list(first) == ["lt"]
        latest[tuple(pattern) if is_watermark else patterns[-1]] = pattern
    assert len(set(patterns)) == len(patterns)
    return rows, list(map(json.loads, patterns))


def disordered(count, keys):
    rng = random.Random(count)
    return lines("t,k", *(f"{n - rng.randrange(30)},{rng.randrange(keys)}" for n in range(count)))


TIMED = "t BIGINT, k BIGINT, WATERMARK FOR t SLACK 20"


@pytest.mark.parametrize(
    ("form", "header", "row", "watermark"),
    [
        ("csv", ["t,k"], "{},{}", '#punctuation {"t":{"lt":%d}}'),
        ("tsv", ["t\tk"], "{}\t{}", '#punctuation {"t":{"lt":%d}}'),
        ("jsonl", [], '{{"t":{},"k":{}}}', '{"$punctuation":{"t":{"lt":%d}}}'),
    ],
)
def test_a_watermark_follows_its_rows_when_it_is_news(weir, form, header, row, watermark):
    with weir.live(stream(TIMED) + "SELECT * FROM s", "--punctuate", "-f", form) as live:
        live.send("t,k", "100,1")
        assert live.receive(len(header) + 2) == [*header, row.format(100, 1), watermark % 80]
        live.send("80,2")
        assert live.receive() == [row.format(80, 2)]
        live.send("79,3", "101,4")
        assert live.receive(2) == [row.format(101, 4), watermark % 81]
        result = live.finish()
    assert (result.stdout, result.reasons) == ("", {"late": 1})


def test_only_a_sink_that_promises_refuses_late_rows_and_none_needs_a_time(weir):
    weir.write("in.csv", lines("t,k", "100,1", ",2", "5,3"))
    sink = "CREATE SINK {0} WITH (path = '{0}.jsonl', punctuate = {1}) AS SELECT {2} FROM s;"
    sinks = [("a", "true", "*"), ("b", "false", "*"), ("c", "true", "k")]
    result = weir.run(stream(TIMED, "in.csv") + "".join(sink.format(*each) for each in sinks))
    kept = [[row["k"] for row in split(weir.read(f"{name}.jsonl"))[0]] for name in "abc"]
    assert kept == [[1, 2], [1, 2, 3], [1, 2, 3]]
    assert result.reasons == {"late": 1}
    assert result.stderr.count("has nothing to promise") == 1


@pytest.mark.threaded
@pytest.mark.parametrize(
    "query",
    [
        "SELECT t, t + 5 AS later, time_bucket(100, t) AS bucket FROM s",
        "SELECT window_start, window_end, k, count(*) FROM s [RANGE 300 SLIDE 100] GROUP BY k",
        "SELECT window_end, k, count(*) FROM s [RANGE 100 SLIDE 100] GROUP BY k EMIT CHANGES",
        "SELECT t, k FROM s ORDER BY t EMIT CHANGES",
        "SELECT k, count(*) FROM s [RANGE 10] GROUP BY k",
        "SELECT t FROM s UNION ALL SELECT window_end FROM s [RANGE 50 SLIDE 50] GROUP BY k",
        "SELECT a.t, b.t AS u FROM s a JOIN s b ON a.k = b.k AND b.t BETWEEN a.t AND a.t + 9",
        "SELECT t, count(*) OVER (PARTITION BY k ORDER BY t ROWS 2 PRECEDING) FROM s",
    ],
)
def test_every_watermark_is_true_of_the_later_rows(weir, query):
    weir.write("in.csv", disordered(4000, 200))
    sql = stream(TIMED, "in.csv") + query
    rows, patterns = split(weir.run(sql, "--punctuate", "-f", "jsonl", "--threads", 3).stdout)
    assert rows
    assert patterns


def test_a_file_resumes_without_repeating_itself(weir):
    weir.write("in.csv", disordered(900, 5))
    sql = stream(TIMED, "in.csv") + (
        "CREATE SINK o WITH (path = 'out.jsonl', punctuate = true) AS "
        "SELECT window_end, k, count(*) FROM s [RANGE 100 SLIDE 100] GROUP BY k"
    )
    weir.run(sql)
    whole, _ = split(weir.read("out.jsonl"))
    for stop in (250, 0, 10, 300):
        weir.run(sql, "--state", "state", "--stop-after", stop)
    weir.run(sql, "--state", "state")
    finished = weir.read("out.jsonl")
    rows, patterns = split(finished)
    assert sorted(map(str, rows)) == sorted(map(str, whole))
    assert {"window_end": {"lt": 300}} in patterns
    weir.run(sql, "--state", "state")
    assert weir.read("out.jsonl") == finished


def test_an_idle_watermark_goes_on_being_written(weir):
    sql = stream("t TIMESTAMP, WATERMARK FOR t SLACK 0 IDLE 10 MILLISECONDS") + "SELECT t FROM s"
    with weir.live(sql, "--punctuate") as live:
        live.send("t", "2024-03-01 12:00")
        bounds = [json.loads(line.removeprefix(PREFIX))["t"]["lt"] for line in live.receive(5)[2:]]
    assert bounds[0] == "2024-03-01T12:00:00Z"
    assert len(set(bounds)) == 3


@pytest.mark.parametrize(
    ("option", "bound"),
    [
        ("time_format = 'epoch_s'", "1709294400.5"),
        ("time_zone = 'Asia/Tokyo'", '"2024-03-01T21:00:00.500+09:00"'),
    ],
)
def test_times_are_spelled_as_in_the_rows(weir, option, bound):
    sql = stream("t TIMESTAMP, WATERMARK FOR t SLACK 0")
    sql += f"CREATE SINK o WITH (path = '-', punctuate = true, {option}) AS SELECT t FROM s"
    with weir.live(sql) as live:
        live.send("t", "2024-03-01 12:00:00.5")
        assert live.receive(3)[1:] == [bound.strip('"'), PREFIX + f'{{"t":{{"lt":{bound}}}}}']


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("format = 'json'", "the format json cannot hold punctuations"),
        ("format = 'lines'", "the format lines cannot hold punctuations"),
        ("format = 'table'", "the format table cannot hold punctuations"),
        ("excel = true", "a spreadsheet would take"),
        ("time_format = '%Y-%m-%d'", "may round times"),
    ],
)
def test_what_cannot_keep_a_promise_is_refused(weir, option, message):
    sql = f"CREATE SINK o WITH (path = 'o', punctuate = true, {option}) AS SELECT DATE '2024-03-01'"
    assert message in weir.run(sql, status=2).stderr
    assert not (weir.folder / "o").exists()


def test_the_select_needs_such_a_format_too(weir):
    assert "cannot hold" in weir.run("SELECT 1", "--punctuate", "-f", "table", status=2).stderr


def test_no_row_is_written_like_a_punctuation(weir):
    sql = """SELECT '#punctuation {}' AS "#punctuation x", '#other' AS "$punctuation" """
    assert weir.run(sql).stdout == '"#punctuation x",$punctuation\n"#punctuation {}",#other\n'
    assert '"\\u0024punctuation":"#other"' in weir.run(sql, "-f", "jsonl").stdout


def test_explain_gives_what_the_reader_must_declare(weir):
    plan = weir.explain(stream(TIMED) + 'SELECT t AS "the time", k FROM s', "--punctuate")
    assert "refuses rows that are late, by t" in plan
    assert 'for a reader that declares WATERMARK FOR "the time" PUNCTUATED\n' in plan


# ---- Patterns

KEYED = "t BIGINT, k TEXT, v BIGINT, PUNCTUATED ON (k, t)"


def test_it_writes_the_patterns_that_its_columns_can_say(weir):
    feed = [
        "t,k,v",
        "1,a,1",
        PREFIX + '{"k": ["a", null], "t": {"lt": 12}}',
        "15,a,2",
        PREFIX + '{"k": "a", "t": {"lt": 18}}',
        PREFIX + '{"k": "b"}',
        "50,b,3",
    ]
    sql = stream(KEYED) + "SELECT k AS key, time_bucket(10, t) AS bucket FROM s"
    result = weir.run(sql, "--punctuate", "-f", "jsonl", stdin=lines(*feed))
    rows, patterns = split(result.stdout)
    assert (len(rows), result.reasons) == (2, {"late": 1})
    below = [{"key": key, "bucket": {"lt": 10}} for key in ("a", None)]
    assert len(patterns) == 3
    assert all(pattern in patterns for pattern in [*below, {"key": "b"}])
    assert "declares PUNCTUATED ON (key, bucket)\n" in weir.explain(sql, "--punctuate")

    result = weir.run(stream(KEYED) + "SELECT v FROM s", "--punctuate", stdin=lines(*feed))
    assert (result.stdout, result.reasons) == ("v\n1\n2\n3\n", {})


def test_a_watermark_that_came_as_a_punctuation_is_written_once(weir):
    sql = stream("t BIGINT, PUNCTUATED ON (t), WATERMARK FOR t PUNCTUATED") + "SELECT t FROM s"
    with weir.live(sql, "--punctuate") as live:
        live.send("t", "1", PREFIX + '{"t": {"le": 4}}', PREFIX + '{"t": {"lt": 3}}')
        assert live.receive(3) == ["t", "1", PREFIX + '{"t":{"lt":5}}']
        assert live.finish().stdout == ""


# ---- One Weir into another


class Pipeline(Live):
    """A dialogue with two of them. The second is the one that Live knows."""

    def __init__(self, weir, first, second, form):
        super().__init__(weir, ("run", "-c", second))
        command = [PROGRAM, "run", "--punctuate", "-f", form, "-c", first]
        self.first = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=self.process.stdin, bufsize=0
        )
        self.process.stdin.close()
        self.process.stdin = self.first.stdin

    def __exit__(self, *exception):
        super().__exit__(*exception)
        assert self.first.wait() == 0 or exception[0]


@pytest.mark.parametrize("form", ["csv", "tsv", "jsonl"])
def test_windows_stack_across_a_pipe(weir, form):
    first = stream(TIMED) + "SELECT window_time AS t, count(*) AS n FROM s [RANGE 10 SLIDE 10]"
    declared = weir.explain(first, "--punctuate").partition("that declares ")[2].splitlines()[0]
    second = stream(f"t BIGINT, n BIGINT, {declared}")
    second += "SELECT window_end, sum(n), count(*) FROM s [RANGE 100 SLIDE 100]"
    with Pipeline(weir, first, second, form) as live:
        assert live.receive() == ["window_end,sum,count"]
        live.send("t,k", "5,0", "95,0", "110,0", "92,0")
        live.send("120,0")  # the window that holds 110 is still open, so no later row comes out
        assert live.receive() == ["100,3,2"]
        assert live.finish().stdout == "200,2,2\n"


def test_keys_complete_across_a_pipe(weir):
    first = stream("k TEXT, v BIGINT, CLUSTERED ON (k) SLACK 0 ROWS")
    first += "SELECT k, v FROM s WHERE v > 0"
    second = stream("k TEXT, v BIGINT, PUNCTUATED ON (k)") + "SELECT k, sum(v) FROM s GROUP BY k"
    with Pipeline(weir, first, second, "csv") as live:
        live.send("k,v", '"#punctuation {}",1', '"#punctuation {}",2', "b,0")
        assert live.receive(2) == ["k,sum", '"#punctuation {}",3']
        assert live.finish().stdout == ""


def test_a_column_named_like_the_marker_reads_back(weir):
    first = stream("k BIGINT, UNIQUE (k)") + 'SELECT k AS "$punctuation" FROM s'
    second = stream('"$punctuation" BIGINT, PUNCTUATED ON ("$punctuation")')
    second += 'SELECT count(*) AS n FROM s GROUP BY "$punctuation"'
    for form in ("csv", "jsonl"):
        with Pipeline(weir, first, second, form) as live:
            live.send("k", "7")
            assert live.receive(2) == ["n", "1"]


def test_a_watermark_for_each_key_crosses_a_pipe(weir):
    first = stream("k TEXT, t BIGINT, WATERMARK FOR t SLACK 5 PER (k)") + "SELECT * FROM s"
    assert "declares PUNCTUATED ON (k, t)\n" in weir.explain(first, "--punctuate")
    feed = lines("k,t", "a,100", "b,3", "a,94", "b,")
    result = weir.run(first, "--punctuate", "-f", "jsonl", stdin=feed)
    assert ([row["t"] for row in split(result.stdout)[0]], result.reasons) == (
        [100, 3, None],
        {"late": 1},
    )
    second = stream("k TEXT, t BIGINT, PUNCTUATED ON (k, t)")
    second += "SELECT k, window_end FROM s [RANGE 10 SLIDE 10 WATTR t] GROUP BY k"
    with Pipeline(weir, first, second, "csv") as live:
        live.send("k,t", "a,100", "b,3", "b,15")
        assert live.receive(2) == ["k,window_end", "b,10"]
