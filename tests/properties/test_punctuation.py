"""True promises, added to random queries, change no result and delay no row; and every
punctuation that comes out is true of the rows after it."""

from collections import Counter

from . import one_in, random_examples
from .promises import matches, random_stream

# Each step turns rows of (id, k, g, t, v) into such rows, in which id stays unique.
KEYS = [["k"], ["g"], ["k", "g"], ["id"], ["k", "t"]]
WINDOWS = ["RANGE 10 SLIDE 10", "RANGE 12 SLIDE 4", "RANGE 3 SLIDE 5", "SESSION 3"]
FUNCTIONS = [
    "sum(v) OVER ({by} ORDER BY t, id ROWS 2 PRECEDING)",
    "sum(v) OVER ({by} ORDER BY t RANGE BETWEEN 4 PRECEDING AND 2 FOLLOWING)",
    "lag(v) OVER ({by} ORDER BY t, id)",
    "lead(v) OVER ({by} ORDER BY t, id)",
    "max(v) OVER ({by})",
    "rank() OVER ({by} ORDER BY v DESC)",
]


def kept(keys, column):
    return column if column in keys else f"min({column}) AS {column}"


def mapping(rng, rows):
    t = rng.choice(["t", "t + 7 AS t", "time_bucket(5, t) AS t"])
    k = rng.choice(["k", "k", "k + 1 AS k", "k % 3 AS k"])
    return f"SELECT id, {k}, g, {t}, v FROM {rows()} WHERE v > {rng.randint(-6, 5)}"


def grouping(rng, rows):
    keys = rng.choice(KEYS)
    columns = ", ".join(kept(keys, column) for column in ["id", "k", "g", "t"])
    return f"SELECT {columns}, sum(v) AS v FROM {rows()} GROUP BY {', '.join(keys)}"


def bucketing(rng, rows):
    keys = rng.choice([[], *KEYS[:3]])
    columns = ", ".join(kept(keys, column) for column in ["id", "k", "g"])
    by = ", ".join([*keys, "time_bucket(6, t)"])
    return f"SELECT {columns}, time_bucket(6, t) AS t, count(*) AS v FROM {rows()} GROUP BY {by}"


def windowing(rng, rows):
    keys = rng.choice([[], *KEYS[:3]])
    by = f" GROUP BY {', '.join(keys)}" if keys else ""
    return (
        f"SELECT min(id) * 200 + window_end AS id, {kept(keys, 'k')}, {kept(keys, 'g')},"
        f" window_end AS t, sum(v) AS v FROM {rows()} [{rng.choice(WINDOWS)} WATTR t]{by}"
    )


def framing(rng, rows):
    call = rng.choice(FUNCTIONS).format(by=f"PARTITION BY {', '.join(rng.choice(KEYS[:3]))}")
    return f"SELECT id, k, g, t, {call} AS v FROM {rows()}"


def ranking(rng, rows):
    by, order = ", ".join(rng.choice(KEYS)), rng.choice(["t, id", "v DESC, id"])
    return (
        f"SELECT * FROM {rows()} QUALIFY row_number() OVER (PARTITION BY {by} ORDER BY {order})"
        f" <= {rng.randint(1, 2)}"
    )


def equalities(rng):
    return " AND ".join(f"l.{key} = r.{key}" for key in rng.choice(KEYS[:4]))


def joining(rng, rows):
    form = rng.choice(["", "LEFT", "RIGHT", "FULL"])
    bound = rng.choice(["", "", " AND r.t BETWEEN l.t - 3 AND l.t + 2", " AND l.v < r.v"])
    side = rng.choice(["l.{0}", "r.{0}", "coalesce(l.{0}, r.{0})"])
    return (
        "SELECT coalesce(l.id, -1) * 100003 + coalesce(r.id, -1) AS id,"
        f" {side.format('k')} AS k, {side.format('g')} AS g, coalesce(l.t, r.t) AS t, r.v AS v"
        f" FROM {rows()} AS l {form} JOIN {rows()} AS r ON {equalities(rng)}{bound}"
    )


def looking_back(rng, rows):
    return (
        f"SELECT l.id, l.k, l.g, l.t, r.t AS v FROM {rows()} AS l"
        f" ASOF {rng.choice(['', 'LEFT'])} JOIN {rows()} AS r ON {equalities(rng)} AND l.t >= r.t"
    )


def probing(rng, rows):
    return (
        f"SELECT * FROM {rows()} AS l WHERE {rng.choice(['', 'NOT'])} EXISTS"
        f" (SELECT 1 FROM {rows()} AS r WHERE {equalities(rng)} AND r.v > 8)"
    )


def looking_up(rng, rows):
    return (
        f"SELECT id, l.k, g, t, coalesce(w, v) AS v FROM {rows()} AS l {rng.choice(['', 'LEFT'])}"
        " JOIN (VALUES (0, 5), (2, 6), (3, 7), (5, 8)) AS r(k, w) ON l.k = r.k"
    )


def uniting(rng, rows):
    return (
        f"SELECT 2 * id AS id, k, g, t, v FROM {rows()} UNION {rng.choice(['ALL', 'ALL', ''])}"
        f" SELECT 2 * id + 1, k, g, t, v FROM {rows()}"
    )


STEPS = [
    grouping,
    mapping,
    bucketing,
    windowing,
    framing,
    ranking,
    joining,
    looking_back,
    probing,
    looking_up,
    uniting,
]


def random_query(rng, depth):
    def rows():
        is_stream = depth == 1 or one_in(rng, 4)
        return rng.choice(["a", "b"]) if is_stream else f"({random_query(rng, depth - 1)})"

    return rng.choice(STEPS)(rng, rows)


def run(weir, streams, query, promising, *options, share=1.0, status=0):
    for stream in streams:
        weir.write(stream.path, stream.text(promising, share))
    script = "".join(stream.declaration(promising) for stream in streams) + query
    weir.write("query.sql", script)
    return weir.run(script, "-f", "jsonl", *options, status=status)


def bag(result):
    return Counter(tuple(line.values()) for line in result.objects if "$punctuation" not in line)


def assert_punctuations_are_true(lines):
    promised = []
    for line in lines:
        if "$punctuation" in line:
            promised.append(line["$punctuation"])
        else:
            broken = [pattern for pattern in promised if matches(pattern, line)]
            assert not broken, f"{line} comes after {broken[0]}"


@random_examples
def test_true_promises_only_bring_rows_sooner(weir, rng):
    streams = [random_stream(rng, "a"), random_stream(rng, "b")]
    query = random_query(rng, rng.choice([1, 2, 2, 3]))
    setting = ["--threads", rng.randint(1, 3), "--batch-rows", rng.choice([1, 3, 2048])]
    plain = run(weir, streams, query, False)
    promised = run(weir, streams, query, True, "--punctuate", *setting, status=None)
    if promised.status == 2 and "PER" in promised.stderr:
        for stream in streams:
            stream.promises = [clause for clause in stream.promises if " PER " not in clause]
        promised = run(weir, streams, query, True, "--punctuate", *setting)
    assert promised.status == 0, promised.stderr
    assert bag(promised) == bag(plain)
    assert promised.reasons == plain.reasons
    assert_punctuations_are_true(promised.objects)

    share = rng.choice([0.3, 0.6, 0.9])
    plain_so_far, so_far = (
        bag(run(weir, streams, query, promising, "--at-end", "hold", *setting, share=share))
        for promising in (False, True)
    )
    assert plain_so_far <= so_far <= bag(plain)


@random_examples
def test_a_group_comes_out_with_the_first_punctuation_that_completes_it(weir, rng):
    stream, keys = random_stream(rng, "a"), rng.choice(KEYS[:3])
    stream.watermark, stream.promises, stream.patterns = [], ["PUNCTUATED ON (k, g)"], {}
    stream.punctuate(rng, ["k", "g"])
    read = rng.randint(1, len(stream.rows))
    usable = [p for at in range(1, read + 1) for p in stream.patterns[at] if set(p) <= set(keys)]
    counts = Counter(
        tuple(row[key] for key in keys)
        for row in stream.rows[:read]
        if any(matches(pattern, row) for pattern in usable)
    )
    query = f"SELECT {', '.join(keys)}, count(*) AS n FROM a GROUP BY {', '.join(keys)}"
    result = run(weir, [stream], query, True, "--at-end", "hold", share=read / len(stream.rows))
    assert bag(result) == Counter((*key, count) for key, count in counts.items())
