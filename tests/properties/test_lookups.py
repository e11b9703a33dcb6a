"""Joins to tables and ASOF joins, under disorder, late rows, NULLs, duplicate keys and ties."""

from collections import Counter

from tables import assert_same_rows, duckdb_table, fold

from . import one_in, random_examples
from .trial import random_settings

COLUMNS = "t BIGINT, k TEXT, j BIGINT, v BIGINT, n BIGINT"
KEYS = ["p", "q", "a key too long to be held inline", None]
EQUALITIES = [
    "a.k = b.k",
    "b.k = a.k AND a.j = b.j",
    "a.k IS NOT DISTINCT FROM b.k",
    "a.j + 1 = b.j",
    "true",
]
CONDITIONS = [
    "true",
    "a.v < b.v",
    "b.v > 3",
    "a.v > 3",
    "(a.v = 1 OR b.j = 1)",
    "a.t BETWEEN b.t AND b.n",
    "b.n <= a.t AND b.n >= a.t",
    "a.t > b.j AND a.v::DOUBLE < b.t::DOUBLE",
]
BOTH_SIDES = "a.n AS an, a.k AS ak, a.t AS a_t, b.n AS bn, b.k AS bk, b.v AS bv"


def random_rows(rng):
    """Each row ends in its position."""
    rows, time = [], rng.randint(-5, 5)
    for n in range(rng.choice([0, 1, 8, 30, 30])):
        time += rng.randint(0, 2)
        t = None if one_in(rng, 25) else time - rng.choice([0, 0, 0, 1, 2, 6])
        rows.append((t, rng.choice(KEYS), rng.choice([1, 2, None]), rng.randint(0, 6), n))
    return rows


def judge(rows, slack):
    """The rows that an operator in order of time takes, and its reasons for refusing the rest."""
    kept, reasons, latest = [], Counter(), None
    for row in rows:
        if row[0] is None:
            reasons["no_time"] += 1
            continue
        if slack is not None and latest is not None and row[0] < latest - slack:
            reasons["late"] += 1
        else:
            kept.append(row)
        latest = row[0] if latest is None else max(latest, row[0])
    return kept, reasons


def declare(weir, kind, name, rows, clauses="", ops=None):
    lines = [",".join("" if cell is None else str(cell) for cell in row) for row in rows]
    lines = ["t,k,j,v,n", *lines]
    if ops is not None:
        lines = [f"{op},{line}" for op, line in zip(["_op", *ops], lines, strict=True)]
    weir.write(f"{name}.csv", "\n".join(lines) + "\n")
    mode = "" if ops is None else ", mode = 'delta'"
    return f"CREATE {kind} {name} ({COLUMNS}{clauses}) WITH (path = '{name}.csv'{mode});"


def watermark(slack):
    return "" if slack is None else f", WATERMARK FOR t SLACK {slack}"


def load(database, name, rows):
    database.execute(f"CREATE OR REPLACE TEMP TABLE {name} ({COLUMNS})")
    values = ", ".join(map(str, rows)).replace("None", "NULL")
    if rows:
        database.execute(f"INSERT INTO {name} VALUES {values}")


def check(weir, database, rng, script, batch, reasons=None, ordered=False):
    want = duckdb_table(database, batch)[1:]
    for settings in random_settings(rng):
        result = weir.run(script, *settings)
        is_changing = result.header[0] == "_op"
        got = fold([result.header, *result.rows])[1:] if is_changing else result.rows
        assert_same_rows(got, want, ordered)
        assert result.reasons == dict(reasons or {})


def random_table_join(rng, table):
    on = f"{rng.choice(EQUALITIES)} AND {rng.choice(CONDITIONS)}"
    if rng.randrange(3) == 0:
        test = rng.choice(
            [
                f"EXISTS (SELECT 1 FROM {table} b WHERE {on})",
                f"NOT EXISTS (SELECT 1 FROM {table} b WHERE {on})",
                f"a.k IN (SELECT k FROM {table} b WHERE v > 4)",
                f"a.j NOT IN (SELECT j FROM {table} b WHERE v > 4)",
            ]
        )
        return rng.choice([f"SELECT n, k FROM a WHERE {test}", f"SELECT n, {test} AS m FROM a"])
    sides = rng.sample(["a", f"{table} b"], 2)
    form = rng.choice(["", "LEFT", "RIGHT", "FULL"])
    return f"SELECT {BOTH_SIDES} FROM {sides[0]} {form} JOIN {sides[1]} ON {on}"


@random_examples
def test_joins_to_a_table(weir, database, rng):
    a, b = random_rows(rng), random_rows(rng)
    load(database, "a", a)
    load(database, "b", b)
    kind = rng.choice(["stream", "stream", "table", "changing"])
    tables = ["b", "b", "(SELECT k, j, min(t) t, max(v) v, max(n) n FROM b GROUP BY k, j)"]
    query = batch = random_table_join(rng, rng.choice(tables + ["a"] * (kind == "table")))
    if kind == "changing":
        gone = [row for row in a if one_in(rng, 3)]
        load(database, "a", [row for row in a if row not in gone])
        script = declare(weir, "STREAM", "a", a + gone, ops="+" * len(a) + "-" * len(gone))
        query += rng.choice(["", " EMIT CHANGES"])
    else:
        script = declare(weir, kind, "a", a, watermark(1 if kind == "stream" else None))
    check(weir, database, rng, script + declare(weir, "TABLE", "b", b) + query, batch)


@random_examples
def test_a_table_join_keeps_order_and_lateness(weir, database, rng):
    a, b, slack = random_rows(rng), random_rows(rng), rng.randint(0, 3)
    script = declare(weir, "STREAM", "a", a, watermark(slack)) + declare(weir, "TABLE", "b", b)
    load(database, "b", b)
    if rng.randrange(2):
        load(database, "a", a)
        on = f"{rng.choice(EQUALITIES)} AND {rng.choice(CONDITIONS)}"
        query = f"SELECT {BOTH_SIDES} FROM a LEFT JOIN b ON {on}"
        check(weir, database, rng, script + query, query + " ORDER BY a.n, b.n", ordered=True)
        return
    kept, reasons = judge(a, slack)
    load(database, "a", kept)
    query = "SELECT a.t, a.n, b.n FROM a LEFT JOIN b ON a.n = b.n ORDER BY a.t, a.n"
    check(weir, database, rng, script + query, query, reasons, ordered=True)


def nearest(on, comparison, form):
    """The batch answer of an ASOF join."""
    direction = "DESC" if comparison.startswith(">") else "ASC"
    return f"""SELECT {BOTH_SIDES} FROM a {form} JOIN b ON {on} AND a.t {comparison} b.t
        QUALIFY row_number() OVER (PARTITION BY a.n ORDER BY b.t {direction}, b.n DESC) = 1"""


@random_examples
def test_asof(weir, database, rng):
    rows, reasons, script = {"a": random_rows(rng), "b": random_rows(rng)}, Counter(), ""
    to_table = one_in(rng, 4)
    for name, given in rows.items():
        slack = None if to_table and name == "b" else rng.choice([0, 1, 3, None])
        kind = "TABLE" if to_table and name == "b" else "STREAM"
        script += declare(weir, kind, name, given, watermark(slack))
        kept, refused = (given, Counter()) if to_table else judge(given, slack)
        load(database, name, kept)
        reasons += refused
    on, form = rng.choice(EQUALITIES), rng.choice(["", "LEFT"])
    comparison = rng.choice([">=", ">", "<=", "<"])
    mirrored = comparison.translate(str.maketrans("<>", "><"))
    times = rng.choice([f"a.t {comparison} b.t", f"b.t {mirrored} a.t"])
    query = f"SELECT {BOTH_SIDES} FROM a ASOF {form} JOIN b ON {on} AND {times}"
    check(weir, database, rng, script + query, nearest(on, comparison, form), reasons)


@random_examples
def test_the_version_of_a_key_at_a_time(weir, database, rng):
    a = random_rows(rng)
    b = [row for row in random_rows(rng) if row[1] is not None]
    deletes = {row[4] for row in b if one_in(rng, 4)}
    ops = ["-" if row[4] in deletes else "+" for row in b]
    script = declare(weir, "STREAM", "a", a, watermark(2))
    script += declare(weir, "STREAM", "b", b, ", PRIMARY KEY (k)" + watermark(1), ops)
    (a, a_reasons), (b, b_reasons) = judge(a, 2), judge(b, 1)
    load(database, "a", a)
    load(database, "b", b)
    form, condition = rng.choice(["", "LEFT"]), rng.choice([*CONDITIONS, "a.j = b.j"])
    if condition == "a.v > 3":
        form = "LEFT"  # an inner join would drop such a row before it could be refused
    query = f"""SELECT {BOTH_SIDES} FROM a {form} JOIN b FOR SYSTEM_TIME AS OF a.t
        ON a.k = b.k AND {condition}"""
    batch = f"""WITH found AS ({nearest("a.k = b.k", ">=", "")})
        SELECT {BOTH_SIDES} FROM a LEFT JOIN found ON an = a.n {form} JOIN b
        ON b.n = bn AND b.n NOT IN {(-1, -2, *deletes)} AND {condition}"""
    check(weir, database, rng, script + query, batch, a_reasons + b_reasons)
