"""Where several kinds of promise, or several queries, meet."""

import pytest

WINDOWS = "SELECT k, window_start, count(*) FROM s [RANGE 10 SLIDE 10] GROUP BY k"
NEIGHBOUR = "CREATE SINK other WITH (path = 'other.csv') AS SELECT DISTINCT v FROM s;"
SETTINGS = [[], ["--batch-rows", 1]]


def stream(name, clauses, path=None):
    return (
        f"CREATE STREAM {name} (k BIGINT, t BIGINT, v BIGINT, {clauses})"
        f" WITH (path = '{path or name + '.csv'}', format = 'csv');"
    )


@pytest.mark.parametrize("options", SETTINGS)
@pytest.mark.parametrize("others", ["", NEIGHBOUR])
def test_an_empty_pattern_ends_the_time_of_every_key(weir, others, options):
    weir.write("s.csv", "k,t,v\n1,1,1\n#punctuation {}\n1,2,1\n2,50,1\n")
    sql = stream("s", "WATERMARK FOR t SLACK 0 PER (k), PUNCTUATED ON (v)") + others + WINDOWS
    result = weir.run(sql, *options)
    assert result.rows == [("1", "0", "1")]
    assert "'t' is 50, and no more times were to come" in [x["detail"] for x in result.rejects]
    assert "would have kept" not in result.stderr


def test_an_empty_pattern_outlasts_a_run_that_uses_only_a_keyed_watermark(weir):
    sql = stream("s", "WATERMARK FOR t SLACK 0 PER (k), PUNCTUATED ON (v)") + WINDOWS
    text = "k,t,v\n1,1,1\n#punctuation {}\n"
    weir.write("s.csv", text)
    assert weir.rows(sql, "--state", "state", "--at-end", "hold") == [("1", "0", "1")]
    weir.write("s.csv", text + "1,2,1\n")
    assert weir.run(sql, "--state", "state").reasons == {"late": 1}


@pytest.mark.parametrize("options", SETTINGS)
def test_rows_after_the_last_time_are_counted_as_any_late_rows_are(weir, options):
    weir.write("s.csv", "k,t,v\n1,1,1\n#punctuation {}\n1,2,1\n1,3,1\n")
    both = "SELECT t FROM s UNION ALL SELECT t FROM s"
    sql = stream("s", "WATERMARK FOR t PUNCTUATED") + f"SELECT t, count(*) FROM ({both}) GROUP BY t"
    result = weir.run(sql, *options)
    assert (result.rows, result.reasons) == ([("1", "2")], {"late": 4})


def test_a_union_takes_no_keyed_watermark_that_it_does_not_offer(weir):
    weir.write("a.csv", "k,t,v\n" + "1,1,1\n1,50,1\n" * 40)
    weir.write("b.csv", "k,t,v\n#punctuation {}\n")
    sql = stream("b", "PUNCTUATED ON (k, t)")
    sql += stream("a", "WATERMARK FOR t SLACK 0 PER (k), PUNCTUATED ON (k, t)")
    sql += "CREATE SINK other WITH (path = 'other.csv') AS SELECT DISTINCT k, t FROM a;"
    sql += "SELECT k, t, count(*) FROM (SELECT * FROM b UNION ALL SELECT * FROM a) GROUP BY k, t"
    assert sorted(weir.rows(sql, "--batch-rows", 1)) == [("1", "1", "40"), ("1", "50", "40")]


def test_a_union_takes_no_empty_pattern_from_an_input_whose_promises_it_cannot_use(weir):
    weir.write("s.csv", "k,t,v\n#punctuation {}\n" + "1,1,1\n" * 40)
    weir.write("b.csv", 'k,t,v\n1,1,1\n#punctuation {"k": 1}\n')
    sql = stream("s", "PUNCTUATED ON (v)") + stream("b", "PUNCTUATED ON (k)") + NEIGHBOUR
    sql += "SELECT k, count(*) FROM (SELECT k FROM s UNION ALL SELECT k FROM b) GROUP BY k"
    assert weir.rows(sql, "--batch-rows", 1) == [("1", "41")]


def test_a_key_computed_from_a_bad_value_moves_no_watermark(weir):
    weir.write("s.csv", "k,t,v\nbad,500,1\n,1,1\n")
    sql = stream("s", "half AS k / 2, WATERMARK FOR t SLACK 0 PER (half)")
    sql += "SELECT half, count(*) FROM s [RANGE 10 SLIDE 10] GROUP BY half"
    result = weir.run(sql, "--on-error", "skip")
    assert (result.rows, result.reasons) == ([(None, "1")], {"malformed": 1})


@pytest.mark.parametrize(
    ("keys", "is_bounded"),
    [("a.k, a.v", True), ("b.k", True), ("a.k, b.k, a.v", True), ("b.k, a.v", False)],
)
def test_nothing_frees_the_groups_of_a_padded_key(weir, keys, is_bounded):
    for name in "ab":
        weir.write(f"{name}.csv", "k,t,v\n")
    sql = stream("a", "PUNCTUATED ON (k)") + stream("b", "PUNCTUATED ON (k)")
    plan = weir.explain(sql + f"SELECT count(*) FROM a LEFT JOIN b ON a.k = b.k GROUP BY {keys}")
    assert ("state: bounded\n" in plan) == is_bounded
    assert ("except for an outer join's NULLs" in plan) != is_bounded


def test_promises_keep_the_order_of_an_asof_join_of_groups(weir):
    weir.write("s.csv", "k,t,v\n")
    sql = stream("s", "CLUSTERED ON (k)") + (
        "WITH g AS (SELECT k, min(t) AS t FROM s GROUP BY k) SELECT count(r) FROM (SELECT b.t AS r"
        " FROM g AS a ASOF JOIN g AS b ON a.k = b.k AND a.t >= b.t) [ROWS 2 SLIDE 2]"
    )
    assert "does not repeat" not in weir.explain(sql)
