"""Scripts that parse but cannot be planned: what is wrong, where, and what to do."""

import re

import pytest

STREAM = """CREATE STREAM s (ts TIMESTAMP, n BIGINT, d DATE, name TEXT, price DOUBLE, req JSON,
  WATERMARK FOR ts AS ts) WITH (path = 's.csv');
"""
MINUTE = "RANGE 1 MINUTE SLIDE 1 MINUTE"
PATH = "WITH (path = 's.csv')"

# The part of each script that the caret must point to is between « and ».
ERRORS = [
    # Names.
    ("SELECT «prise» FROM s", "no column 'prise'", "Did you mean 'price'"),
    ("SELECT s.«prise» FROM s", "no column 'prise'", "Did you mean 'price'"),
    ("SELECT «zzzzzz» FROM s", "no column", "The columns are 'ts', 'n'"),
    ("SELECT «window_end» FROM s", "no column", "Only a window has it"),
    ("SELECT «x»", "no column", "FROM"),
    ("SELECT «*»", "no columns", "FROM"),
    ("SELECT «trade».* FROM s AS trades", "no table 'trade'", "Did you mean 'trades'"),
    ("SELECT «a» FROM (SELECT n AS a, name AS a FROM s)", "ambiguous", "rename"),
    ("SELECT n AS a, name AS a FROM s ORDER BY «a»", "ambiguous", "position"),
    ("SELECT n + 1 AS m FROM s WHERE «m» > 0", "WHERE cannot use 'm'", "Repeat its expression"),
    ("SELECT name.«first» FROM s", "'name' is TEXT", "JSON"),
    ("SELECT 1 FROM s AS x(a, b, c, d, e, f, «g»)", "7 names are given for 6", "Remove"),
    ("SELECT 1 FROM «stdn»", "no stream, table or view", "Did you mean 'stdin'"),
    ("CREATE VIEW v AS SELECT * FROM «v»", "no stream, table or view 'v'", "before its first use"),
    ("CREATE SINK out WITH (path = 'o.csv') AS SELECT 1; SELECT 1 FROM «out»", "is a sink", "view"),
    # Functions.
    ("SELECT «cas»(n) FROM s", "no function 'cas'", "Did you mean 'cos'"),
    ("SELECT «unnest»(req) FROM s", "no function", "CROSS JOIN UNNEST"),
    ("SELECT «lag(n)» FROM s", "needs OVER", "Add OVER"),
    ("SELECT * «EXCEPT» (n) FROM s", "leaving columns out of", "List the columns"),
    ("SELECT «sun»(n) FROM s", "no function 'sun'", "Did you mean"),
    ("SELECT «abs(DISTINCT n)» FROM s", "not an aggregate", "Remove"),
    ("SELECT «row_seq()» FROM s", "only define a column of a stream", "CREATE STREAM"),
    ("CREATE FUNCTION f(a) AS a; SELECT «f(1, 2)»", "takes 1 argument, not 2", "CREATE FUNCTION"),
    ("CREATE FUNCTION f(amount) AS «amont» + 1", "no argument", "Did you mean 'amount'"),
    ("CREATE FUNCTION factorize(a) AS «factorize»(a)", "no function", "cannot call itself"),
    ("SELECT 1 FROM s WHERE «n»", "WHERE needs a BOOLEAN", "Compare"),
    # Grouping and order.
    ("SELECT sum(n), 1 + «n» FROM s", "'n' must appear in GROUP BY", "Add it"),
    ("SELECT «*» FROM s GROUP BY ts", "'n' must appear in GROUP BY", "Add it"),
    ("SELECT 1 FROM s GROUP BY n HAVING «price» > 0", "must appear in GROUP BY", "Add it"),
    ("SELECT 1 FROM s WHERE «sum(n)» > 0", "WHERE cannot use the aggregate", "HAVING"),
    ("SELECT «sum(n)» FROM s GROUP BY 1", "GROUP BY cannot use the aggregate", "HAVING"),
    ("SELECT «sum(max(n))» FROM s", "another aggregate", "subquery"),
    ("SELECT «sum(*)» FROM s", "only count", "Name a column"),
    ("SELECT n FROM s GROUP BY «2»", "position 2", "from 1"),
    ("SELECT DISTINCT n FROM s ORDER BY «name»", "with DISTINCT", "Select it too"),
    ("SELECT n FROM s ORDER BY «req.size»", "numbers or as text", "cast"),
    ("SELECT «max(req.size)» FROM s", "numbers or as text", "cast"),
    ("SELECT n FROM s LIMIT «-1»", "cannot be negative", "larger"),
    ("SELECT n FROM s LIMIT «n»", "LIMIT cannot use the column", "literal"),
    ("SELECT 1 FROM s CROSS JOIN UNNEST(«name») AS u", "needs a JSON array", "::JSON"),
    # Set operations.
    ("SELECT 1 UNION ALL «SELECT» 1, 2", "has 2 columns, and the first has 1", "same columns"),
    ("SELECT 1 EXCEPT «SELECT» 1, 2", "this branch of EXCEPT has 2 columns", "same columns"),
    ("SELECT n FROM s «INTERSECT» SELECT name FROM s", "column 1 of INTERSECT", "Cast"),
    ("SELECT n FROM s «UNION» ALL SELECT name FROM s", "BIGINT and TEXT", "Cast"),
    # Windows.
    (f"SELECT 1 FROM (SELECT n, d FROM s) «[{MINUTE}]»", "needs a time column", "could be 'd'"),
    (f"SELECT 1 FROM s [{MINUTE} WATTR «name»]", "'name' is TEXT", "strptime"),
    (f"SELECT 1 FROM s [{MINUTE} WATTR «SLACK» 5 SECONDS]", "expected a time column", "WATTR ts"),
    (f"SELECT 1 FROM s [{MINUTE} WATTR «'ts'»]", "cannot be a constant", "single quotes"),
    (f"SELECT 1 FROM s [{MINUTE} WATTR «abs(price)»]", "is DOUBLE", "to_timestamp"),
    (f"CREATE STREAM x (WATERMARK FOR «req».at SLACK 0) {PATH}", "not a path", "Compute a column"),
    ("SELECT 1 FROM s [RANGE «10» SLIDE 10]", "RANGE needs a duration", "unit"),
    ("SELECT 1 FROM s [RANGE «1 DAY» SLIDE 1 DAY WATTR n]", "plain whole number", "epoch_ms"),
    ("SELECT 1 FROM s [RANGE «1 HOUR» SLIDE 1 HOUR WATTR d]", "whole days", "TIMESTAMP"),
    ("SELECT 1 FROM s [RANGE 1 DAY SLIDE «0 DAYS»]", "more than zero", "larger"),
    ("SELECT 1 FROM s [RANGE 1 MONTH SLIDE «1 DAY»]", "mixes months", "both"),
    ("SELECT 1 FROM s [RANGE «9223372036854775807» SLIDE 1 WATTR n]", "too large", "smaller"),
    ("SELECT 1 FROM s [SESSION «1 MONTH»]", "lengths vary", "days"),
    ("SELECT 1 FROM s [RANGE «1 HOUR» SLIDE 1 HOUR TIME ZONE 'UTC']", "whole days", "OFFSET"),
    (
        "SELECT 1 FROM s [RANGE 1 DAY SLIDE 1 DAY TIME ZONE «'Europe/Berln'»]",
        "zone",
        "Europe/Berlin",
    ),
    ("SELECT 1 FROM s «[RANGE 1 DAY SLIDE 1 MILLISECOND]»", "86400000 w", "max_windows_per_row"),
    ("SELECT 1 FROM s [RANGE 1 DAY SLIDE «2» ROWS]", "not by several", "SLIDE 1 ROW"),
    ("SELECT 1 FROM CUMULATE(s, n, 3, «10»)", "multiple of its step", "step first"),
    (
        f"SELECT 1 FROM (SELECT max(ts) AS t FROM s) «[{MINUTE} WATTR t SLACK 1 DAY]»",
        "has been through a grouping",
        "where the rows are read",
    ),
    (
        "SELECT 1 FROM (SELECT u::BIGINT AS t FROM s, UNNEST(req) u) «[SESSION 5 WATTR t SLACK 1]»",
        "elements of UNNEST",
        "where the rows are read",
    ),
    # Declarations, which are checked even if nothing uses them.
    ("CREATE VIEW v AS SELECT «prise» FROM s; SELECT 1", "no column", "Did you mean"),
    ("WITH w AS (SELECT «prise» FROM s) SELECT 1", "no column", "Did you mean"),
    (f"CREATE STREAM x (time BIGINT, WATERMARK FOR «tim» SLACK 1) {PATH}", "no column", "'time'"),
    (f"CREATE STREAM x (t DOUBLE, WATERMARK FOR «t» SLACK 1) {PATH}", "is DOUBLE", "to_timestamp"),
    (f"CREATE STREAM x (t BIGINT, WATERMARK FOR t AS «t * 2») {PATH}", "less a constant", "SLACK"),
    (f"CREATE STREAM x (t BIGINT, WATERMARK FOR t SLACK «-1») {PATH}", "negative", "larger"),
    (
        f"CREATE STREAM x (t BIGINT, WATERMARK FOR t AS t MAX AHEAD «1 DAY») {PATH}",
        "with the clock",
        "MAX JUMP",
    ),
    (
        f"CREATE STREAM x (t BIGINT, WATERMARK FOR t AS t, «WATERMARK FOR t SLACK 1») {PATH}",
        "already has a watermark",
        "Remove one",
    ),
    (f"CREATE TABLE x (t BIGINT, «WATERMARK FOR t AS t») {PATH}", "no watermark", "STREAM"),
    (f"CREATE STREAM x («n» AS 1) {PATH}", "already has a column", "another name"),
    ("CREATE STREAM x (a TEXT) WITH («pth = 's.csv'»)", "'pth'", "Did you mean 'path'"),
    ("CREATE STREAM «x» (a TEXT); SELECT a FROM x", "has no path", "path = "),
    ("CREATE SINK «o» WITH (format = 'csv') AS SELECT 1", "has no path", "path = "),
    (
        "CREATE STREAM x (a TEXT) WITH (path = '-');"
        "SELECT a FROM x UNION ALL SELECT a FROM «stdin»",
        "both read one pipe",
        "one stream",
    ),
]


@pytest.fixture
def weir(weir):
    weir.write("s.csv", "ts,n,d,name,price,req\n")
    return weir


@pytest.mark.parametrize(("marked", "message", "advice"), ERRORS, ids=[e[0] for e in ERRORS])
def test_error(weir, marked, message, advice):
    sql = marked.replace("«", "").replace("»", "")
    result = weir.run(STREAM + sql, status=2, stdin="a\n1\n")
    lines = result.stderr.splitlines()
    at = next(i for i, line in enumerate(lines) if re.fullmatch(r"[\s|]*\^[\^~]*", line))
    start, end = lines[at].index("^"), len(lines[at])
    assert lines[at - 1][start:end] == re.search("«(.*)»", marked)[1]
    assert message in lines[0]
    assert advice in "\n".join(lines[at + 1 :])
    assert result.stdout == ""


def chain(first, step, count):
    return first + "".join(step.format(i=i, before=i - 1) for i in range(1, count + 1))


VIEW = "CREATE VIEW v0 AS SELECT n FROM s;"
FUNCTION = "CREATE FUNCTION f0(x) AS x + x;"
HUGE = {
    "doubling functions": chain(
        FUNCTION, "CREATE FUNCTION f{i}(x) AS f{before}(x) + f{before}(x);", 60
    )
    + "SELECT f60(1)",
    "doubling arguments": FUNCTION + "SELECT " + "f0(" * 60 + "n" + ")" * 60 + " FROM s",
    "deep functions": chain(FUNCTION, "CREATE FUNCTION f{i}(x) AS f{before}(x);", 3000)
    + "SELECT f3000(n) FROM s",
    "deep views": chain(VIEW, "CREATE VIEW v{i} AS SELECT n + 1 AS n FROM v{before};", 3000)
    + "SELECT n FROM v3000",
    "deep unused views": chain(VIEW, "CREATE VIEW v{i} AS SELECT n + 1 n FROM v{before};", 3000),
    "doubling unions": chain(
        VIEW, "CREATE VIEW v{i} AS SELECT n FROM v{before} UNION ALL SELECT n FROM v{before};", 60
    )
    + "SELECT 1 FROM v60 [SESSION 5 WATTR n SLACK 0]",
    "doubling times": chain(VIEW, "CREATE VIEW v{i} AS SELECT n + n AS n FROM v{before};", 60)
    + "SELECT 1 FROM v60 [SESSION 5 WATTR n SLACK 0]",
    "doubling columns": chain(VIEW, "CREATE VIEW v{i} AS SELECT *, * FROM v{before};", 60),
}


@pytest.mark.parametrize("name", HUGE)
def test_a_short_script_cannot_ask_for_a_huge_plan(weir, name):
    weir.write("huge.sql", STREAM + HUGE[name])
    result = weir.command("explain", "huge.sql", status=2)
    assert re.search("too large to plan|max_nesting|max_columns|more than", result.stderr)
