"""WATERMARK FOR t ... PER (keys), as a source keeps it."""

import json
from collections import Counter
from random import Random

import pytest

COUNT = "SELECT k, window_start, count(*) AS n FROM s [RANGE 10 SLIDE 10] GROUP BY k"


def stream(clause, path="s.csv", more=""):
    return (
        f"CREATE STREAM s (t BIGINT, k TEXT, v BIGINT{more}, WATERMARK FOR t {clause})"
        f" WITH (path = '{path}', format = 'csv');\n"
    )


def disordered_rows(seed, count):
    """Each key has a clock of its own."""
    rng = Random(seed)
    clocks = {"a": 0, "a key that is not short": 5000, "c": -300, "": 77}
    for _ in range(count):
        key = rng.choice(list(clocks))
        clocks[key] += rng.randint(0, 3)
        yield clocks[key] - rng.choice([0, 0, 0, 2, 9, 25]), key


def after_slack(times):
    return max(times) - 4


def after_rows(times):
    return sorted(times)[-3] if len(times) > 2 else None


@pytest.mark.parametrize("options", [[], ["--threads", 3, "--batch-rows", 7]])
@pytest.mark.parametrize(
    ("clause", "watermark"), [("AS t - 4", after_slack), ("SLACK 2 ROWS", after_rows)]
)
def test_a_row_is_judged_by_its_own_key(weir, clause, watermark, options):
    rows = list(disordered_rows(1, 600))
    weir.write("s.csv", "t,k,v\n" + "".join(f"{t},{k},1\n" for t, k in rows))
    seen, counts, late = {}, Counter(), []
    for line, (t, k) in enumerate(rows, 2):
        reached = watermark(seen[k]) if k in seen else None
        if reached is not None and t // 10 * 10 + 10 <= reached:
            late.append(line)
        else:
            counts[k or None, str(t // 10 * 10)] += 1
        seen.setdefault(k, []).append(t)
    result = weir.run(stream(f"{clause} PER (k)") + COUNT, *options)
    assert Counter(result.rows) == Counter((*key, str(n)) for key, n in counts.items())
    assert late
    assert [reject["line"] for reject in result.rejects] == late
    assert result.reasons == {"late": len(late)}


@pytest.mark.parametrize("clause", ["SLACK ADAPTIVE 90 PERCENT", "SLACK 3 MAX JUMP 6"])
def test_each_key_goes_as_a_file_of_its_own_would(weir, clause):
    rows = list(disordered_rows(2, 6000))
    weir.write("s.csv", "t,k,v\n" + "".join(f"{t},{k},1\n" for t, k in rows))
    for number, key in enumerate({k for _, k in rows}):
        weir.write(
            f"by-key/{number}.csv", "t,k,v\n" + "".join(f"{t},{k},1\n" for t, k in rows if k == key)
        )
    keyed = weir.run(stream(f"{clause} PER (k)") + COUNT)
    apart = weir.run(stream(clause, "by-key/*.csv") + COUNT)
    assert Counter(keyed.rows) == Counter(apart.rows)
    assert keyed.reasons == apart.reasons != {}


def test_a_row_that_a_filter_removes_still_moves_it(weir):
    query = COUNT.replace("GROUP BY", "WHERE v > 0 GROUP BY")
    with weir.live(stream("SLACK 0 PER (k)", "-") + query) as live:
        live.send("t,k,v", "1,a,1", "2,b,1", "10,a,0")
        assert live.receive(2)[1] == "a,0,1"
        assert live.finish().stdout == "b,0,1\n"


def test_it_can_be_declared_in_a_bracket_and_on_a_computed_key(weir):
    weir.write("s.csv", "t,k,v\n50,a,1\n1,b,1\n12,B,1\n2,b,1\n51,A,1\n")
    result = weir.run(
        "CREATE STREAM s (t BIGINT, k TEXT, low AS lower(k)) WITH (path = 's.csv');"
        "SELECT low, window_start, count(*) FROM s [RANGE 10 SLIDE 10 WATTR t SLACK 0 PER (low)]"
        " GROUP BY low"
    )
    assert sorted(result.rows) == [("a", "50", "2"), ("b", "0", "1"), ("b", "10", "1")]
    assert result.rejects[0]["detail"] == "'t' is 2, and the watermark was already at 12"
    assert "SLACK 10 on 't' would have kept the late ones" in result.stderr


def test_punctuations_can_move_it(weir):
    with weir.live(stream("PUNCTUATED PER (k)", "-") + COUNT) as live:
        promise = json.dumps({"k": "a", "t": {"lt": 10}})
        live.send("t,k,v", "95,a,1", "1,a,1", "2,b,1", f"#punctuation {promise}")
        assert live.receive(2)[1] == "a,0,1"
        live.send("3,a,1", "4,b,1")
        result = live.finish()
    assert sorted(result.stdout.split()) == ["a,90,1", "b,0,2"]
    assert result.reasons == {"late": 1}


def test_max_ahead_refuses_a_row_before_it_moves_its_key(weir):
    weir.write("s.csv", "t,k\n2020-01-01,a\n9000-01-01,a\n2020-01-01,a\n")
    result = weir.run(
        "CREATE STREAM s (t DATE, k TEXT, WATERMARK FOR t SLACK 0 DAYS PER (k) MAX AHEAD 1 DAY)"
        " WITH (path = 's.csv'); SELECT k, t, count(*) FROM s GROUP BY k, t",
        "--on-error",
        "skip",
    )
    assert result.rows == [("a", "2020-01-01", "2")]
    assert result.reasons == {"future": 1}


def test_a_key_goes_on_in_the_next_file_and_the_next_run(weir):
    script = stream("SLACK 0 PER (k)", "days/*.csv") + COUNT
    options = ["--state", "state", "--at-end", "hold"]
    weir.write("days/1.csv", "t,k,v\n1,a,1\n25,a,1\n3,b,1\n")
    assert weir.rows(script, *options) == [("a", "0", "1")]
    weir.write("days/2.csv", "t,k,v\n2,a,1\n4,b,1\n10,b,1\n")
    result = weir.run(script, *options)
    assert result.rows == [("b", "0", "2")]
    assert result.reasons == {"late": 1}


def test_only_a_query_that_goes_by_it_pays_for_it(weir):
    weir.write("s.csv", "t,k,v\n5,a,1\n1,a,2\n")
    declared = stream("SLACK 0 PER (k)")
    assert weir.rows(declared + "SELECT t FROM s") == [("5",), ("1",)]
    assert weir.explain(declared + "SELECT t FROM s").endswith("state: bounded\n")
    plan = weir.explain(declared + COUNT)
    assert "WATERMARK FOR t SLACK 0 PER (k)" in plan
    assert plan.endswith("state: bounded per key\n")


@pytest.mark.parametrize(
    ("clause", "message"),
    [
        ("SLACK 0 PER (t)", "PER its own column"),
        ("SLACK 0 PER (kk)", "Did you mean"),
        ("SLACK 0 PER (k, k)", "twice"),
        ("SLACK 0 PER k", "parentheses"),
        ("SLACK 0 PER (j)", "which is JSON"),
        ("SLACK 0 PER (k) IDLE 1 SECOND", "not for PER"),
        ("SLACK 0 PER (k), WATERMARK FOR t SLACK 1", "already has a watermark"),
        ("SLACK 0 PER (v)", "must have the columns of PER in its key"),
    ],
)
def test_a_bad_declaration_is_refused(weir, clause, message):
    weir.write("s.csv", "t,k,v,j\n")
    assert message in weir.run(stream(clause, more=", j JSON") + COUNT, status=2).stderr
