"""The memory limit: what is resident, whom the error names, and what is left of the checkpoints."""

import json
import subprocess

import pytest

from harness import IS_SANITIZED, PATIENCE_S, PROGRAM
from terminal import Terminal

LIMIT_MIB = 16
BEYOND_MIB = 8  # what docs/limits.md allows for the program itself
ROWS = 300_000


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path = tmp_path_factory.mktemp("memory") / "in.csv"
    rows = (f"{t},{t * 7919 % 1000003},{t % 50},{'x' * (t % 97)}{t}\n" for t in range(ROWS))
    path.write_text("t,k,g,s\n" + "".join(rows))
    return path


def stream(data, slack=10, more=""):
    mark = "" if slack is None else f", WATERMARK FOR t SLACK {slack}"
    columns = f"t BIGINT, k BIGINT, g BIGINT, s TEXT{mark}{more}"
    return f"CREATE STREAM s ({columns}) WITH (path = '{data}');"


def run_limited(weir, sql, *args, status=1, limit_mib=LIMIT_MIB):
    """Requires that the run keeps to the limit, and returns its messages."""
    # Through time(1), as a child of this process would inherit its peak size.
    command = ["time", "-f", "%M", "-o", "peak", PROGRAM, "run", "-q", "-c", sql]
    command += ["--memory-limit", f"{limit_mib}MiB", *map(str, args)]
    done = subprocess.run(
        command,
        cwd=weir.folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        timeout=PATIENCE_S,
        check=False,
    )
    result = weir.result(done.returncode, b"", done.stderr, status)
    peak_mib = int(weir.read("peak").split()[-1]) / 1024
    assert IS_SANITIZED or peak_mib <= limit_mib + BEYOND_MIB
    return result.stderr


LONG = 10**7
JOIN = "SELECT a.s, b.s FROM s a JOIN s b ON a.k = b.k"
SESSIONS = f"SESSION(TABLE s PARTITION BY s, DESCRIPTOR(t), {LONG})"
TABLE = "CREATE TABLE u (k BIGINT, s TEXT) WITH (path = '{data}');"
GROWING = [
    ("aggregate by s", "Add a window", 10, "SELECT s, count(*) FROM s GROUP BY s"),
    ("aggregate by s", "Add a window", 10, "SELECT s, count(*) FROM s GROUP BY s EMIT CHANGES"),
    ("distinct by s", "Add a window", 10, "SELECT DISTINCT s FROM s"),
    ("aggregate by g", "count(DISTINCT s)", 10, "SELECT count(DISTINCT s) FROM s GROUP BY g"),
    ("aggregate by k", "median(t)", 10, "SELECT median(t) FROM s GROUP BY k"),
    ("aggregate by g", "string_agg", 10, "SELECT string_agg(s, ',') FROM s GROUP BY g"),
    (
        "window aggregate by s",
        "shorter windows",
        10,
        f"SELECT s FROM s [RANGE {LONG} SLIDE {LONG}] GROUP BY s",
    ),
    ("sessions by s", "shorter gap", 10, f"SELECT s FROM {SESSIONS} GROUP BY s, window_end"),
    ("join", "WITHIN", 10, JOIN),
    ("interval join", "Narrow", 10, f"{JOIN} AND b.t BETWEEN a.t - {LONG} AND a.t + {LONG}"),
    ("table join", "whole table", 10, TABLE + "SELECT u.s FROM s JOIN u USING (k)"),
    ("sort", "Start ORDER BY", 10, "SELECT * FROM s ORDER BY k"),
    ("sort", "less SLACK", LONG, "SELECT * FROM s ORDER BY t"),
    ("sort", "fewer of the first", 10, f"SELECT * FROM s ORDER BY k LIMIT {LONG}"),
    ("over", "each key", 10, "SELECT lag(s) OVER (PARTITION BY k ORDER BY t) FROM s"),
    ("over", "less SLACK", LONG, "SELECT lag(s) OVER (PARTITION BY g ORDER BY t) FROM s"),
    (
        "top by k",
        "PARTITION BY",
        10,
        "SELECT * FROM s QUALIFY row_number() OVER (PARTITION BY k ORDER BY s) <= 3",
    ),
    ("istream", "shorter RANGE", 10, f"SELECT ISTREAM(s) FROM s [RANGE {LONG}]"),
    ("latest rows", "fewer ROWS", 10, f"SELECT ISTREAM(s) FROM s [ROWS {LONG}]"),
    ("sort", "Declare WATERMARK", None, "SELECT ISTREAM(s) FROM s [ROWS 5 WATTR t]"),
]


@pytest.mark.parametrize(("nth", "case"), list(enumerate(GROWING)), ids=[c[0] for c in GROWING])
def test_growing_state_is_named_with_what_would_bound_it(weir, data, nth, case):
    name, advice, slack, query = case
    sql = stream(data, slack) + query.format(data=data)
    message = run_limited(weir, sql, "--threads", (1, 3, 16)[nth % 3])
    assert f"limit of {LIMIT_MIB} MiB was reached: besides the buffers, '{name}' holds" in message
    assert advice in message


def test_of_several_sinks_the_one_that_holds_most_now_is_named(weir, data):
    first = "SELECT s FROM s [RANGE 75000 SLIDE 75000] WHERE t < 75000 GROUP BY s"
    sql = stream(data) + f"CREATE SINK a WITH (path = 'a.csv') AS {first};"
    sql += "CREATE SINK b WITH (path = 'b.csv') AS SELECT DISTINCT s FROM s WHERE t > 99999;"
    assert "'distinct by s' holds" in run_limited(weir, sql, "--threads", 1)
    assert weir.read("a.csv").count("\n") == 1 + 75000


@pytest.mark.parametrize("threads", [1, 16])
def test_bounded_queries_fit_a_low_limit_on_any_number_of_threads(weir, data, threads):
    part = "(SELECT * FROM s WHERE t < 4000)"
    for query in (
        "SELECT g, count(*) FROM s [RANGE 5000 SLIDE 1000] GROUP BY g",
        f"SELECT a.s, b.s FROM {part} a JOIN {part} b USING (g)",
    ):
        run_limited(weir, stream(data) + query, "--threads", threads, status=0)


@pytest.mark.parametrize(("threads", "sink"), [(1, "o.csv"), (4, "o.csv"), (4, "o.csv.zst")])
def test_what_one_row_explodes_into_is_written_as_it_comes(weir, threads, sink):
    count = 40_000
    records = ({"pad": pad * 600, "a": list(range(count))} for pad in "ab")
    weir.write("in.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    sql = f"CREATE SINK o WITH (path = '{sink}') AS SELECT x, pad FROM 'in.jsonl', UNNEST(a) u(x)"
    run_limited(weir, sql, "--threads", threads, status=0, limit_mib=24)
    text = subprocess.check_output(["zstd", "-dcf", sink], cwd=weir.folder, text=True)
    assert text.split() == ["x,pad"] + [f"{x},{pad * 600}" for pad in "ab" for x in range(count)]


@pytest.mark.parametrize("threads", [1, 3])
def test_long_output_from_small_groups_fits(weir, data, threads):
    query = "SELECT repeat('x', 500), k FROM s [RANGE 70000 SLIDE 70000] WHERE t < 70000 GROUP BY k"
    run_limited(weir, stream(data) + query, "--threads", threads, status=0, limit_mib=32)


def test_buffers_that_take_most_are_pointed_out(weir, data):
    sql = stream(data) + "SELECT repeat('x', 20000), k FROM s [RANGE 50000 SLIDE 50000] WHERE t < "
    message = run_limited(weir, sql + "50000 GROUP BY k", "--threads", 1, limit_mib=32)
    assert "'window aggregate by k' holds" in message
    assert "--batch-rows" in message
    run_limited(weir, sql + "2500 GROUP BY k", "--batch-rows", 50, status=0, limit_mib=32)


def test_text_that_is_written_early_stops_at_the_first_bad_row(weir, data):
    sql = stream(data) + "SELECT t, repeat('x', 300), 1 / (t - 30000) FROM s"
    done = weir.run(sql, "--threads", 4, "--memory-limit", "16MiB", status=1)
    assert [line.split(",")[0] for line in done.stdout.splitlines()[1:]] == [
        *map(str, range(30000))
    ]


def test_short_records_with_many_columns_fit(weir):
    weir.write("in.jsonl", "".join(f'{{"c{n % 300}":"a"}}\n' for n in range(25_000)))
    columns = ", ".join(f"c{n} TEXT" for n in range(300))
    sql = f"CREATE STREAM r ({columns}) WITH (path = 'in.jsonl'); SELECT * FROM r"
    run_limited(weir, sql, "--threads", 8, status=0, limit_mib=32)


def test_compressed_sinks_gather_less_when_memory_is_short(weir, data):
    query = "SELECT repeat('x', 40) FROM s"
    sinks = (f"CREATE SINK o{n} WITH (path = '{n}.csv.zst') AS {query};" for n in range(4))
    run_limited(weir, stream(data) + "".join(sinks), "--threads", 16, status=0, limit_mib=48)


def test_a_limit_beyond_the_machine_is_warned_of(weir):
    assert "kernel may kill" in weir.run("SELECT 1", "--memory-limit", "9999Ti").stderr


def test_long_records_name_their_source(weir):
    weir.write("long.jsonl", f'{{"s": "{"x" * 9_000_000}"}}\n')
    sql = "CREATE STREAM r (s TEXT) WITH (path = 'long.jsonl'); SELECT s, s AS again FROM r"
    assert "too small for the buffers" in run_limited(weir, sql)


def test_a_sample_that_does_not_fit_names_its_input(weir):
    weir.write("long.csv", "s\n" + "x" * 12_000_000 + "\n")
    assert "the sample of 'long.csv'" in run_limited(weir, "SELECT * FROM 'long.csv'", limit_mib=8)


def test_the_window_of_an_archive_counts(weir):
    packed = subprocess.run(
        ["zstd", "--long=27"], input=b"n\n" + b"1\n" * 200_000, capture_output=True, check=True
    )
    weir.write("in.csv.zst", packed.stdout)
    assert "zstd window" in run_limited(weir, "SELECT count(*) FROM 'in.csv.zst'")


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*) FROM 'in.csv' WHERE s ~ '^(a|b)*$'",
        "CREATE STREAM r WITH (path = 'in.csv', format = 'regex', pattern = '^(?<c>a|b|s)*$');"
        "SELECT count(c) FROM r",
    ],
)
def test_the_stack_of_a_regular_expression_counts(weir, query):
    weir.write("in.csv", "s\n" + "ab" * 70_000 + "\n")
    run_limited(weir, query, "--threads", 1, status=0, limit_mib=32)
    assert "limit" in run_limited(weir, query, "--threads", 1, status=None, limit_mib=6)


def test_the_table_on_a_terminal_is_named(weir, data):
    sql = stream(data, more=", PRIMARY KEY (t)") + "SELECT repeat(s, 20) FROM s EMIT CHANGES"
    with Terminal(weir, "run", "-q", "-c", sql, "--memory-limit", "16MiB") as terminal:
        assert "With --format csv" in terminal.rest(1)


def test_the_last_checkpoint_stays_good(weir, data):
    sql = stream(data) + "CREATE SINK o WITH (path = 'o.csv') AS SELECT t FROM s WHERE t % 9 = 0;"
    sql += "CREATE SINK n WITH (path = 'n.csv') AS SELECT count(DISTINCT s) n FROM s"
    options = ["--state", "state", "--checkpoint-every", "40000 rows", "--stats", "stats.json"]
    assert "count(DISTINCT s)" in run_limited(weir, sql, *options)

    before = {path: path.read_bytes() for path in (weir.folder / "state").iterdir()}
    assert "in restoring 'aggregate'" in run_limited(weir, sql, *options, limit_mib=6)
    assert {path: path.read_bytes() for path in (weir.folder / "state").iterdir()} == before

    run_limited(weir, sql, *options, "--stop-after", 0, status=0)
    assert json.loads(weir.read("stats.json"))["rows_in"] >= 40_000
    run_limited(weir, sql, *options, status=0, limit_mib=80)
    assert weir.read("n.csv") == f"n\n{ROWS}\n"
    assert weir.read("o.csv").split() == ["t", *map(str, range(0, ROWS, 9))]


@pytest.mark.skipif(IS_SANITIZED, reason="sanitizers reserve terabytes of addresses")
def test_the_operator_is_named_when_the_system_refuses_first(weir, data):
    sql = stream(data) + "SELECT repeat(s, 20) r FROM s ORDER BY r"
    command = ["prlimit", "--as=80000000", PROGRAM, "run", "-c", sql, "--threads", "1"]
    done = subprocess.run(command, capture_output=True, timeout=PATIENCE_S, check=False)
    message = weir.result(done.returncode, done.stdout, done.stderr, 1).stderr
    assert "the system has no more, and 'sort' holds" in message
