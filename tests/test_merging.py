"""merge_agg, against stated documents and a model that merges whole lists of values."""

import json
import os
import random
from collections import Counter
from decimal import Decimal

import pytest

ROUNDS = int(os.environ.get("WEIR_MERGE_ROUNDS", "1"))
DOCS = """CREATE STREAM docs (t BIGINT, g BIGINT, doc JSON, WATERMARK FOR t SLACK 100)
  WITH (path = 'docs.jsonl');"""


def compact(value):
    return json.dumps(value, separators=(",", ":"))


def run_on(weir, template, docs, **options):
    weir.write("docs.txt", "".join(f"{doc}\n" for doc in docs))
    stream = "CREATE STREAM docs (line TEXT) WITH (path = 'docs.txt', format = 'lines');"
    return weir.run(f"{stream} SELECT merge_agg(line, '{template}') FROM docs", **options)


# ---- Niagara's auction: news of items and bids comes in pieces, and iid identifies an item

AUCTION = """{"item": {"$key": "iid", "price": "max",
    "bid": {"$key": "bidder", "amount": "max"}}}"""
PIECES = [
    '<item iid="501"><desc>Bicycle</desc></item>',
    '<item iid="501"><price>95</price><bid bidder="ann" amount="95"/></item>'
    '<item iid="433"><desc>Lamp</desc></item>',
    '<item iid="501"><price>120.50</price><bid bidder="bo" amount="110"/>'
    '<bid bidder="ann" amount="120.50"/></item>',
]
BIDS = [{"bidder": "ann", "amount": "120.50"}, {"bidder": "bo", "amount": "110"}]
BICYCLE = {"iid": "501", "desc": "Bicycle", "price": "120.50", "bid": BIDS}


def test_the_auction_as_xml(weir):
    weir.write("news.xml", f"<news>{''.join(f'<auction>{x}</auction>' for x in PIECES)}</news>")
    sql = f"SELECT merge_agg(json_build_object('item', item), '{AUCTION}') FROM 'news.xml'"
    assert weir.rows(sql) == [(compact({"item": [BICYCLE, {"iid": "433", "desc": "Lamp"}]}),)]


def test_the_key_decides_which_upper_bound_is_meant(weir):
    docs = ['{"item":[{"iid":501,"desc":"Bicycle"}]}', '{"item":[{"iid":501,"price":95}]}']
    apart = '{"item":[{"iid":501,"desc":"Bicycle"},{"iid":501,"price":95}]}'
    together = '{"item":[{"iid":501,"desc":"Bicycle","price":95}]}'
    assert run_on(weir, "{}", docs).rows == [(apart,)]
    assert run_on(weir, AUCTION, docs).rows == [(together,)]
    assert run_on(weir, AUCTION, [together, *docs, together]).rows == [(together,)]


def test_xml_and_json_meet_at_one_key(weir):
    weir.write("a.xml", '<r><n t="1"><item iid="501"><price>9</price></item></n></r>')
    weir.write("b.jsonl", '{"t":2,"item":[{"iid":501,"price":10}]}\n')
    sql = """SELECT merge_agg(item, '{"$key":"iid","price":"sum"}' ORDER BY t)
      FROM (SELECT t, item FROM 'a.xml' UNION ALL SELECT t, item FROM 'b.jsonl')"""
    assert weir.rows(sql) == [('[{"iid":"501","price":19}]',)]


# ---- Each rule


@pytest.mark.parametrize(
    ("template", "docs", "merged"),
    [
        ("{}", '{"b":{"x":1}} {"a":[],"b":{"y":{},"x":1.0}}', '{"b":{"x":1,"y":{}},"a":[]}'),
        ("{}", '{"a":null,"b":null} null {"a":1} {"a":null}', '{"a":1,"b":null}'),
        ("{}", '[1,{"a":1,"b":2}] [{"b":2e0,"\\u0061":1},null,"1"]', '[1,{"a":1,"b":2},null]'),
        ("{}", '["1.10","1.1",1.10,"007",7,true,"true"]', '["1.10","1.1","007",7,true]'),
        ("{}", "[9007199254740993,9007199254740992,-0,0]",
         "[9007199254740993,9007199254740992,-0]"),
        ("{}", "[1e99,10e98,1e-99,0.1e-98]", "[1e99,1e-99]"),
        ('"first"', 'null {"a":1} {"b":2}', '{"a":1}'),
        ('"last"', '{"a":1} [2] null', "[2]"),
        ('"equal"', '{"a":[1],"b":2} {"b":2,"a":[1]}', '{"a":[1],"b":2}'),
        ('"sum"', '0.1 0.2 ["+09.50",null,1e2]', "109.80"),
        ('"sum"', "9223372036854775807 9223372036854775807", "18446744073709551614"),
        ('"sum"', "1e30 0.001 -1e30 -1", "-0.999"),
        ('"sum"', "-1.5 1.5", "0.0"),
        ('"sum"', "[] null", "null"),
        ('"min"', '"10" "9.0" [9,11]', '"9.0"'),
        ('"max"', "-10 -9.5 -1e3", "-9.5"),
        ('"max"', '"2024-03-01" "2024-11-01" "\\u0032024-02-01"', '"2024-11-01"'),
        ('"collect"', '1 [1,[2],null] null {"a":1}', '[1,1,[2],null,{"a":1}]'),
        ('"union"', '"gift" ["rush","gift"]', '["gift","rush"]'),
        ('{"$others":"sum","id":"first"}', '{"id":1,"a":1} {"id":2,"a":2}', '{"id":1,"a":3}'),
        ('{"$others":"last"}', '{"a":{"x":1}} {"a":{"y":2}}', '{"a":{"y":2}}'),
        (
            '{"$default":"last"}',
            '{"a":{"x":1,"z":[1]}} {"a":{"y":2,"z":[2]}}',
            '{"a":{"x":1,"z":[2],"y":2}}',
        ),
        (
            '{"$key":["a","b"],"$default":"sum"}',
            '[{"a":1,"b":1,"n":1},{"a":1,"b":2,"n":1}] {"b":1,"n":5,"a":1}',
            '[{"a":1,"b":1,"n":6},{"a":1,"b":2,"n":1}]',
        ),
        ('{"$$key":"sum","a.b":"max"}', '{"$key":1,"a.b":1} {"$key":1,"a.b":2}',
         '{"$key":2,"a.b":2}'),
        ('{"#text":"sum"}', '"1" {"unit":"kg","#text":"2"}', '{"#text":3,"unit":"kg"}'),
        ('{"$key":"#text"}', '"a" ["b",{"#text":"a","n":1}]',
         '[{"#text":"a","n":1},{"#text":"b"}]'),
    ],
)  # fmt: skip
def test_rules(weir, template, docs, merged):
    assert run_on(weir, template, docs.split()).rows == [(merged,)]


@pytest.mark.parametrize(
    ("template", "docs", "message"),
    [
        (
            AUCTION,
            '{"item":{"iid":501,"desc":"Bicycle"}} {"item":{"iid":501,"desc":"Bike"}}',
            '$.item[iid=501].desc: "Bicycle" and "Bike" differ',
        ),
        ('{"$key":["a","b"]}', '[{"a":1,"b":"x","c.d":1},{"a":1,"b":"x","c.d":2}]',
         '$[a=1,b="x"]."c.d": 1 and 2 differ'),
        ("{}", '{"a":{}} {"a":1}', "$.a: 1 and an object clash"),
        ("{}", '{"a":{"b":1}} {"a":[{"b":1}]}', "$.a: an object and an array clash"),
        ('"equal"', "[1,2] [2,1]", "$: [1,2] and [2,1] differ"),
        ('{"n":"sum"}', '{"n":1} {"n":"many"} {"n":true}', '$.n: "many" is not a number'),
        ('"sum"', "1e999999", "$: 1e999999 is not a number that"),
        ('"max"', '1 "one"', '$: 1 and "one" cannot be compared'),
        ('"min"', "{}", "$: {} is neither a number nor a string"),
        (AUCTION, '{"item":[{"desc":"Lamp"}]}', """$.item: {"desc":"Lamp"} lacks the key 'iid'"""),
        ('{"a":{"n":"sum"}}', '{"a":[{"n":1}]}', '$.a: [{"n":1}] is an array, but the template'),
        ("{}", f'"{"é" * 500}" 1', f'$: "{"é" * 14}...{"é" * 14}" and 1 differ'),
    ],
)  # fmt: skip
def test_values_that_cannot_merge_name_their_path(weir, template, docs, message):
    failed = run_on(weir, template, docs.split(), status=1)
    assert f"merge_agg cannot merge {message}" in failed.stderr


def test_depth_is_limited(weir):
    weir.write("docs.jsonl", '{"doc":' + '{"a":' * 600 + "1" + "}" * 601 + "\n")
    sql = "SELECT merge_agg(doc) FROM 'docs.jsonl'"
    assert "it lies 512 deep" in weir.run(sql, "--max-nesting", 700, status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("""doc, '{"a": '""", "the template of merge_agg is not JSON"),
        ("doc, ''", "the template of merge_agg is not JSON"),
        ("""doc, '{"a":{"b":"summ"}}'""", "at '$.a.b': 'summ' is not a rule"),
        ("""doc, '{"a":[{}]}'""", "write the template of its elements"),
        ("""doc, '{"$default":{}}'""", "'{}' is not a rule"),
        ("""doc, '{"a":{"$keys":"id"}}'""", "at '$.a': '$keys' is not a setting"),
        ("""doc, '{"$key":[]}'""", "'[]' names no key"),
        ("""doc, '{"$key":["a",1]}'""", "'1' is not the name of a key"),
        ("""doc, '{"$key":"a","$key":"b"}'""", "'$key' is given twice"),
        ("""doc, '{"$key":"id","id":"sum"}'""", "'id' is named twice"),
        ("doc, doc", "must be constant JSON"),
        ("doc, NULL", "must be constant JSON"),
        ("t, '{}'", "merge_agg needs a JSON document, not BIGINT"),
        ("doc, '{}', 1", "Write merge_agg(doc, template)"),
    ],
)
def test_a_bad_call_is_refused_when_planned(weir, arguments, message):
    weir.write("docs.jsonl", "")
    sql = f"{DOCS} SELECT merge_agg({arguments}) FROM docs"
    assert message in weir.command("explain", "-c", sql, status=2).stderr


# ---- Among other rows


def write_rows(weir, rows):
    weir.write(
        "docs.jsonl", "".join(compact({"t": t, "g": g, "doc": d}) + "\n" for t, g, d in rows)
    )


def test_order_filter_distinct_and_nulls(weir):
    write_rows(weir, [(3, 1, {"a": 1}), (1, 1, {"a": 2}), (2, 2, {"a": 1}), (4, 2, None)])
    sql = f"""{DOCS} SELECT merge_agg(doc.a, '"collect"'),
      merge_agg(doc.a, '"collect"' ORDER BY t DESC), merge_agg(DISTINCT doc, '{{"a":"sum"}}'),
      merge_agg(doc) FILTER (WHERE g = 2), merge_agg(doc) FILTER (WHERE t = 4) FROM docs"""
    assert weir.rows(sql) == [("[2,1,1]", "[1,1,2]", '{"a":3}', '{"a":1}', None)]


def test_a_clash_fails_only_its_group(weir):
    write_rows(weir, [(1, 1, {"a": 1}), (2, 1, {"a": 2}), (3, 2, {"a": 3})])
    result = weir.run(f"{DOCS} SELECT g, merge_agg(doc) FROM docs GROUP BY g", "--on-error", "skip")
    assert (result.rows, result.reasons) == ([("2", '{"a":3}')], {"error": 1})


def test_a_replaced_document_is_taken_back(weir):
    write_rows(weir, [(1, 1, {"a": 1, "n": 5}), (2, 2, {"n": 1}), (3, 1, {"a": 2, "n": 2})])
    sql = """CREATE STREAM docs (t BIGINT, g BIGINT, doc JSON, PRIMARY KEY (g))
      WITH (path = 'docs.jsonl');
      SELECT merge_agg(doc, '{"n":"sum"}' ORDER BY t) FROM docs"""
    assert weir.rows(sql) == [('{"n":3,"a":2}',)]
    assert added_up(weir.rows(f"{sql} EMIT CHANGES", "--batch-rows", 1)) == [('{"n":3,"a":2}',)]


def test_explain_knows_that_a_document_grows(weir):
    weir.write("docs.jsonl", "")
    sql = f"{DOCS} SELECT merge_agg(doc) FROM docs"
    assert weir.explain(sql).endswith("state: unbounded\n")
    assert weir.explain(f"{sql} [RANGE 10 SLIDE 10]").endswith("state: bounded\n")


def test_state_follows_the_result_and_not_the_rows(weir):
    write_rows(weir, [(t, 0, {"id": t % 10, "n": 1}) for t in range(20000)])
    sql = f"""{DOCS} SELECT merge_agg(doc, '{{"$key":"id","n":"sum"}}') FROM docs"""
    assert weir.rows(sql, "--stats", "stats.json") == [
        (compact([{"id": i, "n": 2000} for i in range(10)]),)
    ]
    assert json.loads(weir.read("stats.json"))["peak_state_bytes"] < 400_000


def test_sums_are_exact(weir):
    rng = random.Random(1)
    terms = [
        (g, Decimal(rng.randint(-9999, 9999)).scaleb(rng.randint(-8, 8)))
        for g in range(300 * ROUNDS)
        for _ in range(3)
    ]
    write_rows(weir, [(0, g, str(term)) for g, term in terms])
    calls = ", ".join(f"""merge_agg(doc, '"{rule}"')""" for rule in ("sum", "min", "max"))
    rows = weir.rows(f"{DOCS} SELECT g, {calls} FROM docs GROUP BY g ORDER BY g")
    groups = [[term for _, term in terms[at : at + 3]] for at in range(0, len(terms), 3)]
    assert rows == [
        (str(g), f"{sum(x):f}", f'"{min(x)}"', f'"{max(x)}"') for g, x in enumerate(groups)
    ]


# ---- Random documents

TEMPLATE = {
    "item": {"$key": "id", "n": "sum", "lo": "min", "hi": "max", "tag": "union", "by": "first"},
    "seen": "collect",
    "state": {"$others": "last"},
}


def listed(values):
    return [x for value in values for x in (value if isinstance(value, list) else [value])]


def gather(pairs):
    groups = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups


RULES = {
    "sum": sum,
    "min": min,
    "max": max,
    "first": lambda values: values[0],
    "last": lambda values: values[-1],
    "collect": listed,
    "union": lambda values: list(dict.fromkeys(listed(values))),
}


def model(values, template):
    if isinstance(template, str):
        return RULES[template](values)
    if key := template.get("$key"):
        element = template | {"$key": None, key: "first"}
        return [model(x, element) for x in gather((v[key], v) for v in listed(values)).values()]
    members = gather(pair for value in values for pair in value.items())
    return {k: model(v, template.get(k) or template["$others"]) for k, v in members.items()}


def random_rows(seed, count):
    rng = random.Random(seed)

    def some(members):
        return dict(rng.sample(sorted(members.items()), rng.randint(1, len(members))))

    def one_or_many(make):
        return make() if rng.random() < 0.5 else [make() for _ in range(rng.randint(0, 3))]

    def number():
        return rng.randint(-99, 99)

    def item():
        numbers = {name: number() for name in ("n", "lo", "hi", "by")}
        return some(numbers | {"tag": one_or_many(lambda: rng.choice("abcd"))}) | {
            "id": rng.randint(0, 40)
        }

    def document():
        state = some({name: {name * rng.randint(1, 40): number()} for name in "xyz"})
        return some({"item": one_or_many(item), "seen": one_or_many(number), "state": state})

    return [(at // 2 + rng.randint(0, 30), rng.randint(0, 2), document()) for at in range(count)]


def merged(rows):
    return compact(model([doc for *_, doc in sorted(rows, key=lambda row: row[0])], TEMPLATE))


def added_up(changes):
    total = Counter()
    for op, *row in changes:
        total[tuple(row)] += 1 if op == "+" else -1
    assert min(total.values()) >= 0
    return list(total.elements())


CALL = f"merge_agg(doc, '{compact(TEMPLATE)}')"


@pytest.mark.parametrize("seed", range(ROUNDS))
@pytest.mark.parametrize("tuning", [("--threads", 1), ("--threads", 3, "--batch-rows", 7)])
def test_groups_and_windows_match_the_model(weir, seed, tuning):
    rows = random_rows(seed, 600)
    write_rows(weir, rows)
    groups = gather((row[1], row) for row in rows)
    expected = sorted((str(g), merged(x)) for g, x in groups.items())
    sql = f"{DOCS} SELECT g, {CALL} FROM docs GROUP BY g"
    assert sorted(weir.rows(sql, *tuning)) == expected
    assert sorted(added_up(weir.rows(f"{sql} EMIT CHANGES", *tuning))) == expected

    hops = gather(((row[0] // 40 * 40 + k, row[1]), row) for row in rows for k in (40, 80, 120))
    expected = sorted((str(end), str(g), merged(x)) for (end, g), x in hops.items())
    sql = f"{DOCS} SELECT window_end, g, {CALL} FROM docs [RANGE 120 SLIDE 40] GROUP BY g"
    assert sorted(weir.rows(sql, *tuning)) == expected
    assert sorted(added_up(weir.rows(f"{sql} EMIT CHANGES", *tuning))) == expected


def test_frames_match_the_model(weir):
    rows = random_rows(0, 100)
    write_rows(weir, rows)
    rows.sort(key=lambda row: row[0])
    sql = f"{DOCS} SELECT {CALL} OVER (ORDER BY t ROWS 4 PRECEDING) FROM docs"
    assert weir.rows(sql) == [(merged(rows[max(at - 4, 0) : at + 1]),) for at in range(100)]
