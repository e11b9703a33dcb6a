"""Values in text and in binary. tests/server/pg_answers.json holds PostgreSQL 15's own bytes.

To renew it, start one that trusts the user ann, and run this file with its port.
"""

import json
import struct
import sys
from pathlib import Path
from types import SimpleNamespace

from wire import SYNC, Wire, bind, describe, execute, message, parse, query

ANSWERS = Path(__file__).with_name("pg_answers.json")

VALUES = {
    "BOOLEAN": "true | false",
    "BIGINT": "0 | -9223372036854775807 | 9223372036854775807",
    "DOUBLE PRECISION": "0 | -0 | 2 | 0.1 | 1e-4 | 1e-5 | 123456789012345 | 1e15 | -1.5e15"
    " | 1234567890123456.5 | 9007199254740992 | 1e16 | 1.7976931348623157e308 | 5e-324"
    " | 0.30000000000000004 | NaN | Infinity | -Infinity",
    "DECIMAL(38,0)": "0 | 10000 | -99999999999999999999999999999999999999",
    "DECIMAL(12,5)": "0 | 0.00001 | 0.5 | -1234567.89012 | 10000",
    "DECIMAL(38,38)": "0.00000000000000000000000000000000000001",
    "TEXT": " | é\t\\€",
    "JSON": '{"a":[1,null]}',
    "DATE": "0001-01-01 | 1999-12-31 | 9999-12-31",
    "TIMESTAMPTZ": "0001-01-01 00:00Z | 1880-01-01 00:00Z | 1969-12-31 23:59:59.999999Z"
    " | 2024-01-01 12:00:00.5Z | 2024-07-01 12:00:00.00012Z",
    "INTERVAL": "0 seconds | 1 day | -1 day | 14 months 2 days 03:04:05.6"
    " | -1 month 1 day -1 second | -1 day 1 hour | -0.5 seconds | 1000 hours | -13 months",
}
SETTINGS = [
    "SET TimeZone = 'UTC'",
    "SET IntervalStyle = 'iso_8601'; SET extra_float_digits = 0",
]


def answers(wire):
    """For each type and setting: its description, and its values in text and in binary."""
    found = {}
    for number, settings in enumerate(SETTINGS):
        wire.ask(query(settings))
        for name in ["DOUBLE PRECISION", "INTERVAL"] if number else VALUES:
            values = VALUES[name]
            casts = ", ".join(f"CAST('{text}' AS {name}) AS c" for text in values.split(" | "))
            steps = bind(), execute(), bind(results=[1]), execute(), describe("S")
            assert wire.ask(parse(f"SELECT {casts}"), *steps, SYNC) == "12DC2DCtTZ", wire.messages
            found[f"{name} {number}"] = {
                "type": list(struct.unpack_from("!ihi", wire.bodies("T")[0], 10)),
                "text": [cell.decode() for cell in wire.rows[0]],
                "binary": [cell.hex() for cell in wire.rows[1]],
            }
    return found


def test_results_are_those_of_postgresql(server):
    with Wire(server) as wire:
        assert answers(wire) == json.loads(ANSWERS.read_text())


def test_parameters_and_copies_read_back(server):
    expected = json.loads(ANSWERS.read_text())
    with Wire(server) as wire:
        for name in VALUES:
            answer = expected[f"{name} 0"]
            texts = [text.encode() for text in answer["text"]]
            binaries = [bytes.fromhex(digits) for digits in answer["binary"]]
            wire.ask(parse("SELECT $1", oids=answer["type"][:1]), SYNC)
            for code, values in enumerate([texts, binaries]):
                wire.ask(*(bind(value, formats=[code]) + execute() for value in values), SYNC)
                assert wire.rows == [[text] for text in texts], wire.messages

            wire.ask(query(f"CREATE STREAM s (c {name}) WITH (retain = '1 hour')"))
            wire.ask(parse("INSERT INTO s VALUES ($1)"), SYNC)
            wire.ask(*(bind(value, formats=[1]) + execute() for value in [*binaries, None]), SYNC)
            copies = []
            for kind in "text", "csv", "binary":
                wire.ask(query(f"COPY s TO STDOUT (FORMAT {kind})"))
                assert wire.tags == [f"COPY {len(texts) + 1}"], wire.messages
                copies.append((kind, b"".join(wire.bodies("d"))))
            if name != "TEXT":
                assert copies[0][1].splitlines() == [*texts, b"\\N"]
            for kind, data in copies:
                start = query(f"COPY s FROM STDIN (FORMAT {kind})")
                assert wire.ask(start, message("d", data), message("c")) == "GCZ", wire.error
            wire.ask(query("SELECT c FROM s; DROP STREAM s"))
            assert wire.rows == [[text] for text in [*texts, None]] * 4


def test_types_that_only_drivers_send(server):
    with Wire(server) as wire:
        for oid, binary, text in [
            (21, struct.pack("!h", -2), "-2"),
            (23, struct.pack("!i", -70000), "-70000"),
            (700, struct.pack("!f", 1.5), "1.5"),
            (705, b"unknown", "unknown"),
            (1043, b"varchar", "varchar"),
            (1114, struct.pack("!q", 1500000), "2000-01-01 00:00:01.5+00"),
            (2950, bytes(range(16)), "00010203-0405-0607-0809-0a0b0c0d0e0f"),
            (3802, b"\1[1]", "[1]"),
        ]:
            wire.ask(parse("SELECT $1", oids=[oid]), bind(binary, formats=[1]), execute(), SYNC)
            assert wire.rows == [[text.encode()]], wire.messages
        for oid, binary, code in [
            (1184, struct.pack("!q", 2**63 - 1), "22008"),
            (1700, struct.pack("!5h", 1, 0, 0, 0, 10000), "22P03"),
            (3802, b"[1]", "22P03"),
            (1016, struct.pack("!5i", 1, 0, 20, 2**31 - 1, 1), "22P03"),
            (600, bytes(16), "0A000"),
        ]:
            wire.ask(parse("SELECT $1", oids=[oid]), bind(binary, formats=[1]), SYNC)
            assert (wire.error["C"], wire.error["D"]) == (code, "parameter $1")


if __name__ == "__main__":
    with Wire(SimpleNamespace(pg_port=int(sys.argv[1]))) as postgresql:
        lines = (
            f"{json.dumps(key)}: {json.dumps(row)}" for key, row in answers(postgresql).items()
        )
        ANSWERS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
