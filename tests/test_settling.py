"""A column is spelled as its sample shows. What the sample does not prove is text, or malformed."""

import gzip

import pytest

SKIP = ("--on-error", "skip")
LONG = 120_000  # rows of padded() that put the second quarter of a file outside its sample


def script(kind="", options="", path="in.csv"):
    declared = f"(v {kind})" if kind else ""
    settings = ", ".join(filter(None, [f"path = '{path}'", options]))
    return f"CREATE STREAM s {declared} WITH ({settings}); SELECT v FROM s WHERE v IS NOT NULL"


def line(cell, delimiter=","):
    return f'k{delimiter}"{cell}"' if delimiter in cell else f"k{delimiter}{cell}"


def read(weir, cells, kind="", options="", *args, delimiter=",", **how):
    weir.write("in.csv", "".join(line(cell, delimiter) + "\n" for cell in ["v", *cells]))
    return weir.run(script(kind, options), *args, **how)


def values(result):
    return [v for (v,) in result.rows]


def padded(cell):
    return "k" * 30 + line(cell) + "\n"


def long_text(usual, odd):
    rest = padded("") * (LONG // 4)
    return "k,v\n" + padded(usual) + rest + "".join(map(padded, odd)) + rest * 3


@pytest.mark.parametrize(
    "cells",
    [["1,2", "10,20", "7"], ["101,102,103", "104,105"], ["7", "1,2", "2.5"], ["0,1", "-1,2"]],
)
def test_lists_between_commas_stay_text(weir, cells):
    result = read(weir, cells)
    assert values(result) == cells
    assert "may be a list; the option decimal" in result.stderr


def test_own_lists_read_back(weir):
    weir.write("ids.csv", "k,id\na,101\na,102\nb,103\n")
    query = "SELECT k, string_agg(id::TEXT, ',') AS ids, avg(id) AS mean FROM 'ids.csv' GROUP BY k"
    written = weir.run(query)
    weir.write("in.csv", written.stdout)
    assert weir.rows("SELECT * FROM 'in.csv'") == written.rows


@pytest.mark.parametrize(
    ("cells", "delimiter", "numbers", "note"),
    [
        (["1,2"] * 300 + ["3,05"], ",", ["1.2"] * 300 + ["3.05"], "decimal commas"),
        (["3,5", "-0,75"], ",", ["3.5", "-0.75"], "decimal commas"),
        (["3,5", "7"], "\t", ["3.5", "7.0"], "decimal commas"),
        (["101,102", "1,234,567"], ",", ["101102", "1234567"], "commas between thousands"),
        (["101,102", "1,234.5"], ",", ["101102.0", "1234.5"], "commas between thousands"),
    ],
)
def test_commas_that_are_read_bring_a_note(weir, cells, delimiter, numbers, note):
    result = read(weir, cells, delimiter=delimiter)
    assert values(result) == numbers
    assert f"'v' of 'in.csv' is read as numbers with {note}" in result.stderr


def test_a_declaration_an_option_or_semicolons_make_commas_numeric(weir):
    cells = ["1,2", "7"]
    for result in [
        read(weir, cells, "DOUBLE"),
        read(weir, cells, "", "decimal = ','"),
        read(weir, cells, delimiter=";"),
    ]:
        assert (values(result), result.stderr) == (["1.2", "7.0"], "")


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["1", "555 123 456"], "may be a code"),
        (["18-", "25"], "has a sign"),
        (["(7.50)", "2.25"], "has a sign"),
        (["1.5", "9007199254740993"], "would be rounded"),
    ],
)
def test_a_note_says_why_numbers_are_text(weir, cells, cause):
    assert cause in read(weir, cells).stderr


@pytest.mark.parametrize("kind", ["BIGINT", "DOUBLE", "DECIMAL(9,2)"])
def test_junk_among_declared_numbers_is_malformed(weir, kind):
    junk = ["1 2", "1,2,3", "12-", "(5)", "1_000", "0x10", "--5", "+-5", "- 5", "1e", "1..2"]
    result = read(weir, ["1", *junk], kind, "", *SKIP)
    assert (len(result.rows), result.reasons) == (1, {"malformed": len(junk)})


@pytest.mark.parametrize("kind", ["", "DOUBLE"])
def test_groups_anywhere_in_the_sample_count(weir, kind):
    result = read(weir, ["3,5"] * 500 + ["1.234"], kind, delimiter=";")
    assert values(result)[-1] == "1234.0"
    assert values(read(weir, ["3.5"] * 500 + ["1 234"], kind))[-1] == "1234.0"


STRAYS = [
    ("", "1", ["555 123 456", "101,102,103", "1'234", "(5)", "18-"], "decimal = '.'"),
    ("BIGINT", "1", ["555 123 456", "1,234,567", "(5)", "18-"], "decimal = '.'"),
    ("", "1.5", ["9007199254740993", "1,2", "101,102,103"], "a DECIMAL"),
    ("DOUBLE", "1.5", ["1,2"], "decimal = ','"),
    ("", "true", ["n", "of", "1"], "declared as BOOLEAN"),
    ("", "2024-03-01", ["25/03/2024", "03/25/2024"], "time_format = '%d/%m/%Y'"),
]


@pytest.mark.parametrize(("kind", "usual", "odd", "cure"), STRAYS)
def test_a_spelling_that_the_sample_of_a_file_lacks_is_malformed(weir, kind, usual, odd, cure):
    weir.write("in.csv", long_text(usual, odd))
    result = weir.run(script(kind), *SKIP)
    assert (values(result), result.reasons) == ([usual], {"malformed": len(odd)})
    assert cure in result.stderr


@pytest.mark.parametrize(("kind", "usual", "odd", "cure"), STRAYS)
def test_a_spelling_that_the_start_of_a_pipe_lacks_is_malformed(weir, kind, usual, odd, cure):
    with weir.live(script(kind, path="-"), *SKIP) as live:
        live.send("k,v", line(usual))
        assert live.receive(2) == ["v", usual]
        live.send(*map(line, odd))
        result = live.finish()
    assert (result.stdout, result.reasons) == ("", {"malformed": len(odd)})
    assert cure in result.stderr


def test_the_option_decimal_reads_groups_that_the_sample_lacks(weir):
    weir.write("in.csv", long_text("1", ["555 123 456"]))
    assert values(weir.run(script("", "decimal = '.'"))) == ["1", "555123456"]


@pytest.mark.parametrize("path", ["in.csv", "in.csv.gz"])
def test_dates_have_no_order_if_the_sample_has_none(weir, path):
    text = long_text("", ["25/03/2024", "03/25/2024", "03/03/2024"]).encode()
    weir.write(path, gzip.compress(text, 1) if path.endswith(".gz") else text)
    result = weir.run(script("DATE", path=path), *SKIP)
    assert (values(result), result.reasons) == (["2024-03-03"], {"malformed": 2})


@pytest.mark.parametrize(
    ("pattern", "fault"),
    [
        ("%d/%M/%Y %H:%M", "'%M' in time_format reads the same part"),
        ("%F %H:%m", "'%m' in time_format reads the same part"),
        ("%d %b %m %Y", "'%m' in time_format reads the same part"),
        ("%d/%M/%Y", "a day with no month"),
        ("%Y-%M", "a minute with no hour"),
        ("%F %H:%S", "a second with no minute"),
        ("%F %I:%M", "no AM or PM"),
    ],
)
def test_a_pattern_that_would_misread_is_refused(weir, pattern, fault):
    assert fault in read(weir, ["1"], "", f"time_format = '{pattern}'", status=2).stderr


@pytest.mark.parametrize("pattern", ["", ", time_format = '%b %e %T'"])
def test_a_log_that_passes_new_year_brings_a_note(weir, pattern):
    cells = ["Nov 30 10:00:00"] * 99 + ["Dec 31 23:59:59", "Jan  1 00:00:00"]
    assert "set year = '2023-11'" in read(weir, cells, "", "year = 2023" + pattern).stderr
    assert read(weir, cells, "", "year = '2023-11'" + pattern).stderr == ""
    assert read(weir, cells[:-1], "", "year = 2023" + pattern).stderr == ""


def test_dates_with_hours_are_not_taken_for_seconds(weir):
    cells = ["2024030112", "2024030113"]
    assert "'%Y%m%d%H'" in read(weir, cells, "TIMESTAMP", status=1).stderr
    hours = read(weir, cells, "TIMESTAMP", "time_format = '%Y%m%d%H'")
    assert values(hours)[0] == "2024-03-01T12:00:00Z"
    for result in [
        read(weir, cells, "TIMESTAMP", "time_format = 'epoch_s'"),
        read(weir, [*cells, "2024030199"], "TIMESTAMP"),
    ]:
        assert values(result)[0] == "2034-02-20T06:35:12Z"
    assert read(weir, ["2024-03-01", *cells], "TIMESTAMP", "", *SKIP).reasons == {"malformed": 2}


@pytest.mark.parametrize(("unit", "zeros"), [("s", 0), ("ms", 3), ("us", 6), ("ns", 9)])
def test_an_epoch_unit_makes_likely_times_timestamps(weir, unit, zeros):
    weir.write("in.csv", f"n,ts\n1500,1709294400{'0' * zeros}\n")
    stream = f"CREATE STREAM s WITH (path = 'in.csv', time_format = 'epoch_{unit}');"
    result = weir.run(stream + "SELECT * FROM s")
    assert (result.rows, result.stderr) == ([("1500", "2024-03-01T12:00:00Z")], "")
    assert weir.run(stream + "SELECT n FROM s").stderr == ""


@pytest.mark.parametrize("name", ["epoch_ms", "excel", "%d.%m.%Y"])
def test_a_time_format_that_no_column_has_brings_a_note(weir, name):
    result = read(weir, ["45352"], "", f"time_format = '{name}'")
    assert values(result) == ["45352"]
    assert "inferred to have times in time_format" in result.stderr


def test_files_of_a_glob_must_agree_on_what_a_point_is(weir):
    weir.write("1.tsv", "k\tv\na\t1.234\n")
    weir.write("2.tsv", "k\tv\na\t3,5\n")
    assert "decimal = ','" in weir.run(script(path="*.tsv"), status=1).stderr
    assert values(weir.run(script("", "decimal = ','", "*.tsv"))) == ["1234.0", "3.5"]


def test_words_for_null_may_be_in_lower_case(weir):
    assert values(read(weir, ["1", "null", "n/a", "Na"], "BIGINT")) == ["1"]
