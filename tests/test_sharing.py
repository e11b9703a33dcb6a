"""An identical subplan is computed once, and only an identical one."""

import json
from collections import Counter

import pytest

from harness import parse_csv

STREAM = """CREATE STREAM s (t BIGINT, k TEXT, v BIGINT, x TEXT, WATERMARK FOR t SLACK 2)
            WITH (path = 'in.csv');"""
ROWS = "t,k,v,x\n1,a,3,1\n2,b,5,no\n12,a,7,2\n13,a,0,3\n4,b,9,4\n14,b,bad,5\n25,b,7,6\n"
SUMS = "SELECT window_end, k, sum(v) AS total FROM s [RANGE 10 SLIDE 10] GROUP BY k"


def sinks(queries):
    return STREAM + "".join(
        f"CREATE SINK o{i} WITH (path = 'o{i}.csv') AS {query};" for i, query in enumerate(queries)
    )


def operators(weir, queries):
    weir.write("in.csv", ROWS)
    plan = json.loads(weir.explain(sinks(queries), "-f", "json"))
    return Counter(operator["name"] for operator in plan["operators"])


def test_spelling_and_what_follows_do_not_matter(weir):
    respelled = """SELECT * FROM (SELECT window_end AS e, q.k, SUM(q.V) AS n
                   FROM s q [RANGE 10, SLIDE 10] GROUP BY 2) WHERE n > 5"""
    found = operators(weir, [SUMS, respelled])
    assert (found["window aggregate by k"], found["judge"], found["combine"]) == (1, 1, 1)
    result = weir.run(sinks([SUMS, respelled]), "--on-error", "skip")
    assert result.reasons == {"late": 1, "malformed": 1}
    assert sorted(parse_csv(weir.read("o1.csv"))[1:]) == [("20", "a", "7"), ("30", "b", "7")]


def test_branches_of_one_query_share_too(weir):
    assert operators(weir, [f"{SUMS} UNION ALL {SUMS}"])["window aggregate by k"] == 1


def test_different_operators_each_refuse_a_late_row(weir):
    weir.write("in.csv", ROWS)
    result = weir.run(sinks([SUMS, SUMS.replace("sum", "max")]), "--on-error", "skip")
    assert result.reasons["late"] == 2


def test_random_numbers_are_drawn_for_each_use(weir):
    weir.write("in.csv", ROWS)
    weir.run(sinks(["SELECT sum(random()) FROM s"] * 2))
    assert weir.read("o0.csv") != weir.read("o1.csv")


NEAR_MISSES = [
    ("SELECT t FROM s WHERE v / {} > 3", "2", "2.0", "2e0", "2::DECIMAL(5,0)"),
    ("SELECT t FROM s WHERE {}(x AS BIGINT) IS NULL", "CAST", "TRY_CAST"),
    ("SELECT {} FROM s LIMIT 9", "t", "v"),
    ("SELECT t FROM s ORDER BY v {} LIMIT 2", "", "DESC"),
    ("SELECT count({}) FROM s", "k", "DISTINCT k", "v"),
    ("SELECT count(*) FILTER (WHERE k = {}) FROM s", "'a'", "'A'"),
    ("SELECT count(*) FROM s [RANGE 10 SLIDE 10 {}]", "", "OFFSET 3", "SLACK 20"),
    ("SELECT k, count(*) FROM s GROUP BY k {}", "", "EMIT CHANGES"),
]


@pytest.mark.parametrize("spellings", NEAR_MISSES, ids=lambda spellings: spellings[0])
def test_each_query_gives_what_it_gives_alone(weir, spellings):
    weir.write("in.csv", ROWS)
    queries = [spellings[0].format(part) for part in spellings[1:]] * 2
    options = ["--on-error", "skip", "--threads", 1]
    weir.run(sinks(queries), *options)
    together = [sorted(parse_csv(weir.read(f"o{i}.csv")), key=str) for i in range(len(queries))]
    alone = [
        sorted(parse_csv(weir.run(STREAM + query, *options).stdout), key=str)
        for query in queries[: len(queries) // 2]
    ]
    assert together == alone * 2
