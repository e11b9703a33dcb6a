"""Extensions, loaded with --load: examples/extension.c and tests/unit/probe_extension.c."""

import random
import shutil
import signal

import pytest

from harness import PROGRAM, ROOT, parse_csv
from tables import assert_same_rows

EXAMPLE, PROBE = (PROGRAM.with_name(f"{name}_extension.so") for name in ["example", "probe"])
LOAD = ["--load", EXAMPLE, "--load", PROBE]
STATE = ["--state", "state"]
S = "CREATE STREAM s (t BIGINT, k TEXT, v BIGINT, WATERMARK FOR t SLACK 3) WITH (path = 's.csv');"
KEYED = "CREATE STREAM s (t BIGINT, k TEXT, v BIGINT, PRIMARY KEY (k)) WITH (path = 's.csv');"


def write_rows(weir, count=150):
    """Returns them too. They are a little out of order, and no value is 13."""
    rng = random.Random(count)
    rows = [
        (t + rng.randrange(3), rng.choice("abcde"), rng.choice([None, *range(13)]))
        for t in range(count)
    ]
    weir.write(
        "s.csv", "t,k,v\n" + "".join(f"{t},{k},{'' if v is None else v}\n" for t, k, v in rows)
    )
    return rows


def error(weir, sql, *args, status=2, **options):
    return weir.run(sql, *LOAD, *args, status=status, **options).stderr


# ---- Loading


def test_the_example_in_its_own_comment_runs(weir):
    sql = (ROOT / "examples" / "extension.c").read_text().split('"')[1].replace("//", "")
    shutil.copy(EXAMPLE, weir.folder / "extension.so")
    rows = weir.rows(sql, "--load", "extension.so")
    assert rows[:3] == [("0", "32.0", "0.0"), ("1", "33.8", "0.5"), ("2", "35.6", "1.25")]
    assert len(rows) == 5


def test_explain_and_the_shell_load_too(weir):
    sql = "CREATE STREAM s (n BIGINT) WITH (connector = 'counter'); SELECT ewma(n, 1) FROM s"
    plan = weir.explain(sql, *LOAD)
    assert "reads from the connector 'counter'" in plan
    assert "ewma(n, 1) OVER ()" in plan
    shell = weir.command(*LOAD, "--load", EXAMPLE, stdin="SELECT fahrenheit(100) AS f;")
    assert shell.stdout == "f\n212.0\n"


def test_the_shell_lists_extensions(weir):
    lines = "CREATE VIEW v AS SELECT 1;\n\\d\n\\d EWMA\n\\d counter\n"
    shown = weir.command("--load", EXAMPLE, stdin=lines).stdout.splitlines()
    assert {"fahrenheit,extension function", "counter,extension connector", "v,view"} < set(shown)
    assert shown[-2:] == ["ewma(DOUBLE, DOUBLE) -> DOUBLE", "counter(rows)"]
    dropping = weir.command("--load", EXAMPLE, stdin="\\drop ewma\n", status=2)
    assert "is an extension" in dropping.stderr
    assert "--load is an option of" in weir.command("describe", "x", *LOAD, status=2).stderr


def test_libraries_that_cannot_be_loaded(weir):
    weir.write("text.so", "not a library\n" * 10)
    shutil.copy(EXAMPLE, weir.folder / "copy.so")
    for path, message in [
        ("none.so", "cannot load 'none.so': No such file"),
        ("text.so", "cannot load 'text.so': invalid ELF header"),
        (".", "it is not a file"),
        (PROGRAM.with_name("libweir.so"), "it has no function weir_extension_init"),
        ("copy.so", "'copy.so': cannot add the function 'fahrenheit': there is already one"),
    ]:
        assert message in error(weir, "SELECT 1", "--load", path)
    assert "as asked" in error(weir, "SELECT 1", env={"PROBE_FAILS": "start"}, status=1)


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT farenheit(v) FROM s", "Did you mean 'fahrenheit'?"),
        ("SELECT fahrenheit(k) FROM s", "It takes (DOUBLE)."),
        ("SELECT rms(v, v) FROM s", "does not take (BIGINT, BIGINT)"),
        ("SELECT echo(1.234)", "expected DECIMAL(10,2)"),
        ("SELECT echo(v) OVER () FROM s", "cannot take OVER"),
        ("SELECT k, rms(v) FROM s", "must appear in GROUP BY"),
        ("SELECT rms(v ORDER BY t) FROM s", "cannot take ORDER BY"),
        ("SELECT null_tally(DISTINCT v) FROM s", "cannot take DISTINCT"),
        ("SELECT * FROM s WHERE ewma(v, 1) > 1", "WHERE cannot use the stateful function"),
        ("SELECT sum(ewma(v, 1)) FROM s", "an aggregate cannot use the stateful function"),
        ("SELECT so_far(v) OVER (ORDER BY t ROWS 1 PRECEDING) FROM s", "cannot take a frame"),
        ("SELECT so_far(DISTINCT v) FROM s", "cannot take DISTINCT"),
        ("ISTREAM(SELECT so_far(v) FROM s [RANGE 5])", "a stateful function"),
        ("ISTREAM(SELECT forward_tally(v) FROM s [RANGE 5])", "cannot take rows back"),
        ("CREATE STREAM c (n BIGINT) WITH (connector = 'countr')", "Did you mean 'counter'?"),
        ("CREATE STREAM c (n BIGINT) WITH (connector = 'counter', row = 1)", "mean 'rows'?"),
        ("CREATE STREAM c (n BIGINT) WITH (follow = true, connector = 'integers')", "path, label."),
        ("CREATE STREAM c WITH (connector = 'counter')", "cannot be inferred"),
        ("CREATE TABLE c (n BIGINT) WITH (connector = 'endless_integers')", "never ends"),
        ("ISTREAM(SELECT count(*) + ticket() FROM s [RANGE 5])", "other volatile functions"),
        (
            "CREATE STREAM c (n BIGINT) WITH (connector = 'endless_integers');SELECT sum(n) FROM c",
            "an endless one never does",
        ),
        ("CREATE SINK c WITH (connector = 'counter') AS SELECT 1", "can only be read"),
    ],
)
def test_wrong_uses_are_refused(weir, sql, message):
    write_rows(weir, 1)
    assert message in error(weir, S + sql)


# ---- Functions


def test_every_type_goes_there_and_back(weir):
    weir.write(
        "s.csv",
        "a,b,c,d,e,f,g,h,i\n"
        'true,-1,2.5,3.25,a text that is long,2024-03-01T12:00:00Z,2024-03-01,1 day,"[1]"\n'
        ",,,,,,,,\n",
    )
    stream = """CREATE STREAM s (a BOOLEAN, b BIGINT, c DOUBLE, d DECIMAL(10,2), e TEXT,
        f TIMESTAMP, g DATE, h INTERVAL, i JSON) WITH (path = 's.csv');"""
    calls = ", ".join(f"echo({column})" for column in "abcdefghi")
    assert weir.rows(f"{stream} SELECT {calls} FROM s", *LOAD) == weir.rows(
        stream + "SELECT * FROM s"
    )


def test_nulls_constants_and_selections(weir):
    rows = write_rows(weir)
    sql = """CREATE FUNCTION twice(x) AS 2 * echo(x);
        SELECT or_seven(v), twice(v), whole('x', v), whole(NULL, v), or_seven(NULL),
            CASE WHEN t % 2 = 0 THEN echo(k) END FROM s WHERE echo(k <> 'a')"""
    expected = [
        (7 if v is None else v, v and 2 * v, v, None, 7, None if t % 2 else k)
        for t, k, v in rows
        if k != "a"
    ]
    assert weir.rows(S + sql, *LOAD) == [
        tuple(None if cell is None else str(cell) for cell in row) for row in expected
    ]


def test_a_failed_row_follows_on_error(weir):
    weir.write("in.csv", "c\n0\n-300\n2.5\n10\n")
    sql = "SELECT fahrenheit(c), whole('', c) FROM 'in.csv'"
    stopped = weir.run(sql, *LOAD, status=1)
    assert stopped.rows == [("32.0", "0")]
    assert "fahrenheit: that is below absolute zero" in stopped.stderr
    assert "line 3" in stopped.stderr
    skipped = weir.run(sql, *LOAD, "--on-error", "skip")
    assert skipped.rows == [("32.0", "0"), ("50.0", "10")]
    assert [reject["line"] for reject in skipped.rejects] == [3, 4]
    assert "it would lose digits" in skipped.rejects[1]["detail"]


@pytest.mark.threaded
def test_a_volatile_function_is_called_for_each_row(weir):
    sql = """CREATE STREAM s (n BIGINT) WITH (connector = 'counter', rows = 50000);
        SELECT count(DISTINCT ticket()) FROM s"""
    assert weir.rows(sql, *LOAD, *STATE, "--threads", 4) == [("50000",)]


@pytest.mark.parametrize("draw", ["ticket()", "ticket(n)", "(random() * 1e9)::BIGINT"])
def test_a_volatile_call_has_one_value_wherever_it_is_used(weir, draw):
    sql = f"""CREATE STREAM s (n BIGINT) WITH (connector = 'counter', rows = 3000);
        CREATE FUNCTION gap(n, a) AS CASE WHEN n % 2 = 0 AND a < 0 THEN 1 ELSE a - a END;
        SELECT count(CASE {draw} % 3 WHEN 0 THEN 1 WHEN 1 THEN 1 WHEN 2 THEN 1 END),
               sum(abs(gap(n, {draw}))), count(*) FILTER (WHERE {draw} = {draw}) FROM s"""
    assert weir.rows(sql, *LOAD, *STATE) == [("3000", "0", "0")]


def test_a_callback_that_breaks_the_rules_ends_the_run(weir):
    for code, message in enumerate(
        [
            "the function 'misbehave' failed in apply: the disk is on fire",
            "it gave no reason",
            "it did not call weir_call_return()",
            "it returned 0 results instead of 1",
            "is BIGINT, but the Arrow array holds bool",
            "it failed row 5000",
            "twice",
            "it cannot return the status 2",
            "only save can call",
            "only a state that has destroy",
            "out of memory",
        ]
    ):
        sql = "SELECT misbehave(v) FROM stdin"
        assert message in error(weir, sql, "--on-error", "skip", stdin=f"v\n{code}\n", status=1)
    assert "on fire" in error(weir, "SELECT misbehave(0)", status=1)


# ---- Aggregates

USES = [
    S + "SELECT @ FROM s",
    S + "SELECT @ FROM s WHERE t < 0",
    S + "SELECT k, @ FROM s GROUP BY k",
    S + "SELECT k, @ FROM s GROUP BY k EMIT CHANGES",
    S + "SELECT k, window_end, @ FROM s [RANGE 30 SLIDE 10] GROUP BY k",
    S + "SELECT k, window_end, @ FROM s [SESSION 6] GROUP BY k",
    S + "SELECT k, @ FROM s [PARTITION BY k ROWS 4 SLIDE 2]",
    S + "SELECT t, @ OVER (PARTITION BY k ORDER BY t) FROM s",
    S + "SELECT t, @ OVER (PARTITION BY k ORDER BY t ROWS 3 PRECEDING) FROM s",
    S + "SELECT t, (SELECT @ FROM s WHERE s.k = o.k AND s.t < 4) FROM s AS o",
    S + "RSTREAM(SELECT k, @ FROM s [RANGE 12] GROUP BY k) EVERY 5",
    KEYED + "SELECT t % 2, @ FROM s GROUP BY t % 2 EMIT CHANGES",
]
SAME = {
    "tally(v)": "sum(v)",
    "bounded_tally(v)": "sum(v)",
    "null_tally(v)": "sum(coalesce(v, 7))",
    "tally(v) FILTER (WHERE t % 3 = 0)": "sum(v) FILTER (WHERE t % 3 = 0)",
    "tally(DISTINCT v)": "sum(DISTINCT v)",
    "tally(v, k, 'x', t, 1, true)": "sum(v)",
    "rms(v)": "avg(v * v)",
}


def net(result):
    if result.header[0] != "_op":
        return result.rows
    rows = [row[1:] for row in result.rows if row[0] == "+"]
    for row in result.rows:
        if row[0] == "-":
            rows.remove(row[1:])
    return rows


@pytest.mark.parametrize("use", USES)
def test_aggregates_agree_with_the_built_in_ones(weir, use):
    write_rows(weir)
    start = use.rindex("SELECT", 0, use.index("@"))
    call = use[use.index("@") : use.index(" FROM", start)]

    def script(calls):
        parts = [call.replace("@", each) for each in calls]
        parts[-1] = f"round(pow({parts[-1]}, {2 if 'rms' in parts[-1] else 1}), 5)"
        return use.replace(call, "concat_ws('|', " + ", ".join(parts) + ") AS all_of_them")

    got = weir.run(script(SAME), *LOAD, "--batch-rows", 40)
    expected = weir.command("run", "-c", script(SAME.values()), *STATE)
    assert_same_rows(net(got), net(expected))
    assert got.rows


@pytest.mark.threaded
def test_many_threads_share_the_work_and_the_failures(weir):
    sql = """CREATE STREAM s (n BIGINT) WITH (connector = 'counter', rows = 30000);
        SELECT k, tally(n), round(rms(e), 6) FROM (
            SELECT n, n % 50 AS k, ewma(fahrenheit(n), 0.5) OVER (PARTITION BY n % 50) AS e FROM s)
        GROUP BY k"""
    one, many = (weir.run(sql, *LOAD, "--on-error", "skip", "--threads", n) for n in [1, 4])
    assert_same_rows(many.rows, one.rows)
    assert (len(many.rows), many.reasons) == (49, {"error": 1})


def test_without_retract_a_moving_frame_starts_again(weir):
    write_rows(weir)
    sql = S + "SELECT t, {}(v) OVER (ORDER BY t ROWS 5 PRECEDING) FROM s"
    assert weir.rows(sql.format("forward_tally"), *LOAD) == weir.rows(sql.format("sum"))


def test_changes_of_rows_that_only_grow_need_no_retract(weir):
    write_rows(weir)
    sql = S + "SELECT k, {0}(v), {0}(DISTINCT v) FROM s GROUP BY k EMIT CHANGES"
    got = weir.run(sql.format("forward_tally"), *LOAD, "--batch-rows", 20)
    assert_same_rows(net(got), net(weir.run(sql.format("sum"))))


def test_a_row_that_update_fails_fails_the_results_that_hold_it(weir):
    weir.write("s.csv", "t,k,v\n0,a,1\n1,a,13\n2,a,2\n3,a,4\n4,a,8\n")
    sql = S + "SELECT window_end, tally(v) FROM s [RANGE 2 SLIDE 1]"
    assert "tally: unlucky" in error(weir, sql, status=1)
    result = weir.run(sql, *LOAD, "--on-error", "skip")
    assert [total for _, total in result.rows] == ["1", "6", "12", "8"]
    assert result.reasons == {"error": 2}
    sql = S + "SELECT tally(v) OVER (ORDER BY t ROWS 1 PRECEDING) FROM s"
    assert weir.rows(sql, *LOAD, "--on-error", "skip") == [("1",), ("6",), ("12",)]


def test_what_a_state_charges_counts_towards_the_limit(weir):
    sql = """CREATE STREAM s (n BIGINT, WATERMARK FOR n AS n)
            WITH (connector = 'counter', rows = 60000);
        SELECT tally(n * 2) FROM s"""
    limit = ["--memory-limit", "32MiB", "--threads", 1]
    assert "memory limit" in error(weir, sql, *limit, status=1)
    assert len(weir.rows(sql + " [RANGE 1000 SLIDE 1000]", *LOAD, *limit)) == 60


@pytest.mark.parametrize(("name", "is_bounded"), [("rms", 1), ("bounded_tally", 1), ("tally", 0)])
def test_explain_knows_which_states_grow(weir, name, is_bounded):
    write_rows(weir, 1)
    verdict = weir.explain(f"{S} SELECT {name}(v) FROM s EMIT CHANGES", *LOAD).splitlines()[-1]
    assert ("unbounded" not in verdict) == is_bounded


# ---- Stateful functions


@pytest.mark.parametrize(
    ("over", "is_keyed", "is_sorted"),
    [
        ("", False, False),
        ("OVER (PARTITION BY k)", True, False),
        ("OVER (PARTITION BY k ORDER BY t)", True, True),
        ("OVER w", True, True),
    ],
)
@pytest.mark.parametrize("threads", [1, 3])
def test_a_stateful_function_sees_its_rows_in_order(weir, over, is_keyed, is_sorted, threads):
    rows = write_rows(weir, 300)
    totals, expected = {}, []
    for t, k, v in sorted(rows, key=lambda row: row[0]) if is_sorted else rows:
        totals[is_keyed and k] = total = totals.get(is_keyed and k, 0) + (v or 0)
        expected.append((str(t), k, None if v is None else f"the total is {total}"))
    # lead holds each row back, after the function has seen it.
    more = ", lead(v, 20) OVER w" if over == "OVER w" else ""
    sql = f"SELECT t, k, so_far(v) {over} {more} FROM s WINDOW w AS (PARTITION BY k ORDER BY t)"
    got = weir.rows(S + sql, *LOAD, "--threads", threads, "--batch-rows", 7)
    assert_same_rows([row[:3] for row in got], expected, ordered=not over)


def test_a_stateful_function_can_fail_a_row_and_filter(weir):
    weir.write("s.csv", "t,k,v\n0,a,1\n1,a,13\n2,a,2\n3,a,4\n")
    sql = S + "SELECT so_far(v) OVER w, lead(v, 2) OVER w FROM s WINDOW w AS (ORDER BY t)"
    result = weir.run(sql, *LOAD, "--on-error", "skip")
    assert [row[0][13:] for row in result.rows] == ["1", "16", "20"]
    assert "so_far: unlucky" in result.rejects[0]["detail"]
    assert weir.rows(S + "SELECT t FROM s QUALIFY ewma(v, 0.5) > 4.4", *LOAD) == [("1",), ("2",)]


# ---- Sources


def integers(connector="integers"):
    return f"CREATE STREAM s (n BIGINT) WITH (connector = '{connector}', path = 'n.txt');"


def test_a_source_drives_windows(weir):
    sql = """CREATE STREAM s (n BIGINT, k AS n % 2, WATERMARK FOR n AS n)
            WITH (connector = 'counter', rows = ${rows});
        SELECT k, window_start, sum(n) FROM s [RANGE 40000 SLIDE 40000] GROUP BY k"""
    expected = [
        (str(k), str(start), str(sum(range(start + k, start + 40000, 2))))
        for start in [0, 40000]
        for k in [0, 1]
    ]
    assert_same_rows(weir.rows(sql, *LOAD, "--set", "rows=80000"), expected)
    assert weir.rows(sql, *LOAD, "--set", "rows=0") == []
    assert "failed in open: it needs a number" in error(weir, sql, "--set", "rows=x", status=1)


def test_an_option_of_a_source_can_be_a_secret(weir):
    weir.write("n.txt", "7\n")
    weir.write("secrets/place", "n.txt\r\n")
    sql = integers().replace("'n.txt'", "secret('place')") + "SELECT n FROM s"
    secrets = ["--secrets", "secrets"]
    assert weir.rows(sql, *LOAD, *secrets, *STATE) == [("7",)]
    assert "n.txt" not in weir.explain(sql, *LOAD, *secrets)
    assert not any(b"n.txt" in file.read_bytes() for file in (weir.folder / "state").iterdir())
    assert "--secrets DIR" in error(weir, sql)
    assert "not the name of a file" in error(weir, sql.replace("place", "../n.txt"), *secrets)
    assert "cannot read the secret" in error(weir, sql.replace("place", "other"), *secrets)
    of_file = "CREATE TABLE t WITH (path = secret('place')); SELECT * FROM t"
    assert "could be shown" in error(weir, of_file, *secrets)


def test_each_row_of_a_source_comes_once_however_it_is_stopped(weir):
    weir.write("n.txt", "".join(f"{n}\n" for n in range(2000)))
    sql = integers() + "CREATE SINK o WITH (path = 'o.csv') AS SELECT n FROM s"
    for rows in [1, 1, 1, 2, 763, 1, 900]:
        weir.run(sql, *LOAD, *STATE, "--stop-after", rows)
    for _ in range(2):
        weir.run(sql, *LOAD, *STATE)
        assert weir.read("o.csv").split() == ["n", *map(str, range(2000))]


@pytest.mark.parametrize("stops", [[], [1, 2], [5, 20]])
def test_a_source_can_fill_a_table(weir, stops):
    rows = write_rows(weir, 40)
    sql = """CREATE TABLE c (n BIGINT) WITH (connector = 'counter', rows = 9);
        CREATE SINK o WITH (path = 'o.csv') AS SELECT t, n FROM s JOIN c ON v = n"""
    for stop in stops:
        weir.run(S + sql, *LOAD, *STATE, "--stop-after", stop)
    weir.run(S + sql, *LOAD, *STATE)
    expected = [(str(t), str(v)) for t, _, v in rows if v is not None and v < 9]
    assert_same_rows(parse_csv(weir.read("o.csv"))[1:], expected)


def test_a_source_goes_on_after_its_end_is_held(weir):
    sql = integers() + "SELECT n FROM s"
    for text, rows in [("1\n2\n", ["1", "2"]), ("1\n2\n", []), ("1\n2\n3\n", ["3"])]:
        weir.write("n.txt", text)
        assert [n for (n,) in weir.rows(sql, *LOAD, *STATE, "--at-end", "hold")] == rows


def test_a_source_that_has_lost_rows_is_an_error(weir):
    weir.write("n.txt", "1\n2\n3\n")
    weir.run(integers() + "SELECT n FROM s", *LOAD, *STATE, "--stop-after", 2)
    weir.write("n.txt", "1\n")
    assert "ended before" in error(weir, integers() + "SELECT n FROM s", *STATE, status=1)


@pytest.mark.parametrize("batch_rows", [2, 2048])
def test_a_bad_value_of_a_source_is_a_malformed_row(weir, batch_rows):
    last = 253402300799999999  # microseconds
    weir.write("n.txt", f"1\n{last + 1}\n2\n3\n{2**62}\n")
    stream = integers().replace("BIGINT", "TIMESTAMP")
    sql, args = stream + "SELECT epoch_us(n) FROM s", ["--batch-rows", batch_rows]
    message = error(weir, sql, *args, status=1)
    assert "out of range" in message
    assert "row 2, column 'n'" in message
    result = weir.run(sql, *LOAD, *args, "--on-error", "skip")
    assert result.rows == [("1",), ("2",), ("3",)]
    assert result.reasons == {"malformed": 2}
    assert weir.rows(stream + "SELECT count(*) FROM s", *LOAD, *args) == [("5",)]


def test_an_endless_source_is_asked_again_and_skips_bad_rows(weir):
    path = weir.write("n.txt", "1\n")
    sql = integers("endless_integers") + "SELECT 12 / n AS q FROM s"
    for added, expected in [("0\n2\n", ["q", "12", "6"]), ("3\n", ["q", "4"])]:
        with weir.start("run", "-c", sql, *LOAD, *STATE) as live:
            assert live.receive(len(expected) - 1) == expected[:-1]
            with path.open("a") as file:
                file.write(added)
            assert live.receive() == expected[-1:]
            live.signal(signal.SIGTERM)
            assert live.wait(128 + signal.SIGTERM).stdout == ""


# ---- Checkpoints

STATEFUL = [
    S + "SELECT k, @tally(v) FROM s GROUP BY k",
    S + "SELECT @so_far(v) FROM s",
    integers("@integers") + "SELECT n FROM s",
]


@pytest.mark.parametrize("sql", STATEFUL)
def test_what_cannot_be_saved_is_refused_by_name(weir, sql):
    write_rows(weir, 3)
    weir.write("n.txt", "1\n")
    sql = sql.replace("@", "unsaved_")
    message = error(weir, sql, *STATE)
    assert "'unsaved_" in message
    assert "cannot be checkpointed" in message
    assert weir.rows(sql, *LOAD, "--at-end", "close")


@pytest.mark.parametrize("sql", [*STATEFUL, S + "SELECT sum(echo(v)) FROM s"])
def test_another_version_does_not_take_over_state(weir, sql):
    write_rows(weir, 9)
    weir.write("n.txt", "1\n2\n3\n4\n5\n")
    sql = sql.replace("@", "")
    for _ in range(2):
        weir.run(sql, *LOAD, *STATE, "--stop-after", 2, env={"PROBE_VERSION": "1"})
    assert "--reset-changed" in error(weir, sql, *STATE, env={"PROBE_VERSION": "2"})
    weir.run(sql, *LOAD, *STATE, "--reset-changed", env={"PROBE_VERSION": "2"})


@pytest.mark.parametrize(
    "callback", ["init", "update", "merge", "finish", "retract", "save", "restore", "step", "read"]
)
def test_any_callback_can_end_the_run_and_the_checkpoint_stays_good(weir, callback):
    weir.write("n.txt", "".join(f"{2 * n}\n" for n in range(20)))
    sql = """CREATE STREAM s (n BIGINT, WATERMARK FOR n AS n)
            WITH (connector = 'integers', path = 'n.txt');
        CREATE SINK a WITH (path = 'a.csv') AS SELECT tally(n) FROM s [RANGE 8 SLIDE 4];
        CREATE SINK b WITH (path = 'b.csv') AS
            SELECT so_far(n), tally(n) OVER (ORDER BY n ROWS 2 PRECEDING) FROM s"""
    weir.run(sql, *LOAD, "--at-end", "close")
    expected = weir.read("a.csv"), weir.read("b.csv")
    weir.run(sql, *LOAD, *STATE, "--stop-after", 5)
    message = error(weir, sql, *STATE, "--stop-after", 9, env={"PROBE_FAILS": callback}, status=1)
    assert f"failed in {callback}: as asked" in message
    weir.run(sql, *LOAD, *STATE)
    assert (weir.read("a.csv"), weir.read("b.csv")) == expected


def test_an_old_folder_is_resumed(weir):
    """As test_state_fixtures.py does for the jobs that need no extension."""
    fixture = ROOT / "tests" / "fixtures" / "extended-v1" / "extensions"
    shutil.copytree(fixture, weir.folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    for more in [["--stop-after", 1], []]:
        refused = ["--on-error", "skip", "--rejects", "out/rejects.jsonl"]
        weir.command("run", "job.sql", *LOAD, *STATE, *refused, *more)
    for path in (fixture / "expected").glob("*.csv"):
        assert_same_rows(parse_csv(weir.read(f"out/{path.name}")), parse_csv(path.read_text()))
    assert len(weir.read("out/rejects.jsonl")) == len(weir.read("expected/rejects.jsonl")) > 0
