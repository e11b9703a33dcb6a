"""The reading rules of docs/reading.md, as a user meets them."""

import csv
import io
import json
import random

import pytest

SKIP = ("--on-error", "skip")
NOON = "2024-03-01T12:00:00Z"


def read(weir, data, columns="", options="", *args, name="in.csv", **how):
    weir.write(name, data)
    declared = f"({columns})" if columns else ""
    settings = ", ".join(filter(None, [f"path = '{name}'", options]))
    return weir.run(f"CREATE STREAM s {declared} WITH ({settings}); SELECT * FROM s", *args, **how)


def column(weir, cells, kind, options="", *args):
    data = "".join(f"{cell}\n" for cell in ["v", *cells])
    return [v for (v,) in read(weir, data, f"v {kind}", options, *args).rows]


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_what_python_writes_reads_back(weir, delimiter, end, quoting):
    chance = random.Random(7)
    pieces = ["a", "é", " ", ",", ";", "|", "\t", '"', "\n", "\r\n", "a longer piece"]
    rows = [(str(n), "x" + "".join(chance.choices(pieces, k=n % 9))) for n in range(30_000)]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=end, quoting=quoting)
    writer.writerows([("id", "the\nnote"), *rows])
    result = read(weir, "\ufeff" + text.getvalue(), "", "", "--threads", 2)
    assert (result.header, result.rows) == (("id", "the\nnote"), rows)


def test_a_quote_inside_a_cell_is_a_character(weir):
    rows = read(weir, 'name,n\n5" nail,1\nbolt,2\n3" x 4",3\n').rows
    assert rows == [('5" nail', "1"), ("bolt", "2"), ('3" x 4"', "3")]


def test_broken_records_are_refused_even_if_no_column_is_read(weir):
    weir.write("in.csv", 'a,b\n1,2\n3\n4,"x"y\n5,6,7\n8,9\r0\n\n1,1\n2,"open\n3,3\n')
    result = weir.run("SELECT count(*) FROM 'in.csv'", *SKIP)
    assert result.rows == [("2",)]
    assert [reject["line"] for reject in result.rejects] == [3, 4, 5, 6, 9]


def test_a_bad_value_matters_only_where_it_is_read(weir):
    weir.write("in.csv", "a,b,c,déjà\n".encode() + b"1,x,\xe9,\n")
    script = "CREATE STREAM s (a INT, b INT, c TEXT) WITH (path = 'in.csv'); SELECT {} FROM s"
    assert weir.rows(script.format("a")) == [("1",)]
    assert "'x' is not a BIGINT" in weir.run(script.format("b"), status=1).stderr
    assert "UTF-8" in weir.run(script.format("c"), status=1).stderr


@pytest.mark.parametrize(
    ("kind", "cells", "values"),
    [
        (
            "INT",
            [" 7 ", "", '""', "na", "+007", "3.0", "1e3"],
            ["7", *[None] * 3, "7", "3", "1000"],
        ),
        ("INT", ["1.5", "1.000", "0x10", "1 2", "9223372036854775808"], []),
        ("DECIMAL(4,2)", ["1.005", "-1.005", "99.995", "2"], ["1.01", "-1.01", "2.00"]),
        ("DOUBLE", ["-inf", "NaN", ".5", "1e999"], ["-Infinity", "NaN", "0.5"]),
        ("BOOLEAN", ["TRUE", "f", "yes", "0", "maybe"], ["true", "false", "true", "false"]),
        ("DATE", ["2024-03-01 00:00:00", "2024-03-01 12:00:00"], ["2024-03-01"]),
        ("TEXT", ["", '""', " NA "], [None, "", " NA "]),
        ("JSON", ["[1]", "[1"], ["[1]"]),
        ("TIMESTAMP", ["1709294400.25", "1709294400000"], ["2024-03-01T12:00:00.250Z"]),
        ("TIMESTAMP", ["0", "1709294400000"], ["1970-01-01T00:00:00Z", NOON]),
        ("TIMESTAMP", ["1709294400000000", "1709294400", "1709294400"], [NOON, NOON]),
        ("TIMESTAMP", ["20240301", "20240301120000"], ["2024-03-01T00:00:00Z"]),
        ("TIMESTAMP", [NOON, "12"], [NOON]),
    ],
)
def test_values_are_read_or_refused(weir, kind, cells, values):
    assert column(weir, cells, kind, "", *SKIP) == values


def test_options(weir):
    assert column(weir, ["1500"], "TIMESTAMP", "time_format = 'epoch_ms'") == [
        "1970-01-01T00:00:01.500Z"
    ]
    assert column(weir, ["-999", '"-999"', "-99"], "INT", "null = '-999'") == [None, None, "-99"]
    assert column(weir, ["?", '"?"'], "TEXT", "null = '?'") == [None, "?"]
    result = read(weir, "title\n1:a\n2:b\n", "", "skip = 1, header = false, delimiter = ':'")
    assert (result.header, result.rows) == (("column1", "column2"), [("1", "a"), ("2", "b")])
    assert read(weir, "a,b\tc\n1,2\tx\n", "c TEXT", "format = 'tsv'").rows == [("x",)]
    assert read(weir, "sep=;\r\na;b\r\n1;x\r\n").rows == [("1", "x")]
    assert "delimiter" in read(weir, "a\n", "", "delimeter = ';'", status=2).stderr


def test_inferred_types(weir):
    data = (
        "flag,n,x,zip,big,none,day,ts,mixed\n"
        "true,1,1,90210,1,,2024-03-01,2024-03-01,1\n"
        "FALSE,NA,2.5,02134,9223372036854775808,,2024-03-02,2024-03-01 12:00,one\n"
    )
    first = [True, 1, 1.0, "90210", "1", None, "2024-03-01", "2024-03-01T00:00:00Z", "1"]
    second = [False, None, 2.5, "02134", "9223372036854775808", None, "2024-03-02", NOON, "one"]
    objects = read(weir, data, "", "", "-f", "jsonl").objects
    assert [list(row.values()) for row in objects] == [first, second]


def test_inference_sees_the_end_of_a_long_file(weir):
    weir.write("in.csv", "v\n" + "1\n" * 2_000_000 + "0.5\n")
    assert weir.rows("SELECT sum(v) FROM 'in.csv'") == [("2000000.5",)]


def test_names_are_made_distinct(weir):
    assert read(weir, "a,A,,a_2\n1,2,3,4\n").header == ("a", "A_3", "column3", "a_2")
    assert read(weir, "a,A\n1,2\n", "A INT").rows == [("2",)]


def test_json_keys_that_differ_in_case(weir):
    data = '{"e":"trade","E":1}\n{"E":2,"e":"bid"}\n'
    result = read(weir, data, name="in.jsonl")
    assert (result.header, result.rows) == (("e", "E_2"), [("trade", "1"), ("bid", "2")])
    assert read(weir, data, "e TEXT", name="in.jsonl").rows == [("trade",), ("bid",)]
    assert read(weir, '{"id":1}\n{"ID":2}\n', name="in.jsonl").rows == [("1",), ("2",)]


@pytest.mark.parametrize("name", ["in.jsonl", "in.json", "in.log"])
def test_json_lines_in_any_order_and_spacing(weir, name):
    chance = random.Random(3)
    rows = [{"id": n, "s": 'é"\n' * (n % 3), "box": {"id": [n]}} for n in range(20_000)]
    shuffled = [rows[0]] + [dict(chance.sample(list(row.items()), 3)) for row in rows[1:]]
    data = "".join(json.dumps(row, ensure_ascii=row["id"] % 2 == 0) + "\n" for row in shuffled)
    assert read(weir, data, "", "", "-f", "jsonl", name=name).objects == rows


def test_json_values_convert(weir):
    data = '{"n":"12","t":3.50,"j":"x"}\n[1]\n{"n":"","t":[1, 2],"j":null}\n{"n":true}\n'
    result = read(weir, data, "n INT, t TEXT, j JSON", "", *SKIP, name="in.jsonl")
    assert result.rows == [("12", "3.50", '"x"'), (None, "[1, 2]", None)]
    assert [reject["line"] for reject in result.rejects] == [2, 4]


def test_a_header_alone_starts_a_pipe(weir):
    script = "CREATE STREAM s (id INT, ts TIMESTAMP) WITH (path = '-'); SELECT * FROM s"
    with weir.live(script) as live:
        live.send("ts;id", ";1")
        assert live.receive(2) == ["id,ts", "1,"]
        live.send("17092", end="")
        assert live.is_silent()
        live.send("94400000;2")
        assert live.receive() == [f"2,{NOON}"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("x,1\ny,2\n", "header = false"),
        ("", "empty"),
        ('{"a":1,"a ":2}\n', "keys 'a' and 'a '"),
        (",".join(f"c{n}" for n in range(4097)) + "\n", "max_columns"),
        (json.dumps({f"c{n}": n for n in range(4097)}), "max_columns"),
        ('{"a":' + "[" * 256 + "]" * 256 + "}\n", "max_nesting"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_what_cannot_be_read_stops_with_its_cause(weir, data, cause):
    stderr = read(weir, data, name="in.txt", status=1).stderr
    assert cause in stderr
    assert "in.txt" in stderr


def test_a_missing_column_gets_a_suggestion(weir):
    assert "Did you mean 'price'" in read(weir, "price\n1\n", "prise INT", status=1).stderr


def test_files_of_a_glob_may_differ_in_the_columns_that_are_not_read(weir):
    weir.write("1.csv", "a,b\n1,2\n")
    weir.write("2.csv", "c;a\n3;4\n")
    assert weir.rows("SELECT a FROM '*.csv'") == [("1",), ("4",)]
    message = weir.run("SELECT * FROM '*.csv'", status=1).stderr
    assert "'1.csv' has no column 'c'\n  Another file of the glob has it." in message


def test_each_line_of_a_hint_is_indented(weir):
    message = read(weir, "a,b\n1,2\n3,4\n5,6,7\n", status=1).stderr
    assert "around it.\n  To count such rows" in message


@pytest.mark.parametrize("rest", ["", ", 1 AS n"])
def test_own_output_reads_back_when_names_hold_other_separators(weir, rest):
    written = weir.run(f"""SELECT 'a;b;c|d' AS "x;y;z|w"{rest}""").stdout
    assert read(weir, written).stdout == written


def test_a_column_that_the_sample_lacks_brings_a_warning(weir):
    lines = '{"a":1,"b":2}\n' * 20_000
    weir.write("in.jsonl", lines + '{"a":1,"rare":3}\n' + lines * 8)
    assert "'in.jsonl' has a column 'rare'" in weir.run("SELECT * FROM 'in.jsonl'").stderr
    assert weir.run("SELECT a FROM 'in.jsonl'").stderr == ""
    for n in range(100):
        weir.write(f"{n:02}.csv", "a,rare\n1,2\n" if n == 1 else "a\n1\n")
    assert "'01.csv' has a column 'rare'" in weir.run("SELECT * FROM '*.csv'").stderr
