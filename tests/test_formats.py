"""The formats other than CSV and JSON Lines, as a user meets them."""

import csv
import io
import json
import random

import pytest


def read(weir, data, options="", columns="", name="in.txt", select="*", args=(), status=0):
    weir.write(name, data)
    declared = f"({columns})" if columns else ""
    sql = f"CREATE STREAM s {declared} WITH (path = '{name}'{options and ', '}{options});"
    return weir.run(f"{sql} SELECT {select} FROM s", *args, status=status)


def objects(weir, data, **how):
    """The rows, with their types and without their NULLs."""
    rows = read(weir, data, args=("-f", "jsonl"), **how).objects
    return [{key: value for key, value in row.items() if value is not None} for row in rows]


def skipping(weir, data, **how):
    result = read(weir, data, args=("--on-error", "skip"), **how)
    return result.rows, [(reject["line"], reject["row"]) for reject in result.rejects]


# ---- JSON

ROWS = [{"id": 1, "name": "odd }, { ] name"}, {"id": 2, "name": 'a "b"\n'}, {"id": 3}]


@pytest.mark.parametrize("name", ["in.json", "in.jsonl", "in"])
@pytest.mark.parametrize(
    "text",
    [
        json.dumps(ROWS),
        "\ufeff\n" + json.dumps(ROWS, indent=4).replace("\n", "\r\n") + "\r\n",
        "".join(json.dumps(row) for row in ROWS),
        "".join(json.dumps(row, indent=1) + "\n" for row in ROWS),
        "".join(json.dumps(row) + "\n" for row in ROWS),
        "".join(json.dumps(row) + ",\n" for row in ROWS),
    ],
    ids=["array", "indented", "joined", "jq", "lines", "commas"],
)
def test_json_however_it_is_laid_out(weir, text, name):
    assert objects(weir, text, name=name) == ROWS


def test_indentation_is_no_part_of_a_nested_value(weir):
    text = json.dumps([{"a": {"b": [1, "x y"]}}], indent=2)
    assert read(weir, text).rows == [('{"b":[1,"x y"]}',)]


def test_an_empty_array_has_no_rows(weir):
    assert read(weir, " [ ]\n", columns="a BIGINT", name="in.json").rows == []


@pytest.mark.parametrize(
    ("text", "cause", "line"),
    [
        ('[{"a":1},\n{"a":2}', "never closed", 2),
        ('[{"a":1},\n{"a":2},\n', "never closed", 2),
        ('[{"a":1},\n{"a":2},\n{"a"', "cut off", 3),
        ('[{"a":1},\n{"a":2}]\n\nmore', "follows the end", 4),
        ('[{"a":1},\n{"a":2}]\n[{"a":3}]', "follows the end", 3),
        ('[{"a":1},\n{"a":2}\n{"a":3}]', "comma is missing", 3),
        ('[{"a":1},\n{"a":2},\n{"a":-Infinity}]', "NaN or Infinity", 3),
        ('[{"a":1},\n{"a":2},\n3]', "not a JSON object", 3),
    ],
)
def test_a_damaged_array_stops_after_its_good_rows(weir, text, cause, line):
    piped = weir.run("SELECT a FROM stdin", "--on-error", "stop", stdin=text, status=1)
    for result in (read(weir, text, status=1), piped):
        assert result.rows == [("1",), ("2",)]
        assert cause in result.stderr
        assert f"line {line}" in result.stderr


@pytest.mark.parametrize("bad", ['{"a":02}', '{"a":"2}', '{"a":2', '{"a":[2', "[2]", "null", '"]"'])
def test_a_broken_element_costs_only_itself(weir, bad):
    separator = "" if bad in ('{"a":"2}', '{"a":[2') else ","
    rows, rejects = skipping(weir, f'[\n{{"a":1}},\n{bad}{separator}\n{{"a":3}}\n]')
    assert rows == [("1",), ("3",)]
    assert [(line, row.rstrip(",")) for line, row in rejects] == [(3, bad)]


def test_a_refused_element_is_shown_whole(weir):
    text = '[\n {"a": 1},\n {\n  "a": "x",\n  "b": [2]\n }\n]'
    assert skipping(weir, text, columns="a BIGINT")[1] == [(3, {"a": "x", "b": [2]})]


@pytest.mark.parametrize("indent", [None, 1])
def test_a_long_array_with_arrays_in_its_rows(weir, indent):
    rows = [{"id": n, "parts": [{"part": k} for k in range(n % 300)]} for n in range(330)]
    text = json.dumps(rows, indent=indent)
    for threads in (1, 2):
        args = ("--threads", threads, "--max-record-size", "64KiB", "-f", "jsonl")
        assert read(weir, text, name="in.json", args=args).objects == rows


def test_an_element_comes_out_as_soon_as_it_is_whole(weir):
    with weir.live("CREATE STREAM s (a BIGINT) WITH (path = '-'); SELECT a FROM s") as live:
        live.send('[{"a": 1}', end="")
        assert live.receive(2) == ["a", "1"]
        live.send(',{"a":\n2}', end="")
        assert live.receive() == ["2"]
        live.send("]")
        assert live.finish().stdout == ""


def test_geojson_gives_its_features(weir):
    features = [{"type": "Feature", "properties": {"mag": n}} for n in (1, 2)]
    text = json.dumps({"type": "FeatureCollection", "meta": {}, "features": features, "bbox": [0]})
    assert objects(weir, text, name="in.geojson") == features
    assert "never closed" in read(weir, text[:-1], status=1).stderr


def test_element_names_the_array_in_a_reply(weir):
    text = json.dumps({"ok": True, "data": {"tags": [], "items": ROWS, "next": None}, "n": 3})
    assert objects(weir, text, name="in.json", options="element = 'data.items'") == ROWS
    assert "'rows'" in read(weir, text, "element = 'rows'", name="in.json", status=1).stderr


def test_a_wrapped_array_is_pointed_out(weir):
    text = json.dumps({"count": 3, "results": ROWS * 5000})
    whole = read(weir, text, name="in.json", select="count")
    assert whole.rows == [("3",)]
    declared = read(weir, text, columns="id BIGINT", name="in.json", status=1)
    too_long = read(weir, text, name="in.json", args=("--max-record-size", "64KiB"), status=1)
    sql = "CREATE STREAM s (id BIGINT) WITH (path = '-'); SELECT * FROM s"
    piped = weir.run(sql, stdin=json.dumps(json.loads(text), indent=1), status=1)
    for result in (whole, declared, too_long, piped):
        assert "element = 'results'" in result.stderr


def test_an_array_is_pointed_out_at_any_depth(weir):
    reply = {"errors": [{"code": 1}], "data": {"tags": ["a"], "page": {"items": ROWS}}}
    for status, columns in ((0, ""), (1, "id BIGINT")):
        stored = read(weir, json.dumps(reply), columns=columns, name="in.json", status=status)
        sql = f"CREATE STREAM s {columns and f'({columns})'} WITH (path = '-'); SELECT * FROM s"
        piped = weir.run(sql, stdin=json.dumps(reply), status=status)
        for result in (stored, piped):
            assert "element = 'data.page.items'" in result.stderr
    declared = read(weir, json.dumps(reply), columns="code BIGINT", name="in.json", status=1)
    assert "element = 'errors'" in declared.stderr


def test_a_plain_column_takes_the_text_of_an_element_with_attributes(weir):
    text = '<r><i><p unit="EUR">9.5</p><t lang="hu">a</t></i><i><p>2.5</p><t>b</t></i></r>'
    rows = read(weir, text, "element = 'i'", "p DOUBLE, t TEXT", name="in.xml").rows
    assert rows == [("9.5", "a"), ("2.5", "b")]


# ---- Lines and regular expressions


def test_lines_are_taken_as_they_are(weir):
    lines = ["", "12", '"quoted"', '"', " a,b\\n ", "", "null", "é"]
    text = "\ufeff" + "\r\n".join(lines)
    assert read(weir, text, "format = 'lines'").rows == [(line,) for line in lines]
    assert objects(weir, "1\n2\n", options="format = 'lines'") == [{"line": "1"}, {"line": "2"}]
    assert read(weir, "", "format = 'lines'").header == ("line",)


def test_named_groups_are_the_columns(weir):
    pattern = r"pattern = '^(?<n>\d+)( (?P<word>\w*)(?: (?<rest>.*))?)?$'"
    assert objects(weir, '1 né "x"\n\n2 \n3\n', options=pattern) == [
        {"n": 1, "word": "né", "rest": '"x"'},
        {"n": 2, "word": ""},
        {"n": 3},
    ]


def test_groups_may_share_a_name(weir):
    assert read(weir, "a1\n2b\n", r"pattern = 'a(?<n>\d)|(?<n>\d)b'").rows == [("1",), ("2",)]


def test_lines_that_do_not_match_or_convert_are_refused(weir):
    how = {"options": r"pattern = '^(?<k>\w*)=(?<n>\S+)(?<x>!!)?'", "columns": "N BIGINT"}
    rows, rejects = skipping(weir, 'a=1\n\nnothing\n="12x\nb=2', **how)
    assert rows == [("1",), ("2",)]
    assert rejects == [(3, "nothing"), (4, {"k": "", "n": '"12x', "x": None})]


def test_a_runaway_pattern_costs_only_its_line(weir):
    result = read(
        weir, f"aa\n{'a' * 60}!\n", "pattern = '^(?<a>(a+)+)$'", args=("--on-error", "skip")
    )
    assert result.rows == [("aa",)]
    assert "match limit" in result.rejects[0]["detail"]


def test_a_long_line_may_need_a_deep_stack(weir):
    result = read(weir, "ab" * 50000, "pattern = '^(?<x>(?:a|b)*)$'", select="length(x)")
    assert result.rows == [("100000",)]


@pytest.mark.parametrize(
    ("options", "columns", "cause"),
    [
        ("pattern = '(?<a>é[)'", "", "at character 8"),
        ("pattern = '(a)'", "", "no named group"),
        ("format = 'regex'", "", "needs a pattern"),
        ("format = 'csv', pattern = '(?<a>.)'", "", "only with the format 'regex'"),
        ("pattern = '(?<a>.)', format = 'csv'", "", "only with the format 'regex'"),
        ("pattern = '(?<a>.)(?<b>.)'", "c TEXT", "The columns are: a, b."),
        ("format = 'lines'", "c TEXT", "The columns are: line."),
    ],
)
def test_a_bad_pattern_is_a_bad_script(weir, options, columns, cause):
    assert cause in read(weir, "ab\n", options, columns, status=2).stderr


# ---- Logs

TIME = "[10/Mar/2025:13:00:01 +0100]"
HIT = f'192.0.2.1 - - {TIME} "GET /a?b=1 HTTP/1.1" 200 512 "http://x/" "Lantern/4.2 (X11)"'


@pytest.mark.parametrize("how", ["", "format = 'nginx'", "format = 'regex', pattern = 'apache'"])
def test_the_combined_log(weir, how):
    assert objects(weir, HIT + "\n", options=how, name="access.log") == [
        {
            "ts": "2025-03-10T12:00:01Z",
            "ip": "192.0.2.1",
            "method": "GET",
            "path": "/a",
            "query": "b=1",
            "protocol": "HTTP/1.1",
            "status": 200,
            "bytes": 512,
            "referer": "http://x/",
            "user_agent": "Lantern/4.2 (X11)",
            "request": "GET /a?b=1 HTTP/1.1",
        }
    ]


@pytest.mark.parametrize(
    ("client", "rest", "expected"),
    [
        ("::1 - Ann Lee", '"-" 408 -', {"ip": "::1", "user": "Ann Lee", "bytes": None}),
        ("a.test:80 ::1 - -", '"" 400 0', {"vhost": "a.test:80", "ip": "::1", "request": ""}),
        ("10.0.0.1, 10.0.0.2 - 7", '"GET /" 200 1', {"ip": "10.0.0.1, 10.0.0.2", "user": "7"}),
        ("h me -", '"GET /a b HTTP/2" 400 1', {"ident": "me", "path": "/a b"}),
        ("h - -", r'"\x16\x03\xA5" 400 1', {"request": r"\x16\x03\xA5", "method": None}),
        ("h - -", '"SSH-2.0-Go" 400 1 "-" "-"', {"method": None, "user_agent": None}),
        ("h - -", r'"-" 200 1 "\x22\xC3\xA9" "\"a\\"', {"referer": '"é', "user_agent": '"a\\'}),
        ("h - -", '"-" 200 1 "-" "a" "-" rt=0.5', {"user_agent": "a", "extra": '"-" rt=0.5'}),
        ("h - -", '"-" 000 1 0.5', {"status": 0, "extra": "0.5"}),
    ],
)
def test_access_logs_as_servers_write_them(weir, client, rest, expected):
    row = objects(weir, f"{client} {TIME} {rest}\n")[0]
    assert {key: row.get(key) for key in expected} == expected


def test_a_line_cut_inside_a_field_is_malformed(weir):
    cuts = [HIT[:size] for size in (9, 30, 50, 66, 75, 90)]
    rows, rejects = skipping(weir, "\n".join(cuts), options="format = 'nginx'", select="ip")
    assert (rows, rejects) == ([], list(enumerate(cuts, 1)))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (
            "Mar  1 12:00:00 box sshd[42]: Bye: now",
            {"ts": "Mar  1 12:00:00", "host": "box", "app": "sshd", "pid": 42},
        ),
        (
            "2024-03-01T13:00:00.5+01:00 box kernel: Bye: now",
            {"ts": "2024-03-01T12:00:00.500Z", "host": "box", "app": "kernel"},
        ),
        (
            "<34>Oct 11 22:14:15 su: Bye: now",
            {"ts": "Oct 11 22:14:15", "app": "su", "facility": "auth", "severity": "crit"},
        ),
        (
            '<165>1 - - app w1 ID7 [a@1 b="\\"] ]"][c@1] \ufeffBye: now',
            {"app": "app", "pid": "w1", "facility": "local4", "severity": "notice"}
            | {"msgid": "ID7", "structured_data": '[a@1 b="\\"] ]"][c@1]'},
        ),
    ],
)
def test_syslog(weir, line, expected):
    assert objects(weir, line + "\n", name="syslog") == [expected | {"message": "Bye: now"}]


def test_syslog_without_a_tag(weir):
    text = "Mar 11 12:00:00 box last message repeated 2 times\n"
    result = read(weir, text, "format = 'syslog'", select="app, message")
    assert result.rows == [(None, "last message repeated 2 times")]


@pytest.mark.parametrize("how", ["", "format = 'logfmt'", "pattern = 'logfmt'"])
def test_logfmt(weir, how):
    text = 'at=info n=1 msg="a \\"b\\"\\n\\u00e9 C:\\x" url=/?a=b\nn=2 N=3 retry at= msg="" n=4\n'
    assert objects(weir, text, options=how) == [
        {"at": "info", "n": 1, "msg": 'a "b"\né C:\\x', "url": "/?a=b"},
        {"n": 4, "N_2": 3, "retry": True, "msg": ""},
    ]


def test_what_is_not_logfmt_is_refused(weir):
    bad = ["goroutine running", 'n=1 m="open', 'n="a"b', "=1", "12:00 n=1"]
    how = {"options": "format = 'logfmt'", "columns": "n BIGINT"}
    rows, rejects = skipping(weir, "\n".join(["n=1", *bad, 'n=x m="a b" k']), **how)
    assert rows == [("1",)]
    assert rejects == [*enumerate(bad, 2), (7, {"n": "x", "m": "a b", "k": "true"})]


def test_a_log_of_no_known_kind_is_lines(weir):
    lines = ["2024-03-01T12:00:00Z INFO main: started, at last", "Traceback"]
    assert read(weir, "\n".join(lines), name="app.log.1").rows == [(line,) for line in lines]
    assert read(weir, "a,b\n1,2\n", name="app.log").rows == [("1", "2")]
    assert read(weir, HIT, columns="line TEXT").rows == [(HIT,)]


PLAIN_LOGS = [
    ["081109 203615 148 INFO dfs.DataNode: block 1", "081109 203807 222 INFO dfs.DataNode: gone"],
    ["[Sun Dec 04 04:47:44 2005] [notice] init ok", "[Sun Dec 04 04:47:45 2005] [error] state 6"],
    [f"2024/03/01 12:00:0{n} [error] 7#7: *1 no file, client: ::1, server: a" for n in (1, 2)],
    ["2024-03-01T12:00:00Z INFO Starting up"],
    ["2024-03-01 12:00:00,123 ERROR failed", "Traceback:", '  File "a", line 1, in b', "Oops"],
    ["2024-03-01 12:00:00,123 INFO a,b", "2024-03-01 12:00:01,456 INFO c"],
    ["INFO:root:Starting", "WARNING:root:Slow"],
    ["10.0.0.1 GET /a", "10.0.0.2 GET /b"],
    ["Welcome to the server", "12:00:01 up and running", "12:00:02 going down"],
]


@pytest.mark.parametrize("lines", PLAIN_LOGS, ids=lambda lines: lines[0])
def test_a_plain_log_keeps_its_first_line_under_any_name(weir, lines):
    text = "\n".join(lines) + "\n"
    piped = weir.run("SELECT * FROM stdin", stdin=text)
    for result in (piped, read(weir, text), read(weir, text, columns="line TEXT")):
        assert (result.header, result.rows) == (("line",), [(line,) for line in lines])


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("12:00:01 INFO a,b\n12:00:02 INFO c,d\n", ""),
        ("2024-03-01T12:00:00Z\tINFO\tup\n2024-03-01T12:00:01Z\tINFO\tdown\n", ""),
        ("it was a dark night\nand stormy\nrain fell, hard\nand long\n", ""),
        ("12:00:01 INFO up\n12:00:02 INFO down\n", "level TEXT"),
    ],
)
def test_text_that_fails_as_csv_is_offered_lines(weir, text, columns):
    assert "format = 'lines'" in read(weir, text, columns=columns, status=1).stderr


@pytest.mark.parametrize(
    "text",
    [
        "2019 sales\n5\n",
        "2019 sales,as of 12:00\n5,x\n",
        "ERROR CODE\nE1\n",
        "message\n12:00:01 INFO up\n",
        "2024-03-01 12:00:00 export\n\na,b\n1,2\n",
    ],
)
def test_a_header_with_a_stamp_is_still_a_header(weir, text):
    result = weir.run("SELECT * FROM stdin", stdin=text)
    assert result.stdout.splitlines() == text.splitlines()[-2:]


def test_a_plain_log_on_a_quiet_pipe_is_answered_at_once(weir):
    with weir.live("SELECT line FROM stdin") as live:
        live.send("2024-03-01T12:00:00Z INFO Starting up")
        assert live.receive(2) == ["line", "2024-03-01T12:00:00Z INFO Starting up"]


def test_a_log_on_a_pipe_is_known_by_its_first_line(weir):
    with weir.live("SELECT status, path FROM stdin") as live:
        live.send(HIT)
        assert live.receive(2) == ["status,path", "200,/a"]
        live.send(HIT.replace("200", "404"))
        assert live.receive() == ["404,/a"]


# ---- TSV


@pytest.mark.parametrize("name", ["in.tsv", "in.txt"])
@pytest.mark.parametrize(
    "cells",
    [['"open', "b"], ['"', '"', '"'], ['"Al" Y', '"x"'], ['5" nail', '"x"']],
    ids=str,
)
def test_quotes_in_real_tsv_are_ordinary(weir, cells, name):
    text = "n\tv\tw\n" + "".join(f"{n}\t{cell}\tz\n" for n, cell in enumerate(cells))
    assert read(weir, text, name=name, select="v").rows == [(cell,) for cell in cells]


@pytest.mark.parametrize("cells", [['"', '"'], ['"open', 'shut"']], ids=str)
def test_quotes_that_may_enclose_whole_rows_stop(weir, cells):
    text = "n\tv\tw\n" + "".join(f"{n}\t{cell}\tz\n" for n, cell in enumerate(cells))
    stderr = read(weir, text, name="in.tsv", status=1).stderr
    assert "line 2" in stderr
    assert "quote = ''" in stderr
    assert read(weir, text, "quote = ''", select="v").rows == [(cell,) for cell in cells]
    assert len(read(weir, text, "quote = '\"'").rows) == 1


@pytest.mark.parametrize("code", ["if x:\n\treturn 1", "to do\nmilk\teggs"])
def test_a_quoted_cell_may_have_lines_with_tabs(weir, code):
    text = f'id\tcode\n1\t"{code}"\n2\tok\n'
    assert read(weir, text, name="in.tsv").rows == [("1", code), ("2", "ok")]


def test_a_quoted_cell_outside_the_sample_is_not_split_in_silence(weir):
    plain = f"1\t{'ok' * 30}\n" * 10_000
    text = f'id\tcode\n{plain}2\t"if x:\n\treturn 1"\n{plain * 3}'
    how = {"name": "in.tsv", "select": "count(*)"}
    assert "quote = '\"'" in read(weir, text, status=1, **how).stderr
    assert read(weir, text, "quote = '\"'", **how).rows == [("40001",)]


@pytest.mark.parametrize("seed", range(40))
def test_tsv_reads_back(weir, seed):
    rng = random.Random(seed)
    pieces = ["a", "b c", "\t", "\n", "\n\t", ",", ";", *(['"'] if seed % 2 else [])]
    names = ["id", *rng.sample(["a", "b c", "d\te", "f,g"], rng.randint(1, 3))]
    rows = [
        (str(n), *("x" + "".join(rng.choices(pieces, k=rng.randint(0, 4))) for _ in names[1:]))
        for n in range(rng.randint(1, 5))
    ]
    weir.write(
        "in.jsonl", "".join(json.dumps(dict(zip(names, r, strict=True))) + "\n" for r in rows)
    )
    ours = weir.run("SELECT * FROM 'in.jsonl'", "-f", "tsv").stdout
    pythons = io.StringIO()
    csv.writer(pythons, delimiter="\t").writerows([names, *rows])
    piped = weir.run("SELECT * FROM stdin", stdin=ours)
    for result in (piped, *(read(weir, t, name="in.tsv") for t in (ours, pythons.getvalue()))):
        assert (result.header, result.rows) == (tuple(names), rows)


def test_excel_quotes_its_tabbed_cells(weir):
    text = 'n\tv\r\n1\t"a\nb"\r\n2\t"c\td"\r\n3\t"5"" nail"\r\n4\t"e, f"\r\n'
    rows = read(weir, text, name="in.tsv", select="v").rows
    assert rows == [("a\nb",), ("c\td",), ('5" nail',), ("e, f",)]


def test_quotes_that_the_sample_lacks_swallow_nothing(weir):
    with weir.live("CREATE STREAM s (v TEXT) WITH (path = '-'); SELECT v FROM s") as live:
        live.send("v\tn", "a\t1")
        assert live.receive(2) == ["v", "a"]
        live.send('"Al" Y\t2', '"a ""b"""\t3', '"c\td"\t4')
        assert live.receive(2) == ['"""Al"" Y"', '"a ""b"""']
        assert "quote = '\"'" in live.finish(status=None).stderr


def test_the_option_quote_settles_it(weir):
    assert read(weir, 'v\tn\n"x"\t1\n', "quote = ''").rows == [('"x"', "1")]
    assert read(weir, 'v,n\n"x,1\n', "quote = ''").rows == [('"x', "1")]
    assert read(weir, 'v\tn\n"\t\n"\t1\n', "quote = '\"'").rows == [("\t\n", "1")]


def test_a_tsv_with_another_separator_stops(weir):
    text = "a,b\nx,y\n"
    assert "delimiter = ','" in read(weir, text, name="in.tsv", status=1).stderr
    assert read(weir, text, "format = 'tsv'", name="in.tsv").rows == [("x,y",)]
