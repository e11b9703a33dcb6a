"""Compression, encodings, line ends and XML, as docs/decoding.md describes them."""

import bz2
import gzip
import io
import lzma
import subprocess
import tarfile
import zipfile

import pytest

SKIP = ("--on-error", "skip")
PEOPLE = [(str(n), f'Zoë "{n}", €') for n in range(15_000)]
CSV = "id,name\n" + "".join(f'{n},"Zoë ""{n}"", €"\n' for n, _ in PEOPLE)
XML = "<all>\n" + "".join(f"<p id='{n}'><name>{x}</name></p>\n" for n, x in PEOPLE) + "</all>\n"
ASCII_ROWS = "".join(f"{n},plain\n" for n in range(20_000)).encode()


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


PACKERS = {"gzip": lambda data: gzip.compress(data, 1), "zstd": zstd}


def read(weir, data, *args, way="in.dat", columns="", options="", **how):
    """`way` is the file's name, or "-" for a pipe."""
    if way != "-":
        weir.write(way, data)
    settings = ", ".join(filter(None, [f"path = '{way}'", options]))
    sql = f"CREATE STREAM s {columns} WITH ({settings}); SELECT * FROM s"
    return weir.run(sql, *args, stdin=data if way == "-" else b"", **how)


both_ways = pytest.mark.parametrize("way", ["in.dat", "-"])


@both_ways
@pytest.mark.parametrize(
    ("text", "encoding", "end", "packer"),
    [
        (CSV, "utf-8", "\n", "gzip"),
        (CSV, "utf-8-sig", "\r", "zstd"),
        (CSV, "utf-8", "\r", None),
        (CSV, "utf-8", "\r\r\n", None),
        (CSV, "cp1252", "\r\n", None),
        (CSV, "utf-16", "\r\n", "gzip"),
        (CSV, "utf-16-be", "\r", None),
        (CSV, "utf-32", "\n", None),
        (XML, "utf-8", "\n", None),
        (XML, "utf-8", "", "zstd"),
        (XML, "utf-16", "\r\n", "gzip"),
    ],
    ids={CSV: "csv", XML: "xml"}.get,
)
def test_every_form_gives_the_same_rows(weir, way, text, encoding, end, packer):
    data = text.replace("\n", end).encode(encoding)
    result = read(weir, PACKERS[packer](data) if packer else data, "--threads", 2, way=way)
    assert (result.header, result.rows) == (("id", "name"), PEOPLE)


@both_ways
@pytest.mark.parametrize("packer", PACKERS)
def test_a_truncated_archive_fails_and_makes_no_half_row(weir, way, packer):
    data = PACKERS[packer](CSV.encode())
    result = read(weir, data[: len(data) * 3 // 4], *SKIP, way=way, status=1)
    assert "is truncated" in result.stderr
    assert result.rows == PEOPLE[: len(result.rows)]
    assert not result.rejects


def zipped(data):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("in.csv", data)
    return out.getvalue()


def tarred(data):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:gz") as archive:
        entry = tarfile.TarInfo("in.csv")
        entry.size = len(data)
        archive.addfile(entry, io.BytesIO(data))
    return out.getvalue()


@both_ways
@pytest.mark.parametrize(
    ("pack", "advice"),
    [(bz2.compress, "bzip2 -dc"), (lzma.compress, "xz -dc"), (zipped, "unzip"), (tarred, "tar -x")],
)
def test_other_archives_are_refused_by_name(weir, way, pack, advice):
    assert advice in read(weir, pack(b"a,b\n1,2\n"), way=way, status=1).stderr


@both_ways
def test_a_guessed_encoding_is_announced(weir, way):
    result = read(weir, b"id,name\n" + ASCII_ROWS + b"0,Zo\xeb\n", "-q", way=way)
    assert result.rows[-1] == ("0", "Zoë")
    assert "Windows-1252" in result.stderr
    assert "encoding" in result.stderr


@both_ways
def test_western_text_that_happens_to_be_utf8_stays_western(weir, way):
    names = ["René", "un café\u00a0»", "AMANHÃ”", "Zoë"]
    data = ("a,b\n" + "".join(f"{name},1\n" for name in names)).encode("cp1252")
    assert read(weir, data, way=way).rows == [(name, "1") for name in names]


@both_ways
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_doubled_returns_make_no_rows(weir, way, pack):
    assert read(weir, pack(b"a\r\r\n1\r\r\n2\r\r\n"), way=way).rows == [("1",), ("2",)]


def test_an_accent_outside_the_sample_names_the_option(weir):
    data = b"id,name\n" + ASCII_ROWS + b"0,Zo\xeb\n" + ASCII_ROWS * 12
    stderr = read(weir, data, status=1).stderr
    assert "line 20002" in stderr
    assert "encoding = 'windows-1252'" in stderr
    assert "\n0,Zoë\n" in read(weir, data, options="encoding = 'windows-1252'").stdout


@both_ways
def test_a_damaged_byte_costs_only_its_row(weir, way):
    result = read(weir, "id,name\n1,Zoë\n".encode() + b"2,x\xffy\n3,z\n", *SKIP, way=way)
    assert result.rows == [("1", "Zoë"), ("3", "z")]
    assert [reject["line"] for reject in result.rejects] == [3]


@both_ways
@pytest.mark.parametrize(
    ("city", "encoding"),
    [("Москва", "cp1251"), ("Αθήνα", "cp1253"), ("東京", "shift_jis"), ("Wrocław", "cp1250")],
)
def test_another_code_page_needs_the_option(weir, way, city, encoding):
    data = f"id,city\n1,{city}\n".encode(encoding)
    assert "encoding" in read(weir, data, way=way, status=1).stderr
    assert read(weir, data, way=way, options=f"encoding = '{encoding}'").rows == [("1", city)]


@pytest.mark.parametrize("lines", [("n\r1\r", "2\r"), ("<e n='0'/>\n<e n='1'/>\n", "<e n='2'/>\n")])
def test_a_quiet_pipe_is_answered_at_once(weir, lines):
    with weir.live("SELECT n FROM stdin WHERE n > 0") as live:
        live.send(lines[0], end="")
        assert live.receive(2) == ["n", "1"]
        live.send(lines[1], end="")
        assert live.receive() == ["2"]
        assert live.finish().stdout == ""


ORDERS = """<?xml version="1.0"?>
<orders>
  <exported by="till"/>
  <order id="7">
    <placed>2024-03-01T12:00:00Z</placed>
    <price currency="EUR">9.50</price>
    <tag>gift</tag> <tag>rush</tag>
  </order>
  <order id="8">
    <placed/>
    <price currency="USD">1</price>
  </order>
</orders>
"""


def test_xml_has_typed_and_nested_columns(weir):
    weir.write("orders.xml", ORDERS)
    result = weir.run(
        "SELECT id + 1, year(placed), price ->> '#text', price ->> 'currency', tag ->> 1 "
        "FROM 'orders.xml'"
    )
    assert result.rows == [("8", "2024", "9.50", "EUR", "rush"), ("9", None, "1", "USD", None)]
    assert "'exported'" in result.stderr


def test_children_that_only_sometimes_repeat_can_be_unnested(weir):
    weir.write("orders.xml", ORDERS.replace("<placed/>", "<tag>bulk</tag>"))
    tags = "CASE WHEN json_typeof(tag) = 'string' THEN json_build_array(tag) ELSE tag END"
    rows = weir.rows(f"SELECT id, one_tag FROM 'orders.xml', unnest({tags}) AS t(one_tag)")
    assert rows == [("7", "gift"), ("7", "rush"), ("8", "bulk")]


def test_a_bad_xml_row_is_refused_at_its_line(weir):
    result = read(weir, ORDERS.replace('"8"', '"x"'), *SKIP, columns="(id BIGINT)")
    assert (result.rows, [reject["line"] for reject in result.rejects]) == ([("7",)], [9])


@both_ways
def test_malformed_xml_fails_with_its_place(weir, way):
    stderr = read(weir, ORDERS.replace("<placed/>", "<placed>"), way=way, status=1).stderr
    assert "mismatched tag" in stderr
    assert "line 12, column 5" in stderr


def test_deep_rows_are_named_by_the_option(weir):
    feed = (
        "<rss><channel><title>T</title><item><n>1</n></item><item><n>2</n></item></channel></rss>"
    )
    assert "element = 'item'" in read(weir, feed, status=1).stderr
    assert read(weir, feed, options="element = 'item'").rows == [("1",), ("2",)]


def test_mixed_content_keeps_its_whole_text(weir):
    data = "<r><i><p>Do <b>not</b> ship</p></i><i><p>Ship</p></i></r>"
    assert read(weir, data, columns="(p TEXT)").rows == [("Do not ship",), ("Ship",)]


@both_ways
@pytest.mark.parametrize(
    ("data", "rows", "warning"),
    [
        ('<r><i id="1"><i id="2"/></i><i id="3"/></r>', [("1",), ("3",)], "inside another"),
        ('<r><order id="1"><n>2</n></order></r>', [], "such as 'order'"),
        ('<r><i id="1"><i>text</i></i></r>', [("1",)], ""),
        ("<r/>", [], ""),
    ],
)
def test_elements_that_are_no_rows_are_pointed_out(weir, way, data, rows, warning):
    result = read(weir, data, "-q", way=way, columns="(id BIGINT)", options="element = 'i'")
    assert result.rows == rows
    assert warning in result.stderr if warning else not result.stderr


def test_an_external_entity_is_not_read(weir):
    other = weir.write("other.txt", "from elsewhere")
    data = f"<!DOCTYPE all [<!ENTITY x SYSTEM '{other}'>]><all><e><a>&x;</a></e><e/></all>"
    result = read(weir, data, status=1)
    assert "never loaded" in result.stderr
    assert "from elsewhere" not in result.stdout + result.stderr
