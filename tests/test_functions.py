"""Operators, casts and scalar functions, over columns of awkward values."""

import json
import math
import re
from decimal import Decimal

import pytest

import function_answers
from function_answers import FAILS
from function_inputs import TABLES
from tables import open_duckdb


def results_of(weir, table, expression):
    """The result for each row, which must not depend on how rows are batched."""
    weir.write("t.csv", TABLES[table].csv)
    sql = f"""CREATE STREAM t ({TABLES[table].declaration}) WITH (path = 't.csv');
        SELECT id, {expression} AS result FROM t"""
    run = weir.run(sql, "--on-error", "skip")
    assert weir.rows(sql, "--on-error", "skip", "--batch-rows", 3, "--threads", 1) == run.rows
    found = dict(run.rows)
    results = [found.get(str(at), FAILS) for at in range(len(TABLES[table].rows))]
    assert [reject["reason"] for reject in run.rejects] == ["error"] * results.count(FAILS)
    return results


def interval_parts(text):
    """Without the differences of spelling: months, plurals and plus signs."""
    return re.findall(r"-?\d+ [ymd]|-?\d+:[\d:.]+", text)


def agrees(kind, result, expected):
    if result in (None, FAILS) or expected in (None, FAILS) or result == expected:
        return result == expected
    if kind.startswith("timestamp"):
        return re.sub(r"(\.\d*?)0+$", r"\1", result[:-1]).replace(
            "T", " "
        ) == expected.removesuffix("+00")
    if kind == "interval":
        return interval_parts(result) == interval_parts(expected)
    if kind in ("json", "text[]"):
        return json.loads(result) == json.loads(expected)
    if kind in ("double precision", "numeric"):
        # Weir's / gives a DOUBLE where PostgreSQL's gives a long NUMERIC.
        is_double = kind != "numeric" or repr(float(result)) == result
        close = is_double and math.isclose(float(result), float(expected), rel_tol=1e-14)
        return close or Decimal(result) == Decimal(expected)
    return False


def assert_agree(table, kind, results, expected):
    rows = zip(TABLES[table].rows, results, expected, strict=True)
    assert [row for row in rows if not agrees(kind, *row[1:])] == []


ANSWERS = function_answers.load()


@pytest.mark.parametrize(
    ("table", "expression", "kind", "expected"), ANSWERS, ids=[line[1] for line in ANSWERS]
)
def test_agrees_with_postgresql(weir, table, expression, kind, expected):
    assert_agree(table, kind, results_of(weir, table, expression), expected)


IN_RANGE = "CASE WHEN year(t) BETWEEN 2 AND 9998 THEN {} END"
PARTS = """year isoyear quarter month week weekofyear day dayofmonth dayofweek isodow dayofyear hour
    minute second millisecond microsecond epoch epoch_us last_day"""
FROM_DUCKDB = {
    "doubles": [
        *("isnan(x)", "isinf(x)", "isfinite(x)", "log2(abs(y) + 1)", "round(x, 1)", "round(y, -1)"),
        *("ifnull(x, y)", "if(x > y, x, 0)"),
    ],
    "texts": [
        *("contains(s, u)", "ends_with(s, u)", "instr(s, u)", "regexp_matches(s, 'b.')"),
        *(r"regexp_extract(s, '\d+')", r"regexp_extract(s, '(\d+) or (\d)', 2)"),
        *(r"to_json(regexp_extract_all(s, '[a-c](.)', 1))", "json_object('s', s, 'n', n)"),
        "json_array(s, n)",
    ],
    "literals": ["json_valid(nullif(nullif(s, 'NaN'), '[1,]'))", "TRY_CAST(s AS DOUBLE)"],
    "times": [
        *(f"{part}(t)" for part in PARTS.split()),
        *(f"date_diff('{unit}', t, u)" for unit in ("second", "hour", "day", "month", "year")),
        *(f"{part}(v)" for part in ("year", "month", "day", "hour", "minute", "second")),
        *("epoch_ms(u)", "epoch_ms(epoch_ms(u) + 1)", "make_timestamp(epoch_us(t))"),
        "strftime(t, '%Y-%m-%d %H:%M:%S.%f %g %n %z %%')",
        "strftime(t, '%a %A %b %B %-d %-m %y %I %-I %p %j')",
        "strftime(d, '%G %V %u %w %U %W %x %X %c')",
        "strptime(strftime(t, '%d/%b/%Y:%H:%M:%S.%f'), '%d/%b/%Y:%H:%M:%S.%f')",
        "strptime(strftime(u, '%A %-d %B %y, %I:%M %p'), '%A %d %B %y, %I:%M %p')",
        "try_strptime('2023-' || strftime(d, '%m-%d'), '%Y-%m-%d')",
        "strptime('2024 ' || strftime(d, '%j') || ' +0530', '%Y %j %z')",
        *(
            IN_RANGE.format(f"time_bucket(INTERVAL '{width}', t{more})")
            for width in ("10 seconds", "6 hours", "1 day", "1 week", "2 weeks", "3 months")
            for more in ("", ", TIMESTAMP '2020-02-01 00:00'", ", INTERVAL '90 minutes'")
        ),
        *(f"time_bucket(INTERVAL '1 {unit}', d)" for unit in ("day", "week", "month", "year")),
    ],
}


@pytest.mark.parametrize(
    ("table", "expression"), [(table, e) for table, listed in FROM_DUCKDB.items() for e in listed]
)
def test_agrees_with_duckdb(weir, table, expression):
    with open_duckdb() as database:
        database.execute(TABLES[table].create.replace("TZ", ""))
        query = f"SELECT typeof(r), r::TEXT FROM (SELECT id, {expression} AS r FROM t) ORDER BY id"
        kinds, expected = zip(*database.execute(query).fetchall(), strict=True)
    kind = kinds[0].lower().replace("double", "double precision")
    expected = [{"nan": "NaN"}.get(text, text) for text in expected]
    assert_agree(table, kind, results_of(weir, table, expression), expected)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("time_bucket(INTERVAL '7 minutes', TIMESTAMP '1969-12-31 23:59')", "1969-12-31T23:53:00Z"),
        ("time_bucket(5 DAYS, DATE '1970-01-12')", "1970-01-11"),
        ("time_bucket('5 months', TIMESTAMP '1971-03-15')", "1970-11-01T00:00:00Z"),
        ("time_bucket(1 DAY, TIMESTAMP '2024-11-04 04:59', 'US/Eastern')", "2024-11-03T04:00:00Z"),
        ("time_bucket(1 DAY, TIMESTAMP '2024-01-01', '+05:30')", "2023-12-31T18:30:00Z"),
        ("time_bucket(1 HOUR, TIMESTAMP '2024-01-01', '2000-01-01 00:10')", "2023-12-31T23:10:00Z"),
        ("time_bucket(10, -1)", "-10"),
        ("time_bucket(10, 2, 3)", "-7"),
        ("to_utc_timestamp(TIMESTAMP '2024-11-03 01:30', 'US/Eastern')", "2024-11-03T05:30:00Z"),
        ("to_timestamp(1700000000.25)", "2023-11-14T22:13:20.250Z"),
        ("epoch_ms(TIMESTAMP '1969-12-31 23:59:59.9995')", "-1"),
        ("epoch_ms(INTERVAL '1 day 1.5 s')", "86401500"),
        ("strptime('1700000000 UTC', '%s %Z')", "2023-11-14T22:13:20Z"),
        (
            "strftime(TIMESTAMP '2024-03-01 09:05', '%F %T|%e|%R|%D')",
            "2024-03-01 09:05:00| 1|09:05|03/01/24",
        ),
        ("make_date(extract(year FROM DATE '2024-05-05'), 1, 1)", "2024-01-01"),
        ("age(current_date) = INTERVAL '0 days' AND now() > '2024-01-01'", "true"),
        ("random() BETWEEN 0 AND 1 AND random() <> random()", "true"),
        ("7.5e0 % 2", "1.5"),
        ("trunc(-1.239e0, 2)", "-1.23"),
        ("TRY_CAST('1.5' AS BIGINT)", None),
        ("CAST('\"12\"'::JSON AS BIGINT) + '2.5'::JSON::BIGINT", "15"),
        ("'\"a\\nb\"'::JSON::TEXT", "a\nb"),
        ("'null'::JSON::TEXT", None),
        ("('[4, 5]'::JSON)[1]", "5"),
        ('(\'{"Ab": 1, "ab": 2}\'::JSON).ab || (\'{"Ab": 1}\'::JSON).ab', "21"),
        ("jsonb_typeof(jsonb_build_object('a', DATE '2024-01-01') -> 'a')", "string"),
        ("TIMESTAMP '2024-03-01 12:00:00.5'::TEXT", "2024-03-01T12:00:00.500Z"),
    ],
)
def test_rules_of_weirs_own(weir, expression, expected):
    assert weir.rows(f"SELECT 1, {expression}") == [("1", expected)]


def test_a_failure_names_its_value_and_its_line(weir):
    weir.write("in.csv", "s\n1\nx1\n")
    stderr = weir.run("SELECT s::BIGINT FROM 'in.csv'", status=1).stderr
    assert "'x1' is not a valid BIGINT" in stderr
    assert "line 3" in stderr


def test_a_bad_literal_is_a_script_error_but_a_failing_constant_is_not(weir):
    weir.write("in.csv", "n\n1\n")
    assert "not a valid BIGINT" in weir.run("SELECT n = 'x' FROM 'in.csv'", status=2).stderr
    assert weir.rows("SELECT CASE WHEN n = 0 THEN 1 / 0 ELSE 2 END FROM 'in.csv'") == [("2",)]
    assert "division by zero" in weir.run("SELECT n + 1 / 0 FROM 'in.csv'", status=1).stderr


def test_paths_are_group_keys_and_numbers_at_once(weir):
    weir.write("in.jsonl", '{"r":{"code":200}}\n{"r":{"code":503}}\n{"r":{"code":503}}\n{"r":{}}\n')
    sql = "SELECT r.code, r.code + 1, count(*) FROM 'in.jsonl' GROUP BY r.code HAVING r.code >= 500"
    assert weir.rows(sql) == [("503", "504.0", "2")]


def test_quick_ways_with_text_agree_with_python(weir):
    """Lengths and letters on both sides of each word's edge, and of the alphabet's."""
    edges = "@AZ[`az{/é/x//Qq/0/\x7f/"
    texts = [edges[start:end] for start in range(20) for end in range(start + 1, 21)]
    weir.write("in.jsonl", "".join(json.dumps({"s": text}) + "\n" for text in texts))
    parts = ", ".join(f"split_part(s, '/', {n})" for n in range(1, 10))
    rows = weir.rows(
        "CREATE STREAM t (s TEXT) WITH (path = 'in.jsonl');"
        f"SELECT lower(s), upper(s), {parts} FROM t"
    )
    assert rows == [(s.lower(), s.upper(), *(s.split("/") + [""] * 9)[:9]) for s in texts]


def test_times_in_one_second_or_day_are_each_written_right(weir):
    times = ["1969-12-31 23:59:59.5", "1970-01-01 00:00:00.25", "1970-01-01 00:00:00.75"] * 2
    weir.write("in.csv", "t\n" + "".join(f"{time}\n" for time in times))
    rows = weir.rows(
        "SELECT t, strftime(t, '%d %H:%M:%S and so on'), strftime(t, '%f'), 0, t::DATE + 1"
        " FROM 'in.csv'"
    )
    assert rows == 2 * [
        ("1969-12-31T23:59:59.500Z", "31 23:59:59 and so on", "500000", "0", "1970-01-01"),
        ("1970-01-01T00:00:00.250Z", "01 00:00:00 and so on", "250000", "0", "1970-01-02"),
        ("1970-01-01T00:00:00.750Z", "01 00:00:00 and so on", "750000", "0", "1970-01-02"),
    ]
