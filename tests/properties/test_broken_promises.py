"""What a query makes of false promises depends on nothing but its input, and every punctuation
that it writes is still true."""

import json
from collections import Counter

from . import one_in, random_examples
from .promises import random_stream
from .test_punctuation import assert_punctuations_are_true, random_query

# Between them, these use every declaration.
NEIGHBOURS = "".join(
    f"CREATE SINK other_{name} WITH (path = 'other_{name}.csv') AS SELECT DISTINCT * FROM {name};\n"
    for name in "ab"
)
ENDINGS = [
    "SELECT * FROM ({})",
    "SELECT k, g, count(*) AS n FROM ({}) GROUP BY k, g",
    "SELECT k, sum(v) AS v FROM ({}) GROUP BY k",
]


def break_promises(rng, stream):
    for _ in range(rng.randint(1, 8)):
        again = rng.choice(stream.rows) | {"id": rng.randrange(100, 10**4) * 1000}
        stream.rows.insert(rng.randint(0, len(stream.rows)), again)
    if one_in(rng, 2) and any("PUNCTUATED" in clause for clause in stream.promises):
        stream.patterns.setdefault(rng.randint(1, len(stream.rows)), []).append({})


def outcome(weir, streams, query, others, *options):
    script = "".join(stream.declaration(True) for stream in streams) + others
    script += f"CREATE SINK own WITH (path = 'own.jsonl', punctuate = true) AS {query}"
    weir.write("query.sql", script)
    result = weir.run(script, *options, status=None)
    if result.status == 2 and "PER" in result.stderr:
        return None
    assert result.status == 0, result.stderr
    lines = [json.loads(line) for line in weir.read("own.jsonl").splitlines()]
    assert_punctuations_are_true(lines)
    rows = Counter(tuple(line.values()) for line in lines if "$punctuation" not in line)
    return rows, result.reasons


@random_examples
def test_false_promises_give_one_answer(weir, rng):
    streams = [random_stream(rng, "a"), random_stream(rng, "b")]
    for stream in streams:
        break_promises(rng, stream)
        weir.write(stream.path, stream.text(True, 1.0))
    query = rng.choice(ENDINGS).format(random_query(rng, rng.choice([1, 1, 2])))
    alone = outcome(weir, streams, query, "", "--threads", 1)
    setting = ["--threads", rng.randint(1, 3), "--batch-rows", rng.choice([1, 3, 7])]
    if one_in(rng, 2):
        assert outcome(weir, streams, query, "", *setting) == alone
    else:  # they refuse rows of their own
        among_others = outcome(weir, streams, query, NEIGHBOURS, *setting)
        assert not alone or not among_others or among_others[0] == alone[0]
