"""Lines of a CSV that are not rows: titles, units, totals and the like. No row may go with them."""

import csv
import gzip
import io

import pytest

TABLE = "name,city,kg\nbolt,Rome,1\nnut,Oslo,2\n"
ROWS = [("bolt", "Rome", "1"), ("nut", "Oslo", "2")]
COLUMNS = ["", "(name TEXT, city TEXT, kg BIGINT)"]
TIDY = ", tidy = true"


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
        ",Sales,\n",
        ",,\n",
        '"Sales","",""\n',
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
    assert "skip = 2" in read(weir, "Sales\n\nv\n1\n2\n", status=1).stderr
    assert read(weir, "x\n\nnan\n1.5\n2.5\n").rows == [(None,), ("NaN",), ("1.5",), ("2.5",)]
    assert read(weir, "v\n\nv\n1\n2\n", "(v TEXT)").rows == [(None,), ("v",), ("1",), ("2",)]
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
        (",,Weight\n" + TABLE, "", "second header"),
        ("# made by hand, in March\nname,kg\nbolt,1\n", "", "second header"),
        ("ua\ncurl\nwget\n\nMozilla/5.0 (X11; Linux)\nMozilla/5.0 (Mac; Intel)\n", "", "skip = 4"),
        ("genres\nAction|Comedy\nDrama|Romance\nHorror|Thriller\n", "", "skip = 1"),
        ("id,name\nx,kg\ny,g\n", "(kg TEXT)", "no column 'kg'"),
    ],
)
def test_what_may_be_a_row_is_not_taken_for_a_title(weir, data, columns, cause):
    assert cause in read(weir, data, columns, status=1).stderr


@pytest.mark.parametrize(
    "data",
    [
        ",value\nhost,alpha\nport,80\n",
        "#id,name,score\nx,a,absent\ny,b,4\nz,c,5\n",
        "#,name\nx,bolt\ny,nut\n",
        '#tag,id\n",",2\n,\np\tq,3\n',
        '"a, b",id\nx,"5"" nail"\ny,p\tq\n,\nname,p\tq\n',
        "name,\nbolt,x\nnut,y\n",
        "a,b\n,\nx,y\n1,p\n2,q\n",
        'id,text\n1,"Dear all,\n\nname,city,kg\nbolt,Rome,1\nnut,Oslo,2\npin,Bern,3"\n',
        "a,b\nnan,nan\n1,2\n3,4\n5,6\n",
        "k,city,a,b\nx,Rome,**,**\ny,Oslo,1,2\nz,Bern,3,4\n",
        "a,b\nNone,None\n1,2\n3,4\n5,6\n",
        "id,v\n[deleted],[removed]\n3,2\n4,5\n6,7\n",
        "size,qty\nM,\n38,2\n40,5\n",
        "name,n\nbolt,m\nnut,1\npin,2\n",
        "room,09:00\nA,Ann\nB,Bo\n",
        "ip,2024\n10.0.0.1,5\n",
        "company,rev,rank\nShell,10,1\nBP,20,2\nTotal,17,3\n",
        "name,id,age\nAnn,1,30\nBob,2,41\nSum,3,27\n",
        "a,b,c\n,,\n1,2,3\n,,\n4,5,6\n,,\n,,\n",
    ],
)
def test_a_clean_file_keeps_its_header_and_rows(weir, data):
    header, *rows = csv.reader(io.StringIO(data))
    result = read(weir, data)
    assert result.header[-1] in (header[-1], "column2")
    assert len(result.rows) == len(rows)
    assert "warning" not in result.stderr.lower()


@pytest.mark.parametrize(
    "data",
    [
        "Ann,\nBob,3\nCy,4\nDi,5\n",
        "Ann,NA\nBob,3\n",
        "1,2\n1,2\n3,4\n",
        "12:00:00,a\n13:00:00,b\n",
        "10.0.0.1,a\n10.0.0.2,b\n",
        "550e8400-e29b-41d4-a716-446655440000,a\n550e8400-e29b-41d4-a716-446655440001,b\n",
        "ann@example.org\nbo@example.org\n",
    ],
)
def test_a_first_line_like_the_rows_is_not_taken_for_a_header(weir, data):
    assert "looks like a row" in read(weir, data, status=1).stderr
    assert len(read(weir, data, "", ", header = false").rows) == data.count("\n")


@pytest.mark.parametrize("columns", ["", "(a TEXT, b TEXT)"])
def test_separators_that_fit_equally(weir, columns):
    def rows(data, **how):
        return read(weir, data, columns, ", header = false", **how)

    assert "delimiter = '|' or delimiter = ','" in rows("1,A|B\n2,D|E\n", status=1).stderr
    assert rows('1,"A|B|C"\n2,"D|E|F"\n').rows == [("1", "A|B|C"), ("2", "D|E|F")]
    assert [len(row) for row in rows("1,5;2,5\n3,5;4,5\n").rows] == [2, 2]


@pytest.mark.parametrize("batch", [1, 1000])
def test_quotes_after_padding(weir, batch):
    weir.write("in.csv", 'a, "b, c"\n' + '1, "x, y"\n2, "z,"  \n3, "p\n""q"""\n' * 3000)
    result = weir.run("SELECT * FROM 'in.csv'", "--batch-rows", batch)
    assert result.header == ("a", "b, c")
    assert result.rows == [("1", "x, y"), ("2", "z,"), ("3", 'p\n"q"')] * 3000


def test_quotes_after_padding_hide_no_fault(weir):
    assert "2 cells instead of 3" in read(weir, 'a, b, c\n1, "x", 3\n2, "y, z"\n', status=1).stderr
    assert "after a space" in read(weir, 'a,b\n1,x\n2, "y, z"\n', status=1).stderr


def test_rows_that_end_in_an_extra_separator(weir):
    assert read(weir, "a,b\n1,2,\n3,,\n").rows == [("1", "2"), ("3", None)]
    assert "ends in an extra ','" in read(weir, "a,b\n1,2\n3,4,\n", status=1).stderr
    assert "line 52" in read(weir, "a,b\n" + "1,2,\n" * 50 + "3,4,5\n", status=1).stderr


@pytest.mark.parametrize("end", ["", "\n1\n"])
@pytest.mark.parametrize("source", ["'in.csv'", "stdin"])
def test_the_header_is_a_record_like_any_other(weir, source, end):
    weir.write("in.csv", data := "x" * 1500 + end)
    script = f"SELECT count(*) FROM {source}"
    result = weir.run(script, "--max-record-size", "1KiB", stdin=data, status=1)
    assert "max_record_size" in result.stderr


# Lines with no data

UNITS_AND_TOTALS = [
    TABLE + "Total,,3\n",
    TABLE + ",Sum:,3\n,,\n\n",
    TABLE.replace("bolt", ",-,kg\nbolt"),
    TABLE.replace("bolt", ",,[oz]\nbolt"),
]


@pytest.mark.parametrize("data", UNITS_AND_TOTALS)
def test_units_and_totals_stop_until_tidy_says_what_they_are(weir, data):
    message = read(weir, data, status=1).stderr
    assert "tidy = true" in message
    assert "tidy = false" in message
    assert len(read(weir, data, "", ", tidy = false").rows) == len(data.split()) - 1


@pytest.mark.parametrize("columns", COLUMNS)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("data", "options"),
    [
        *[(data, TIDY) for data in UNITS_AND_TOTALS],
        (TABLE.replace("nut", ",,\nnut"), TIDY),
        ("\ufeff" + TABLE + ",,\n,,\n", ""),
        (TABLE.replace("nut", "name,city,kg\nnut"), ""),
        ("\ufeff" + TABLE.replace("nut", "\ufeffname,city,kg\nnut"), ""),
    ],
)
def test_what_is_passed_over_brings_a_warning(weir, data, options, end, columns):
    weir.write("in.csv", data.replace("\n", end))
    script = f"CREATE STREAM s {columns} WITH (path = 'in.csv'{options}); SELECT * FROM s"
    result = weir.run(script, "-q")
    assert result.rows == ROWS
    assert "Passed over line" in result.stderr


def test_declared_columns_and_lines_with_no_data(weir):
    assert "seems to hold totals" in read(weir, UNITS_AND_TOTALS[0], COLUMNS[1], status=1).stderr
    for data in ["id,n\nkg,5\n1,10\n2,20\n", "id,n\n1,10\n2,20\nTotal,30\n"]:
        weir.write("in.csv", data)
        stream = "CREATE STREAM s (id BIGINT, n BIGINT) WITH (path = 'in.csv');"
        assert len(weir.rows(stream + "SELECT n FROM s")) == 3
        result = weir.run(stream + "SELECT id FROM s", "--on-error", "skip")
        assert (result.rows, result.reasons) == ([("1",), ("2",)], {"malformed": 1})
        assert "tidy = true" in result.stderr


def test_a_word_for_totals_among_dates(weir):
    data = "day,n\n2024-03-01,1\n2024-03-02,2\nTotal,9\n"
    assert "line 4" in read(weir, data, status=1).stderr


@pytest.mark.parametrize("path", ["in.csv", "in.csv.gz", "-"])
def test_the_end_of_a_long_input_is_read_alike_on_every_route(weir, path):
    def count(data, options=""):
        weir.write(path, gzip.compress(data.encode(), 1) if path.endswith("gz") else data)
        script = f"CREATE STREAM s WITH (path = '{path}'{options}); SELECT count(*) FROM s"
        result = weir.run(script, "-q", "--threads", 2, stdin=data)
        return int(result.rows[0][0]), result.stderr

    rows, nulls = "Total,1\r\n" * 150_000, ",\r\n" * 150_000
    number, warning = count("k,v\r\n" + rows + nulls + rows + nulls)
    assert number == 450_000
    assert "line 450002" in warning
    number, warning = count("k,v\r\n" + rows + nulls + "k,v\r\n" + rows + "Sum,7", TIDY)
    assert number == 300_000
    assert all(f"line {line} " in warning for line in (150_002, 300_002, 450_003))


@pytest.mark.parametrize("source", ["'in.csv'", "stdin"])
def test_totals_that_cannot_be_added_up_are_read_with_a_warning(weir, source):
    weir.write("in.csv", data := "k,v\n" + "a,1\n" * 600_000 + "Total,600000\n")
    result = weir.run(f"SELECT sum(v) FROM {source}", "-q", stdin=data)
    assert result.rows == [("1200000",)]
    assert result.stderr.count("tidy = true") == 1


def test_a_pipe_holds_back_only_what_may_end_it(weir):
    script = "CREATE STREAM s (k TEXT, v INT) WITH (path = '-', tidy = true); SELECT * FROM s"
    with weir.live(script) as live:
        live.send("k,v", ",kg", "a,1", "Total,5")
        assert live.receive(2) == ["k,v", "a,1"]
        live.send("b,2", "Total,8")
        assert live.receive(2) == ["Total,5", "b,2"]
        assert live.finish().stdout == ""


def test_options_switch_detection_off(weir):
    assert len(read(weir, "a,b\r\n1,2\r\na,b\r\n,\r\n", "", ", tidy = false").rows) == 3
    assert read(weir, "a, b\nx, y\n", "", ", tidy = false").rows == [("x", " y")]
    assert read(weir, "Sales,,\n" + TABLE, "", ", skip = 0").header[0] == "Sales"


@pytest.mark.parametrize("columns", COLUMNS)
def test_padding_is_no_part_of_a_cell(weir, columns):
    assert read(weir, TABLE.replace(",", ", ").replace("Rome", '"Rome"'), columns).rows == ROWS
    aligned = "name | city | kg\nbolt | Rome |  1\nnut  | Oslo |  2\n"
    assert read(weir, aligned, columns).rows == ROWS


@pytest.mark.parametrize(
    ("data", "note"),
    [
        ("Sales\n\n" + TABLE, "2 lines above the header of 'in.csv', from 'Sales' on"),
        (TABLE + "Total,,4\n", "may hold totals"),
        ("k,v\n" + "a,1\n" * 50 + "b,#N/A\n", "'v' of 'in.csv' is TEXT, since '#N/A'"),
        ("k,v\na,$2.50\n", "'$2.50' has a sign or a unit"),
        ("k,v\na,Mar  1 12:00:00\n", "year = 2024"),
        ("k,v\na,3/25/24\n", "1969 to 2068"),
    ],
    ids=lambda text: repr(text)[:24],
)
def test_what_is_passed_over_or_assumed_is_said(weir, data, note):
    assert note in read(weir, data).stderr


def test_rows_of_nulls_at_the_end_bring_a_note(weir):
    result = read(weir, TABLE + ",,\n")
    assert result.rows == [*ROWS, (None, None, None)]
    assert "rows of NULLs" in result.stderr


def test_a_clean_file_brings_no_note(weir):
    assert read(weir, "zip,seat,v\n90210,12A,1\n10001,3C,2\n10002,4D,3\n02134,7F,4\n").stderr == ""
