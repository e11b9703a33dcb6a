"""The plan as JSON and for Graphviz."""

import json
import re

SCRIPT = """
CREATE STREAM s (t BIGINT, k TEXT, WATERMARK FOR t SLACK 5) WITH (path = 'in.csv');
CREATE SINK totals WITH (path = 'totals.csv') AS SELECT k, count(*) FROM s GROUP BY k;
SELECT window_end, count(*) AS n FROM s [RANGE 10 SLIDE 10]"""


def test_json_says_what_the_text_does(weir):
    weir.write("in.csv", "t,k\n1,a\n")
    plan, text = json.loads(weir.explain(SCRIPT, "-f", "json")), weir.explain(SCRIPT)
    assert plan["state"] == "bounded per key"
    operators = {operator["name"]: operator for operator in plan["operators"]}
    assert operators["stream 's'"]["columns"] == [
        {"name": "t", "type": "BIGINT", "watermark": True},
        {"name": "k", "type": "TEXT", "watermark": False},
    ]
    window, groups = operators["window aggregate"], operators["aggregate by k"]
    assert (window["state"], window["freed_by"]) == ("bounded", "the watermark on 't'")
    assert window["would_bound"] is None
    assert groups["state"] == "bounded per key"
    assert f"to bound it: {groups['would_bound']}\n" in text
    assert [operators[name]["kind"] for name in ("stream 's'", "judge", "select")] == [
        "source",
        "operator",
        "sink",
    ]


def test_json_names_operators_as_the_statistics_do(weir):
    weir.write("in.csv", "t,k\n1,a\n")
    script = SCRIPT + " UNION ALL SELECT t, 1 FROM s WHERE random() < 2" * 2
    weir.run(script, "--stats", "stats.json")
    planned, counted = (
        [(operator["id"], operator["name"], operator["inputs"]) for operator in found["operators"]]
        for found in map(json.loads, [weir.explain(script, "-f", "json"), weir.read("stats.json")])
    )
    assert planned == counted
    assert len({id for id, _, _ in planned}) == len(planned)


def test_dot_has_the_same_arrows_as_the_text(weir):
    weir.write("in.csv", "t,k\n1,a\n")
    graph = weir.explain(SCRIPT, "-f", "dot")
    arrows = re.findall(r"(?m)^ *(\d+)  .* <- (\d+)$", weir.explain(SCRIPT))
    assert sorted(re.findall(r"n(\d+) -> n(\d+);", graph)) == sorted((b, a) for a, b in arrows)
    assert graph.startswith('digraph plan {\n  label="state: bounded per key";')
    assert "freed by: the watermark on 't'" in graph


def test_users_text_stays_text(weir):
    weir.write("in.csv", "k\na\n")
    literal = '"]; x -> y [z="\\N&lt;\n\x1b'
    script = f"SELECT k FROM 'in.csv' WHERE k = '{literal}'"
    assert literal in json.loads(weir.explain(script, "-f", "json"))["operators"][1]["definition"]
    graph = weir.explain(script, "-f", "dot")
    assert r"\"]; x -> y [z=\"\\N&amp;lt;\\x0A\\x1B" in graph
    assert re.sub(r'"(\\.|[^"\\])*"', "", graph).count("->") == 2
