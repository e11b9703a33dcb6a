"""Numbers and times as people write them: each is read rightly, or stops with its cause."""

import json
from datetime import datetime, timedelta

import pytest

SKIP = ("--on-error", "skip")
NOON = "2024-03-01T12:00:00Z"


def script(columns="", options="", path="in.csv"):
    declared = f"({columns})" if columns else ""
    settings = ", ".join(filter(None, [f"path = '{path}'", options]))
    return f"CREATE STREAM s {declared} WITH ({settings}); SELECT v FROM s"


def read(weir, cells, kind="", options="", *args, delimiter="\t", **how):
    weir.write("in.csv", "".join(f"k{delimiter}{cell}\n" for cell in ["v", *cells]))
    return weir.run(script(kind and f"v {kind}", options), *args, **how)


def values(*args, **how):
    return [v for (v,) in read(*args, **how).rows]


@pytest.mark.parametrize("kind", ["", "DOUBLE"])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234", "3,5", "-0,75", "7"], [1.234, 3.5, -0.75, 7]),
        (["1,234", "3.5"], [1234, 3.5]),
        (["1.234", "1.234.567,25"], [1234, 1234567.25]),
        (["1,234", "1,234,567.25", "12,34,567.5"], [1234, 1234567.25, 1234567.5]),
        (["0,125", "1,234", "1234,567"], [0.125, 1.234, 1234.567]),
        (["1 234,5", "1\u00a0234", "1\u202f234\u202f567"], [1234.5, 1234, 1234567]),
        (["1'234.5", "\u22127.5"], [1234.5, -7.5]),
        (["1,5E+03", "2,5e-1"], [1500, 0.25]),
        (["1.234", "5.678"], [1.234, 5.678]),
    ],
)
def test_numbers(weir, kind, cells, expected):
    assert [float(v) for v in values(weir, cells, kind)] == expected


def test_integers_and_decimals(weir):
    for kind in ["", "BIGINT"]:
        assert values(weir, ["1,234", "9,007,199,254,740,993"], kind) == ["1234", str(2**53 + 1)]
        assert values(weir, ["1.000", "2.000.000", "5"], kind) == ["1000", "2000000", "5"]
    assert values(weir, ["1.234,565", "3,5"], "DECIMAL(8,2)") == ["1234.57", "3.50"]
    assert values(weir, ["1,234"], "", "decimal = '.'") == ["1234"]
    assert values(weir, ["1.234", "1,000"], "BIGINT", "decimal = ','") == ["1234", "1"]


@pytest.mark.parametrize(
    "cells",
    [
        ["192.168.100.200", "172.217.168.110"],
        ["555 123 456", "555 012 345"],
        ["1", "555 123 456", "3"],
        ["1", "2-", "3"],
        ["(1995)", "2009"],
        ["101,102,103", "7"],
        ["9007199254740993", "1.5"],
        ["1,2,3", "4,5"],
        ["007,5", "1,5"],
        ["1.2.24", "3.10.11"],
        ["2024.1.2", "2023.3.1"],
        ["May 5", "March 2024"],
        ["$12.50", "7%"],
    ],
)
def test_what_only_resembles_a_value_stays_text(weir, cells):
    assert values(weir, cells) == cells


def test_other_columns_settle_the_decimal_mark(weir):
    for data, value in [
        ("v;price\n1.234;3,5\n", "1234"),
        ("v;price\n1.234;3.5\n", "1.234"),
        ('v,price\n"1,234",3.5\n', "1234"),
        ("v\tprice\n1,234\t3,5\n", "1.234"),
    ]:
        weir.write("in.csv", data)
        assert weir.rows(script()) == [(value,)]
    for data in ["v;n\n1.234;3\n", "v;version\n1,234;3.5\n", 'v,list\n1.234,"3,5"\n']:
        weir.write("in.csv", data)
        assert "decimal = ','" in weir.run(script(), status=1).stderr


def test_each_file_of_a_glob_has_its_own_spellings(weir):
    weir.write("1.csv", "v;day\n1.234,5;25.04.2024\n")
    weir.write("2.csv", 'v,day\n"2,000,000",04/26/2024\n')
    expected = [("1234.5", "2024-04-25"), ("2000000.0", "2024-04-26")]
    assert weir.rows("SELECT * FROM '*.csv'") == expected


@pytest.mark.parametrize("kind", ["", "TIMESTAMP"])
def test_one_noon_in_many_spellings(weir, kind):
    cells = [
        "Fri, 01 Mar 2024 13:00:00 +0100",
        "Fri, 1 Mar 2024 06:00 CST",
        "1 Mar 2024 13:00:00 +0100 (CET)",
        "Friday, 01-Mar-24 12:00:00 GMT",
        "01/Mar/2024:05:00:00 -0700",
        "[01/Mar/2024:12:00:00 +0000]",
        "2024/03/01 12:00",
        "2024.03.01 12:00:00",
        "2024-Mar-01 12:00:00.000",
        "2024-03-01 12:00 PM",
        "2024-03-01 13:00:00 +0100 CET",
        "2024-03-01T13:00+01:00[Europe/Paris]",
        "2024-03-01 12:00:00,000",
        "20240301T120000Z",
        "March 1st, 2024 at 12\u202fp.m.",
        "MAR. 1 2024 7:00 AM EST",
        "Fri Mar  1 12:00:00 2024",
        "Fri Mar 01 12:00:00 UTC 2024",
        "Fri Mar 01 2024 17:30:00 GMT+0530 (India Standard Time)",
    ]
    assert values(weir, cells, kind) == [NOON] * len(cells)


def test_what_is_no_time_is_refused(weir):
    cells = [
        "30 Feb 2024",
        "13/13/2024",
        "1 Mar 2024 13:00 PM",
        "1 Mar 2024 0:30 AM",
        "1 Mar 2024 12:00 IST",
        "Fri Mar 1 12:00:00 CST 2024",
        "1 Mar 2024 12:00 EST+0100",
        "1 Mar 2024 12",
        "1 Marz 2024",
        "1 Mar 024",
        "25/04-2024",
    ]
    assert read(weir, cells, "TIMESTAMP", "", *SKIP).reasons == {"malformed": len(cells)}


@pytest.mark.parametrize("kind", ["", "DATE"])
@pytest.mark.parametrize("mark", "/.-")
def test_one_date_settles_the_order_of_all(weir, kind, mark):
    def dates(*cells):
        return values(weir, [cell.replace("/", mark) for cell in cells], kind)

    assert dates("03/04/2024", "25/4/2024") == ["2024-04-03", "2024-04-25"]
    assert dates("03/04/2024", "4/25/2024") == ["2024-03-04", "2024-04-25"]
    assert dates("03/03/2024") == ["2024-03-03"]


def test_the_end_of_a_long_file_settles_its_start(weir):
    weir.write("in.csv", "v\tx\n" + "03/04/2024\t1,234\n" * 50_000 + "25/04/2024\t0,5\n")
    assert weir.rows("SELECT min(v), max(x) FROM 'in.csv'") == [("2024-04-03", "1.234")]


@pytest.mark.parametrize(
    ("form", "options"),
    [
        ("%d/%b/%Y:%H:%M:%S +0000", ""),
        ("%b %-d, %Y %-I:%M:%S %p", ""),
        ("%d/%m/%Y %H:%M:%S", "time_format = '%d/%m/%Y %T'"),
        ("%d/%m/%Y %H:%S:%M", "time_format = '%d/%m/%Y %H:%S:%M'"),
    ],
)
def test_runs_of_times_that_differ_little(weir, form, options):
    start = datetime.fromisoformat("2024-02-29T22:00:00Z")
    times = [start + timedelta(seconds=row * 17 - row % 5 * 40) for row in range(3000)]
    cells = [time.strftime(form) for time in times]
    assert values(weir, cells, "", options) == [f"{time:%FT%TZ}" for time in times]


def test_a_year_before_a_colon_is_no_hour(weir):
    cells = ["01/Mar/2023:12:30", "01/Mar/2023:13:31"]
    assert values(weir, cells) == ["2023-03-01T12:30:00Z", "2023-03-01T13:31:00Z"]


def test_twelve_hour_clocks_and_short_years(weir):
    cells = ["3/25/24 12:05 AM", "3/4/69 12:05 PM", "3/4/68 1:05:06 pm"]
    times = ["2024-03-25T00:05:00Z", "1969-03-04T12:05:00Z", "2068-03-04T13:05:06Z"]
    assert values(weir, cells) == times


@pytest.mark.parametrize("args", [(), SKIP])
@pytest.mark.parametrize(
    ("cell", "kind", "option"),
    [
        ("1,234", "", "decimal = ','"),
        ("1,234", "BIGINT", "decimal = '.'"),
        ("03/04/2024", "", "time_format = '%d/%m/%Y' or time_format = '%m/%d/%Y'"),
        ("03.04.2024 3:00 PM", "TIMESTAMP", "time_format = '%d.%m.%Y %I:%M %p'"),
        ("24/03/01 12:00:00", "", "time_format = '%y/%m/%d %H:%M:%S'"),
        ("45352.5", "TIMESTAMP", "time_format = 'excel'"),
    ],
)
def test_a_column_with_two_readings_stops_even_when_rows_are_skipped(
    weir, cell, kind, option, args
):
    message = read(weir, ["", cell], kind, "", *args, status=1).stderr
    assert option in message
    assert "'in.csv', line 3, column 'v'" in message
    assert weir.rows("SELECT count(k) FROM 'in.csv'") == [("2",)]


@pytest.mark.parametrize(
    ("cells", "kind", "cause"),
    [
        (["25/04/2024", "04/25/2024"], "DATE", "have the day first"),
        (["3,5", "2.5"], "DOUBLE", "decimal commas"),
        (["2.5", "3,5"], "", "decimal points"),
        (["1"] * 20 + ["1,234"], "BIGINT", "decimals or thousands"),
        (["1", "1.000"], "BIGINT", "between thousands"),
        (["1", "$2.50"], "DOUBLE", "currency sign"),
        (["1", "12 %"], "DOUBLE", "percent sign"),
        (["1", "#DIV/0!"], "DOUBLE", "option null"),
        (["2024-03-01", "45352"], "DATE", "'excel'"),
        (["2024-03-01", "1 Mar 2024 12:00"], "DATE", "time of day"),
        ([NOON, "Mar  1 12:00:00"], "TIMESTAMP", "year = 2024"),
    ],
)
def test_a_value_unlike_its_column_is_malformed(weir, cells, kind, cause):
    assert cause in read(weir, cells, kind, status=1).stderr
    assert [row["line"] for row in read(weir, cells, kind, "", *SKIP).rejects] == [len(cells) + 1]


@pytest.mark.parametrize("kind", ["", "TIMESTAMP"])
@pytest.mark.parametrize(
    ("cell", "pattern"),
    [
        ("01/03/2024 12:00", "%d/%m/%Y %H:%M"),
        ("01/03/24 12:00", "%d/%m/%Y %H:%M"),
        ("03/01/2024 12:00:00", "%m/%d/%Y"),
        ("2024-01-03 12:00:00", "%Y-%d-%m %H:%M:%S"),
        ("20240301120000", "%Y%m%d%H%M%S"),
        ("2024 061 13h +01", "%Y %j %Hh %z"),
        (NOON, "%d/%m/%Y"),
    ],
)
def test_time_format(weir, kind, cell, pattern):
    assert values(weir, [cell] * 9, kind, f"time_format = '{pattern}'") == [NOON] * 9


def test_a_column_that_follows_time_format_takes_nothing_else(weir):
    cells = ["03/04/2024", "04/25/2024", "2024-04-03"]
    result = read(weir, cells, "DATE", "time_format = '%d/%m/%Y'", *SKIP)
    assert (result.rows, result.reasons) == ([("2024-04-03",)], {"malformed": 2})


def test_days_of_a_spreadsheet(weir):
    excel = "time_format = 'excel'"
    assert values(weir, ["45352"], "DATE", excel) == ["2024-03-01"]
    cells = ["45352.5", "45352,5416666667"]
    assert values(weir, cells, "TIMESTAMP", excel) == [NOON, "2024-03-01T13:00:00Z"]


@pytest.mark.parametrize("pattern", ["", ", time_format = '%d.%m.%Y %H:%M'"])
def test_local_times_that_are_skipped_or_repeated(weir, pattern):
    cells = ["31.03.2024 01:30", "31.03.2024 02:30", "27.10.2024 02:30", "27.10.2024 03:00"]
    assert values(weir, cells, "", "time_zone = 'Europe/Berlin'" + pattern) == [
        "2024-03-31T00:30:00Z",
        "2024-03-31T01:30:00Z",
        "2024-10-27T00:30:00Z",
        "2024-10-27T02:00:00Z",
    ]


def test_time_zone_moves_neither_offsets_nor_dates(weir):
    zone = "time_zone = 'Asia/Tokyo'"
    assert values(weir, ["1 Mar 2024 12:00 GMT"], "", zone) == [NOON]
    assert values(weir, ["1 Mar 2024"], "", zone) == ["2024-03-01"]


@pytest.mark.parametrize("pattern", ["", ", time_format = '%b %e %H:%M:%S'"])
def test_times_with_no_year(weir, pattern):
    cells = ["Dec 31 23:59:59", "Feb 29 00:00:00"]
    times = ["2023-12-31T23:59:59Z", "2024-02-29T00:00:00Z"]
    assert values(weir, cells, "", "year = '2023-11'" + pattern) == times
    assert values(weir, cells, "TIMESTAMP", "year = 2023" + pattern, *SKIP) == times[:1]
    assert values(weir, cells) == cells


def test_json_strings_are_spelled_like_cells(weir):
    rows = [{"v": "03/04/2024", "x": "1,234"}, {"v": "25/04/2024", "x": "3,5"}, {"x": 1.234}]
    weir.write("in.jsonl", "".join(json.dumps(row).replace("/", "\\/") + "\n" for row in rows))
    assert weir.rows(script(path="in.jsonl")) == [("2024-04-03",), ("2024-04-25",), (None,)]
    query = "CREATE STREAM s (x DOUBLE) WITH (path = 'in.jsonl'); SELECT * FROM s"
    assert weir.rows(query) == [("1.234",), ("3.5",), ("1.234",)]


def test_a_pipe_settles_as_its_rows_arrive(weir):
    query = "CREATE STREAM s (day DATE, x DOUBLE) WITH (path = '-'); SELECT * FROM s"
    with weir.live(query, *SKIP) as live:
        live.send("day;x", "03/03/2024;1")
        assert live.receive(2) == ["day,x", "2024-03-03,1.0"]
        live.send("25/04/2024;3,5")
        assert live.receive() == ["2024-04-25,3.5"]
        live.send("04/25/2024;1", "25/04/2024;2.5", "25/04/2024;1.234", "03/04/2024;1,234")
        assert live.receive() == ["2024-04-03,1.234"]
        assert live.finish().reasons == {"malformed": 3}
