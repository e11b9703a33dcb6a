"""Subqueries, set operations and RESAMPLE: their places, their refusals, their timing and state.

tests/properties/test_subqueries.py compares their answers with DuckDB's on random inputs.
"""

import json
import re

import pytest

from harness import parse_csv
from tables import assert_same_rows, duckdb_table, open_duckdb

COLUMNS = "t BIGINT, k TEXT, x BIGINT"
INPUTS = {
    "a": "t,k,x\n10,p,1\n11,q,2\n12,r,3\n9,p,4\n13,,5\n30,p,6\n",
    "b": "t,k,x\n10,p,10\n16,q,20\n14,p,30\n18,r,40\n15,,50\n29,p,60\n40,s,70\n",
    "c": "t,k,x\n0,p,1\n3,p,2\n0,q,5\n",
}
DECLARED = f"""
CREATE STREAM a ({COLUMNS}, WATERMARK FOR t SLACK 5) WITH (path = 'a.csv');
CREATE STREAM b ({COLUMNS}, WATERMARK FOR t SLACK 5) WITH (path = 'b.csv');
CREATE TABLE c ({COLUMNS}) WITH (path = 'c.csv');
"""
MOST = "(SELECT max(x) FROM b WHERE b.k = a.k)"
NEAR = "b.t BETWEEN a.t - 3 AND a.t + 3"
TENS = "[RANGE 10 SLIDE 10]"


@pytest.fixture
def small(weir):
    for name, text in INPUTS.items():
        weir.write(f"{name}.csv", text)
    return weir


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("batch")
    with open_duckdb() as database:
        for name, text in INPUTS.items():
            (folder / name).write_text(text)
            database.execute(f"CREATE TABLE {name} AS FROM read_csv('{folder / name}')")
        yield database


# ---- Answers

LIKE_DUCKDB = [
    "SELECT (SELECT 1), ((SELECT 1) + 2), 3 IN ((SELECT 1) UNION (SELECT 3)), 2 IN (VALUES (2))",
    "SELECT 1 IN (SELECT NULL::INT), NULL IN (SELECT 1 WHERE false), 1 <> ALL (SELECT x FROM c)",
    "SELECT x, (SELECT a.x + 1) FROM a",
    "SELECT x FROM a WHERE (SELECT count(*) FROM b WHERE b.k = a.k) BETWEEN 1 AND 2",
    f"SELECT {MOST} AS m, count(*) FROM a GROUP BY m",
    f"SELECT k, {MOST} FROM a GROUP BY k HAVING {MOST} > 20",
    f"SELECT k, sum({MOST}) FROM a GROUP BY k",
    f"SELECT x FROM a ORDER BY {MOST} NULLS LAST, x LIMIT 3",
    "SELECT k FROM a GROUP BY k HAVING EXISTS (SELECT 1 FROM b WHERE x < sum(a.x))",
    "SELECT x FROM a QUALIFY rank() OVER (PARTITION BY k ORDER BY t) IN (SELECT x FROM c)",
    "SELECT x FROM a WHERE k IN (SELECT k FROM b GROUP BY k ORDER BY count(*) DESC LIMIT 1)",
    "SELECT x FROM a WHERE x * 10 IN (SELECT x FROM b WHERE b.k = a.k ORDER BY t DESC LIMIT 2)",
    "SELECT x, (SELECT x FROM b WHERE a.t < t ORDER BY t LIMIT 1) FROM a",
    "SELECT x, (SELECT x FROM b WHERE a.t < t ORDER BY t DESC LIMIT 1) FROM a",
    "SELECT x FROM a WHERE x * 10 = (SELECT x FROM b WHERE t <= a.t ORDER BY t DESC LIMIT 1)",
    "SELECT x, (SELECT x FROM c WHERE k = a.k AND t <= a.x ORDER BY t DESC LIMIT 1) FROM a",
    "SELECT x FROM a WHERE EXISTS (SELECT 1 FROM b WHERE b.k = a.k LIMIT 1 OFFSET 1)",
    "SELECT x, (SELECT max(n) FROM (SELECT count(*) n FROM b WHERE b.t > a.t GROUP BY k)) FROM a",
    "SELECT x FROM a WHERE EXISTS (SELECT 1 FROM b JOIN c ON c.x = a.x AND c.k = b.k)",
    "SELECT a.x, b.x FROM a, b WHERE a.k = b.k AND b.x IN (SELECT x * 10 FROM c WHERE k = a.k)",
    "SELECT a.x, b.x FROM a JOIN b ON EXISTS (SELECT 1 FROM c WHERE k = a.k AND x * 10 = b.x)",
    "WITH w AS (SELECT k FROM c) SELECT x FROM a WHERE k IN (SELECT k FROM w)",
    "SELECT x FROM a WHERE t NOT IN (SELECT t FROM b)",
    "SELECT 1 UNION SELECT 2 INTERSECT SELECT 3 EXCEPT SELECT 4 UNION ALL SELECT 1",
]


@pytest.mark.parametrize("query", LIKE_DUCKDB)
def test_like_the_batch_answer(small, batch, query):
    assert_same_rows(small.rows(DECLARED + query), duckdb_table(batch, query)[1:])


# Each answer is rows of CSV, with spaces between them.
ANSWERS = [
    # In the ON of an outer join.
    (
        "SELECT a.x, b.x FROM a LEFT JOIN b ON a.k = b.k AND b.x IN (SELECT x * 10 FROM c) "
        "WHERE a.x < 4",
        "1,10 2,20 3,",
    ),
    (
        "SELECT count(*), count(a.x) FROM a FULL JOIN b ON a.k = b.k AND a.x IN (SELECT x FROM c)",
        "11,8",
    ),
    # A row that is discarded raises no error.
    ("SELECT x FROM a WHERE 10 / (x - 3) > 0 AND k IN (SELECT k FROM c)", "4 6"),
    (
        "SELECT CASE WHEN k > 'p' THEN (SELECT x FROM b WHERE b.k = a.k) END FROM a WHERE x < 3",
        " 20",
    ),
    ("SELECT (SELECT 100 / (x - 70) FROM b WHERE b.k = a.k) FROM a WHERE x = 2", "-2"),
    # Window by window.
    (
        f"SELECT window_end, x FROM a {TENS} WHERE x = (SELECT max(x) FROM a {TENS})",
        "10,4 20,5 40,6",
    ),
    (
        f"SELECT window_end, (SELECT count(*) FROM b {TENS}) FROM a {TENS} WHERE k = 'p'",
        "10,0 20,5 40,0",
    ),
    (
        f"SELECT window_end, (SELECT count(*) FROM b {TENS} i "
        "WHERE i.window_end = o.window_end - 10) "
        f"FROM a {TENS} o WHERE x = 6",
        "40,1",
    ),
    (
        f"SELECT k, n FROM (SELECT k, count(*) n FROM b {TENS} GROUP BY k) "
        f"WHERE n >= ALL (SELECT count(*) FROM b {TENS} GROUP BY k)",
        "p,2 p,1 s,1",
    ),
    (f"SELECT k FROM a {TENS} EXCEPT SELECT k FROM b {TENS}", "p p"),
    (
        "SELECT window_end, sum(x) FROM a [ROWS 2 SLIDE 2] WHERE k IN (SELECT k FROM b)",
        "2,3 4,7 6,6",
    ),
    (
        f"SELECT (SELECT count(*) FROM b {TENS} i WHERE EXISTS (SELECT 1 FROM b {TENS} "
        f"WHERE x > i.x AND k = o.k)) FROM a {TENS} o WHERE x = 2",
        "1",
    ),
    # Instant by instant.
    (
        "ISTREAM(SELECT x FROM a [RANGE 5] WHERE x = (SELECT max(x) FROM a [RANGE 5]))",
        "9,4 13,5 30,6",
    ),
    (
        "DSTREAM(SELECT x FROM a [RANGE 5] WHERE k = 'p' AND NOT EXISTS "
        "(SELECT 1 FROM b [RANGE 3] WHERE b.k = a.k))",
        "10,4 14,4 14,1 35,6",
    ),
    ("ISTREAM(SELECT (SELECT count(*) FROM b WHERE b.k = a.k) FROM a [NOW] WHERE x = 6)", "30,3"),
    ("ISTREAM(SELECT x FROM a WHERE x = 3 AND k IN (SELECT k FROM b [RANGE 2]))", "18,3"),
    ("ISTREAM(SELECT k FROM a [RANGE 5] INTERSECT ALL SELECT k FROM b [RANGE 5])", "10,p 15, 30,p"),
    # RESAMPLE.
    ("SELECT * FROM a RESAMPLE JOIN b WITHIN 3 WHERE a.k = 'p'", "9,p,4 10,p,1 30,p,6"),
    (
        "SELECT a.t, interpolate(b.x) FROM a RESAMPLE JOIN b WITHIN 9 USING (k) "
        "HAVING count(*) > 1",
        "9, 10,10.0",
    ),
    (
        "SELECT interpolate(b.x) FILTER (WHERE b.x <> 30) "
        "FROM a RESAMPLE JOIN b WITHIN 9 WHERE a.x = 3",
        "26.0",
    ),
    (
        f"SELECT window_end, sum(n) FROM "
        f"(SELECT a.t, count(*) n FROM a RESAMPLE JOIN b WITHIN 3) {TENS}",
        "10,1 20,10 40,1",
    ),
    (
        "SELECT count(*) FROM ISTREAM(SELECT 1 FROM (SELECT t FROM a UNION ALL SELECT t "
        "FROM a) [NOW]) "
        "RESAMPLE JOIN b WITHIN 1",
        "1 1 1 1",
    ),
]


@pytest.mark.parametrize(("query", "answer"), ANSWERS, ids=[query for query, _ in ANSWERS])
def test_answer(small, query, answer):
    assert_same_rows(small.rows(DECLARED + query), parse_csv(answer.replace(" ", "\n") + "\n"))


def test_json(weir):
    rows = [{"u": 1, "items": [1, 5]}, {"u": "1", "items": []}, {"u": 3, "items": [2]}]
    weir.write("j.jsonl", "".join(json.dumps({"doc": row}) + "\n" for row in rows))
    total = "(SELECT sum(item::BIGINT) FROM UNNEST(doc.items) AS t(item))"
    sql = f"SELECT {total} FROM 'j.jsonl' WHERE doc.u IN (VALUES (1), (2))"
    assert_same_rows(weir.rows(sql), [("6",), (None,)])


def test_names(small):
    sql = f"SELECT {MOST}, (SELECT 1 AS one), EXISTS (SELECT 1), x IN (SELECT 1) FROM a"
    assert small.run(DECLARED + sql).header == ("max", "one", "exists", "?column?")


def test_two_rows_for_one_value_are_an_error_of_the_outer_row(small):
    sql = DECLARED + "SELECT x, (SELECT x FROM b WHERE b.k = a.k) FROM a"
    assert "stands for one value gave 3 rows" in small.run(sql, status=1).stderr
    result = small.run(sql, "--on-error", "skip")
    assert_same_rows(result.rows, [("2", "20"), ("3", "40"), ("5", None)])
    assert result.reasons == {"error": 3}


def test_own_conditions_come_before_the_test_of_lateness(small):
    small.write("a.csv", "t,k,x\n30,p,1\n10,p,2\n11,p,3\n")
    sql = f"SELECT x FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE {NEAR} AND x = 0) AND x + 1 < 4"
    result = small.run(DECLARED + sql)
    assert (result.rows, result.reasons) == ([("1",)], {"late": 1})


def test_a_table_finds_no_row_late(small):
    small.write("a.csv", "t,k,x\n30,p,1\n10,r,2\n")
    most = "(SELECT max(x) FROM c WHERE c.k = a.k)"
    result = small.run(DECLARED + f"SELECT {most}, k NOT IN (SELECT k FROM c) FROM a")
    assert (result.rows, result.reasons) == ([("2", "false"), (None, "true")], {})


# ---- Refusals. The caret must point to what is between « and ».

REFUSALS = [
    ("SELECT («SELECT» k, x FROM b)", "has 2 columns", "Select one column"),
    ("SELECT (1, 2) IN («SELECT» x FROM b)", "2 values are compared", "(a, b) IN"),
    ("SELECT «x IN (SELECT k FROM b)» FROM a", "cannot compare BIGINT with TEXT", "CAST"),
    ("SELECT max(«SELECT» 1)", "parentheses of its own", "f((SELECT"),
    ("SELECT (SELECT a.«kk» FROM b) FROM a", "no column 'kk'", "Did you mean 'k'"),
    ("SELECT «(SELECT a.x)» FROM a GROUP BY k", "must appear in GROUP BY", "Add it"),
    ("SELECT x FROM a LIMIT «(SELECT 1)»", "LIMIT cannot hold a subquery", "WHERE, ON"),
    ("CREATE FUNCTION f(v) AS «(SELECT 1)»", "a function cannot hold", "WHERE, ON"),
    ("CREATE VIEW v AS SELECT «x»; SELECT (SELECT * FROM v) FROM a", "no column 'x'", "FROM"),
    ("SELECT 1 FROM a [PARTITION BY «(SELECT 1)» ROWS 2 SLIDE 2]", "cannot hold", "name"),
    ("SELECT «EXISTS (SELECT a.k UNION SELECT 'p')» FROM a", "branch of UNION", "in FROM"),
    ("SELECT «(SELECT rank() OVER (ORDER BY a.x) FROM b)» FROM a", "below OVER", "in FROM"),
    ("SELECT (SELECT 1 FROM b «LEFT JOIN» c ON c.k = a.k) FROM a", "inner join's ON", "WHERE"),
    ("SELECT 1 FROM a LEFT JOIN b ON «(SELECT a.x = b.x)»", "both inputs", "inner"),
    (f"SELECT «(SELECT max(x) FROM b [RANGE 5 SLIDE 5])» FROM a {TENS}", "which of", "same RANGE"),
    (f"SELECT «(SELECT max(x) FROM b [RANGE 5])» FROM a {TENS}", "only one is over", "ISTREAM"),
    ("SELECT «b.x» FROM a RESAMPLE JOIN b WITHIN 3", "several values", "inside an aggregate"),
    ("SELECT 1 FROM a RESAMPLE JOIN b WITHIN 3 WHERE «b.x > 1»", "several values", "ON or FILTER"),
    ("SELECT 1 FROM a RESAMPLE JOIN b WITHIN 3 GROUP BY «a.k»", "no GROUP BY", "outer query"),
    ("SELECT 1 FROM a «RESAMPLE JOIN» b WITHIN 3, c", "whole of its FROM", "subquery"),
    ("SELECT 1 FROM a RESAMPLE JOIN c WITHIN «3»", "needs a time", "WATERMARK"),
    ("SELECT «interpolate(x)» FROM b", "RESAMPLE JOIN", "Write"),
]


@pytest.mark.parametrize(("marked", "message", "advice"), REFUSALS, ids=[r[0] for r in REFUSALS])
def test_refusal(small, marked, message, advice):
    lines = small.run(DECLARED + re.sub("[«»]", "", marked), status=2).stderr.splitlines()
    assert message in lines[0]
    assert lines[3].index("^") - lines[2].index(marked[:4]) == marked.index("«")
    assert lines[3].count("^") == marked.index("»") - marked.index("«") - 1
    assert advice in " ".join(lines[4:])


@pytest.mark.parametrize(
    "query",
    [
        "SELECT x FROM f WHERE k NOT IN (SELECT k FROM f WHERE x > 1)",
        "SELECT x FROM f WHERE x > (SELECT avg(x) FROM f)",
        "SELECT k FROM f EXCEPT SELECT k FROM f WHERE x > 1",
    ],
)
def test_an_answer_that_needs_the_end_of_an_endless_stream(small, query):
    script = f"CREATE STREAM f ({COLUMNS}) WITH (path = 'a.csv', follow = true); {query}"
    assert "EMIT CHANGES" in small.run(script, status=2).stderr
    small.explain(script + " EMIT CHANGES")


# ---- When rows come out


def on_a_pipe(watermark):
    return f"""
    CREATE STREAM s (side TEXT, {COLUMNS}{", WATERMARK FOR t AS t" * watermark})
      WITH (path = '-', format = 'csv');
    CREATE VIEW a AS SELECT t, k, x FROM s WHERE side = 'a';
    CREATE VIEW b AS SELECT t, k, x FROM s WHERE side = 'b';
    CREATE TABLE c ({COLUMNS}) WITH (path = 'c.csv');"""


# Each has the lines that are sent, and the first row that must come while the pipe is open.
DIALOGUES = [
    (False, "SELECT k FROM a UNION SELECT k FROM b", "b,1,p,1", "p"),
    (False, "SELECT k FROM a INTERSECT SELECT k FROM b", "a,1,q,1 b,2,,1 a,3,,1", ""),
    (False, "SELECT k FROM a EXCEPT SELECT k FROM c", "a,1,p,1 a,2,z,1", "z"),
    (False, "SELECT x FROM a WHERE k IN (SELECT k FROM b)", "a,1,p,7 b,9,p,1", "7"),
    (False, "SELECT (SELECT sum(x) FROM c WHERE c.k = a.k) FROM a", "a,1,p,1", "3"),
    (True, "SELECT t FROM a EXCEPT ALL SELECT t FROM b", "a,1,p,1 b,1,p,1 a,2,p,1 b,3,p,1", "2"),
    (True, f"SELECT (SELECT sum(x) FROM b WHERE {NEAR}) FROM a", "a,1,p,1 b,4,p,5 b,5,p,9", "5"),
    (True, "SELECT (SELECT max(x) FROM c WHERE c.t < a.x) FROM a", "a,1,p,1 b,2,p,1", "5"),
    (True, f"SELECT x FROM a WHERE x NOT IN (SELECT x FROM b WHERE {NEAR})", "a,1,p,7 b,5,p,", "7"),
    (
        True,
        f"SELECT k FROM a {TENS} WHERE x = (SELECT max(x) FROM a {TENS})",
        "a,1,p,1 a,2,q,2 b,10,p,1",
        "q",
    ),
    (
        True,
        "SELECT interpolate(b.x) FROM a RESAMPLE JOIN b WITHIN 3",
        "b,0,p,0 a,1,p,1 b,4,p,8 b,5,p,9",
        "2.0",
    ),
]


@pytest.mark.parametrize(("watermark", "query", "sent", "row"), DIALOGUES)
def test_a_row_comes_as_soon_as_it_is_final(small, watermark, query, sent, row):
    with small.live(on_a_pipe(watermark) + query) as live:
        live.send("side,t,k,x", *sent.split())
        assert live.receive(2)[1] == row


# ---- State and work


@pytest.fixture(scope="module")
def short_and_long(tmp_path_factory):
    """Two folders, one with four times the rows. Keys pass, so none can be kept for free."""
    folders = [tmp_path_factory.mktemp("subqueries") for _ in range(2)]
    for folder, count in zip(folders, (8_000, 32_000), strict=True):
        lines = "".join(f"{t},{t // 32},{t % 9 or ''}\n" for t in range(count))
        for name in "ab":
            (folder / f"{name}.csv").write_text("t,k,x\n" + lines)
        (folder / "c.csv").write_text(INPUTS["c"])
    return folders


BOUNDED = [
    "SELECT t, k FROM a UNION SELECT t, k FROM b",
    "SELECT t, x FROM a INTERSECT ALL SELECT t, x FROM b",
    f"SELECT x, x NOT IN (SELECT x + 1 FROM b WHERE b.k = a.k AND {NEAR}) FROM a",
    f"SELECT (SELECT count(*) FROM b WHERE b.k = a.k AND {NEAR}) FROM a",
    f"SELECT (SELECT x FROM b WHERE {NEAR} ORDER BY t DESC LIMIT 1) FROM a",
    "SELECT (SELECT max(x) FROM c WHERE c.x < a.t) FROM a",
    f"SELECT k FROM a {TENS} GROUP BY k HAVING count(*) >= ALL "
    f"(SELECT count(*) FROM b {TENS} GROUP BY k)",
    "SELECT a.t, interpolate(b.x) FROM a RESAMPLE JOIN b WITHIN 3",
]


@pytest.mark.parametrize("query", BOUNDED)
def test_state_is_flat(weir, short_and_long, query):
    peaks = []
    for weir.folder in short_and_long:
        weir.run(DECLARED + query, "--threads", 1, "--batch-rows", 16, "--stats", "stats.json")
        peaks.append(json.loads(weir.read("stats.json"))["peak_state_bytes"])
    assert 0 < peaks[1] < peaks[0] * 1.5
    assert weir.explain(DECLARED + query).endswith("state: bounded\n")


@pytest.mark.parametrize(
    "test",
    [
        "k NOT IN (SELECT k FROM b)",
        "(k, x, t + 1) NOT IN (SELECT k, x, x FROM b)",
        "x > ALL (SELECT x FROM b WHERE b.k = a.k)",
    ],
)
def test_comparisons_go_by_keys(small, test):
    """A join that had a condition left would try each pair of rows."""
    plan = small.explain(DECLARED + f"SELECT x FROM a WHERE {test}")
    conditions = [part for on in re.findall("left.* ON (.*)", plan) for part in on.split(" AND ")]
    assert conditions
    assert all(re.fullmatch(r"true|left\..* = right\..*", part) for part in conditions)


def test_between_joins_its_subquery_once(small):
    assert (
        small.explain(DECLARED + f"SELECT x FROM a WHERE {MOST} BETWEEN 1 AND 9").count("join <-")
        == 1
    )


@pytest.mark.parametrize("source", "bc")
def test_the_latest_earlier_row_is_an_asof_join(small, source):
    latest = f"SELECT x FROM {source} WHERE k = a.k AND t <= a.t ORDER BY t DESC LIMIT 1"
    assert re.findall(
        r"\d  (.*join) <-", small.explain(DECLARED + f"SELECT ({latest}) FROM a")
    ) in (
        ["left asof join"],
        ["left asof table join"],
    )
