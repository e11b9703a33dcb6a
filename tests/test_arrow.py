"""Batches pushed into libweir.so from pyarrow, and taken out again."""

import ctypes
from contextlib import ExitStack
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import pyarrow as pa
import pytest

from harness import IS_SANITIZED, PROGRAM

DONE = 2
NOON = datetime(2024, 3, 1, 12, tzinfo=timezone.utc)
TEXTS = ["", "twelve bytes", "more than twelve bytes, and é"]
INTEGERS = [pa.type_for_alias(f"{u}int{bits}") for u in ("", "u") for bits in (8, 16, 32, 64)]


class WeirError(Exception):
    pass


@pytest.fixture(scope="module")
def library():
    if IS_SANITIZED:
        pytest.skip("a sanitized library cannot be loaded into Python; test_arrow.c covers it")
    loaded = ctypes.CDLL(str(PROGRAM.with_name("libweir.so")))
    loaded.weir_error_message.restype = ctypes.c_char_p
    return loaded


def call(library, name, *args):
    error = ctypes.c_void_p()
    status = getattr(library, name)(*args, ctypes.byref(error))
    if status < 0:
        message = library.weir_error_message(error).decode()
        library.weir_error_free(error)
        raise WeirError(message)
    return status


def arrow_struct():
    """Room for an ArrowSchema or an ArrowArray."""
    return (ctypes.c_int64 * 10)()


def select(library, columns, rows, where="true", options=""):
    """Pushes the rows through a stream. The result is read after the engine has closed."""
    engine, query = ctypes.c_void_p(), ctypes.c_void_p()
    sql = f"CREATE STREAM s ({columns}) {options}; SELECT * FROM s WHERE {where}".encode()
    result_schema, results = arrow_struct(), [arrow_struct()]
    with ExitStack() as stack:
        call(library, "weir_open", ctypes.byref(engine))
        stack.callback(library.weir_close, engine)
        call(library, "weir_prepare", engine, sql, ctypes.c_size_t(len(sql)), ctypes.byref(query))
        stack.callback(library.weir_query_close, query)
        call(library, "weir_query_describe", query, result_schema)
        call(library, "weir_query_start", query)

        schema, array = arrow_struct(), arrow_struct()
        addresses = ctypes.addressof(array), ctypes.addressof(schema)
        rows._export_to_c(*addresses)
        stack.callback(pa.Array._import_from_c, *addresses)  # which releases them
        call(library, "weir_push", engine, b"s", schema, array)
        call(library, "weir_push_end", engine, b"s")
        while call(library, "weir_query_next", query, ctypes.c_int64(-1), results[-1]) != DONE:
            results.append(arrow_struct())

    fields = pa.Schema._import_from_c(ctypes.addressof(result_schema))
    batches = [pa.RecordBatch._import_from_c(ctypes.addressof(x), fields) for x in results[:-1]]
    table = pa.Table.from_batches(batches, fields)
    table.validate(full=True)
    return table


def through(library, declared, values):
    return select(library, f"v {declared}", pa.record_batch({"v": values}))["v"]


@pytest.mark.parametrize(
    ("declared", "arrow_type", "values"),
    [
        ("BOOLEAN", pa.bool_(), [True, False]),
        ("BIGINT", pa.int64(), [-(2**63), 2**63 - 1]),
        ("DOUBLE", pa.float64(), [0.1, float("-inf")]),
        ("DECIMAL(38,4)", pa.decimal128(38, 4), [Decimal("-" + "9" * 34), Decimal("0.0001")]),
        ("TEXT", pa.string(), TEXTS),
        ("TIMESTAMP", pa.timestamp("us", "UTC"), [NOON, NOON.replace(year=1, microsecond=1)]),
        ("DATE", pa.date32(), [date.min, date.max]),
        ("INTERVAL", pa.month_day_nano_interval(), [(14, -3, 5000)]),
        ("JSON", pa.json_(), ['{"a":[1,2,"long enough"]}', "7"]),
    ],
)
def test_each_type_comes_back_as_it_went_in(library, declared, arrow_type, values):
    array = pa.array([*values, None] * 1700, arrow_type).slice(5)
    assert through(library, declared, array).combine_chunks() == array


@pytest.mark.parametrize(
    ("declared", "arrow_type", "values"),
    [
        *(("BIGINT", t, [0, 2 ** (t.bit_width - 1) - 1]) for t in INTEGERS),
        *(("BIGINT", t, [-1, -(2 ** (t.bit_width - 1))]) for t in INTEGERS[:4]),
        *(("DOUBLE", t, [2**t.bit_width - 1]) for t in INTEGERS[4:7]),
        *(("DOUBLE", t, [-1.5, 2**-24, 65504, float("inf")]) for t in (pa.float16(), pa.float32())),
        *(
            ("DECIMAL(12,3)", t(9, 2), [Decimal("-1234.56")])
            for t in (pa.decimal32, pa.decimal64, pa.decimal128, pa.decimal256)
        ),
        *(("TEXT", t, TEXTS) for t in (pa.large_string(), pa.string_view())),
        *(("TEXT", pa.dictionary(t, pa.string()), TEXTS * 2) for t in (pa.int8(), pa.uint32())),
        *(
            ("TIMESTAMP", pa.timestamp(unit, zone), [NOON, NOON.replace(year=1900)])
            for unit in ("s", "ms", "us", "ns")
            for zone in (None, "Asia/Tokyo")
        ),
        ("DATE", pa.date64(), [date(1969, 12, 31)]),
        ("TEXT", pa.null(), [None]),
    ],
    ids=str,
)
def test_other_layouts_are_read(library, declared, arrow_type, values):
    array = pa.array([None, *values, None], arrow_type).slice(1)
    assert through(library, declared, array).to_pylist() == [*values, None]


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_a_duration_is_an_interval(library, unit):
    array = pa.array([timedelta(seconds=-90)], pa.duration(unit))
    assert through(library, "INTERVAL", array).to_pylist() == [(0, 0, -90 * 10**9)]


def test_nanoseconds_are_cut_to_microseconds(library):
    array = pa.array([1999, -1], pa.timestamp("ns"))
    assert through(library, "TIMESTAMP", array).cast(pa.int64()).to_pylist() == [1, -1]


def test_offsets_and_nulls_apply_at_every_level(library):
    words = pa.array(["skipped", "a", None, "b"]).slice(1)
    coded = pa.DictionaryArray.from_arrays(pa.array([0, 0, 2, 1, None, 0, 0]).slice(1), words)
    numbers = pa.array(range(9)).slice(3)
    mask = pa.array([False, False, False, False, True, False])
    rows = pa.StructArray.from_arrays([numbers, numbers, coded], ["other", "N", "w"], mask=mask)
    assert select(library, "w TEXT, n BIGINT", rows.slice(1)).to_pydict() == {
        "w": ["b", None, None, None, "a"],
        "n": [4, 5, 6, None, 8],
    }


def test_only_the_rows_that_pass_come_out(library):
    rows = pa.record_batch({"n": range(5000)})
    table = select(library, "n BIGINT", rows, "n % 999 = 1")
    assert table["n"].to_pylist() == list(range(1, 5000, 999))


@pytest.mark.parametrize(
    ("declared", "array", "message"),
    [
        ("BIGINT", pa.array([1, 2**63], pa.uint64()), "row 2 of the array, column 'v'"),
        ("BIGINT", pa.array([1.5]), "would lose digits"),
        ("DECIMAL(38,0)", pa.array([Decimal(2**128)], pa.decimal256(50, 0)), "out of range"),
        ("TIMESTAMP", pa.array([2**62], pa.timestamp("s")), "out of range"),
        ("TIMESTAMP", pa.array([1]), "is TIMESTAMP, but the Arrow array holds int64"),
        ("TEXT", pa.array([b"\xff"]).view(pa.string()), "not UTF-8"),
        ("JSON", pa.array(["{oops"]), "cannot be read as JSON"),
        ("JSON", pa.array([[1]]), "passed as JSON text"),
    ],
    ids=range(8),
)
def test_what_would_be_misread_is_refused(library, declared, array, message):
    with pytest.raises(WeirError, match=message):
        through(library, declared, array)


@pytest.mark.parametrize(
    ("key", "options", "left"),
    [
        ("", "WITH (mode = 'delta')", [2, 3]),
        ("", "WITH (mode = 'unique')", [1, 2, 3]),
        ("PRIMARY KEY", "", [1, 3]),
        ("PRIMARY KEY", "WITH (mode = 'delta')", [3]),
    ],
)
def test_pushed_rows_change_a_table(library, key, options, left):
    rows = pa.record_batch({"k": list("abba"), "v": [1, 2, 3, 1], "_op": list("+++-")})
    table = select(library, f"k TEXT {key}, v BIGINT", rows, options=options)
    assert sorted(table["v"].to_pylist()) == left


def test_debezium_takes_only_text(library):
    with pytest.raises(WeirError, match="weir_push_text"):
        select(library, "v INT", pa.record_batch({"v": [1]}), options="WITH (format = 'debezium')")
