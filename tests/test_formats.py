"""The formats other than CSV and JSON Lines, as a user meets them."""

import json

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
    [['"open', "b"], ['"', '"'], ['"open', 'shut"'], ['"Al" Y', '"x"'], ['5" nail', '"x"']],
    ids=str,
)
def test_quotes_in_real_tsv_are_ordinary(weir, cells, name):
    text = "n\tv\tw\n" + "".join(f"{n}\t{cell}\tz\n" for n, cell in enumerate(cells))
    assert read(weir, text, name=name, select="v").rows == [(cell,) for cell in cells]


def test_excel_quotes_its_tabbed_cells(weir):
    text = 'n\tv\r\n1\t"a\nb"\r\n2\t"c\td"\r\n3\t"5"" nail"\r\n4\t"e, f"\r\n'
    rows = read(weir, text, name="in.tsv", select="v").rows
    assert rows == [("a\nb",), ("c\td",), ('5" nail',), ("e, f",)]


def test_quotes_that_the_sample_lacks_swallow_nothing(weir):
    with weir.live("CREATE STREAM s (v TEXT) WITH (path = '-'); SELECT v FROM s") as live:
        live.send("v\tn", "a\t1")
        assert live.receive(2) == ["v", "a"]
        live.send('"open\t2', '"a ""b"""\t3', '"c\td"\t4')
        assert live.receive(2) == ['"""open"', '"a ""b"""']
        assert "quote = '\"'" in live.finish(status=None).stderr


def test_the_option_quote_settles_it(weir):
    assert read(weir, 'v\tn\n"x"\t1\n', "quote = ''").rows == [('"x"', "1")]
    assert read(weir, 'v,n\n"x,1\n', "quote = ''").rows == [('"x', "1")]
    assert read(weir, 'v\tn\n"\t\n"\t1\n', "quote = '\"'").rows == [("\t\n", "1")]


def test_a_tsv_with_another_separator_stops(weir):
    text = "a,b\nx,y\n"
    assert "delimiter = ','" in read(weir, text, name="in.tsv", status=1).stderr
    assert read(weir, text, "format = 'tsv'", name="in.tsv").rows == [("x,y",)]
