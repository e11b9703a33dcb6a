"""Joins and tables across restarts: what repeating the other tests through one does not show."""

import json
import random

import pytest

from harness import parse_csv

COLUMNS = "t BIGINT, k BIGINT, v BIGINT"
NAMES = "CREATE TABLE names (k BIGINT, name TEXT) WITH (path = 'names.csv');"
PIPED_NAMES = "CREATE TABLE names (k BIGINT, name TEXT) WITH (path = '-', format = 'csv');"
TREES = "k,name\n1,Pine\n2,Quince of the Caucasus\n2,Quercus\n9,Zelkova\n,Nobody\n"
HOLD = ["--at-end", "hold"]


def stream(name, options=""):
    return (
        f"CREATE STREAM {name} ({COLUMNS}, WATERMARK FOR t SLACK 5)"
        f" WITH (path = '{name}.csv'{options});"
    )


def sink(name, query):
    return f"CREATE SINK {name} WITH (path = '{name}.csv') AS {query};"


def as_csv(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def write(weir, name, rows):
    weir.write(f"{name}.csv", "t,k,v\n" + as_csv(rows))


def append(weir, name, rows):
    with (weir.folder / f"{name}.csv").open("a") as file:
        file.write(as_csv(rows))


def resume(weir, script, *args, **options):
    files = ["--state", "state", "--stats", "stats.json", "--rejects", "refused.jsonl"]
    return weir.command("run", "-c", script, *files, *args, **options)


def stats(weir):
    return json.loads(weir.read("stats.json"))


def counts(weir):
    def counted(node):
        return {name: node.get(name) for name in ("rows_in", "rows_out", "rejected", "evicted")}

    return [counted(node) for node in (stats(weir), *stats(weir)["operators"])]


def rows_in(weir, name):
    return parse_csv(weir.read(f"{name}.csv"))[1:]


def run_in_steps(weir, script, step, threads, *args):
    """Restarts after every `step` rows, and returns all that came out."""
    rows = []
    for turn in range(1000):
        more = ["--stop-after", step, "--threads", threads[turn % len(threads)]]
        result = resume(weir, script, *more, *args)
        rows += result.rows if result.stdout else []
        if "nothing to add" in result.stderr:
            return rows
    raise AssertionError("it makes no progress")


def run_whole(weir, script, *args):
    files = ["--stats", "stats.json", "--rejects", "refused.jsonl"]
    return weir.command("run", "-c", script, *files, "--threads", 1, *args).rows


# ---- Streams

# Both inputs come from one file, so the order of their rows is the same in every run.
SIDES = (
    "CREATE VIEW a AS SELECT * FROM s WHERE v % 2 = 0;"
    "CREATE VIEW b AS SELECT * FROM s WHERE v % 2 = 1;"
)
NEAR = "b.t BETWEEN a.t - 3 AND a.t + 3"
ASOF = "SELECT a.v, b.v FROM a ASOF LEFT JOIN b ON a.k = b.k AND a.t {} b.t"


def write_ties(weir, keys):
    rng = random.Random(5)
    write(weir, "s", [(v // 6 + rng.randrange(3), rng.choice(keys(v)), v) for v in range(70)])


@pytest.mark.parametrize(
    "query",
    [
        "SELECT a.v, b.v FROM a FULL JOIN b ON a.k = b.k AND a.v + b.v > 40",
        f"SELECT a.v, b.v FROM a FULL JOIN b ON a.k = b.k AND (a.v + b.v) % 7 = 0 AND {NEAR}",
        ASOF.format(">="),
        ASOF.format("<"),
    ],
)
def test_rows_with_equal_times_keep_their_order(weir, query):
    write_ties(weir, lambda _: [1])
    script = stream("s") + SIDES + query
    one_by_one = run_whole(weir, script, "--state", "whole", "--checkpoint-every", "7 rows")
    assert run_in_steps(weir, script, 7, [2, 1, 3]) == one_by_one


@pytest.mark.parametrize(
    "query",
    [
        "SELECT a.v, b.v FROM a LEFT JOIN b USING (k)",
        ASOF.format(">="),
        ASOF.format("<"),
        "SELECT v FROM a WHERE v < (SELECT max(v) FROM b WHERE b.k = a.k) EMIT CHANGES",
    ],
)
def test_keys_are_evicted_as_in_an_undisturbed_run(weir, query):
    write_ties(weir, lambda v: [v // 9 % 5, v // 9 % 5 + 1])
    script = "SET state_ttl = 2;" + stream("s") + SIDES + query
    want = run_whole(weir, script, "--state", "whole", "--checkpoint-every", "7 rows")
    evicted = stats(weir)["evicted"]
    got = run_in_steps(weir, script, 7, [2, 1, 3])
    assert sorted(got, key=str) == sorted(want, key=str)
    assert stats(weir)["evicted"] == evicted > 0


def test_a_row_is_refused_for_a_pair_that_failed_in_an_earlier_run(weir):
    write(weir, "a", [(1, 1, 10), (1, 2, 20)])
    write(weir, "b", [(1, 1, 0), (1, 2, 0)])
    query = "SELECT v FROM a WHERE EXISTS (SELECT * FROM b WHERE a.k = b.k AND a.v / b.v > 0)"
    script = stream("a") + stream("b") + query
    assert resume(weir, script, *HOLD, "--on-error", "skip").rows == []
    append(weir, "b", [(2, 2, 5)])
    assert resume(weir, script, "--on-error", "skip").rows == [("20",)]
    refused = json.loads(weir.read("refused.jsonl"))
    assert (refused["row"]["v"], "zero" in refused["detail"]) == (10, True)


MANY = 20_000


@pytest.mark.parametrize(
    "query",
    [
        "SELECT a.v, b.v FROM a LEFT JOIN b ON a.k = b.k AND a.v >= b.v",
        "SELECT v FROM a WHERE v < (SELECT max(v) FROM b WHERE b.k = a.k) EMIT CHANGES",
        "SELECT a.v, b.v FROM a ASOF JOIN b ON a.k = b.k AND a.t < b.t",
        "SELECT a.v, b.v FROM b ASOF JOIN a ON a.k = b.k AND b.t >= a.t",
    ],
)
def test_a_hot_key_costs_what_changed_also_after_rescaling(weir, query):
    write(weir, "a", [(100 + v, v % 2, v) for v in range(MANY)])
    write(weir, "b", [(0, 0, 0), (0, 1, 0), (3 * MANY * ("a.t < b.t" in query), 2, 0)])
    script = stream("a") + stream("b") + sink("out", query)
    resume(weir, script, *HOLD, "--threads", 1)
    assert stats(weir)["checkpoints"]["state_bytes"] > 5 * MANY
    append(weir, "a", [(100 + MANY, 0, 7)])
    append(weir, "b", [(0, 0, 1)])
    resume(weir, script, *HOLD, "--threads", 3)
    assert stats(weir)["checkpoints"]["written_bytes"] < MANY / 2


# ---- Tables

NAMED = sink("named", "SELECT v, name FROM a JOIN names USING (k)")
LOOKUP = stream("a") + NAMES + NAMED


@pytest.fixture(autouse=True)
def inputs(weir):
    write(weir, "a", [(1, 1, 10), (2, 2, 20), (3, 3, 30)])
    weir.write("names.csv", TREES)


def test_a_table_in_a_file_is_not_saved(weir):
    weir.write("names.csv", "k,name\n" + as_csv((k, f"tree {k}") for k in range(MANY)))
    resume(weir, LOOKUP, "--stop-after", MANY // 2)
    assert stats(weir)["checkpoints"]["state_bytes"] > 5 * MANY
    resume(weir, LOOKUP, *HOLD)
    assert stats(weir)["checkpoints"]["state_bytes"] < MANY / 10
    append(weir, "a", [(4, MANY - 1, 40)])
    resume(weir, LOOKUP)
    assert [name for _, name in rows_in(weir, "named")] == [
        f"tree {k}" for k in (1, 2, 3, MANY - 1)
    ]


def test_a_table_that_has_changed_is_used_with_a_note(weir):
    resume(weir, LOOKUP, *HOLD)
    weir.write("names.csv", TREES)
    assert "changed" not in resume(weir, LOOKUP, *HOLD).stderr
    weir.write("names.csv", TREES.replace("Pine", "Palm"))
    append(weir, "a", [(4, 1, 40)])
    assert "has changed" in resume(weir, LOOKUP, *HOLD).stderr
    assert "changed" not in resume(weir, LOOKUP).stderr
    assert [row for row in rows_in(weir, "named") if row[0] != "20"] == [
        ("10", "Pine"),
        ("40", "Palm"),
    ]


def test_a_bad_row_is_told_once_for_each_version_of_its_table(weir):
    for table, lines in (("x,Ash\n", [2]), ("x,Ash\n", [2]), ("1,Elm\ny,Yew\n", [2, 3])):
        weir.write("names.csv", "k,name\n" + table)
        resume(weir, LOOKUP, *HOLD, "--on-error", "skip")
        assert [json.loads(x)["line"] for x in weir.read("refused.jsonl").splitlines()] == lines
    weir.write("names.csv", "k,name\nz,Zelkova\n")
    assert "line 2" in resume(weir, LOOKUP, status=1).stderr


@pytest.mark.parametrize(
    "query",
    [
        "SELECT v, name FROM a JOIN names USING (k) UNION ALL SELECT k, name FROM names",
        "SELECT v, n FROM a JOIN (SELECT k, count(*) AS n FROM names GROUP BY k) USING (k)",
        "SELECT v, x.name, y.name FROM a JOIN (names x JOIN names y USING (k)) USING (k)",
        "SELECT v, name FROM a JOIN (SELECT * FROM names LIMIT 1) USING (k) "
        "UNION ALL SELECT * FROM names",
        "SELECT name FROM names WHERE k IN (SELECT k FROM a JOIN names USING (k))",
        "SELECT v, q FROM a JOIN (SELECT k, 6 / (k - 2) AS q FROM names) USING (k)",
        "SELECT a.v, name FROM a FULL JOIN names ON a.k = names.k AND a.t > 1",
        "SELECT v, x FROM a JOIN names USING (k) JOIN (VALUES (1, 5), (2, 6)) u(k, x) USING (k)",
    ],
)
def test_a_restart_at_every_row_repeats_no_row_refusal_or_count(weir, query):
    weir.write("names.csv", TREES + "bad,Row\n")
    script = stream("a") + NAMES + query
    want = sorted(run_whole(weir, script, "--on-error", "skip"), key=str), stats(weir)["rejected"]
    counted = counts(weir)
    (weir.folder / "refused.jsonl").rename(weir.folder / "once.jsonl")
    got = run_in_steps(weir, script, 1, [1, 2], "--on-error", "skip")
    assert (sorted(got, key=str), stats(weir)["rejected"]) == want
    assert sorted(weir.read("refused.jsonl").split("\n")) == sorted(
        weir.read("once.jsonl").split("\n")
    )
    assert "LIMIT" in query or counts(weir) == counted


def test_a_table_from_a_pipe_is_saved(weir):
    script = stream("a") + PIPED_NAMES + NAMED
    resume(weir, script, *HOLD, stdin=TREES)
    append(weir, "a", [(4, 9, 40)])
    resume(weir, script, stdin="k,name\n9,Ignored\n")
    assert rows_in(weir, "named")[-2:] == [("20", "Quercus"), ("40", "Zelkova")]


def test_a_full_join_keeps_the_rows_whose_matches_it_knows(weir):
    weir.write("names.csv", "k,name\n" + as_csv((k, f"tree {k}") for k in range(1500)))
    query = "SELECT names.k FROM a FULL JOIN names ON a.k = names.k WHERE v IS NULL"
    script = stream("a") + NAMES + query
    assert resume(weir, script, *HOLD).rows == []
    weir.write("names.csv", TREES)
    append(weir, "a", [(4, 512, 0), (5, 1499, 0)])
    assert "goes on with the rows that it read before" in resume(weir, script, *HOLD).stderr
    unmatched = {int(k) for (k,) in resume(weir, script).rows}
    assert set(range(1500)) - unmatched == {1, 2, 3, 512, 1499}


def test_a_table_is_still_reloaded_after_resuming(weir):
    table = NAMES.replace("'names.csv'", "'names.csv', reload = '10 milliseconds'")
    script = table + "CREATE STREAM a (k BIGINT) WITH (path = '-', format = 'csv', header = false);"
    script += "SELECT name FROM a JOIN names USING (k)"
    resume(weir, script, *HOLD, stdin="1\n")
    with weir.start("run", "-c", script, "--state", "state") as live:
        live.send("1")
        assert live.receive(2) == ["name", "Pine"]
        weir.write("new.csv", "k,name\n1,Palm\n").replace(weir.folder / "names.csv")
        for _ in range(5000):
            live.send("1")
            if live.receive() == ["Palm"]:
                return
            live.is_silent(0.01)
    raise AssertionError("it was not reloaded")


# ---- Edits

COUNTED = "(SELECT k, count(*) AS n FROM names GROUP BY k)"
COPY = sink("copy", "SELECT * FROM names") + sink("sizes", f"SELECT * FROM {COUNTED}")


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("SELECT v, name FROM a LEFT JOIN names USING (k)", [("40", "Zelkova")]),
        (f"SELECT v, n FROM a JOIN {COUNTED} USING (k)", [("40", "1")]),
        ("SELECT name FROM names WHERE k IN (SELECT k FROM a WHERE v > 0)", [("Zelkova",)]),
        ("SELECT max(name) FROM names", [("Zelkova",)]),
    ],
)
def test_what_an_edit_adds_gets_the_whole_table(weir, query, rows):
    script = LOOKUP + COPY
    resume(weir, script, *HOLD)
    before = weir.read("copy.csv"), weir.read("sizes.csv")
    resume(weir, script + sink("added", query), *HOLD)
    append(weir, "a", [(4, 9, 40)])
    resume(weir, script + sink("added", query))
    assert rows_in(weir, "added") == rows
    assert (weir.read("copy.csv"), weir.read("sizes.csv")) == before
    assert len(rows_in(weir, "named")) == 4


def test_an_edit_cannot_have_half_a_table(weir):
    resume(weir, LOOKUP, "--stop-after", 2)
    assert "middle of that table" in resume(weir, LOOKUP + COPY, status=2).stderr
    resume(weir, LOOKUP, *HOLD)
    resume(weir, LOOKUP + COPY)
    assert weir.read("copy.csv") == TREES


def test_an_edit_must_be_given_a_piped_table_again(weir):
    script = stream("a") + PIPED_NAMES + NAMED
    resume(weir, script, *HOLD, stdin=TREES)
    assert "Give the table again" in resume(weir, script + COPY, status=2).stderr
    append(weir, "a", [(4, 9, 40)])
    resume(weir, script + COPY, "--reset-changed", stdin=TREES)
    assert weir.read("copy.csv") == TREES
    assert rows_in(weir, "named")[3:] == [("40", "Zelkova")]
