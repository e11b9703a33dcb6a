"""What sinks write: formats, options, encodings and spreadsheets."""

import csv
import io
import json

import duckdb
import pytest

NOON = "TIMESTAMP '2024-07-01 12:00:00.25'"
COLUMNS = "n BIGINT, word TEXT, x DOUBLE, price DECIMAL(9,2), ok BOOLEAN, day DATE, ts TIMESTAMP"
WORDS = ["plain", "", None, 'a,b;"c"\td|e', "two\nlines", " Zoë ", "NULL", "\\N", "=1", "\r"]
STREAM = f"CREATE STREAM s ({COLUMNS}) WITH (path = 'in.jsonl');"


def written(weir, options, query, path="out", **more):
    weir.run(f"CREATE SINK k WITH (path = '{path}', {options}) AS {query}", **more)
    return (weir.folder / path).read_bytes()


def write_words(weir, words):
    weir.write("in.jsonl", "".join(json.dumps({"w": word}) + "\n" for word in words))
    return "CREATE STREAM s (w TEXT) WITH (path = 'in.jsonl');"


@pytest.fixture
def sample(weir):
    rows = [
        {
            "n": n - 3,
            "word": word,
            "x": None if n == 4 else (n - 2) / 7 * 1e5**n,
            "price": n * 1001.25,
            "ok": n % 2 == 0,
            "day": f"2024-{n + 1:02}-03",
            "ts": f"2024-{n + 1:02}-03T04:05:06.{n * 111:06}Z",
        }
        for n, word in enumerate(WORDS)
    ]
    weir.write("in.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    return weir.rows(STREAM + "SELECT * FROM s")


@pytest.mark.parametrize(
    ("path", "options"),
    [
        ("o.csv", ""),
        ("o.tsv.gz", ""),
        ("o.json", ""),
        ("o.json.zst", ""),
        ("o.jsonl", ", time_format = 'epoch_s'"),
        ("o.json", ", time_zone = 'Asia/Kolkata'"),
        ("o.csv", ", header = false, delimiter = '|', null = 'NULL'"),
        ("o.csv", ", delimiter = ';', decimal = ',', encoding = 'windows-1252'"),
        ("o.csv", ", decimal = ',', encoding = 'utf-16'"),
        ("o.csv", ", time_format = '%d.%m.%Y %H:%M:%S.%f', time_zone = 'Europe/Berlin'"),
        ("o.csv", ", time_format = '%b %d, %Y %T.%f %z', time_zone = 'America/St_Johns'"),
    ],
)
def test_weir_reads_back_the_same(weir, sample, path, options):
    weir.run(f"{STREAM} CREATE SINK k WITH (path = '{path}'{options}) AS SELECT * FROM s")
    again = f"CREATE STREAM t ({COLUMNS}) WITH (path = '{path}'{options}); SELECT * FROM t"
    assert weir.rows(again) == sample


@pytest.mark.parametrize(
    ("path", "options", "theirs"),
    [
        ("o.csv.gz", "", ""),
        ("o.tsv.zst", "", ", delim = '\t'"),
        ("o.json.gz", "", ", format = 'array'"),
        ("o.jsonl.zst", "", ""),
        ("o.csv", ", null = '\\N', encoding = 'latin1'", ", nullstr = '\\N', encoding = 'latin-1'"),
        ("o.csv", ", delimiter = ';', decimal = ','", ", delim = ';', decimal_separator = ','"),
        ("o.csv", ", time_zone = 'Asia/Kolkata'", ""),
    ],
)
def test_duckdb_reads_back_the_same(weir, sample, path, options, theirs):
    weir.run(f"{STREAM} CREATE SINK k WITH (path = '{path}'{options}) AS SELECT * FROM s")
    types = dict(column.split(" ") for column in COLUMNS.split(", "))
    types["ts"] = "TIMESTAMPTZ"  # its TIMESTAMP drops an offset
    reader = "read_json" if "json" in path else "read_csv"
    if reader == "read_csv":
        theirs += ", header = true, auto_detect = false, allow_quoted_nulls = false"
    with duckdb.connect() as db:
        query = "SELECT * REPLACE (epoch_us(ts) AS ts) FROM {}('{}', columns = {}{})"
        wanted = db.sql(query.format("read_json", weir.folder / "in.jsonl", types, "")).fetchall()
        assert db.sql(query.format(reader, weir.folder / path, types, theirs)).fetchall() == wanted
    assert len(wanted) == len(sample)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tsv", 'v\na,b\n"c\td"\n\n'),
        ("json", '[\n{"v":"a,b"},\n{"v":"c\\td"},\n{"v":null}\n]\n'),
        ("lines", "a,b\nc\td\n\n"),
    ],
)
def test_formats_of_standard_output(weir, name, text):
    query = "SELECT * FROM (VALUES ('a,b'), ('c\td'), (NULL)) t(v)"
    assert weir.run(query, "-f", name).stdout == text
    assert weir.run(f"CREATE SINK k WITH (path = '-') AS {query}", "-f", name).stdout == text


@pytest.mark.parametrize("separator", [";", "|", "\t", ","])
@pytest.mark.parametrize("options", ["", ", delimiter = ';'", ", header = false"])
def test_one_column_with_separators_reads_back(weir, separator, options):
    rows = [(separator.join(words),) for words in ("ab", "cd", ("a longer text than most", "e"))]
    values = ", ".join(f"('{text}')" for (text,) in rows)
    weir.run(
        f"CREATE SINK k WITH (path = 'o.csv'{options}) AS SELECT * FROM (VALUES {values}) t(v)"
    )
    header = options if "header" in options else ""
    assert weir.rows(f"CREATE STREAM s WITH (path = 'o.csv'{header}); SELECT * FROM s") == rows


def test_a_sink_with_options_is_not_shown_as_a_table(weir):
    sql = "CREATE SINK k WITH (path = '-', delimiter = ';') AS SELECT 1 AS a, 2 AS b"
    assert weir.run(sql, "-f", "table").stdout == "a;b\n1;2\n"


def test_an_array_is_whole_when_empty_and_when_a_row_fails(weir):
    weir.write("in.csv", "n\n2\n1\n0\n")
    assert weir.run("SELECT n FROM 'in.csv' WHERE n > 5", "-f", "json").stdout == "[\n]\n"
    stopped = weir.run("SELECT 2 / n AS q FROM 'in.csv'", "-f", "json", status=1)
    assert json.loads(stopped.stdout) == [{"q": 1}, {"q": 2}]


@pytest.mark.threaded
def test_an_array_takes_the_rows_of_many_lanes(weir):
    weir.write("in.csv", "t,k\n" + "".join(f"{t},{t % 97}\n" for t in range(30_000)))
    sql = "SELECT window_end AS e FROM 'in.csv' [RANGE 100 SLIDE 100 WATTR t] GROUP BY k"
    ends = [row["e"] for row in json.loads(weir.run(sql, "-f", "json", "--threads", 4).stdout)]
    assert ends == [end for end in range(100, 30_001, 100) for _ in range(97)]


@pytest.mark.parametrize(
    ("options", "value", "text"),
    [
        ("time_zone = 'Europe/Berlin'", NOON, "2024-07-01T14:00:00.250+02:00"),
        ("time_zone = 'America/St_Johns'", NOON, "2024-07-01T09:30:00.250-02:30"),
        ("time_zone = 'Europe/Berlin'", "TIMESTAMP '1800-01-01'", "1800-01-01T00:00:00Z"),
        ("time_zone = 'Asia/Tokyo', time_format = '%R %z %s'", NOON, "21:00 +09 1719835200"),
        ("time_format = 'week %V'", NOON, "week 27"),
        ("time_format = '%d/%m/%Y', time_zone = '-05:00'", "DATE '2024-07-01'", "01/07/2024"),
        ("time_format = 'epoch_s'", NOON, "1719835200.25"),
        ("time_format = 'epoch_s'", "TIMESTAMP '1969-12-31 23:59:59.5'", "-0.5"),
        ("time_format = 'epoch_ms'", NOON, "1719835200250"),
        ("time_format = 'epoch_ns'", "TIMESTAMP '9999-01-01'", "253370764800000000000"),
        ("decimal = ','", "-1.50", "-1,50"),
        ("decimal = ','", "1.5e-7::DOUBLE", "1,5e-07"),
        ("decimal = ','", "'1.5'", "1.5"),
        ("null = '-'", "NULL", "-"),
    ],
)
def test_options_spell_values(weir, options, value, text):
    assert written(weir, f"format = 'lines', {options}", f"SELECT {value}") == f"{text}\n".encode()


def test_times_in_json_are_strings_or_numbers(weir):
    query = f"SELECT {NOON} AS t"
    assert written(weir, "format = 'jsonl', time_format = 'epoch_ms'", query) == (
        b'{"t":1719835200250}\n'
    )
    quoted = written(weir, "format = 'jsonl', time_format = '\"%Y\\\n'", query)
    assert json.loads(quoted) == {"t": '"2024\\\n'}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("path = 'o.json', delimiter = ';'", "json has no use for the option delimiter"),
        ("path = 'o.jsonl', header = true", "option header"),
        ("path = 'o.jsonl', null = ''", "option null"),
        ("path = 'o.jsonl', decimal = ','", "option decimal"),
        ("path = 'o.json', excel = true", "option excel"),
        ("path = 'o', format = 'table', time_zone = 'UTC'", "option time_zone"),
        ("path = 'o', format = 'lines'", "one column, not 2"),
        ("path = 'o.xml'", "can only be read"),
        ("path = 'o.csv', null = 'a,b'", "null cannot hold the delimiter"),
        ("path = 'o.csv', time_format = 'excel'", "can only be read"),
        ("path = 'o.csv', time_format = 'epoch_s', time_zone = 'UTC'", "option time_zone"),
        ("path = 'o.csv', encoding = 'ascii'", "has no 'é' (U+00E9)"),
        ("path = 'o.json', encoding = 'ascii'", "has no 'é'"),
        ("path = 'o.csv', encoding = 'latin1', null = '∅'", "has no '∅'"),
    ],
)
def test_an_option_that_cannot_be_followed_is_refused(weir, options, words):
    sql = f'CREATE SINK k WITH ({options}) AS SELECT 1 AS a, 2 AS "é"'
    assert words in weir.command("run", "-c", sql, status=2).stderr
    assert list(weir.folder.iterdir()) == []


@pytest.mark.parametrize(
    ("options", "bad", "words"),
    [
        ("encoding = 'latin1', header = false", "5 €", "has no '€' (U+20AC)"),
        ("encoding = 'latin1', header = false", "\U000e0041", "U+E0041"),  # iconv drops it
        ("encoding = 'cp932', header = false", "¥", "U+00A5"),  # iconv makes it a backslash
        ("format = 'lines'", "one\ntwo", "more than one line"),
        ("format = 'lines'", "one\rtwo", "more than one line"),
        ("format = 'lines', null = '-'", "-", "would read back as NULL"),
    ],
)
def test_a_row_that_cannot_be_written_is_refused(weir, options, bad, words):
    sql = write_words(weir, ["a", bad, "b"])
    sql += f"CREATE SINK k WITH (path = 'out', {options}) AS SELECT w FROM s"
    message = weir.run(sql, status=1).stderr
    assert words in message
    assert "'in.jsonl', line 2, column 'w'" in message
    assert weir.read("out") == "a\n"
    assert [r["row"] for r in weir.run(sql, "--on-error", "skip").rejects] == [{"w": bad}]
    assert weir.read("out") == "a\nb\n"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16be", "utf-32le", "euc-jp", "iso-2022-jp"])
def test_an_encoding_runs_through_the_whole_file(weir, encoding):
    words = [f"東京{n}駅" for n in range(9000)]
    sink = f"CREATE SINK k WITH (path = 'out', encoding = '{encoding}') AS SELECT w FROM s"
    weir.run(write_words(weir, words) + sink)
    assert (weir.folder / "out").read_bytes().decode(encoding).split("\n") == ["w", *words, ""]


def test_a_spreadsheet_gets_no_formula(weir):
    formulas = ["=1+2", "+49301", "-2+3", "@SUM(A1)", "  =1", "\t=1", "\r=1", "\n=1", "\tx", "＝1"]
    formulas += ['=A("b",1)', "-1e", "- 5"]
    harmless = ["a=b", "-5", "-1.5e-07", "'=1", "Zoë", "a;=1"]
    sql = write_words(weir, formulas + harmless)
    weir.run(sql + "CREATE SINK k WITH (path = 'o.csv', excel = true) AS SELECT w AS \"=w\" FROM s")
    cells = [cell for (cell,) in csv.reader(io.StringIO(weir.read("o.csv"), newline=""))]
    assert cells == ["\ufeff'=w", *("'" + text for text in formulas), *harmless]
    assert '"a;=1"' in weir.read("o.csv")


def test_a_spreadsheet_gets_numbers_as_numbers(weir):
    query = "SELECT -5, -1.5, -1e-9::DOUBLE, '-Infinity'::DOUBLE, INTERVAL '-3 days'"
    text = written(weir, "excel = true, header = false, delimiter = ';', decimal = ','", query)
    assert text.decode() == "\ufeff-5;-1,5;-1e-09;'-Infinity;'-3 days\n"


@pytest.mark.parametrize(
    ("encoding", "start"),
    [("utf-8", "\ufeff"), ("utf-16", ""), ("utf-16le", "\ufeff"), ("windows-1252", "")],
)
def test_a_spreadsheet_gets_at_most_one_bom(weir, encoding, start):
    text = written(weir, f"excel = true, encoding = '{encoding}'", "SELECT 'é' AS a")
    assert text.decode(encoding) == start + "a\né\n"
