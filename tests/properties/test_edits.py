"""Scripts that are edited between the runs of one job."""

import json
import random
import re
from collections import Counter
from dataclasses import dataclass, field

import pytest

from harness import parse_csv

from . import EXAMPLES, SEED

ROWS = 120
SLACK = 3
FIELDS = ["t BIGINT", "k TEXT", "g BIGINT", "v BIGINT", "w BIGINT"]


@pytest.fixture(params=range(EXAMPLES * 3 // 4))
def example(request) -> int:
    """Tests take their queries in turn by this, so that each is met."""
    return request.param


@pytest.fixture
def rng(example) -> random.Random:
    return random.Random(f"{SEED} {example}")


@dataclass
class View:
    """In `body`, @ is the stream, «a¦b» are equal, and {,a|b} and {&a|b} may be in any order."""

    body: str
    columns: list[str]  # the last is a number
    harms: list[tuple[str, str]] = field(default_factory=list)

    def spell(self, rng: random.Random, stream: str) -> str:
        def shuffle(found: re.Match[str]) -> str:
            items = found[2].split("|")
            return {",": ", ", "&": " AND "}[found[1]].join(rng.sample(items, len(items)))

        text = re.sub(r"«(.*?)»", lambda found: rng.choice(found[1].split("¦")), self.body)
        return re.sub(r"\{([,&])(.*?)\}", shuffle, text).replace("@", stream)


VIEWS = [
    View(
        "SELECT {,k|g|window_start AS e|sum(v) AS a|count(*) AS b|last(w) AS c} "
        "FROM @ [«RANGE 20 SLIDE 10¦SLIDE 10, RANGE 20, WATTR t»] "
        "WHERE {&«v > 0¦0 < v»|w IN («1, 2, 4, 5¦5, 4, 1, 2»)} GROUP BY {,k|g}",
        ["k", "e", "g", "c", "b", "a"],
        [("20", "30"), ("sum(v)", "sum(w)"), ("last", "first"), ("4", "3")],
    ),
    View(
        "SELECT {,k|window_end AS e|max(v + w) AS a|count(DISTINCT g) AS b} FROM @ [SESSION 4] "
        "GROUP BY k",
        ["k", "e", "b", "a"],
        [("SESSION 4", "SESSION 5"), ("DISTINCT", ""), ("v + w", "v - w")],
    ),
    View(
        "SELECT {,k|g|min(v) AS a|sum(w) FILTER (WHERE v > 2) AS b} FROM @ GROUP BY {,k|g}",
        ["k", "g", "b", "a"],
        [("v > 2", "v >= 2"), ("min", "max")],
    ),
    View(
        "SELECT {,x.k|x.t|x.g|y.w|y.v} FROM @ x «JOIN¦INNER JOIN» @ y "
        "ON {&«x.k = y.k¦y.k = x.k»|x.g = y.g|y.t BETWEEN x.t - 9 AND x.t}",
        ["k", "t", "g", "w", "v"],
        [("- 9", "- 8"), ("x.g = y.g", "x.g = y.w")],
    ),
    View(
        "SELECT {,x.k|x.t|y.w|x.v} FROM @ x LEFT JOIN @ y "
        "ON {&x.k = y.k|y.t BETWEEN x.t + 1 AND x.t + 6|x.v < y.v}",
        ["k", "t", "w", "v"],
        [("x.v < y.v", "x.v <= y.v"), ("LEFT", "FULL")],
    ),
    View(
        "SELECT {,x.k|x.t|y.w|y.v} FROM @ x ASOF JOIN @ y ON {&x.k = y.k|x.g = y.g|x.t > y.t}",
        ["k", "t", "w", "v"],
        [("x.t > y.t", "x.t >= y.t")],
    ),
    View(
        "SELECT {,t|g|w|lag(v) OVER o AS b|sum(v) OVER o AS a} FROM @ "
        "WINDOW o AS (PARTITION BY {,k|g} ORDER BY t)",
        ["t", "g", "w", "b", "a"],
        [("lag(v)", "lag(v, 2)"), ("ORDER BY t", "ORDER BY t, w")],
    ),
    View(
        "SELECT {,k|t|w|v} FROM @ QUALIFY row_number() OVER "
        "(PARTITION BY {,k|time_bucket(30, t)} ORDER BY v DESC) <= 2",
        ["k", "t", "w", "v"],
        [("<= 2", "<= 3"), ("DESC", ""), ("30", "20")],
    ),
    View("SELECT {,k|t|w|v} FROM @ ORDER BY t", ["k", "t", "w", "v"], [("BY t", "BY t, v")]),
    View(
        "SELECT {,k|w|v|window_end AS e} FROM @ [RANGE 15 SLIDE 15]",
        ["k", "e", "w", "v"],
        [("SLIDE 15", "SLIDE 5")],
    ),
    View(
        "SELECT {,k|sum(v) AS a|max(w) AS b} FROM (SELECT t, k, v, w FROM @ UNION ALL "
        "SELECT t, 'all', v, g FROM @) [ROWS 7 SLIDE 7] GROUP BY k",
        ["k", "b", "a"],
        [("'all'", "'any'")],
    ),
    View(
        "ISTREAM(SELECT k, max(w) AS b, sum(v) AS a FROM @ [RANGE 12] GROUP BY k)",
        ["k", "b", "a"],
        [("ISTREAM", "DSTREAM"), ("12", "13")],
    ),
]


def two_views(rng, example: int) -> list[View]:
    first = VIEWS[example % len(VIEWS)]
    return [first, rng.choice([view for view in VIEWS if view is not first])]


def write_rows(weir, rng) -> list[int]:
    times = [i + rng.randint(0, SLACK + 1) for i in range(ROWS)]
    rows = [
        f"{t},{rng.choice('abc')},{rng.randint(1, 2)},{rng.randint(0, 9)},{rng.randint(1, 6)}\n"
        for t in times
    ]
    weir.write("in.csv", "t,k,g,v,w\n" + "".join(rows))
    return times


def spell(rng, views: list[View], sinks: dict[str, str]) -> str:
    """The sinks name the views as #0, #1, ..."""
    stream = rng.choice(["s", "Events", "renamed"])
    names = [f"{rng.choice(['v', 'view_'])}{i}" for i in range(len(views))]
    fields = rng.sample(FIELDS, len(FIELDS))
    watermark = rng.choice([f"SLACK {SLACK}", f"AS t - {SLACK}"])
    options = rng.choice(["", ", rate = 1e9", ", FORMAT = 'CSV'"])
    parts = [
        [f"CREATE VIEW {names[i]} AS {view.spell(rng, stream)}" for i, view in enumerate(views)],
        [
            f"CREATE SINK sink{rng.getrandbits(30)} WITH (path = '{path}.csv') AS "
            + re.sub(r"#(\d)", lambda found: names[int(found[1])], query)
            for path, query in sinks.items()
        ],
    ]
    statements = [
        f"CREATE STREAM {stream} ({', '.join(fields)}, WATERMARK FOR t {watermark}) "
        f"WITH (path = 'in.csv'{options})",
        *(statement for part in parts for statement in rng.sample(part, len(part))),
    ]
    script = rng.choice([";", " ; -- a comment\n"]).join(statements)
    return re.sub(r"\b[A-Z]+\b(?!')", lambda word: rng.choice([str.lower, str])(word[0]), script)


def resume(weir, rng, script, *args, **options):
    threads = rng.randint(1, 3)
    return weir.run(script, "--state", "state", "--threads", threads, *args, **options)


def rows_of(weir, name):
    return sorted(parse_csv(weir.read(f"{name}.csv"))[1:], key=str)


def reader(rng, views: list[View], at: int, columns: list[str]) -> str:
    """A query with no state of its own."""
    number = views[at].columns[-1]
    condition = rng.choice(["true", f"{number} > {rng.randint(1, 5)}", f"{columns[0]} IS NOT NULL"])
    return f"SELECT {', '.join(columns)} FROM #{at} WHERE {condition}"


def some_of(rng, columns: list[str]) -> list[str]:
    return rng.sample(columns, rng.randint(1, len(columns)))


def test_harmless_edits_keep_all_state(weir, rng, example):
    write_rows(weir, rng)
    views = two_views(rng, example)
    lasting = {f"out{i}": reader(rng, views, i, some_of(rng, views[i].columns)) for i in range(2)}
    weir.run(spell(rng, views, lasting))
    expected = [rows_of(weir, name) for name in lasting]

    for run in range(3):
        at = rng.randrange(2)
        columns = some_of(rng, views[at].columns)
        others = {f"other{run}": reader(rng, views, at, columns)} if rng.random() < 0.7 else {}
        if not run:  # so that the state holds every column
            others |= {f"all{i}": reader(rng, views, i, views[i].columns) for i in range(2)}
        script = spell(rng, views, lasting | others)
        if run:
            plan = json.loads(weir.explain(script, "--state", "state", "-f", "json"))
            assert {node.get("saved", "kept") for node in plan["operators"]} == {"kept"}, script
        resume(weir, rng, script, *(["--stop-after", rng.randint(1, 55)] if run < 2 else []))
    assert [rows_of(weir, name) for name in lasting] == expected


def test_a_neighbour_that_needs_more_disturbs_nothing(weir, rng, example):
    write_rows(weir, rng)
    views = [VIEWS[example % len(VIEWS)]]
    lasting = {"out": reader(rng, views, 0, some_of(rng, views[0].columns))}
    weir.run(spell(rng, views, lasting))
    expected = rows_of(weir, "out")
    for run in range(3):
        lasting[f"other{run}"] = reader(rng, views, 0, some_of(rng, views[0].columns))
        resume(weir, rng, spell(rng, views, lasting), "--stop-after", rng.randint(1, 35))
    resume(weir, rng, spell(rng, views, lasting))
    assert rows_of(weir, "out") == expected


def test_harmful_edits_are_refused_and_cost_only_their_own_state(weir, rng, example):
    write_rows(weir, rng)
    views = two_views(rng, example)
    sinks = {f"out{i}": f"SELECT {', '.join(views[i].columns)} FROM #{i}" for i in range(2)}
    weir.run(spell(rng, views, sinks))
    expected = rows_of(weir, "out1")
    resume(weir, rng, spell(rng, views, sinks), "--stop-after", rng.randint(1, ROWS - 1))

    old, new = rng.choice(views[0].harms)
    assert old in views[0].body
    views[0] = View(views[0].body.replace(old, new), views[0].columns)
    script = spell(rng, views, sinks)
    before = {path: path.read_bytes() for path in weir.folder.glob("state/*")}
    assert "would discard the state of" in resume(weir, rng, script, status=2).stderr
    assert before == {path: path.read_bytes() for path in weir.folder.glob("state/*")}
    assert "Discarding" in resume(weir, rng, script, "--reset-changed").stderr
    assert rows_of(weir, "out1") == expected


# Each gives first the start of its window, which must be more than so far after the earlier rows.
TUMBLING = "SELECT window_start, window_end, k, sum(v) AS n FROM s [RANGE 10 SLIDE 10] GROUP BY k"
RANKED = "SELECT window_start, k, t FROM {} QUALIFY rank() OVER (PARTITION BY {} ORDER BY v) = 1"
FRAMED = "SELECT t, sum(v) OVER (PARTITION BY k ORDER BY t RANGE 6 PRECEDING) AS n FROM s"
WINDOWS = [
    (TUMBLING, 0),
    ("SELECT window_start, sum(v) FROM s [RANGE 12 SLIDE 5 OFFSET 2]", 0),
    ("SELECT window_start, sum(v) FROM s [RANGE 3 SLIDE 7]", 0),
    ("SELECT window_start, v FROM s [RANGE 8 SLIDE 4]", 0),
    ("SELECT window_start, sum(v) FROM s [RANGE 6 SLIDE 1 ROW]", -1),
    ("SELECT window_start, k, sum(v) FROM s [SESSION 3] GROUP BY k", 2),
    ("SELECT window_start, window_end, sum(v) FROM CUMULATE(s, t, 4, 12) GROUP BY 1, 2", 0),
    ("SELECT time_bucket(9, t), k, sum(v) FROM s GROUP BY 1, 2", 0),
    ("SELECT window_start, sum(t - window_start) FROM HOP(s, t, 4, 12) GROUP BY 1", 0),
    (RANKED.format("HOP(s, t, 5, 15)", "window_end"), 0),
    (RANKED.format("CUMULATE(s, t, 5, 15)", "window_end"), 0),
    (RANKED.format("s [RANGE 10 SLIDE 10]", "window_end, k"), 0),
    (
        "SELECT window_start, x.v, y.v FROM s x [RANGE 6 SLIDE 6] "
        "LEFT JOIN s y [RANGE 6 SLIDE 6] ON x.v = y.w",
        0,
    ),
    (
        "SELECT t, v FROM s x WHERE NOT EXISTS (SELECT 1 FROM s y WHERE y.v = x.w AND "
        "y.t BETWEEN x.t - 5 AND x.t)",
        5,
    ),
    (f"SELECT window_start, max(n) FROM ({TUMBLING}) [RANGE 20 SLIDE 20]", 0),
    (f"SELECT window_start, max(n) FROM ({FRAMED}) [RANGE 4 SLIDE 4]", 6),
    (FRAMED, 6),
    ("SELECT _time, a FROM (RSTREAM(SELECT sum(v) AS a FROM s [RANGE 7]))", 6),
]
STREAM = (
    f"CREATE STREAM s ({', '.join(FIELDS)}, WATERMARK FOR t SLACK {SLACK}) WITH (path = 'in.csv');"
)


def sink(name: str, query: str) -> str:
    return f"CREATE SINK {name} WITH (path = '{name}.csv') AS {query};"


def add_later(weir, rng, old: str, query: str) -> tuple[int, list, list]:
    """How many rows the old script read, and the new query's rows: all, and as given."""
    script = STREAM + sink("old", old) + sink("new", query)
    weir.run(script)
    whole = rows_of(weir, "new")
    read = rng.randint(1, ROWS // 2)
    resume(weir, rng, STREAM + sink("old", old), "--stop-after", read)
    for _ in range(rng.randint(0, 2)):
        resume(weir, rng, script, "--stop-after", rng.randint(0, 9))
    resume(weir, rng, script)
    return read, whole, rows_of(weir, "new")


def test_new_state_gives_the_windows_that_no_earlier_row_was_in(weir, rng, example):
    times = write_rows(weir, rng)
    query, margin = WINDOWS[example % len(WINDOWS)]
    read, whole, given = add_later(weir, rng, "SELECT t FROM s", query)
    assert given == [row for row in whole if int(row[0]) > max(times[:read]) + margin]


def test_a_time_that_was_never_read_goes_by_its_first_row(weir, rng, example):
    times = [i + rng.randint(0, SLACK) for i in range(ROWS)]
    weir.write("in.csv", "t,k,g,v,w\n" + "".join(f"{t},a,1,{t % 7},{t % 5}\n" for t in times))
    query, margin = WINDOWS[example % len(WINDOWS)]
    read, whole, given = add_later(weir, rng, "SELECT v FROM s", query)
    limit = times[read] + SLACK + margin
    assert limit - margin >= max(times[:read])
    assert Counter(given) <= Counter(whole)
    starts = {int(row[0]) for row in given}
    assert min(starts) > limit
    # With no time known when planning, a window's end is only known to be within its length.
    limit += 20 if "CUMULATE" in query else 10 if f"({TUMBLING})" in query else 0
    assert [row for row in given if int(row[0]) > limit] == [
        row for row in whole if int(row[0]) > limit
    ]


def test_new_state_over_kept_windows_gives_all_that_it_sees_whole(weir, rng):
    times = write_rows(weir, rng)
    query = rng.choice(
        [
            f"SELECT window_start, max(n) FROM ({TUMBLING}) [RANGE 20 SLIDE 10]",
            f"SELECT window_start, k FROM ({TUMBLING}) "
            "QUALIFY rank() OVER (PARTITION BY window_end ORDER BY n) = 1",
        ]
    )
    read, whole, given = add_later(weir, rng, TUMBLING, query)
    first_open = (max(times[:read]) - SLACK) // 10 * 10
    assert given == [row for row in whole if int(row[0]) >= first_open]
