"""A source's promises: how they are declared and read, and which rows break them."""

import gzip
import json
import os
import random
from collections import Counter, OrderedDict

import pytest

SEEDS = range(int(os.environ.get("WEIR_PROMISE_SEEDS", "2")))
KEPT = 65536
SUMS = "SELECT k, sum(v) FROM s GROUP BY k"
WAYS = [("--threads", 1), ("--threads", 3, "--batch-rows", 7)]


def stream(columns, path="in.csv", options=""):
    return f"CREATE STREAM s ({columns}) WITH (path = '{path}'{options});"


def late_lines(result):
    return sorted(reject["line"] for reject in result.rejects if reject["reason"] == "late")


def as_csv(names, items, delimiter=","):
    """A tuple is a row, and a dictionary a punctuation. The first is on line 2."""
    return "".join(
        f"#punctuation {json.dumps(item)}\n"
        if isinstance(item, dict)
        else delimiter.join("" if cell is None else str(cell) for cell in item) + "\n"
        for item in [names, *items]
    )


def as_jsonl(names, items):
    return "\n" + "".join(
        json.dumps(
            {"$punctuation": item}
            if isinstance(item, dict)
            else dict(zip(names, item, strict=True))
        )
        + "\n"
        for item in items
    )


# ---- Declaring


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ("STREAM s (k TEXT, UNIQUE (kk))", "Did you mean"),
        ("STREAM s (k TEXT, UNIQUE (k, K))", "twice"),
        ("STREAM s (k JSON, PUNCTUATED ON (k))", "which is JSON"),
        ("STREAM s (k TEXT, PUNCTUATED ON k)", "in parentheses"),
        ("STREAM s (k TEXT, PUNCTUATED (k))", "expected ON"),
        ("STREAM s (k TEXT, CLUSTERED ON (k) SLACK 5 SECONDS)", "SLACK 10 ROWS"),
        ("STREAM s (k TEXT, CLUSTERED ON (k) SLACK -1 ROWS)", "cannot be negative"),
        ("STREAM s (v INT, WATERMARK FOR v PUNCTUATED SLACK 1)", "so it has no SLACK"),
        ("STREAM s (v INT, WATERMARK FOR v MAX JUMP 1 PUNCTUATED)", "so it has no MAX JUMP"),
        ("TABLE s (k TEXT UNIQUE)", "write PRIMARY KEY"),
        ("TABLE s (k TEXT, PUNCTUATED ON (k))", "CREATE STREAM"),
        (
            f"STREAM s ({', '.join(f'c{i} AS {i}' for i in range(17))},"
            f" UNIQUE ({', '.join(f'c{i}' for i in range(17))}))",
            "at most 16 columns",
        ),
    ],
)
def test_a_declaration_that_cannot_hold_is_refused(weir, declared, message):
    weir.write("in.csv", "k,v\na,1\n")
    sql = f"CREATE {declared} WITH (path = 'in.csv'); SELECT * FROM s"
    assert message in weir.command("explain", "-c", sql, status=2).stderr


def test_a_bracket_cannot_be_punctuated(weir):
    sql = "SELECT count(*) FROM stdin [RANGE 5 SLIDE 5 WATTR t PUNCTUATED]"
    assert "WATERMARK FOR ts PUNCTUATED" in weir.command("explain", "-c", sql, status=2).stderr


@pytest.mark.parametrize(
    ("path", "options", "text"),
    [
        ("in.txt", ", format = 'lines'", "a\n"),
        ("in.txt", ", format = 'debezium'", "{}\n"),
        ("in.xml", "", "<a><b k='1'/></a>"),
        ("in.txt", "", "k=1 v=2\nk=2 v=3\n"),
    ],
)
def test_formats_that_cannot_carry_punctuations(weir, path, options, text):
    weir.write(path, text)
    result = weir.run(stream("k TEXT, v INT, PUNCTUATED ON (k)", path, options) + SUMS, status=2)
    assert "only CSV, TSV and JSON can carry punctuations" in result.stderr


def test_a_declaration_costs_nothing_until_it_is_used(weir):
    weir.write("in.csv", "k,v\na,1\na,bad\n")
    declared = stream("k TEXT UNIQUE, v INT, CLUSTERED ON (v) SLACK 1 ROW")
    plan = weir.explain(declared + "SELECT k FROM s")
    assert "UNIQUE (k); CLUSTERED ON (v) SLACK 1 ROW" in plan
    assert "holds" not in plan
    assert weir.rows(declared + "SELECT k FROM s") == [("a",), ("a",)]
    plan = weir.explain(declared + SUMS)
    assert "holds: the latest 65,536 promises of UNIQUE (k) (bounded)" in plan


# ---- Reading

ITEMS = [{"k": "z"}, ("a", 1), {"k": 'a"'}, ("b", 2), {"k": ["a"]}, ("a", 3), ("z", 4), ("b", 5)]
NAMES = ("k", "v")


@pytest.mark.parametrize(
    ("path", "data"),
    [
        ("in.csv", as_csv(NAMES, ITEMS)),
        ("in.csv", as_csv(NAMES, ITEMS, ";").replace("\n", "\r\n")),
        ("in.tsv", as_csv(NAMES, ITEMS, "\t")),
        ("in.csv.gz", gzip.compress(as_csv(NAMES, ITEMS).encode(), mtime=0)),
        ("in.csv", '\ufeff#punctuation {"k": "z"}\n' + as_csv(NAMES, ITEMS[1:])),
        ("-", '#punctuation {"k": "z"}\n' + as_csv(NAMES, ITEMS[1:])),
        ("in.jsonl", as_jsonl(NAMES, ITEMS)),
        ("in.json", "[" + as_jsonl(NAMES, ITEMS).rstrip().replace("}\n", "},\n") + "]"),
    ],
    ids=["csv", "semicolons", "tsv", "gzip", "above", "pipe", "jsonl", "array"],
)
def test_punctuations_are_no_rows(weir, path, data):
    weir.write(path, data)
    sql = stream("n AS row_seq(), PUNCTUATED ON (k)", path) + "SELECT k, max(n) FROM s GROUP BY k"
    result = weir.run(sql, stdin=data)
    assert sorted(result.rows) == [("a", "0"), ("b", "4")]
    assert late_lines(result) == [7, 8]
    assert result.rejects[0]["detail"] == "it breaks PUNCTUATED ON (k)"


def test_punctuations_among_a_title_and_totals(weir):
    lines = [
        "Sales",
        "",
        '#punctuation {"k": "z"}',
        "k,v",
        "a,1",
        "z,2",
        "Total,3",
        "#punctuation {}",
    ]
    weir.write("in.csv", "\n".join(lines) + "\n")
    result = weir.run(stream("PUNCTUATED ON (k)", options=", tidy = true") + SUMS)
    assert (result.rows, late_lines(result)) == ([("a", "1")], [6])


def test_a_quoted_cell_holds_no_punctuation(weir):
    weir.write("in.csv", 'k,v\n"x\n#punctuation {}\n",1\n"#punctuation {}",2\nb,3\n')
    rows = weir.rows(stream("PUNCTUATED ON (k)") + SUMS)
    assert sorted(rows) == [("#punctuation {}", "2"), ("b", "3"), ("x\n#punctuation {}\n", "1")]
    assert weir.run("SELECT k FROM 'in.csv'").stderr == ""


def test_punctuations_are_no_part_of_the_row_above(weir):
    weir.write("in.csv", as_csv(NAMES, [("a", 0), *({"k": f"k{i}"} for i in range(200)), ("b", 1)]))
    sql = stream("PUNCTUATED ON (k)") + "SELECT 1 / v FROM s"
    result = weir.run(sql, "--max-record-size", "1KiB", status=1)
    assert "in the row 'a,0'" in result.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"$punctuation": {"k": }}', "is not JSON"),
        ('{"k": "a", "$punctuation": {}}', "'k'"),
        ('{"$punctuation": {"kk": "a"}}', "'kk'"),
        ('{"$punctuation": {"v": 1.5}}', "never rounded"),
    ],
)
def test_a_malformed_punctuation_is_a_malformed_row(weir, line, message):
    weir.write("in.jsonl", f'{{"k": "a", "v": 1}}\n{line}\n{{"k": "b", "v": 2}}\n')
    sql = stream("k TEXT, v INT, PUNCTUATED ON (k, v)", "in.jsonl") + "SELECT k FROM s"
    stopped = weir.run(sql, status=1)
    assert stopped.rows == [("a",)]
    assert message in stopped.stderr
    assert "'in.jsonl', line 2" in stopped.stderr
    skipped = weir.run(sql, "--on-error", "skip")
    assert (skipped.rows, skipped.reasons) == ([("a",), ("b",)], {"malformed": 1})


@pytest.mark.parametrize("line", [1, 3])
def test_a_punctuation_has_the_size_limit_of_a_row(weir, line):
    lines = ["k,v", "a,1", "b,2"]
    lines.insert(line - 1, f'#punctuation {{"k": "{"x" * 2000}"}}')
    weir.write("in.csv", "\n".join(lines) + "\n")
    sql = stream("k TEXT, v INT, PUNCTUATED ON (k)") + SUMS
    result = weir.run(sql, "--max-record-size", "1KiB", status=1)
    assert "max_record_size" in result.stderr
    assert f"line {line}" in result.stderr


def test_a_column_that_no_query_reads_may_be_spelled_as_its_rows_are(weir):
    weir.write(
        "in.csv", as_csv(("d", "v"), [("13/02/2024", 1), {"d": "01/02/2024"}, ("01/02/2024", 2)])
    )
    declared = stream("d DATE, v INT, PUNCTUATED ON (d)")
    assert weir.rows(declared + "SELECT v FROM s") == [("1",), ("2",)]
    assert late_lines(weir.run(declared + "SELECT d, sum(v) FROM s GROUP BY d")) == [4]


@pytest.mark.parametrize("declared", ["PUNCTUATED ON (k)", "UNIQUE (k), PUNCTUATED ON (k)"])
def test_only_promises_before_a_bad_row_go_on(weir, declared):
    weir.write(
        "in.csv", as_csv(NAMES, [("a", 1), {"k": "a"}, ("b", "bad"), ("c", 1), {"k": ["b", "c"]}])
    )
    assert weir.run(stream(f"k TEXT, v INT, {declared}") + SUMS, status=1).rows == [("a", "1")]


def test_one_that_no_declaration_covers_is_passed_over(weir):
    weir.write("in.csv", as_csv(NAMES, [("a", 1), {"k": "a", "v": 1}, {"v": 1}, ("a", 1)]))
    result = weir.run(stream("PUNCTUATED ON (k)") + SUMS)
    assert result.rows == [("a", "2")]
    assert result.stderr.count("Passed over") == 1
    assert "line 3 of 'in.csv'" in result.stderr
    assert "PUNCTUATED ON (k, v)" in result.stderr


def test_undeclared_punctuations_are_data(weir):
    for name in "ab":
        weir.write(f"{name}.jsonl", as_jsonl(NAMES, [("a", 1), {"k": "a"}]))
    result = weir.run("SELECT count(*) FROM '*.jsonl'")
    assert result.rows == [("4",)]
    assert result.stderr.count("declare the stream PUNCTUATED ON (k)") == 1


@pytest.mark.parametrize(("path", "spell"), [("s.csv", as_csv), ("s.jsonl", as_jsonl)])
def test_describe_and_profile(weir, path, spell):
    items = [{"k": "z"}, ("a", 1, 1), {"v": 0, "k": "a"}, {"t": {"lt": 1}}, ("b", 2, 2)]
    above = '#punctuation {"k": "y"}\n' if spell is as_csv else ""
    weir.write(path, above + spell(("k", "v", "t"), items))
    declared = weir.command("describe", path).stdout
    assert "  t BIGINT,\n  PUNCTUATED ON (v, k),\n  PUNCTUATED ON (t)\n)" in declared
    result = weir.run(declared + "SELECT * FROM s")
    assert (result.rows, result.stderr) == ([("a", "1", "1"), ("b", "2", "2")], "")
    profile = weir.command("profile", path, "--time", "t")
    assert "malformed" not in profile.stdout + profile.stderr
    assert "punctuation" not in profile.stderr


def test_a_replay_does_not_hold_a_punctuation_for_the_next_row(weir):
    weir.write(
        "in.csv",
        as_csv(("t", "k", "v"), [("2024-01-01", "a", 1), {"k": "a"}, ("2025-01-01", "b", 2)]),
    )
    with weir.live(stream("PUNCTUATED ON (k)", options=", replay = 1") + SUMS) as live:
        assert live.receive(2) == ["k,sum", "a,1"]


def test_a_followed_file_is_punctuated(weir):
    path = weir.write("in.csv", '#punctuation {"k": "z"}\n')
    with weir.live(
        stream("k TEXT, v INT, PUNCTUATED ON (k)", options=", follow = true") + SUMS
    ) as live:
        with path.open("a") as file:
            file.write('k,v\nz,1\na,2\n#punctuation {"k": ["a",')
            file.flush()
            file.write(' "z"]}\n')
        assert live.receive(2) == ["k,sum", "a,2"]


# ---- Lateness


def holds(pattern, value):
    if not isinstance(pattern, dict):
        return value in pattern if isinstance(pattern, list) else value == pattern
    return value is not None and pattern.get("ge", value) <= value < pattern.get("lt", value + 1)


def random_items(rng):
    def term(near):
        low = near + rng.randrange(-6, 1)
        return rng.choice(
            [low, None, [low, low - 2], [], {"ge": low - 2, "lt": low}, {"lt": low - 4}]
        )

    for at in range(1500):
        near = at // 10
        if rng.random() < 0.1:
            yield {"a": term(near)} | ({"b": term(5)} if rng.random() < 0.8 else {})
        else:
            yield (near + rng.randrange(-5, 4) if rng.random() < 0.97 else None, rng.randrange(5))


def check_against(weir, sql, items, late):
    kept = Counter(x for at, x in enumerate(items, 2) if isinstance(x, tuple) and at not in late)
    expected = Counter(
        (*(None if x is None else str(x) for x in row), str(n)) for row, n in kept.items()
    )
    assert late
    for way in WAYS:
        result = weir.run(sql + "SELECT a, b, count(*) FROM s GROUP BY a, b", *way)
        assert late_lines(result) == sorted(late)
        assert Counter(result.rows) == expected


@pytest.mark.threaded
@pytest.mark.parametrize("seed", SEEDS)
def test_rows_that_match_an_earlier_punctuation_are_late(weir, seed):
    items = list(random_items(random.Random(seed)))
    promised, late = [], set()
    for line, item in enumerate(items, 2):
        if isinstance(item, dict):
            promised.append(item)
        elif any(all(holds(x, item[name == "b"]) for name, x in each.items()) for each in promised):
            late.add(line)
    path, spell = ("in.jsonl", as_jsonl) if seed % 2 else ("in.csv", as_csv)
    weir.write(path, spell(("a", "b"), items))
    check_against(weir, stream("a INT, b INT, PUNCTUATED ON (a, b)", path), items, late)


@pytest.mark.threaded
@pytest.mark.parametrize("seed", SEEDS)
def test_a_clustered_key_is_complete_once_enough_others_follow(weir, seed):
    rng = random.Random(seed)
    items = [item for item in random_items(rng) if isinstance(item, tuple)]
    slack = rng.choice([0, 5, 30])
    latest, complete, late = OrderedDict(), set(), set()
    for line, (key, _) in enumerate(items, 2):
        if key in complete:
            late.add(line)
        else:
            latest[key] = line
            latest.move_to_end(key)
        if latest and line - next(iter(latest.values())) > slack:
            complete.add(latest.popitem(last=False)[0])
    weir.write("in.csv", as_csv(("a", "b"), items))
    check_against(weir, stream(f"a INT, b INT, CLUSTERED ON (a) SLACK {slack} ROWS"), items, late)


def test_null_is_not_unique(weir):
    items = [(1, 1), (1, None), (None, 1), (1, None), (1, 2), (1, 1), (None, 1)]
    weir.write("in.csv", as_csv(("a", "b"), items))
    check_against(weir, stream("UNIQUE (a, b)"), items, {7})


def test_a_malformed_key_is_no_key(weir):
    weir.write("in.csv", "x,v\n,1\nbad,2\nbad,3\n,4\n1,5\n,6\n")
    sql = stream("x INT, v INT, k AS x + 1, CLUSTERED ON (k)") + SUMS
    result = weir.run(sql, "--on-error", "skip")
    assert (Counter(result.rows), late_lines(result)) == (Counter([(None, "5"), ("2", "5")]), [7])


@pytest.mark.parametrize(
    ("declared", "extra"), [("UNIQUE (k)", 0), ("CLUSTERED ON (k)", 1), ("PUNCTUATED ON (k)", 0)]
)
def test_only_the_latest_promises_are_remembered(weir, declared, extra):
    """The first key has just been forgotten, and the second has not."""
    line = '#punctuation {{"k":{}}}\n' if declared.startswith("P") else "{}\n"
    text = "".join(line.format(2 * key) for key in range(KEPT + 1 + extra))
    weir.write("in.csv", f"k\n{text}2\n0\n")
    sql = stream(f"k INT, {declared}") + "SELECT k FROM s GROUP BY k HAVING count(*) = 0"
    assert late_lines(weir.run(sql)) == [KEPT + 3 + extra]


def test_each_file_has_its_own_promises(weir):
    weir.write("a.csv", as_csv(NAMES, [("a", 1), {}, ("c", 2)]))
    weir.write("b.csv", as_csv(NAMES, [("b", 3), {"k": "z"}, ("b", 4)]))
    weir.write("c.csv", as_csv(NAMES, [("z", 5)]))
    result = weir.run(stream("PUNCTUATED ON (k)", "?.csv") + SUMS)
    assert sorted(result.rows) == [("a", "1"), ("b", "7"), ("z", "5")]
    assert [(x["source"], x["line"]) for x in result.rejects] == [("a.csv", 4)]


def test_an_empty_pattern_ends_everything(weir):
    sql = stream("k TEXT, v INT, CLUSTERED ON (k), PUNCTUATED ON (v)", "-") + SUMS
    with weir.live(sql) as live:
        live.send("k,v", "a,1", "#punctuation {}")
        assert live.receive(2) == ["k,sum", "a,1"]
        live.send("b,2")
        assert live.finish().reasons == {"late": 1}


@pytest.mark.parametrize("path", ["in.csv", "-"])
def test_promises_outlast_the_end_of_a_held_input(weir, path):
    sql = stream("k TEXT, v INT, UNIQUE (k)", path) + SUMS
    file, rows = weir.write("in.csv", "k,v\n"), []
    for more in ["a,1\n", "", "a,2\nb,3\n"]:
        with file.open("a") as out:
            out.write(more)
        rows += weir.rows(sql, "--state", "job", "--at-end", "hold", stdin="k,v\n" + more)
    assert rows == [("a", "1"), ("b", "3")]


def test_an_edited_script_keeps_the_promises_that_it_still_declares(weir):
    weir.write("in.csv", "k,v\n1,a\n2,b\n1,a\n")
    sink = "CREATE SINK {0} WITH (path = '{0}.csv') AS SELECT DISTINCT {1} FROM s;"
    before = (
        stream("UNIQUE (k, v), n AS k + 1, UNIQUE (n)")
        + sink.format("x", "k, v")
        + sink.format("y", "n")
    )
    weir.run(before, "--state", "job", "--stop-after", 2)
    after = stream("UNIQUE (v, k)") + sink.format("x", "k, v")
    assert late_lines(weir.run(after, "--state", "job", "--reset-changed")) == [4]


def test_a_function_of_a_time_has_both_its_watermark_and_its_promises(weir):
    declared = "t TIMESTAMP, day AS t::DATE, WATERMARK FOR t SLACK 2 DAYS, PUNCTUATED ON (day)"
    with weir.live(stream(declared, "-") + "SELECT day, count(*) AS n FROM s GROUP BY day") as live:
        live.send("t", "2024-01-01 10:00", "2024-01-04 10:00")
        assert live.receive(2) == ["day,n", "2024-01-01,1"]
        live.send('#punctuation {"day": "2024-01-04"}')
        assert live.receive() == ["2024-01-04,1"]


def test_touching_ranges_add_up(weir):
    declared = stream("t TIMESTAMP, day AS t::DATE, PUNCTUATED ON (t)", "-")
    with weir.live(declared + "SELECT day, count(*) AS n FROM s GROUP BY day") as live:
        live.send("t", "2024-01-01 10:00")
        live.send('#punctuation {"t": {"ge": "2024-01-01 12:00", "lt": "2024-01-02 00:00"}}')
        live.send('#punctuation {"t": {"ge": "2024-01-01 00:00", "lt": "2024-01-01 12:00"}}')
        assert live.receive(2) == ["day,n", "2024-01-01,1"]


# ---- Watermarks

WINDOWS = "SELECT window_end, count(*) AS n FROM s [RANGE 10 SLIDE 10]"


def test_only_punctuations_move_a_punctuated_watermark(weir):
    with weir.live(stream("t INT, WATERMARK FOR t PUNCTUATED", "-") + WINDOWS) as live:
        live.send("t", "95", "5", '#punctuation {"t": {"ge": 10, "lt": 20}}', "6", "15", "25")
        live.send('#punctuation {"t": {"le": 9}}')
        assert live.receive(2) == ["window_end,n", "10,2"]
        live.send(
            "7", "16", '#punctuation {"t": {"gt": 9, "lt": 18}}', '#punctuation {"t": [19, 18]}'
        )
        assert live.receive() == ["20,2"]
        live.send("#punctuation {}")
        assert live.receive(2) == ["30,1", "100,1"]
        live.send("200")
        result = live.finish()
    assert late_lines(result) == [9, 14]
    assert "SLACK" not in result.stderr


def test_a_punctuated_watermark_is_the_least_of_its_files(weir):
    weir.write("a.csv", as_csv(("t",), [(50,), (1,), {"t": {"lt": 40}}, (2,)]))
    weir.write("b.csv", as_csv(("t",), [(60,), (3,), {"t": {"lt": 10}}, (12,)]))
    result = weir.run(stream("WATERMARK FOR t PUNCTUATED", "?.csv") + WINDOWS)
    assert result.rows == [("10", "2"), ("20", "1"), ("60", "1"), ("70", "1")]
    assert [(x["source"], x["line"]) for x in result.rejects] == [("a.csv", 5)]


@pytest.mark.parametrize("way", WAYS)
def test_a_punctuation_raises_an_ordinary_watermark(weir, way):
    items = [(5,), (30,), (6,), {"t": {"ge": 9, "lt": 28}}, (27,), (50,), (33,), (29,)]
    weir.write("in.csv", as_csv(("t",), items))
    declared = stream("WATERMARK FOR t SLACK 20, PUNCTUATED ON (t)")
    result = weir.run(declared + "SELECT t FROM s ORDER BY t", *way)
    assert (result.rows, late_lines(result)) == ([("5",), ("30",), ("33",), ("50",)], [4, 6, 9])
