"""However an input's bytes arrive (compressed, paced, through pipes), the rows are the same."""

import gzip
import json
import os
import resource
import subprocess
import threading

import pytest

from harness import PROGRAM

STREAM = "CREATE STREAM s (t BIGINT, v TEXT, WATERMARK FOR t SLACK 0) WITH (path = '{}'{});"
WINDOWS = "SELECT window_start, count(*), sum(length(v)) FROM s [RANGE 1000 SLIDE 1000]"


def cell(t):
    return "x" * (200_000 if t % 50_021 == 7 else t % 9) + "\n" * (t % 100 == 0) + "y"


def table(times):
    return "t,v\n" + "".join(f'{t},"{cell(t)}"\n' for t in times)


def expected_windows(count):
    return [
        (str(start), "1000", str(sum(len(cell(t)) for t in range(start, start + 1000))))
        for start in range(0, count, 1000)
    ]


def pack(text):
    return gzip.compress(text.encode(), compresslevel=1)


@pytest.mark.threaded
@pytest.mark.parametrize("threads", [1, 2, 5])
def test_a_large_archive_is_decoded_ahead_of_the_parsing(weir, threads):
    weir.write("in.csv.gz", pack(table(range(400_000))))
    rows = weir.rows(STREAM.format("in.csv.gz", "") + WINDOWS, "--threads", threads)
    assert rows == expected_windows(400_000)


@pytest.mark.threaded
def test_a_glob_may_mix_plain_compressed_and_encoded_files_that_take_turns(weir):
    for n in range(12):
        text = table(range(n, 240_000, 12))
        data = [text.encode(), pack(text), text.encode("utf-16")][n % 3]
        weir.write(f"in/{n}.csv", data)
    result = weir.run(STREAM.format("in/*", "") + WINDOWS, "--threads", 3)
    assert (result.rows, result.rejects) == (expected_windows(240_000), [])


@pytest.mark.parametrize("path", ["in.gz", "-"])
@pytest.mark.parametrize("count", [100, 100_000])
def test_a_truncated_archive_fails_after_its_whole_rows(weir, path, count):
    data = pack("n\n" + "".join(f"{n}\n" for n in range(count)))
    cut = weir.write("in.gz", data[: len(data) * 3 // 4]).read_bytes()
    sql = f"CREATE STREAM s (n BIGINT) WITH (path = '{path}'); SELECT n FROM s"
    result = weir.run(sql, "--on-error", "skip", stdin=cut, status=1)
    assert len(result.rows) > count // 2
    assert result.rows == [(str(n),) for n in range(len(result.rows))]
    assert f"line {len(result.rows) + 2}" in result.stderr


@pytest.mark.parametrize("name", ["in.csv", "in.csv.gz"])
def test_a_small_file_is_sampled_whole(weir, name):
    text = "v\n" + "1\n" * 200_000 + "0.5\n" + "1\n" * 700_000
    weir.write(name, pack(text) if "gz" in name else text)
    assert weir.rows(f"SELECT sum(v) FROM '{name}'") == [("900000.5",)]


def test_an_archive_is_sampled_at_its_end_too(weir):
    weir.write("in.csv.gz", pack("v\n" + "1\n" * 2_000_000 + "0.5\n"))
    assert weir.rows("SELECT sum(v) FROM 'in.csv.gz'") == [("2000000.5",)]


@pytest.mark.parametrize("suffix", ["csv", "csv.gz"])
def test_a_glob_of_10000_files_needs_few_open_ones(weir, suffix):
    folder = weir.folder / "in"
    folder.mkdir()
    for n in range(10_000):
        text = f"t,v\n{n},y\n{n + 10_000},y\n"
        (folder / f"{n}.{suffix}").write_bytes(pack(text) if "gz" in suffix else text.encode())
    done = subprocess.run(
        [PROGRAM, "run", "-c", STREAM.format("in/*", "") + WINDOWS, "--memory-limit", "200MB"],
        cwd=weir.folder,
        capture_output=True,
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024)),
    )
    rows = weir.result(done.returncode, done.stdout, done.stderr, 0).rows
    assert rows == [(str(start), "1000", "1000") for start in range(0, 20_000, 1000)]


def test_notes_on_the_files_of_a_glob_are_few(weir):
    for n in range(20):
        weir.write(f"{n}.csv", "name\ncafé\n".encode("cp1252"))
    result = weir.run("SELECT DISTINCT name FROM '*.csv'")
    assert result.rows == [("café",)]
    assert result.stderr.count("Windows-1252") == 3
    assert "Further warnings" in result.stderr


def test_a_long_line_may_trickle_through_a_pipe(weir):
    sql = "CREATE STREAM s (v TEXT) WITH (path = '-'); SELECT length(v) AS n FROM s"
    with weir.live(sql) as live:
        live.send("v")
        for _ in range(2500):
            live.send("x" * 4000, end="")
        live.send("", "y")
        assert live.receive(3) == ["n", "10000000", "1"]


@pytest.mark.parametrize("columns", ["(n BIGINT)", ""])
def test_named_pipes_may_be_opened_in_any_order(weir, columns):
    paths = [weir.folder / "b", weir.folder / "a"]
    for path in paths:
        os.mkfifo(path)

    def write():
        with paths[0].open("w") as b, paths[1].open("w") as a:
            print("n\n1", file=a, flush=True)
            print("n\n2", file=b, flush=True)

    writer = threading.Thread(target=write, daemon=True)
    writer.start()
    streams = "".join(f"CREATE STREAM {n} {columns} WITH (path = '{n}');" for n in "ab")
    rows = weir.rows(streams + "SELECT n FROM a UNION ALL SELECT n FROM b")
    writer.join()
    assert sorted(rows) == [("1",), ("2",)]


@pytest.mark.parametrize("pace", ["rate = 2000000", "replay = 1e9"])
@pytest.mark.parametrize("format", ["csv", "json"])
def test_a_pace_changes_no_row(weir, pace, format):
    for n in range(3):
        times = range(n, 30_000, 3)
        rows = [{"t": t, "v": cell(t)} for t in times]
        weir.write(f"{n}.{format}", table(times) if format == "csv" else json.dumps(rows))
    sql = STREAM.format(f"*.{format}", f", {pace}").replace("TEXT,", "TEXT, ts AS to_timestamp(t),")
    result = weir.run(sql + WINDOWS)
    assert (result.rows, result.rejects) == (expected_windows(30_000), [])


def test_a_replay_interleaves_the_files_of_a_glob(weir):
    weir.write("a.csv", "ts,n\n2024-03-01T00:00,1\n2024-03-01T00:02,3\n2025-01-01T00:00,5\n")
    weir.write("b.csv", "ts,n\n2024-03-01T00:01,2\n2024-03-01T00:03,4\n2026-01-01T00:00,6\n")
    sql = "CREATE STREAM s WITH (path = '?.csv', replay = 3000); SELECT n FROM s"
    with weir.live(sql) as live:
        assert sorted(live.receive(5)[1:]) == ["1", "2", "3", "4"]
        assert live.is_silent()
        assert "2025-01-01T00:00:00Z" in live.stderr


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ("(n BIGINT) WITH (path = 'a.csv', rate = 0)", "above 0"),
        ("(n BIGINT) WITH (path = 'a.csv', rate = 'fast')", "rows a second"),
        ("(n BIGINT) WITH (path = 'a.csv', rate = 1, replay = 1)", "both"),
        ("(n BIGINT) WITH (path = 'a.csv', replay = 1)", "no TIMESTAMP"),
        ("(a DATE, b DATE) WITH (path = 'a.csv', replay = 1)", "WATERMARK"),
        ("(n BIGINT) WITH (path = 'a.csv', folow = true)", "'follow'"),
    ],
)
def test_refuses_a_pace_that_has_no_meaning(weir, declaration, message):
    weir.write("a.csv", "n,a,b\n1,,\n")
    assert message in weir.run(f"CREATE STREAM s {declaration}; SELECT * FROM s", status=2).stderr


@pytest.mark.parametrize("batch_rows", [7, 2048])
def test_no_row_follows_a_bad_one_out_of_an_unnest(weir, batch_rows):
    weir.write("in.csv", "t\n" + "".join(f"{t}\n" for t in range(3000)))
    sql = "SELECT 1 / (t - 1000) FROM 'in.csv', unnest(string_split('a,b,c,d,e', ',')) x(u)"
    assert len(weir.run(sql, "--batch-rows", batch_rows, status=1).rows) == 5000


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "\ufeffTitle\r\n\r\nn;v\r\n12345;x\r\n"),
        ("a.jsonl", '\ufeff{"n":12345,"v":"x"}\r\n'),
        ("a.json", '\ufeff[\r\n{"n":12345,"v":"x"}]'),
    ],
)
def test_a_paced_file_starts_where_an_unpaced_one_does(weir, name, text):
    weir.write(name, text)
    sql = f"CREATE STREAM s WITH (path = '{name}', rate = 1000); SELECT n, v FROM s"
    assert weir.rows(sql) == [("12345", "x")]


def test_a_sink_does_not_overwrite_the_input_of_an_earlier_statement(weir):
    weir.write("in.csv", "n\n1\n")
    gone = weir.write("gone.csv", "n\n1\n")
    with weir.start() as shell:
        for name in "in", "gone":
            shell.send(f"CREATE STREAM s_{name} WITH (path = '{name}.csv');")
        shell.send("SELECT 1 AS one;")
        shell.receive(2)
        gone.unlink()
        shell.send("CREATE SINK k WITH (path = 'in.csv') AS SELECT 1 AS z;")
        assert "is an input" in shell.finish(2).stderr
    assert weir.read("in.csv") == "n\n1\n"
