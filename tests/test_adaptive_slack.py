"""SLACK ADAPTIVE, against a model written from the manual."""

import math
import random
from fractions import Fraction

import pytest


def late_rows(times, percent, max_jump=None):
    """The places of the rows that are behind the watermark when they come."""
    watermark = largest = -math.inf
    slack, trails, suspects, late = 0, [], [], []
    for place, time in enumerate(times):
        if time is None:
            continue
        if time < watermark:
            late.append(place)
        trails.append(max(largest - time, 0))
        if len(trails) % 1024 == 0:
            slack = sorted(trails[-1024:])[math.ceil(Fraction(percent) * 1024 / 100) - 1]
        elif len(trails) < 1024:
            slack = max(slack, trails[-1])
        if max_jump is None or time <= largest + max_jump:
            largest, suspects = max(largest, time), []
        elif len(suspects) == 2:
            largest, suspects = min(*suspects, time), []
        else:
            suspects.append(time)
        watermark = max(watermark, largest - slack)
    return late


def disordered(rng, count, wild=False):
    """The disorder grows and shrinks, so that the slack has to."""
    times = []
    for place in range(count):
        spread = [40, 400, 5, 150][place // 900 % 4]
        time = 3 * place - int(rng.expovariate(1 / spread))
        times.append(None if rng.random() < 0.01 else time)
        if wild and rng.random() < 0.01:
            times[-1] = time + 10**6
    return times


def write(weir, name, times):
    weir.write(name, "t,v\n" + "".join(f"{'' if t is None else t},1\n" for t in times))


def refused(result, name):
    lines = (r["line"] for r in result.rejects if r["reason"] == "late" and name in r["source"])
    return sorted(line - 2 for line in lines)


@pytest.mark.parametrize(
    ("percent", "max_jump"),
    [("99", None), ("50", None), ("100", None), ("0.01", None), ("97.5", 900)],
)
def test_each_file_adapts_as_the_model_does(weir, percent, max_jump):
    rng = random.Random(percent)
    files = {f"in-{i}.csv": disordered(rng, 4300, wild=bool(max_jump)) for i in range(2)}
    for name, times in files.items():
        write(weir, name, times)
    slack = f"SLACK ADAPTIVE {percent} PERCENT" + (f" MAX JUMP {max_jump}" if max_jump else "")
    result = weir.run(
        f"CREATE STREAM s (t BIGINT, v BIGINT, WATERMARK FOR t {slack})"
        " WITH (path = 'in-*.csv'); SELECT sum(v) FROM s [RANGE 1 SLIDE 1]"
    )
    for name, times in files.items():
        assert refused(result, name) == late_rows(times, percent, max_jump)
    assert sum(int(n) for (n,) in result.rows) == 8600 - len(result.rejects)


@pytest.mark.parametrize("flags", [["--threads", 1, "--batch-rows", 7], ["--threads", 3]])
def test_two_brackets_adapt_apart(weir, flags):
    times = disordered(random.Random(1), 3300)
    write(weir, "in.csv", times)
    count = (
        "SELECT {0}, count(*) FROM 'in.csv' [RANGE 1 SLIDE 1 WATTR t SLACK ADAPTIVE {0} PERCENT]"
    )
    rows = weir.run(f"{count.format(80)} UNION ALL {count.format(95)}", *flags).rows
    for percent in ["80", "95"]:
        kept = len(times) - times.count(None) - len(late_rows(times, percent))
        assert sum(int(n) for of, n in rows if of == percent) == kept


def test_explain_shows_the_clause(weir):
    write(weir, "in.csv", [1])
    sql = "SELECT count(*) FROM 'in.csv' [RANGE 5 SLIDE 5 WATTR t SLACK ADAPTIVE 99.9 PERCENT]"
    plan = weir.explain(sql)
    assert "SLACK ADAPTIVE 99.9 PERCENT" in plan
    assert plan.endswith("state: bounded\n")


@pytest.mark.parametrize(
    ("clause", "message"),
    [
        ("0 PERCENT", "above 0 and at most 100"),
        ("100.5 PERCENT", "above 0 and at most 100"),
        ("99", "PERCENT"),
        ("PERCENT", "a percentage"),
    ],
)
def test_a_bad_percentage_is_refused(weir, clause, message):
    write(weir, "in.csv", [1])
    sql = f"SELECT count(*) FROM 'in.csv' [RANGE 5 SLIDE 5 WATTR t SLACK ADAPTIVE {clause}]"
    assert message in weir.run(sql, status=2).stderr
