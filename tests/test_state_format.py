"""Reads state folders by docs/state-format.md alone, so that the page and the program agree."""

import ctypes
import ctypes.util
import io
import itertools
import json
import struct

import pytest

from harness import ROOT

XXH3 = ctypes.CDLL(ctypes.util.find_library("xxhash")).XXH3_64bits
XXH3.restype = ctypes.c_uint64
FOLDERS = sorted(ROOT.glob("tests/fixtures/state-v1/*/state"))


def checksum(data):
    return XXH3(data, ctypes.c_size_t(len(data)))


class Reader(io.BytesIO):
    def has_more(self):
        return self.tell() < len(self.getvalue())

    def word(self):
        return int.from_bytes(self.read(8), "little")

    def uint(self):
        first = self.read(1)
        size = (first[0] & -first[0]).bit_length()
        return (
            int.from_bytes(first + self.read(size - 1), "little") >> size if size else self.word()
        )

    def int(self):
        folded = self.uint()
        return folded >> 1 ^ -(folded & 1)

    def bytes(self):
        return self.read(self.uint())


def read_node(fields):
    node = {"role": fields.uint(), "id": f"{fields.word():016x}", "name": fields.bytes().decode()}
    fields.bytes()
    node |= {name: fields.uint() for name in ["ended", "rows_in", "rows_out", "evicted"]}
    node["rejected"] = [fields.uint() for _ in range(fields.uint())]
    node |= {name: fields.uint() for name in ["owner", "entries", "bytes"]}
    return node | {"summaries": [fields.bytes() for _ in range(fields.uint())]}


def read_entries(head, body):
    owner, kind, least, greatest = (head.uint() for _ in range(4))
    first = 0
    while head.has_more():
        first += head.int()
        members, strip = head.uint(), Reader(body.read(head.uint()))
        for place in (place for place in range(64) if members >> place & 1):
            group = strip.read(1)[0]
            assert least <= group <= greatest
            yield first + place, (owner, kind, group, strip.bytes())
        assert not strip.has_more()


def read_log(data):
    """Yields the chain, and the entries that have not been dropped."""
    log, chain, entries = Reader(data), 0, {}
    assert log.read(8) == b"WEIR-LOG"
    while log.has_more():
        head_checksum, start = log.word(), log.tell()
        head = Reader(log.bytes())
        assert checksum(data[start : log.tell()]) == head_checksum
        chain = checksum(struct.pack("<QQ", chain, head_checksum))
        body_checksum, record_type, body = head.word(), head.uint(), Reader(log.read(head.uint()))
        assert checksum(body.getvalue()) == body_checksum
        if record_type == 1:
            entries.update(read_entries(head, body))
        receipt = 0
        while record_type == 2 and body.has_more():
            receipt += body.uint()
            del entries[receipt]
        assert not body.has_more()
    return chain, list(entries.values())


def read_folder(folder):
    """Yields the nodes and the entries."""
    data = (folder / "checkpoint").read_bytes()
    assert checksum(data[:-8]) == Reader(data[-8:]).word()
    fields = Reader(data[:-8])
    assert (fields.read(8), fields.word()) == (b"WEIRCKPT", 1)
    fields.bytes(), fields.uint(), fields.int(), fields.uint()
    assert fields.uint() == 128
    _, generation, length, chain = fields.uint(), fields.uint(), fields.uint(), fields.word()
    nodes = [read_node(fields) for _ in range(fields.uint())]
    assert not fields.has_more()
    found_chain, entries = read_log((folder / f"log-{generation}.weir").read_bytes()[:length])
    assert found_chain == chain
    return nodes, entries


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda path: path.parent.name)
def test_a_folder_is_laid_out_as_documented(weir, folder):
    nodes, entries = read_folder(folder)
    shown = json.loads(weir.command("state", folder, "-f", "json").stdout)["operators"]
    for node, expected in zip(nodes, shown, strict=True):
        for name in ["id", "name", "ended", "rows_in", "rows_out", "evicted", "entries"]:
            assert node[name] == expected[name]
        assert node["rejected"] == list(expected["rejected"].values())
        assert sum(entry[0] == node["owner"] for entry in entries) == node["entries"]


def group_of(*columns):
    hashed = 0
    for words in columns:
        for word in words:
            product = (hashed ^ word % 2**64 ^ 0x2D358DCCAA6C78A5) * 0x9E3779B97F4A7C15
            hashed = product % 2**64 ^ product >> 64
        hashed &= ~0xFFFF
    return hashed >> 57


def text_words(text):
    first, second = struct.unpack("<QQ", struct.pack("<I12s", len(text), text))
    return [first, second if len(text) <= 12 else checksum(text)]


KEYS = {
    "BIGINT": {"-5": [-5], "": [0]},
    "BOOLEAN": {"true": [1]},
    "DATE": {"1970-01-03": [2]},
    "TIMESTAMP": {"1970-01-01 00:00:02": [2_000_000]},
    "DOUBLE": {"-0.0": [0], "NaN": [0x7FF8 << 48], "1": [0x3FF0 << 48]},
    "DECIMAL(9,2)": {"-1.25": [-125, -1], "": [0, 0]},
    "INTERVAL": {"2 months 3 days 25 hours": [3_600_000_000, 2 << 32 | 4]},
    "TEXT": {text: text_words(text.encode()) for text in ["é", "twelve bytes", "more than twelve"]},
}


def test_key_groups_are_as_documented(weir):
    rows = list(itertools.product(*(values.items() for values in KEYS.values())))
    weir.write("in.csv", "".join(",".join(text for text, _ in row) + "\n" for row in rows))
    columns = ", ".join(f"c{number} {kind}" for number, kind in enumerate(KEYS))
    sql = f"""CREATE STREAM s ({columns}) WITH (path = 'in.csv', header = false);
        SELECT *, count(*) FROM s GROUP BY ALL"""
    weir.command("run", "-c", sql, "--state", "st", "--at-end", "hold")
    nodes, entries = read_folder(weir.folder / "st")
    [owner] = [node["owner"] for node in nodes if node["role"] == 2]
    groups = [group for entry_owner, _, group, _ in entries if entry_owner == owner]
    assert sorted(groups) == sorted(group_of(*(words for _, words in row)) for row in rows)
