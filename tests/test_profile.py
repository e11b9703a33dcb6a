"""`weir profile`. What it predicts is checked against the engine, and against a plain model."""

import bisect
import gzip
import json
import os
import pty
import random
import re
import signal
import subprocess
import termios
from datetime import UTC, date, datetime, timedelta
from xml.etree import ElementTree

import pytest

from harness import PROGRAM

START = datetime(2024, 3, 1, tzinfo=UTC)
EPOCH_MS = 1_709_251_200_000

# How each kind of column spells a number of ticks, and the largest step worth trying.
SPELLINGS = {
    "TIMESTAMP": (lambda t: (START + timedelta(microseconds=t)).isoformat(), 10**10),
    "DATE": (lambda t: (date(2024, 3, 1) + timedelta(days=t)).isoformat(), 3),
    "BIGINT": (str, 10**6),
    "epoch": (lambda t: str(EPOCH_MS + t), 10**6),
}


def profile(weir, *args, **options):
    return json.loads(weir.command("profile", *args, "-f", "json", **options).stdout)


def csv(times, header="t"):
    return "".join(f"{line}\n" for line in [header, *times])


def lags(times):
    """Each row's trail and depth."""
    seen = []
    for time in times:
        depth = len(seen) - bisect.bisect_right(seen, time)
        bisect.insort(seen, time)
        yield seen[-1] - time, depth


def refused(weir, path, found, slack, query="SELECT {0} FROM s ORDER BY {0}"):
    """What the engine refuses with the profile's clause, given that slack or, for None, its own."""
    head = found["watermark"].split(" SLACK ")[0]
    parts = [found["declaration"], f"{head} SLACK {slack}" if slack else found["watermark"]]
    stream = f"CREATE STREAM s ({', '.join(filter(None, parts))}) WITH (path = '{path}');"
    query = query.format(head.removeprefix("WATERMARK FOR "))
    return weir.run(stream + query, "--on-error", "skip").reasons


def disordered(rng, step):
    times, now = [], 0
    width, share = rng.choice([1, 5, 400]) * step, rng.choice([0.02, 0.5, 1])
    for _ in range(rng.choice([30, 700, 2500])):
        now += rng.randint(0, step) - (rng.random() < 0.002) * 100 * step
        times.append(now - (rng.random() < share) * int(width * rng.random() ** 3))
    return times


@pytest.mark.parametrize("seed", range(8))
def test_it_predicts_what_order_by_refuses(weir, seed):
    rng = random.Random(seed)
    kind = list(SPELLINGS)[seed % 4]
    spell, step = SPELLINGS[kind]
    step = rng.randint(1, step)
    files = [disordered(rng, step) for _ in range(1 + seed // 4 * 2)]
    for number, times in enumerate(files):
        lines = [f"{spell(time)},1" for time in times]
        for odd in (",1", "1,2,3"):
            lines.insert(rng.randrange(len(lines)), odd)
        weir.write(f"{number}.csv", csv(lines, "t,v"))
    asked = rng.randint(1, 3 * step)
    unit = " microseconds" if kind == "TIMESTAMP" else ""
    found = profile(weir, "*.csv", "--time", "t", "--slack", f"{asked}{unit},137 rows")

    trails, depths = zip(*(lag for times in files for lag in lags(times)), strict=True)
    assert (found["rows"], found["files"]) == (len(trails), len(files))
    assert (found["worst_trail"], found["worst_depth"]) == (max(trails), max(depths))
    for name, lagged, given in (("by_time", trails, asked), ("by_rows", depths, 137)):
        table = [(row["slack"], row["lost"]) for row in found[name]["table"]]
        assert {0, given, max(lagged)} <= {slack for slack, _ in table}
        for slack, lost in table + found[name]["curve"]:
            assert lost == sum(lag > slack for lag in lagged)

    size = f"{7 * step}{unit}"
    always = {"no_time": found["no_time"], "malformed": found["malformed"]}
    assert refused(weir, "*.csv", found, None) == always
    for row in found["by_time"]["table"] + rng.sample(found["by_rows"]["table"], 2):
        assert {"late": 0} | refused(weir, "*.csv", found, row["sql"]) == always | {
            "late": row["lost"]
        }
    for row in rng.sample(found["by_time"]["table"], 2):
        windows = f"SELECT count(*) FROM s [RANGE {size} SLIDE {size}]"
        assert refused(weir, "*.csv", found, row["sql"], windows).get("late", 0) <= row["lost"]


def test_depths_are_exact_far_down(weir):
    times = random.Random(1).sample(range(10**6), 40_000)
    weir.write("in.csv", csv(times))
    depths = sorted(depth for _, depth in lags(times))
    found = profile(weir, "in.csv", "--time", "t")
    assert found["worst_depth"] == depths[-1]
    for slack, lost in found["by_rows"]["curve"]:
        assert lost == len(depths) - bisect.bisect_right(depths, slack)


def test_the_ends_of_bigint_do_not_overflow(weir):
    weir.write("in.csv", csv([2**63 - 1, -(2**63), 0, 2**63 - 2]))
    found = profile(weir, "in.csv", "--time", "t")
    assert (
        found["by_time"]["table"][-1]["lost"] == refused(weir, "in.csv", found, None)["late"] == 2
    )
    assert "No slack keeps every row" in weir.command("profile", "in.csv", "--time", "t").stdout


@pytest.mark.parametrize(
    ("times", "shape"),
    [
        ([5], "in_order"),
        ([1, 1, 2, 3], "in_order"),
        ([i ^ 1 for i in range(200)], "band"),
        ([i - 30 * (i % 50 == 49) for i in range(500)], "band"),  # stragglers
        ([i + 30 * (i % 50 == 9) for i in range(500)], "band"),  # early rows
        ([*range(100)] * 3, "block_sorted"),
        ([i // 50 * 25 + i % 50 for i in range(500)], "block_sorted"),
        ([2] * 100 + [1] * 100 + [3] * 100, "block_sorted"),
        ([*range(100, 0, -1)], "reversed"),
        ([i // 50 * 100 - i for i in range(500)], "band"),  # pages, each newest first
    ],
)
def test_shapes(weir, times, shape):
    found = profile(weir, "-", "--time", "t", stdin=csv(times))
    assert (found["shape"], found["wild_jumps"]) == (shape, None)


@pytest.mark.parametrize("wild_rows", [[0], [2047], [300, 4000]])
def test_wild_jumps_get_a_max_jump(weir, wild_rows):
    rng = random.Random(2)
    times = [EPOCH_MS + 10 * i - rng.randrange(500) for i in range(6000)]
    for row in wild_rows:
        times[row] += 10**11
    weir.write("in.csv", csv(times))
    found = profile(weir, "in.csv", "--time", "t")
    wild = found["wild_jumps"]
    assert (wild["count"], wild["first"]["line"]) == (len(wild_rows), wild_rows[0] + 2)
    assert (found["shape"], found["worst_trail"] > 10**10) == ("band", True)
    assert re.fullmatch(r"WATERMARK FOR t SLACK 4\d0 MAX JUMP 10000", found["watermark"])
    assert refused(weir, "in.csv", found, None) == {}
    for row in wild["table"][:-1:2]:
        slack = f"{row['sql']} MAX JUMP {wild['max_jump']}"
        assert refused(weir, "in.csv", found, slack) == {"late": row["lost"]}


def test_a_gap_is_no_wild_jump(weir):
    found = profile(weir, "-", "--time", "t", stdin=csv([*range(50), *range(10**6, 10**6 + 50)]))
    assert found["wild_jumps"] is None
    assert found["longest_leap"] == {"length": 999951, "time": 10**6, "file": "stdin", "line": 52}


def test_each_key_is_measured_within_its_file(weir):
    rng = random.Random(3)
    keys = [("a", "1"), ("a", None), ("a key of more than twelve bytes", "2")]
    expected = {key: [] for key in keys}
    for name in ("1.csv", "2.csv"):
        rows = [(rng.choice(keys), time) for time in disordered(rng, 10)]
        weir.write(name, csv((f"{t},{k},{n or ''}" for (k, n), t in rows), "t,k,n"))
        for key in keys:
            expected[key] += lags(time for own, time in rows if own == key)
    found = profile(weir, "*.csv", "--time", "t", "--key", "K, n")["keys"]
    assert found["columns"] == ["k", "n"]
    assert {
        tuple(own["key"]): (own["rows"], own["behind"], own["worst_trail"], own["worst_depth"])
        for own in found["each"]
    } == {
        key: (len(lag), sum(trail > 0 for trail, _ in lag), *map(max, zip(*lag, strict=True)))
        for key, lag in expected.items()
    }


def test_a_key_of_another_type_spoils_no_row(weir):
    rows = [f"{i},{'x' if i == 9000 else 7}" for i in range(60_000)]
    weir.write("in.csv", csv(rows, "t,k"))
    found = profile(weir, "in.csv", "--time", "t", "--key", "k")
    assert (found["malformed"], found["keys"]["count"]) == (0, 2)


def test_keys_past_the_limit_are_counted(weir):
    rows = ["9,0"] * 40 + [f"9,{key}" for key in range(1, 253_000)] + ["1,0", "1,252999"]
    weir.write("in.csv", csv(rows, "t,k"))
    text = weir.command("profile", "in.csv", "--time", "t", "--key", "k").stdout
    assert "(the first 250,000 keys): 1 is out of order" in text
    assert re.search(r"at\sleast\s\d+\srows", text)
    assert "Further keys, with 3,001 rows, were not measured" in text


@pytest.mark.parametrize(
    ("values", "declaration", "slack"),
    [
        (["2024-03-01T00:00:02Z", "2024-03-01T00:00:00Z"], "a.b::TIMESTAMP", "2 SECONDS"),
        ([EPOCH_MS + 1500, EPOCH_MS], "a.b::BIGINT", "1500"),
        ([1709251201, 1709251200.75], "to_timestamp(a.b::DOUBLE)", "250 MILLISECONDS"),
    ],
)
def test_a_path_into_json(weir, values, declaration, slack):
    rows = [json.dumps({"a": {"b": value}}) for value in [*values, None, "soon"]]
    weir.write("in.jsonl", "\n".join(rows))
    found = profile(weir, "in.jsonl", "--time", "a.b")
    assert found["declaration"] == f"a_b AS {declaration}"
    assert found["watermark"] == f"WATERMARK FOR a_b SLACK {slack}"
    assert (found["no_time"], found["malformed"]) == (1, 1)
    assert refused(weir, "in.jsonl", found, "0") == {"late": 1, "no_time": 1, "error": 1}


@pytest.mark.parametrize(
    ("values", "args", "declaration", "slack"),
    [
        (["1709251201.5", "1709251200"], [], "t TIMESTAMP", "1.5 SECONDS"),
        (["2024-03-01 12:00", "2024-03-01 10:30", "oops"], [], "t TIMESTAMP", "1.5 HOURS"),
        (["7", "4", "oops"], [], "t BIGINT", "3"),
        (["7", "4"], ["--with", "time_format=epoch_ms"], "t TIMESTAMP", "3 MILLISECONDS"),
        (["7", "4"], ["--with", "header=true", "--with", "delimiter=;"], None, "3"),
    ],
)
def test_a_column_that_needs_declaring(weir, values, args, declaration, slack):
    found = profile(weir, "-", "--time", "t", *args, stdin=csv(values))
    assert found["declaration"] == declaration
    assert found["watermark"] == f"WATERMARK FOR t SLACK {slack}"
    assert found["malformed"] == len(values) - 2


def test_a_duration_suits_an_epoch_column(weir):
    found = profile(
        weir, "-", "--time", "t", "--slack", "1.5s", stdin=csv([EPOCH_MS + 9, EPOCH_MS])
    )
    assert found["tick"] == "millisecond"
    assert found["by_time"]["table"][-1] == {"slack": 1500, "sql": "1500", "delay": 1500, "lost": 0}


def test_archives_and_threads_change_nothing(weir):
    for seed in (1, 2, 3):
        text = weir.command("gen", "trades", "--rows", 9000, "--disorder=2s", "--seed", seed).stdout
        weir.write(f"{seed}.csv", text)
        weir.write(f"{seed}.csv.gz", gzip.compress(text.encode(), 1))
    plain, *others = (
        profile(weir, *args, "--time", "ts", "--key", "symbol") | {"path": 0, "longest_leap": 0}
        for args in (["*.csv"], ["*.gz"], ["*.csv", "--threads", 3, "--batch-rows", 77])
    )
    assert others == [plain, plain]


def test_names_and_paths_stay_text(weir):
    path, time, key = "it's <a>&.csv", 'a"; --\x1b[31m, b', "</text><script>,\uffff"
    header = ",".join('"' + name.replace('"', '""') + '"' for name in (time, key))
    weir.write(path, csv(["5,\x1b[2J", "3,\x1b[2J"], header))
    args = (path, "--time", time, "--key", key)
    found = profile(weir, *args)
    assert (found["path"], found["time"], found["keys"]["columns"]) == (path, time, [key])
    assert refused(weir, "*.csv", found, "1") == {"late": 1}
    assert "\x1b" not in weir.command("profile", *args).stdout


def test_the_svg_stands_alone(weir):
    name = "</text><script>&\uffff\x01"
    weir.write("in.csv", csv([5, 3, 9, 8], name))
    text = weir.command("profile", "in.csv", "--time", name, "-f", "svg").stdout
    picture = ElementTree.fromstring(text)
    tags = {element.tag.split("}")[1] for element in picture.iter()}
    assert tags == {"svg", "title", "style", "rect", "text", "path", "polyline", "circle"}
    assert not re.search(r"href|url\(|@import|nan|inf", text)
    assert "in.csv, by </text><script>&\ufffd\\x01" in picture.itertext()
    assert "SLACK 1 loses 1" in picture.itertext()


def test_the_report(weir):
    rows = [f"2024-03-01T00:00:{second:02},{second % 2}" for second in (1, 0, 3, 2, 9, 4, 11, 12)]
    text = weir.command(
        "profile", "-", "--time", "t", "--key", "k", stdin=csv([*rows, ",0"], "t,k")
    ).stdout
    assert "1 row with a NULL time." in text
    assert "Band disorder: 3 rows (37.5%) trail an earlier one, by up to 5s and 1 row." in text
    assert re.search(r"\n +1 SECOND +1 +1s +12.5%  █+", text)
    assert "By k (2 keys): each key is in order by itself." in text
    assert text.endswith("\n  WATERMARK FOR t SLACK 5 SECONDS\n")


@pytest.mark.parametrize(("width", "no_color"), [(40, ""), (72, "1")])
def test_it_fits_a_terminal(weir, width, no_color):
    weir.write("in.csv", weir.command("gen", "sensors", "--rows", 900, "--disorder", "2s").stdout)
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, width))
    with subprocess.Popen(
        [PROGRAM, "profile", "in.csv", "--time", "ts", "--key", "sensor,site"],
        cwd=weir.folder,
        stdout=terminal,
        env=os.environ | {"TERM": "xterm", "NO_COLOR": no_color},
    ):
        shown = b""
        while not re.search(rb"WATERMARK.*\n", shown):
            shown += os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)
    assert (b"\x1b[" in shown) == (not no_color)
    assert max(map(len, re.sub(r"\x1b\[\d+m", "", shown.decode()).splitlines())) == width


def test_a_signal_shows_what_was_read(weir):
    with weir.start("profile", "-", "--time", "t", "-f", "json") as live:
        # More than the pipe and the sample hold, so most of it has been measured.
        live.send("t,pad", "2,x", *[f"1,{'x' * 1000}"] * 6000)
        live.signal(signal.SIGINT)
        result = live.wait(status=130)
    assert json.loads(result.stdout)["worst_trail"] == 1
    assert "rows read so far" in result.stderr


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("", "profile needs a file"),
        ("in.csv more.csv --time ts", "Put a glob in quotes"),
        ("no.csv --time ts", "'no.csv'"),
        ("in.csv", "needs --time COLUMN\n  Columns of times: 'ts', 'day'.\n  Whole numbers: 'n'."),
        ("- --time tss", "no column 'tss' for --time\n  Did you mean 'ts'.\n  Columns of times"),
        ("in.csv --time name", "'name' does not hold times\n  Columns of times: 'ts'"),
        ("in.csv --time price", "'price' does not hold times"),
        ("in.csv --time ok", "'ok' is BOOLEAN"),
        ("in.csv --time ts --key n,who", "no column 'who' for --key\n  The columns are 'ts', "),
        ("in.csv --time ts --key n,N", "names 'n' twice"),
        ("in.csv --time ts --slack 5", "needs a unit"),
        ("in.csv --time ts --slack=-5s", "'-5s' is not a slack"),
        ("in.csv --time ts --slack 1month", "is not a slack"),
        ("in.csv --time ts --slack 1000001rows", "past the 1000000 rows"),
        ("in.csv --time day --slack 36h", "must be whole days"),
        ("in.csv --time n --slack 5s", "the time is a BIGINT"),
        ("in.csv --time ts -f csv", "table, json or svg"),
        ("in.csv --time ts --with delimeter=,", "Did you mean 'delimiter'"),
        ("in.csv --time ts --rejects in.csv", "in.csv"),
        ("in.csv --time ts --with follow=true", "cannot follow"),
    ],
)
def test_bad_usage(weir, args, message):
    text = "ts,day,n,name,price,ok\n2024-03-01 10:00,2024-03-01,1,a,2.5,true\n"
    weir.write("in.csv", text)
    result = weir.command("profile", *args.split(), stdin=text, status=2)
    assert re.search(message, result.stderr)
    assert (result.stdout, weir.read("in.csv")) == ("", text)


def test_no_rows(weir):
    result = weir.command("profile", "-", "--time", "t", stdin="t,v\n", status=1)
    assert "has no rows to profile" in result.stderr
