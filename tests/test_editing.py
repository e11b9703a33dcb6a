"""Editing the script of a job that has state. properties/test_edits.py makes random edits."""

import hashlib
import json

import pytest

from harness import parse_csv

FIELDS = "t BIGINT, k TEXT, v BIGINT, w BIGINT"
STREAM = f"CREATE STREAM s ({FIELDS}, WATERMARK FOR t SLACK 2) WITH (path = 'in.csv');"
KEYED = f"CREATE STREAM s ({FIELDS}, PRIMARY KEY (k)) WITH (path = 'in.csv');"
SUMS = "SELECT k, window_start, sum(v) AS n FROM s [RANGE 10 SLIDE 10] GROUP BY k"
PAIRS = "SELECT x.k, x.v, y.w FROM s x JOIN s y WITHIN 5 ON x.k = y.k"
HOLD = ["--state", "state", "--at-end", "hold"]


def lines(start: int, end: int) -> str:
    return "".join(f"{t},{'ab'[t % 2]},{t},{t % 3}\n" for t in range(start, end))


def sink(name: str, query: str) -> str:
    return f"CREATE SINK {name} WITH (path = '{name}.csv') AS {query};"


@pytest.fixture(autouse=True)
def rows(weir):
    weir.write("in.csv", "t,k,v,w\n" + lines(0, 15))


def go_on(weir, script, *args, **options):
    weir.write("in.csv", "t,k,v,w\n" + lines(0, 30))
    return weir.run(script, "--state", "state", *args, **options)


def plan_of(weir, script, *args):
    return json.loads(weir.explain(script, "--state", "state", "-f", "json", *args))


@pytest.mark.parametrize(
    "edited",
    [
        SUMS + " HAVING k = 'a'",
        SUMS + " HAVING sum(v) IN (70, 120)",
        f"CREATE VIEW sums AS {SUMS}; SELECT * FROM sums WHERE k < 'b'",
    ],
)
def test_a_new_threshold_keeps_the_window(weir, edited):
    weir.run(STREAM + SUMS, *HOLD)
    assert go_on(weir, STREAM + edited).rows == [("a", "10", "70"), ("a", "20", "120")]


CLOCK = "SELECT count(*) FROM (SELECT to_timestamp(t) AS ts FROM s) [RANGE {0} SLIDE {0} WATTR ts]"
LOOKUP = "CREATE TABLE d WITH (path = 'in.csv'); SELECT {} FROM s JOIN d USING (t)"
PLAIN = STREAM.replace(", WATERMARK FOR t SLACK 2", "")
BY_PLACE = (
    "CREATE STREAM s ({}) WITH (path = 'in.csv', header = false, skip = 1); SELECT sum({}) FROM s"
)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (STREAM + CLOCK.format("1 MINUTE"), STREAM + CLOCK.format("60 SECONDS")),
        (STREAM + SUMS, STREAM.replace("'in.csv'", "'in.csv', follow = true") + SUMS),
        (STREAM + SUMS, STREAM + "SET state_ttl = 5;" + SUMS),
        (STREAM + PAIRS, STREAM + f"SELECT * FROM ({PAIRS}) WHERE k = 'a' AND v > w"),
        (STREAM + PAIRS + " AND x.v > y.w", STREAM + PAIRS + " AND x.v > y.w + 1"),
        (PLAIN + "SELECT max(t) FROM s", STREAM + "SELECT max(t) FROM s"),
        (STREAM + LOOKUP.format("d.v"), STREAM + LOOKUP.format("d.w, s.k")),
        (STREAM + LOOKUP.format("d.v"), STREAM + "SELECT v FROM s"),
        (BY_PLACE.format(FIELDS, "v"), BY_PLACE.format(FIELDS.replace("v", "u"), "u")),
    ],
)
def test_harmless(weir, old, new):
    weir.run(old, *HOLD)
    assert plan_of(weir, new)["discarded"] == []


def filtered(condition: str) -> str:
    return f"sum(v) FROM (SELECT *, to_timestamp(t) AS ts FROM s) WHERE {condition}"


@pytest.mark.parametrize(
    ("old", "same", "other"),
    [
        ("sum(v + w * 2) FROM s", "sum(2 * w + v) FROM s WHERE 1 = 1", "sum(v * w + 2) FROM s"),
        ("sum(v - w) FROM s", "SUM((V)-(W)) FROM s", "sum(w - v) FROM s"),
        ("count(*) FROM s", "count(1) FROM s", "count(NULL::BIGINT) FROM s"),
        ("stddev(v) FROM s", "stddev_samp(v) FROM s", "stddev_pop(v) FROM s"),
        [filtered(f"extract({unit} FROM ts) > 0") for unit in ("HOUR", "hours", "DAY")],
        [filtered(f"date_trunc('{unit}', ts) < ts") for unit in ("day", "DAY", "week")],
        [
            filtered(f"date_trunc('day', ts, '{zone}') < ts AT TIME ZONE '{zone}'")
            for zone in ("Asia/Tokyo", "asia/tokyo", "UTC")
        ],
        [filtered(condition) for condition in ("k = 'day'", "'day' = k", "k = 'DAY'")],
    ],
)
def test_only_the_meaning_counts(weir, old, same, other):
    weir.run(f"{STREAM} SELECT {old}", *HOLD)
    assert not plan_of(weir, f"{STREAM} SELECT {same}")["needs_reset"]
    assert plan_of(weir, f"{STREAM} SELECT {other}")["needs_reset"]


@pytest.mark.parametrize(
    "query",
    [
        SUMS + " HAVING n > {} ORDER BY window_start",
        "ISTREAM(SELECT k, sum(v) AS n FROM s [RANGE 6] GROUP BY k HAVING n > {})",
        "DSTREAM(SELECT k, sum(v) AS n FROM s [RANGE 6] GROUP BY k HAVING n * 2 > {})",
        "DSTREAM(SELECT sum(v) AS n FROM s [RANGE 6] HAVING n > {})",
        "ISTREAM(SELECT 2 * sum(v) AS n FROM s [RANGE 6] HAVING n > {})",
        "ISTREAM(SELECT v FROM s [PARTITION BY k ROWS 2] WHERE v + 30 > {})",
    ],
)
def test_a_new_threshold_loses_nothing_to_what_only_passes_rows_on(weir, query):
    weir.run(STREAM + query.format(1), *HOLD)
    weir.run(STREAM + query.format(45), "--state", "unedited", "--at-end", "hold")
    given = go_on(weir, STREAM + query.format(45), "--stop-after", 0).rows
    given += go_on(weir, STREAM + query.format(45)).rows
    assert given
    assert sorted(given) == sorted(weir.rows(STREAM + query.format(45), "--state", "unedited"))


def test_a_threshold_over_a_relation_that_came_late_still_waits_for_whole_windows(weir):
    query = "ISTREAM(SELECT k, sum(v) AS n FROM s [RANGE 6] GROUP BY k HAVING n > {})"
    weir.run(STREAM + "SELECT t FROM s", *HOLD)
    assert go_on(weir, STREAM + query.format(1), "--stop-after", 4).rows == []
    given = go_on(weir, STREAM + query.format(2)).rows
    assert given == [row for row in weir.rows(STREAM + query.format(2)) if int(row[0]) > 20]


TOP = "SELECT t{} FROM s QUALIFY row_number() OVER (ORDER BY w, t) <= 2"
WITH_CONSTANT = "SELECT sum(v){} FROM (SELECT v FROM s UNION ALL SELECT 5)"


@pytest.mark.parametrize(
    ("old", "twin"),
    [
        (PAIRS + " AND x.v > y.w", PAIRS + " AND x.v < y.w"),
        (PAIRS.replace("y.w", "y.w, x.w"), PAIRS),
        (TOP.format(""), TOP.format(", row_number() OVER (ORDER BY w, t)")),
        ("SELECT t FROM s LIMIT 20", "SELECT v FROM s LIMIT 20"),
        ("SELECT count(*) FROM s WHERE random() < 2",) * 2,
        (WITH_CONSTANT.format(""), WITH_CONSTANT.format(" + 1")),
    ],
)
def test_a_newcomer_does_not_take_the_state_of_one_like_it(weir, old, twin):
    old, twin = sink("old", old), sink("twin", twin)
    weir.run(STREAM + old, *HOLD)
    go_on(weir, STREAM + twin + old, "--stop-after", 2)
    go_on(weir, STREAM + old.replace("SINK old", "SINK renamed") + twin, "--stop-after", 1)
    go_on(weir, STREAM + twin + old)
    given = weir.read("old.csv").split()
    weir.run(STREAM + old)
    assert sorted(given) == sorted(weir.read("old.csv").split())


def test_the_twin_that_is_removed_is_the_one_that_is_discarded(weir):
    old, twin = sink("old", "SELECT t FROM s LIMIT 20"), sink("twin", "SELECT v FROM s LIMIT 20")
    weir.run(STREAM + old, "--state", "state", "--stop-after", 9)
    weir.run(STREAM + old + twin, *HOLD)
    go_on(weir, STREAM + twin, "--reset-changed")
    assert weir.read("twin.csv").split() == ["v", *map(str, range(9, 29))]


def test_a_neighbour_does_not_part_groupings_that_share_state(weir):
    query = "SELECT max(v), arg_max(k, w) FROM s [RANGE 10 SLIDE 10]"
    script = f"{STREAM} CREATE VIEW best AS {query};" + sink("a", query)
    script += sink("b", "SELECT * FROM best")
    weir.run(script, *HOLD)
    go_on(weir, script + "SELECT * FROM best EMIT CHANGES")
    assert weir.read("a.csv") == weir.read("b.csv")
    assert weir.read("a.csv").split()[1:] == ["9,a", "19,b", "29,a"]


def test_state_that_only_one_of_its_queries_could_keep_is_not_lost_in_silence(weir):
    weir.run(STREAM + sink("a", PAIRS) + sink("b", PAIRS), *HOLD)
    script = STREAM + sink("a", PAIRS + " AND x.v > y.w") + sink("b", PAIRS)
    assert "now need one each" in go_on(weir, script, status=2).stderr
    go_on(weir, script, "--reset-changed")
    given = weir.read("b.csv").split()
    weir.run(script)
    assert sorted(given) == sorted(weir.read("b.csv").split())


def test_twins_in_one_query_go_by_what_they_give(weir):
    old, twin = PAIRS + " AND x.v > y.w", PAIRS + " AND x.v < 0 - y.w"
    given = weir.rows(STREAM + old, *HOLD)
    given += go_on(weir, f"{STREAM} {twin} UNION ALL {old}").rows
    assert sorted(given) == sorted(weir.rows(STREAM + old))


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (STREAM + SUMS, STREAM + SUMS.replace("sum", "max"), 'it was "sum(v) [RANGE 10'),
        (STREAM + SUMS, STREAM.replace("SLACK 2", "SLACK 3") + SUMS, "watermark that it goes by"),
        (STREAM + SUMS, STREAM.replace("v BIGINT", "v DOUBLE") + SUMS, "columns that it reads"),
        (STREAM + SUMS, STREAM + SUMS.replace("GROUP", "WHERE w > 0 GROUP"), "rows that reach it"),
        (STREAM + SUMS, STREAM + SUMS + " EMIT CHANGES", "eagerly"),
        (STREAM + SUMS, STREAM + "SELECT v FROM s", "the script no longer has it"),
        (STREAM + SUMS, STREAM.replace("in.csv", "./in.csv") + SUMS, "stream 's' (its place"),
        (STREAM + SUMS, STREAM.replace("csv'", "csv', null = 'a'") + SUMS, "options have changed"),
        (STREAM + PAIRS, STREAM + PAIRS.replace("y.w", "y.w, x.w"), "lacks the column 'w'"),
        (
            STREAM + "SELECT v FROM s LIMIT 20",
            STREAM + "SELECT v FROM s LIMIT 21",
            "limit (its count",
        ),
        (
            STREAM + "SELECT k, sum(v) FROM s GROUP BY k",
            STREAM + "SET state_ttl = 5; SELECT k, sum(v) FROM s GROUP BY k",
            "its state_ttl has changed",
        ),
        (
            BY_PLACE.format(FIELDS, "v"),
            BY_PLACE.format("t BIGINT, k TEXT, w BIGINT, v BIGINT", "v"),
            "columns that it reads",
        ),
        (
            KEYED + sink("old", "SELECT v FROM s EMIT CHANGES"),
            KEYED + sink("old", "SELECT v FROM s EMIT CHANGES") + "SELECT sum(v) FROM s",
            "would take back rows that the new aggregate never had",
        ),
    ],
)
def test_refused_with_the_reason(weir, old, new, said):
    weir.run(old, *HOLD)
    message = go_on(weir, new, status=2).stderr
    assert said in message
    assert "--reset-changed" in message
    assert "explain --state" in message
    assert said in go_on(weir, new, "--reset-changed").stderr


def test_many_losses_are_named_or_counted(weir):
    queries = [sink(f"o{i}", SUMS.replace("RANGE 10", f"RANGE {10 + i}")) for i in range(40)]
    weir.run(STREAM + "".join(queries), *HOLD)
    message = go_on(weir, STREAM + "SELECT v FROM s", status=2).stderr
    assert f"and of {40 - message.count('window aggregate by k')} more" in message


def test_a_parameter_is_an_edit_unless_it_is_the_path(weir):
    script = "SELECT sum(v) FROM ${day} WHERE v > ${least}"
    weir.write("next.csv", "t,k,v,w\n" + lines(15, 20))
    weir.run(script, *HOLD, "--set", "day=in.csv", "--set", "least=0")
    args = ["--state", "state", "--set", "day=next.csv", "--set"]
    weir.run(script, *args, "least=1", status=2)
    assert weir.rows(script, *args, "least=0") == [(str(sum(range(20))),)]


def test_explain_tells_what_is_kept_new_and_discarded(weir):
    kept = STREAM + sink("sums", SUMS)
    weir.run(kept + PAIRS, *HOLD)
    before = {path: path.read_bytes() for path in (weir.folder / "state").iterdir()}
    script = kept + "SELECT max(v) FROM s"
    plan = plan_of(weir, script)
    fates = {node["name"]: node["saved"] for node in plan["operators"] if "saved" in node}
    assert fates == {"stream 's'": "kept", "window aggregate by k": "kept", "aggregate": "new"}
    assert [lost["name"] for lost in plan["discarded"]] == ["interval join"]
    assert plan["needs_reset"]
    assert plan["discarded"][0]["saved_bytes"] > 0
    for kind in ("text", "dot"):
        text = weir.explain(script, "--state", "state", "-f", kind)
        assert text.count("saved state: kept (") == 2
        assert "saved state: new" in text
        assert "discarded: interval join" in text
    assert before == {path: path.read_bytes() for path in (weir.folder / "state").iterdir()}


def test_explain_tells_of_a_file_that_would_be_emptied(weir):
    weir.run(STREAM + sink("sums", SUMS), *HOLD)
    assert not plan_of(weir, STREAM + sink("sums", SUMS + " HAVING n > 1"))["needs_reset"]
    script = STREAM + sink("sums", SUMS.replace("AS n", "AS total"))
    plan = plan_of(weir, script)
    assert plan["needs_reset"]
    assert [(lost["holds"], lost["saved_bytes"]) for lost in plan["discarded"]] == [
        ("the rows in 'sums.csv'", len(weir.read("sums.csv")))
    ]
    assert plan["discarded"][0]["reason"].removeprefix("the file") in (
        go_on(weir, script, status=2).stderr
    )
    for kind in ("text", "dot"):
        assert "a run needs --reset-changed" in weir.explain(script, "--state", "state", "-f", kind)
    (weir.folder / "sums.csv").unlink()
    assert not plan_of(weir, script)["needs_reset"]
    go_on(weir, script)


def test_a_finished_job_answers_a_new_query_only_by_reading_again(weir):
    same = STREAM + sink("same", SUMS)
    weir.run(same + sink("big", SUMS + " HAVING n > 21"), "--state", "state")
    before = weir.read("same.csv")
    script = same + sink("big", SUMS + " HAVING n > 24") + "SELECT count(*) FROM s"
    assert "read to its end" in weir.run(script, "--state", "state", status=2).stderr
    assert weir.rows(script, "--state", "state", "--reset-changed") == [("15",)]
    assert sorted(parse_csv(weir.read("big.csv"))[1:]) == [("a", "10", "36"), ("b", "0", "25")]
    assert weir.read("same.csv") == before
    assert weir.rows(script, "--state", "state") == []


def test_records_that_are_changes_are_read_again_for_new_state(weir):
    delta = "CREATE STREAM d (k TEXT, v BIGINT) WITH (path = 'd.csv', mode = 'delta');"
    weir.write("d.csv", "_op,k,v\n+,a,1\n+,b,2\n")
    weir.run(delta + "SELECT count(*) FROM d", *HOLD)
    weir.write("d.csv", "_op,k,v\n+,a,1\n+,b,2\n-,a,1\n")
    assert weir.rows(delta + "SELECT sum(v) FROM d", *HOLD[:2], "--reset-changed") == [("2",)]


def test_a_second_stream_on_a_path_starts_from_the_beginning(weir):
    old = sink("old", "SELECT t FROM s")
    weir.run(STREAM + old, *HOLD)
    again = STREAM.replace("STREAM s", "STREAM r") + sink("new", "SELECT t FROM r")
    go_on(weir, again + STREAM + old)
    assert (
        weir.read("old.csv").split() == weir.read("new.csv").split() == ["t", *map(str, range(30))]
    )


def test_sources_that_read_alike_keep_their_own_places(weir):
    script = "SELECT 1 UNION SELECT 2 UNION SELECT 3"
    weir.run(script, "--state", "state", "--stop-after", 1)
    assert sorted(weir.rows(script, "--state", "state")) == [("1",), ("2",), ("3",)]


def test_new_state_says_where_it_starts(weir):
    weir.run(STREAM + "SELECT v FROM s [RANGE 5 SLIDE 5 SLACK 0]", *HOLD)
    result = go_on(weir, STREAM + SUMS + " HAVING k = 'a'", "--reset-changed")
    assert "those whose window_start is after 14" in result.stderr
    assert (result.rows, result.rejects) == ([("a", "20", "120")], [])


def test_a_new_frame_is_whole_though_its_time_is_not_selected(weir):
    script = STREAM + "SELECT sum(v) OVER (ORDER BY t RANGE 3 PRECEDING) FROM s"
    weir.run(STREAM + "SELECT t FROM s", *HOLD)
    given = go_on(weir, script, "--stop-after", 2).rows + go_on(weir, script).rows
    assert given == [(str(4 * t - 6),) for t in range(18, 30)]


def test_windows_of_the_calendar_are_whole_too(weir):
    days = [f"2024-{month:02}-{day:02} 23:30:00\n" for month in range(1, 5) for day in (1, 15)]
    stream = "CREATE STREAM c (ts TIMESTAMP, WATERMARK FOR ts SLACK 1 HOUR) WITH (path = 'c.csv');"
    weir.write("c.csv", "ts\n" + "".join(days))
    weir.run(stream + "SELECT ts FROM c", "--state", "state", "--stop-after", 3)
    script = stream + sink("a", "SELECT count(*) FROM c [RANGE 1 MONTH SLIDE 1 MONTH]")
    script += "SELECT date_trunc('month', ts)::DATE, count(*) FROM c GROUP BY 1"
    assert weir.rows(script, "--state", "state") == [("2024-03-01", "2"), ("2024-04-01", "2")]
    assert weir.read("a.csv").split() == ["count", "2", "2"]


def test_without_a_watermark_new_windows_come_with_a_warning(weir):
    weir.run(PLAIN + "SELECT t FROM s", *HOLD)
    script = PLAIN + SUMS.replace("10]", "10 WATTR t]")
    assert "lack the rows that were read before" in go_on(weir, script).stderr


def test_inferred_types_last(weir):
    script = "SELECT sum(v) FROM 'days/*.csv'"
    weir.write("days/1.csv", "v\n1\n2\n")
    weir.run(script, *HOLD)
    weir.write("days/2.csv", "v\n0.5\n4\n")
    result = weir.run(script, "--state", "state", "--on-error", "skip")
    assert (result.rows, result.reasons) == ([("7",)], {"malformed": 1})


def test_a_pipe_is_not_sampled_again(weir):
    weir.run("SELECT sum(v) FROM stdin", *HOLD, stdin="v\n1\n2\n")
    assert weir.rows("SELECT sum(v) FROM stdin", "--state", "state", stdin="") == [("3",)]


# Checkpoints that have been written hold the ids that these digests are of. None may ever change.
PINNED = """
afbd65 SELECT k, sum(v), first(w) FROM s [RANGE 10 SLIDE 5 OFFSET 1] WHERE w > 0 GROUP BY k
1f6d37 SELECT avg(x * 1.5), sum(m + 0.25) FROM c [RANGE 1 MONTH SLIDE 1 MONTH]
ceb391 SELECT count(*) FROM c WHERE ts + INTERVAL '1 day' > '2024-01-01' GROUP BY ts::DATE
4a56fc SELECT count(1), var_samp(x) FROM c GROUP BY date_trunc('DAYS', ts, 'Asia/Tokyo')
cc963b SELECT window_end, max(v) FROM CUMULATE(s, t, 5, 10) GROUP BY 1
268e40 SELECT count(DISTINCT k) FILTER (WHERE k LIKE 'a%') FROM s [RANGE UNBOUNDED SLIDE 5]
208363 SELECT sum(v) FROM s [RANGE 5 SLIDE 1 ROW SLACK 3 ROWS]
7c9f96 SELECT k, count(*) FROM s [SESSION 3] GROUP BY k
bbaa31 SELECT sum(v) FROM s [ROWS 4 SLIDE 2]
c948db SELECT k, v FROM s [RANGE 10 SLIDE 10]
ab2433 SELECT k, min(v) FROM s GROUP BY k EMIT CHANGES
c9c27c SET state_ttl = 9; SELECT DISTINCT k FROM s
185cca SELECT x.v, y.w FROM s x JOIN s y WITHIN 5 ON x.k = y.k
58d200 SELECT x.v, y.w FROM s x FULL JOIN s y ON x.k = y.k AND x.v < y.v
5b160c SELECT v FROM s WHERE w IN (SELECT v FROM q) OR NOT EXISTS (SELECT 1 FROM q WHERE n = t)
862361 SELECT x.v, y.w FROM s x ASOF LEFT JOIN s y ON x.k = y.k AND x.t > y.t
122bc2 SELECT s.v, d.w FROM s FULL JOIN d USING (k)
4f4a08 SELECT v FROM s WHERE v > (SELECT avg(v) FROM s) EMIT CHANGES
59fdc9 SELECT lag(v) OVER (PARTITION BY k ORDER BY t), ntile(2) OVER (ORDER BY w) FROM s
8b8633 SELECT sum(v) OVER (ORDER BY t RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING) FROM s
32acb1 SELECT v FROM s QUALIFY rank() OVER (PARTITION BY k ORDER BY w DESC) <= 2
fe39c6 SELECT v FROM s QUALIFY row_number() OVER (PARTITION BY k ORDER BY t) = 1
c4cd0e SELECT t FROM s UNION ALL SELECT 1 ORDER BY 1 LIMIT 3 OFFSET 1
e16edf SELECT k FROM s EXCEPT ALL SELECT k FROM s, UNNEST(string_to_array(k, ',')) AS e
b9710a SELECT k, v FROM u
d1d100 ISTREAM(SELECT 1 / count(*) FROM s [RANGE 5])
b04d99 RSTREAM(SELECT v FROM s [PARTITION BY k ROWS 2])
66b681 SELECT sum(v) FROM BSORT(s PARTITION BY k, t, 3) [RANGE 5 SLIDE 5 SLACK 1]
26a400 SELECT v FROM BSORT((SELECT * FROM s UNION ALL SELECT * FROM s), w, 1)
dd7e82 ROUTE s TABLESAMPLE BERNOULLI (5) WHEN v > 1 THEN a ELSE b; SELECT sum(v) FROM b
d86257 SELECT k, sum(v) FROM s [RANGE 10 SLIDE 5 SLACK 1 PER (k)] GROUP BY k
"""


@pytest.mark.parametrize("line", PINNED.strip().splitlines())
def test_ids_never_change(weir, line):
    digest, query = line.split(" ", 1)
    declared = (
        f"CREATE STREAM u ({FIELDS}, PRIMARY KEY (k)) WITH (path = 'in.csv', delimiter = ',');"
        f"CREATE STREAM q ({FIELDS}, n AS row_seq()) WITH (path = 'in.csv', mode = 'unique');"
        "CREATE STREAM c (ts TIMESTAMP, x DOUBLE, m DECIMAL(9,2), WATERMARK FOR ts SLACK 1 HOUR) "
        "WITH (path = ${p}); CREATE TABLE d WITH (path = 'in.csv');"
    )
    plan = plan_of(weir, STREAM + declared + query, "--set", "p=in.csv")
    ids = sorted(node["id"] for node in plan["operators"] if "saved" in node)
    assert hashlib.sha256("".join(ids).encode()).hexdigest()[:6] == digest
