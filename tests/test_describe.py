"""weir describe: its statement runs as it stands, and reads the same rows as FROM 'FILE'."""

import gzip
import json
import shlex

import pytest

TRADES = "ts,symbol,price,qty\n2024-03-01T12:00:00Z,A,1.5,007\n"
NAMES = [
    *("select", "from", "order", "watermark", "primary", "unique", "for", "null", "current_date"),
    *("a b", "a.b", 'say "hi"', "it's", "two\nlines", "a\tb", "1st", "größe", "東京", "😀", "“q”"),
    *("--", "/*", "*/", ";", "${x}", "x); SELECT 1; --", "E'", "\\", " spaced "),
]


def check(weir, path, *args, **options):
    """Gives the statement, having run it."""
    statement = weir.command("describe", "--name", "s", *args, "--", path, **options).stdout
    declared = weir.run(statement + "SELECT * FROM s", "-f", "jsonl", **options).stdout
    inferred = weir.run("SELECT * FROM ${f}", "--set", f"f={path}", "-f", "jsonl", **options).stdout
    assert declared == inferred != ""
    assert "\x1b" not in statement
    return statement


def as_csv(names):
    header = ",".join('"' + name.replace('"', '""') + '"' for name in names)
    return f"{header}\n" + (",".join(map(str, range(len(names)))) + "\n") * 2


def as_jsonl(names):
    return json.dumps({name: at for at, name in enumerate(names)}) + "\n"


def test_the_statement(weir):
    weir.write("trades.csv", TRADES)
    comments, statement = weir.command("describe", "trades.csv").stdout.split("CREATE ")
    assert comments.startswith("-- CSV")
    assert statement == (
        "STREAM trades (\n  ts TIMESTAMP,\n  symbol TEXT,\n  price DOUBLE,\n  qty TEXT\n"
        "  -- For windows, add a watermark. To see what slack it needs, run:\n"
        "  --   weir profile trades.csv --time ts\n"
        "  -- , WATERMARK FOR ts SLACK 5 SECONDS\n"
        ") WITH (path = 'trades.csv');\n"
    )


@pytest.mark.parametrize("write", [as_csv, as_jsonl])
@pytest.mark.parametrize(
    "names",
    [NAMES, ["e", "E", "e_2"], ["a", "a", "", "column3"], ["x", "\x1b[2J\r", "\u202e"]],
    ids=["awkward", "letter case", "repeated and empty", "controls"],
)
def test_any_names(weir, write, names):
    weir.write("in", write(names))
    check(weir, "in", *(["--with", "header=true"] if write is as_csv else []))


def test_names_that_differ_only_in_spaces(weir):
    weir.write("in", as_csv(["a", "", " ", "column3"]))
    check(weir, "in", "--with", "header=true")
    weir.write("in", as_jsonl(["a", "a "]))
    assert "name the same column" in weir.command("describe", "in", status=1).stderr


def test_a_name_that_sql_cannot_hold_leaves_the_columns_to_inference(weir):
    weir.write("in.jsonl", as_jsonl(["x", "a\0"]))
    assert '--   "a\\x00" BIGINT\nCREATE STREAM s WITH' in check(weir, "in.jsonl")


@pytest.mark.parametrize(
    "path", ["it's.csv", "a\nDROP x; --\r.csv", "\x1b\\'.csv", "a*[1].csv", "-x.csv", "${x} é.csv"]
)
def test_any_path(weir, path):
    weir.write(path, TRADES)
    check(weir, path)


@pytest.mark.parametrize(
    "data",
    [
        "Sales report\n\nday;amount\n13/04/2024;1,5\n14/04/2024;2,25\n",
        "name,n\r\nZoë,1\r\n".encode("utf-16"),
        "name,n\nZoë,1\n".encode("cp1252"),
        '[{"a": 1, "b": {"c": [true]}},\n {"a": null, "d": "2024-03-01"}]',
        gzip.compress(TRADES.encode()),
    ],
    ids=["spreadsheet", "utf-16", "windows-1252", "json", "gzip"],
)
def test_any_file_or_pipe(weir, data):
    weir.write("in", data)
    check(weir, "in")
    assert "path = '-'" in check(weir, "-", stdin=data)


def test_a_glob_is_described_as_a_whole(weir):
    weir.write("days/1.csv", "a,b\n1,2\n")
    weir.write("days/2.csv.gz", gzip.compress(b"b;a\nx;1.5\n"))
    assert "a DOUBLE,\n  b TEXT\n" in check(weir, "days/*")


@pytest.mark.parametrize(
    ("path", "pattern", "name"),
    [
        ("My Trades (1).2024.csv", None, "My_Trades_1"),
        ("2024-03.csv", None, "data_2024_03"),
        ("select.csv", None, "data_select"),
        ("order.csv", None, "order"),
        ("values.csv", None, "values"),
        ("unnest.csv", None, "unnest"),
        ("stdin.csv", None, "stdin"),
        (".größe", None, "größe"),
        ("days/trades-1.csv", "days/trades-*.csv", "trades"),
        ("days/1.csv", "days/**/*.csv", "days"),
        ("1.csv", "*.csv", "data"),
    ],
)
def test_the_stream_is_named_after_the_file(weir, path, pattern, name):
    weir.write(path, "n\n1\n")
    statement = weir.command("describe", pattern or path).stdout
    assert f"CREATE STREAM {name} (" in statement
    assert weir.rows(f"{statement} SELECT n FROM {name}") == [("1",)]


def test_a_given_name_is_quoted(weir):
    weir.write("in.csv", "n\n1\n")
    statement = weir.command("describe", "in.csv", "--name", 'a "b"; --').stdout
    assert weir.rows(f'{statement} SELECT n FROM "a ""b""; --"') == [("1",)]


def test_options_settle_an_ambiguous_file_and_stay_in_the_statement(weir):
    weir.write("in.csv", "day\tn\n03/04/2024\tit's=\n")
    stopped = weir.command("describe", "in.csv", status=1)
    assert stopped.stdout == ""
    assert "time_format" in stopped.stderr
    assert "--with" in stopped.stderr
    options = ["--with", "time_format=%d/%m/%Y", "--with", "null=it's=", "--with=delimiter=\t"]
    statement = weir.command("describe", "in.csv", *options).stdout
    assert weir.rows(f'{statement} SELECT day::DATE, n FROM "in"') == [("2024-04-03", None)]


@pytest.mark.parametrize("time", ["2024-03-01T12:00:00Z", "2024-03-01"])
def test_the_hints_work(weir, time):
    weir.write("it's $HOME.csv", f"n;the `time`\n1;{time}\n")
    statement = check(weir, "it's $HOME.csv", "--with", "delimiter=;")
    command = next(line for line in statement.split("\n") if "weir profile" in line)
    assert "WATERMARK" in weir.command(*shlex.split(command)[2:]).stdout
    query = "SELECT count(*) FROM s [RANGE 1 DAY SLIDE 1 DAY]"
    assert weir.rows(statement.replace("-- ,", ",") + query) == [("1",)]


def test_a_number_is_taken_for_a_time_only_by_its_name(weir):
    assert "WATERMARK" not in weir.command("describe", "-", stdin="n\n1709294400\n").stdout
    assert "epoch" in weir.command("describe", "-", stdin="ts\n1709294400\n").stdout


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("", 2, "needs a file"),
        ("im.csv", 2, "Did you mean 'in.csv'?"),
        ("in.csv empty.csv", 2, "glob in quotes"),
        (".", 2, "folder"),
        ("empty.csv", 1, "empty"),
        ("in.csv --with header", 2, "NAME=VALUE"),
        ("in.csv --with delimter=,", 2, "Did you mean 'delimiter'?"),
        ("in.csv --with skip=1 --with SKIP=1", 2, "twice"),
        ("in.csv --with path=empty.csv", 2, "twice"),
        ("in.csv --with null=\udcff", 2, "UTF-8"),
        ("in.csv --name \x1b", 2, "name"),
        ("in.csv -f csv", 2, "--with format=csv"),
    ],
)
def test_refusals(weir, words, status, message):
    weir.write("in.csv", "n\n1\n")
    weir.write("empty.csv", "")
    result = weir.command("describe", *words.split(), status=status)
    assert message in result.stderr
    assert result.stdout == ""
