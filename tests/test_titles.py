"""Lines of a CSV that are not rows: titles, units, totals and the like. No row may go with them."""

import pytest

TABLE = "name,city,kg\nbolt,Rome,1\nnut,Oslo,2\n"
ROWS = [("bolt", "Rome", "1"), ("nut", "Oslo", "2")]
COLUMNS = ["", "(name TEXT, city TEXT, kg BIGINT)"]


def read(weir, data, columns="", options="", **how):
    weir.write("in.csv", data)
    script = f"CREATE STREAM s {columns} WITH (path = 'in.csv'{options}); SELECT * FROM s"
    return weir.run(script, **how)


@pytest.mark.parametrize("columns", COLUMNS)
@pytest.mark.parametrize(
    "title",
    [
        "Sales\n",
        "Sales, March\n",
        'The "best\n\n',
        "Sales,,\n,,\n",
        ",,Weight\n",
        "Report,Sales,\nRows,2,\n,,\n",
        "Station,12\nHeight,30\n",
        "a, b, c\n\n",
        "sep=,\nSales\n\n",
        "# units: kg; source: scales, by hand\n" * 200,
    ],
    ids=lambda title: repr(title)[:24],
)
def test_titles_are_passed_over(weir, title, columns):
    result = read(weir, title + TABLE, columns)
    assert (result.header, result.rows, result.rejects) == (("name", "city", "kg"), ROWS, [])


def test_lines_keep_their_numbers_below_a_title(weir):
    message = read(weir, "Sales\n\n" + TABLE + "pin,Bern,x\n", COLUMNS[1], status=1).stderr
    assert "line 6" in message


def test_one_column(weir):
    assert read(weir, "Sales\n\nv\n1\n2\n").rows == [("1",), ("2",)]
    assert read(weir, "Sales\n\nv\nx\n", "(v TEXT)").rows == [("x",)]
    assert read(weir, "v\n3,5\n4\n0,25\n").rows == [("3.5",), ("4.0",), ("0.25",)]
    assert read(weir, "v\n\nx\nv\n").rows == [(None,), ("x",), ("v",)]


def test_a_pipe_with_another_table_stops_at_its_first_row(weir):
    with weir.live("CREATE STREAM s (a INT, b INT) WITH (path = '-'); SELECT * FROM s") as live:
        live.send("x,y", "3,4")
        assert "no column 'a'" in live.wait(status=1).stderr


def test_a_pipe_waits_for_its_header(weir):
    with weir.live("CREATE STREAM s (kg BIGINT) WITH (path = '-'); SELECT * FROM s") as live:
        live.send("Sales", "")
        assert live.receive() == ["kg"]
        assert live.is_silent(0.1)
        live.send("name;kg", "bolt;1")
        assert live.receive() == ["1"]


@pytest.mark.parametrize(
    ("data", "columns", "cause"),
    [
        ("name\nLee, Ann\nRoe, Bo\nPoe, Cy\n", "", "skip = 1"),
        ("a,b\nr1,1,2\nr2,3,4\n", "", "skip = 1"),
        ("a,b\n1,2\nx,y,z\n1,2,3\n1,2,3\n1,2,3\n", "", "skip = 2"),
        ("Who,Size,Size\nname,w,h\nbolt,1,2\nnut,3,4\n", "", "second header"),
        ("id,name\nx,kg\ny,g\n", "(kg TEXT)", "no column 'kg'"),
    ],
)
def test_what_may_be_a_row_is_not_taken_for_a_title(weir, data, columns, cause):
    assert cause in read(weir, data, columns, status=1).stderr


@pytest.mark.parametrize("columns", COLUMNS)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "data",
    [
        TABLE + "Total,,3\n",
        TABLE + ",Sum:,3\n,,\n\n",
        TABLE + ",,\n,,\n",
        TABLE.replace("nut", ",,\nnut"),
        TABLE.replace("nut", "name,city,kg\nnut"),
        "\ufeff" + TABLE.replace("nut", "\ufeffname,city,kg\nnut"),
        TABLE.replace("bolt", ",-,kg\nbolt"),
        TABLE.replace("bolt", ",,[oz]\nbolt"),
        TABLE.replace(",", ", ").replace("Rome", '"Rome"'),
        "name | city | kg\nbolt | Rome |  1\nnut  | Oslo |  2\n",
    ],
)
def test_lines_with_no_data_are_passed_over(weir, data, end, columns):
    assert read(weir, data.replace("\n", end), columns).rows == ROWS


@pytest.mark.parametrize(
    "data",
    [
        "firm,city,n\nShell,London,1\nEni,Rome,2\nTotal,,7\n",
        "kind,n\na,1\ntotal,1\nb,2\ntotal,4\n",
        "a,b\n1,x\n2,y\n,\n",
        "a,b,c\n1,,\n,2,\n,,\n",
        "name,n\nbolt,m\nnut,1\npin,2\n",
        "name,\nbolt,x\nnut,y\n",
        "#,name\nx,bolt\ny,nut\n",
    ],
)
def test_rows_that_resemble_them_are_kept(weir, data):
    assert len(read(weir, data).rows) == data.count("\n") - 1


def test_options_switch_detection_off(weir):
    rows = read(weir, TABLE + ",,\nTotal,,3\n", "", ", tidy = false").rows
    assert rows == [*ROWS, (None, None, None), ("Total", None, "3")]
    assert read(weir, "a, b\nx, y\n", "", ", tidy = false").rows == [("x", " y")]
    assert read(weir, "Sales,,\n" + TABLE, "", ", skip = 0").header[0] == "Sales"


def test_totals_of_a_long_file(weir):
    weir.write("in.csv", "name,city,kg\n" + "bolt,Rome,1\n" * 30_000 + "Total,,30000")
    assert weir.rows("SELECT sum(kg) FROM 'in.csv'") == [("30000",)]


@pytest.mark.parametrize(
    ("data", "note"),
    [
        ("Sales\n\n" + TABLE, "2 lines above the header of 'in.csv', from 'Sales' on"),
        (TABLE + "Total,,3\n", "a row of totals in 'in.csv', 'Total,,3'"),
        (TABLE + ",,\n", "rows of nothing but separators"),
        ("k,v\n" + "a,1\n" * 600_000 + "Total,600000\n", "may hold totals"),
        ("k,v\n" + "a,1\n" * 50 + "b,#N/A\n", "'v' of 'in.csv' is TEXT, since '#N/A'"),
        ("k,v\na,$2.50\n", "'$2.50' has a sign or a unit"),
        ("k,v\na,Mar  1 12:00:00\n", "year = 2024"),
        ("k,v\na,3/25/24\n", "1969 to 2068"),
    ],
    ids=lambda text: repr(text)[:24],
)
def test_what_is_passed_over_or_assumed_is_said(weir, data, note):
    assert note in read(weir, data).stderr


def test_a_clean_file_brings_no_note(weir):
    assert read(weir, "zip,seat,v\n90210,12A,1\n10001,3C,2\n10002,4D,3\n02134,7F,4\n").stderr == ""
