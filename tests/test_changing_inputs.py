"""Inputs that stand for a changing table: modes, PRIMARY KEY and Debezium."""

import base64
import json

import pytest

SKIP = ("--on-error", "skip")


def stream(columns, options="", path="in.csv", kind="STREAM"):
    return f"CREATE {kind} s {columns} WITH (path = '{path}'{options});"


# ---- mode = 'delta'


@pytest.mark.parametrize("path", ["out.csv", "out.jsonl"])
@pytest.mark.parametrize("columns", ["", "(k TEXT, n BIGINT)"])
def test_emit_changes_reads_back(weir, path, columns):
    weir.write("in.csv", "k\na\nb\na\n\n-\na\n")
    counts = "SELECT k, count(*) AS n FROM 'in.csv' GROUP BY k"
    weir.run(f"CREATE SINK o WITH (path = '{path}') AS {counts} EMIT CHANGES", "--batch-rows", 1)
    assert "-" in weir.read(path)
    result = weir.run(stream(columns, ", mode = 'delta'", path) + "SELECT * FROM s ORDER BY k")
    assert result.header == ("k", "n")
    assert result.rows == weir.rows(counts + " ORDER BY k")


@pytest.mark.parametrize("path", ["changes.csv", "changes.jsonl"])
@pytest.mark.parametrize("columns", ["", "(WATERMARK FOR _time SLACK 0)", "(k TEXT, n BIGINT)"])
def test_the_changes_of_a_relation_read_back(weir, path, columns):
    weir.write("in.csv", "t,k\n1,a\n2,b\n3,a\n")
    counts = "SELECT k, count(*) AS n FROM 'in.csv' [RANGE UNBOUNDED WATTR t] GROUP BY k"
    weir.run(f"CREATE SINK o WITH (path = '{path}') AS {counts} EMIT CHANGES")
    result = weir.run(stream(columns, ", mode = 'delta'", path) + "SELECT * FROM s ORDER BY k")
    assert result.stdout == "k,n\na,2\nb,1\n"


def test_a_bad_op_is_malformed_for_every_query(weir):
    weir.write("in.csv", "_op,v\n+,1\n,2\ninsert,3\n")
    result = weir.run(stream("", ", mode = 'delta'") + "SELECT count(*) FROM s", *SKIP)
    assert result.rows == [("1",)]
    assert [(r["line"], r["reason"]) for r in result.rejects] == [
        (3, "malformed"),
        (4, "malformed"),
    ]


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ("", ", mode = 'delta'", "needs a column _op"),
        ("", ", mode = 'upsert'", "declare a PRIMARY KEY"),
        ("(v BIGINT, t AS arrival_time())", ", mode = 'delta'", "differs for each record"),
        ("(v BIGINT, o AS _op)", ", mode = 'delta'", "not a column of the rows"),
        ("(v BIGINT PRIMARY KEY)", ", mode = 'unique'", "does not go with a PRIMARY KEY"),
        ("(v BIGINT PRIMARY KEY, PRIMARY KEY (v))", "", "only one PRIMARY KEY"),
        ("(PRIMARY KEY (v, v))", "", "given twice"),
        ("(PRIMARY KEY (vv))", "", "Did you mean 'v'"),
        ("(v BIGINT)", ", format = 'debezium', mode = 'delta'", "Remove the mode"),
        ("(v BIGINT, PRIMARY KEY (w))", ", format = 'debezium'", "no column 'w'"),
    ],
)
def test_declarations_that_are_refused(weir, columns, options, message):
    weir.write("in.csv", "v\n1\n")
    assert message in weir.run(stream(columns, options) + "SELECT * FROM s", status=2).stderr


@pytest.mark.parametrize("key", ["", ", PRIMARY KEY (id)"])
def test_a_bad_value_spoils_a_record_only_for_the_queries_that_read_it(weir, key):
    weir.write("in.csv", "_op,id,v\n+,1,5\n+,2,x\n")
    script = f"""{stream(f"(id BIGINT, v BIGINT{key})", ", mode = 'delta'")}
        CREATE VIEW kept AS SELECT * FROM s WHERE id > 0;
        CREATE SINK o WITH (path = 'out.csv') AS SELECT v FROM kept;
        SELECT id FROM kept EMIT CHANGES"""
    result = weir.run(script, *SKIP)
    assert sorted(result.rows) == [("+", "1"), ("+", "2")]
    assert (weir.read("out.csv"), result.reasons) == ("v\n5\n", {"malformed": 1})


# ---- mode = 'unique'


def test_unique_compares_whole_rows_and_keeps_their_order(weir):
    weir.write("in.csv", "k,v\nb,1\na,\nb,2\na,\nb,1\nc,1\n")
    rows = weir.rows(stream("", ", mode = 'unique'") + "SELECT k FROM s", "--threads", 4)
    assert rows == [("b",), ("a",), ("b",), ("c",)]


def test_watermarks_pass_through_unique(weir):
    declared = stream("(t BIGINT, v BIGINT)", ", format = 'csv', mode = 'unique'", "-")
    with weir.live(
        declared + "SELECT sum(v) AS v FROM s [RANGE 10 SLIDE 10 WATTR t SLACK 0]"
    ) as live:
        live.send("t,v", "1,1", "1,1", "2,2", "10,4")
        assert live.receive(2) == ["v", "3"]
        live.send("2,2", "3,8")
        result = live.finish()
    assert (result.stdout, result.reasons) == ("4\n", {"late": 1})


# ---- PRIMARY KEY


def test_an_update_is_told_at_once_and_only_if_it_shows(weir):
    declared = stream(
        "(id BIGINT PRIMARY KEY NOT ENFORCED, v TEXT, w TEXT)", ", format = 'csv'", "-"
    )
    with weir.live(declared + "SELECT id, v FROM s EMIT CHANGES") as live:
        live.send("id,v,w", "1,a,x")
        assert live.receive(2) == ["_op,id,v", "+,1,a"]
        live.send("1,a,y", "1,b,y")
        assert live.receive(2) == ["-,1,a", "+,1,b"]
        assert live.finish().stdout == ""


def test_a_refused_record_changes_nothing(weir):
    weir.write("in.csv", "_op,id,v\n+,1,5\n+,1,bad\n+,,6\n-,2,\n+,3,7\n-,3,\n")
    declared = stream("(id BIGINT, v BIGINT, PRIMARY KEY (id))", ", mode = 'delta'")
    result = weir.run(declared + "SELECT * FROM s", *SKIP)
    assert result.rows == [("1", "5")]
    refused = sorted((r["line"], r["reason"]) for r in result.rejects)
    assert refused == [(3, "malformed"), (4, "malformed"), (5, "error")]


def test_a_key_in_several_files_is_replaced_in_the_order_of_time(weir):
    weir.write("a.csv", "t,id,v\n1,1,old\n9,2,new\n")
    weir.write("b.csv", "t,id,v\n2,2,old\n5,1,new\n")
    declared = stream("(PRIMARY KEY (id), WATERMARK FOR t SLACK 0)", path="*.csv")
    assert weir.rows(declared + "SELECT v FROM s") == [("new",), ("new",)]


def test_a_table_with_a_key_is_the_last_row_of_each(weir):
    weir.write("in.csv", "id,v\n1,a\n2,b\n1,c\n")
    declared = stream("(PRIMARY KEY (id))", kind="TABLE")
    result = weir.run(declared + "SELECT v FROM s ORDER BY id EMIT CHANGES")
    assert sorted(result.rows) == [("+", "b"), ("+", "c")]


def test_state_follows_the_keys_that_are_there(weir):
    def peak(count):
        weir.write("in.csv", "_op,id\n" + "".join(f"+,{i}\n-,{i}\n" for i in range(count)))
        declared = stream("(PRIMARY KEY (id))", ", mode = 'delta'")
        weir.run(declared + "SELECT count(*) FROM s", "--stats", "stats.json", "--threads", 1)
        return json.loads(weir.read("stats.json"))["peak_state_bytes"]

    assert peak(50_000) <= 1.1 * peak(10_000)


# ---- Debezium


def write_events(weir, *events):
    weir.write("in.jsonl", "".join(json.dumps(event) + "\n" for event in events))


def event(op, before=None, after=None):
    return {"before": before, "after": after, "source": {"ts_ms": 1}, "op": op}


def debezium(columns=""):
    return stream(columns, ", format = 'debezium'", "in.jsonl")


def unscaled(number):
    return base64.b64encode(number.to_bytes(number.bit_length() // 8 + 1, signed=True)).decode()


def test_a_partial_before_needs_a_primary_key(weir):
    write_events(
        weir,
        event("r", after={"id": 1, "v": "a"}),
        event("c", after={"id": 2, "v": "b"}),
        event("u", after={"id": 1, "v": "c"}),
        event("d", before={"id": 2, "v": None}),
        None,
    )
    assert weir.rows(debezium("(PRIMARY KEY (id))") + "SELECT * FROM s") == [("1", "c")]
    result = weir.run(debezium() + "SELECT count(*) FROM s", *SKIP)
    assert [reject["line"] for reject in result.rejects] == [3, 4]
    assert all("declare the PRIMARY KEY" in reject["detail"] for reject in result.rejects)


def test_a_bad_value_spoils_both_halves_of_an_update(weir):
    write_events(weir, event("c", after={"v": 1}), event("u", {"v": 1}, {"v": "x"}))
    result = weir.run(
        debezium("(v BIGINT, twice AS 2 * v)") + "SELECT * FROM s EMIT CHANGES", *SKIP
    )
    assert (result.rows, result.reasons) == ([("+", "1", "2")], {"malformed": 1})


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (event("t"), "truncates the table"),
        (event("m"), "op must be c, r, u or d, not 'm'"),
        (event("d"), "needs an object in 'before'"),
        ({"v": 1}, "has no op"),
        ([1], "has no op"),
        (event("c", after={"v": "__debezium_unavailable_value"}), "REPLICA IDENTITY FULL"),
        (event("c", after={"price": "1234"}), "decimal.handling.mode"),
    ],
)
def test_records_that_are_refused(weir, record, message):
    write_events(weir, record)
    script = debezium("(v TEXT, price DECIMAL(9,2))") + "SELECT * FROM s"
    assert message in weir.run(script, status=1).stderr


FIELDS = [
    {"type": "int32", "name": "io.debezium.time.Date", "field": "day"},
    {"type": "int64", "name": "io.debezium.time.Timestamp", "field": "ms"},
    {"type": "int64", "name": "io.debezium.time.MicroTimestamp", "field": "us"},
    {"type": "int64", "name": "io.debezium.time.NanoTimestamp", "field": "ns"},
    {"type": "string", "name": "io.debezium.time.ZonedTimestamp", "field": "zoned"},
    {
        "type": "bytes",
        "name": "org.apache.kafka.connect.data.Decimal",
        "parameters": {"scale": "2", "connect.decimal.precision": "30"},
        "field": "price",
    },
    {"type": "struct", "name": "io.debezium.data.VariableScaleDecimal", "field": "rate"},
]
ROW = {
    "day": 19783,
    "ms": 1709294400500,
    "us": 1709294400000007,
    "ns": 1709294400000008999,
    "zoned": "2024-03-01T13:00:00+01:00",
    "price": unscaled(-12345678901234567890123),
    "rate": {"scale": 3, "value": unscaled(128)},
}
READ = (
    "2024-03-01",
    "2024-03-01T12:00:00.500Z",
    "2024-03-01T12:00:00.000007Z",
    "2024-03-01T12:00:00.000009Z",
    "2024-03-01T12:00:00Z",
    "-123456789012345678901.23",
    "0.128",
)
TYPED = (
    "(day DATE, ms TIMESTAMP, us TIMESTAMP, ns TIMESTAMP, zoned TIMESTAMP, price DECIMAL(30,2),"
    " rate DECIMAL(9,3))"
)


def enveloped(payload):
    sides = [{"type": "struct", "fields": FIELDS, "field": side} for side in ("before", "after")]
    return {"schema": {"type": "struct", "fields": sides}, "payload": payload}


@pytest.mark.parametrize(("wrap", "columns"), [(enveloped, ""), (enveloped, TYPED), (dict, TYPED)])
def test_encoded_values(weir, wrap, columns):
    other = ROW | {"day": -1}
    write_events(weir, wrap(event("c", after=other)), wrap(event("u", other, ROW)))
    assert weir.rows(debezium(columns) + "SELECT * FROM s") == [READ]


def test_the_schema_decides_what_a_value_alone_could_not(weir):
    write_events(weir, enveloped(event("c", after={"us": 5, "price": unscaled(-2658824)})))
    assert "1234" in weir.read("in.jsonl")
    rows = weir.rows(debezium("(us TIMESTAMP, price DECIMAL(12,4))") + "SELECT * FROM s")
    assert rows == [("1970-01-01T00:00:00.000005Z", "-26588.2400")]


def test_events_may_span_lines(weir):
    events = [event("c", after={"v": 1}), event("d", {"v": 1}), None, event("c", after={"v": 2})]
    weir.write("in.jsonl", "\n".join(json.dumps(each, indent=2) for each in events))
    assert weir.rows(debezium() + "SELECT * FROM s") == [("2",)]


def test_what_describe_prints_reads_the_events(weir):
    write_events(weir, enveloped(event("c", after=ROW)))
    assert "format=debezium" in weir.command("describe", "in.jsonl").stdout
    described = weir.command("describe", "in.jsonl", "--with", "format=debezium", "--name", "s")
    assert weir.rows(described.stdout + "SELECT * FROM s") == [READ]
