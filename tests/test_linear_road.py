"""The Linear Road generator, and examples/linear-road against the batch validator."""

import time

import pytest

from harness import ROOT, parse_csv
from linear_road_validator import OUTPUT_COLUMNS, Validator, Verdict
from restarts import RestartedWeir

SCRIPT = (ROOT / "examples" / "linear-road" / "linear-road.sql").read_text()
FILES = ["--set", "input=road.csv", "--set", "history=history.csv"]
THIN = ["--expressways", 3, "--traffic", 0.002]


def generate(weir, *options):
    return weir.command("gen", "linear-road", "--history", "history.csv", *options).stdout


def run(weir, road):
    weir.write("road.csv", road)
    assert weir.run(SCRIPT, *FILES, "--threads", 2).rejects == []
    return Validator(weir.folder / "road.csv", weir.folder / "history.csv")


def numbers(text, header=False):
    return [tuple(map(int, row)) for row in parse_csv(text)[header:]]


@pytest.fixture(scope="module")
def rush(tmp_path_factory):
    weir = RestartedWeir(tmp_path_factory.mktemp("linear-road"))
    options = ["--expressways", 2, "--traffic", 0.02, "--from", "168m", "--accidents", 30]
    return weir, run(weir, generate(weir, *options))


@pytest.mark.parametrize("name", OUTPUT_COLUMNS)
def test_output_is_the_validators(rush, name):
    weir, validator = rush
    verdict = validator.check(weir.folder, name)
    assert verdict.agrees
    assert verdict.expected > 100


@pytest.mark.parametrize(
    "rows",
    [
        "triggers WHERE cars = 51 AND toll = 2",
        "triggers WHERE cars = 50 AND lav < 40",
        "triggers WHERE cars > 50 AND lav < 40 AND nearest NOT NULL",
        "triggers WHERE dir = 0 AND nearest = seg + 4",
        "triggers WHERE dir = 1 AND nearest = seg - 4",
        "triggers WHERE choices > 1",
        "triggers WHERE starts_trip AND NOT changes_segment",
        "triggers WHERE toll > 0 AND driven_on IS NULL AND time < 10400",
        "visits WHERE lane = 4 AND changes_segment",
        "reports GROUP BY vid HAVING count(DISTINCT xway) > 1",
        "accidents GROUP BY xway, dir, seg HAVING count(*) > 1",
        "accidents WHERE cleared < 10700",
        "stops WHERE ended < began + 200 AND began > 10300 AND ended < 10800",
        "balance WHERE balance > 0",
        "input r JOIN triggers USING (vid) WHERE type = 2 AND driven_on = r.time AND toll > 0",
        "input r JOIN history h USING (vid, day) WHERE type = 3 AND r.xway <> h.xway",
    ],
)
def test_rule_is_met_in_the_generated_traffic(rush, rows):
    assert rush[1].count(f"SELECT 1 FROM {rows}") > 0


@pytest.mark.parametrize("name", OUTPUT_COLUMNS)
def test_validator_notices_a_wrong_missing_or_repeated_row(rush, name, tmp_path):
    weir, validator = rush
    *lines, last = weir.read(f"{name}.csv").splitlines()
    for ending, missing, extra in [([last + "1"], 1, 1), ([], 1, 0), ([last, last], 0, 1)]:
        (tmp_path / f"{name}.csv").write_text("\n".join([*lines, *ending, ""]))
        assert validator.check(tmp_path, name) == Verdict(len(lines), missing, extra)


def report(second, vid, seg, lane=1, feet=0, speed=39):
    return (0, second, vid, speed, 0, lane, 0, seg, seg * 5280 + feet, *[-1] * 6)


def request(second, vid, qid, kind=2, day=-1):
    return (kind, second, vid, -1, 0 if kind == 3 else -1, *[-1] * 4, qid, *[-1] * 4, day)


def as_lines(rows):
    return [",".join(map(str, row)) for row in sorted(rows, key=lambda row: row[1])]


def answers(weir, rows):
    """Weir's outputs, which must be the validator's too."""
    weir.write("history.csv", "1,7,0,42\n")
    validator = run(weir, "\n".join(as_lines(rows)) + "\n")
    assert all(validator.check(weir.folder, name).agrees for name in OUTPUT_COLUMNS)
    return {name: sorted(numbers(weir.read(f"{name}.csv"), True)) for name in OUTPUT_COLUMNS}


def crowd(seg, speeds):
    """53 cars, which report twice in the first minute."""
    return [
        report(30 * turn, seg * 100 + car, seg, feet=turn, speed=speed)
        for car in range(53)
        for turn, speed in enumerate(speeds)
    ]


def test_tolls_and_charges_at_their_edges(weir):
    rows = crowd(10, [39, 39]) + crowd(20, [39, 40])
    rows += [report(60, 1, 10, lane=0), report(90, 1, 11, lane=4)]  # pays as it leaves
    rows += [report(60, 2, 10, lane=0), report(90, 2, 10, lane=4, feet=9)]  # leaves before it pays
    rows += [report(151, 2, 11, lane=0)]
    rows += [report(60, 3, 10, lane=4), report(120, 3, 10, lane=0)]  # 60 s make no new trip
    rows += [report(60, 4, 20), report(59, 5, 10, speed=39), report(359, 6, 20), report(420, 7, 10)]
    rows += [request(89, 1, 1), request(90, 1, 2), request(200, 2, 3), request(200, 99, 4)]
    rows += [request(5, 1, 5, kind=3, day=7), request(5, 1, 6, kind=3, day=8)]
    got = answers(weir, rows)
    assert [row for row in got["toll"] if row[0] < 100] == [
        (1, 60, 39, 32),
        (2, 60, 39, 32),
        (2, 151, 39, 0),
        (4, 60, 40, 0),
        (5, 59, 0, 0),
        (6, 359, 39, 0),
        (7, 420, 39, 0),
    ]
    assert got["balance"] == [(89, 1, 0), (90, 2, 32), (200, 3, 0), (200, 4, 0)]
    assert got["expenditure"] == [(5, 5, 42)]


@pytest.mark.parametrize(
    ("first", "reports", "lane", "minutes"),
    [
        (29, 4, 1, [2]),  # detected at 119, and cleared at 149
        (30, 4, 1, []),  # detected and cleared within a minute
        (30, 5, 1, [3]),  # cleared as that minute begins
        (29, 7, 1, [2, 3]),
        (29, 3, 1, []),
        (29, 7, 2, []),
    ],
)
def test_accident_counts_from_the_minute_after_through_the_minute_it_clears(
    weir, first, reports, lane, minutes
):
    rows = [report(second, 1, 10) for second in range(0, 400, 30)]
    rows += [report(first + 30 * i, 2, 10, lane, feet=i // reports) for i in range(reports + 1)]
    rows += [report(60 * m, 100 * seg + m, seg) for m in range(6) for seg in (5, 6, 11)]
    assert answers(weir, rows)["alert"] == [(60 * m, 0, 10, 0, 600 + m) for m in minutes]


@pytest.mark.parametrize("second", [0, 59, 60, 95, 1000])
def test_answers_wait_only_for_the_next_second(weir, second):
    weir.write("history.csv", "1,7,0,42\n")
    rows = [report(at, car, 10) for at in range(0, min(second, 100), 30) for car in (8, 9)]
    rows += [report(second, 1, 10), request(second, 1, 5), request(second, 1, 6, kind=3, day=7)]
    wanted = {"toll": f"\n1,{second},", "balance": f"{second},5,0", "expenditure": ",6,42"}
    with weir.live(SCRIPT, "--set", "input=-", "--set", "history=history.csv") as live:
        live.send(*as_lines([*rows, report(second + 1, 2, 50)]))
        give_up = time.monotonic() + 30
        for name, row in wanted.items():
            while not (weir.folder / f"{name}.csv").exists() or row not in weir.read(f"{name}.csv"):
                assert time.monotonic() < give_up, f"no {name} came"
                time.sleep(0.01)
        live.finish()


def test_state_is_bounded_per_key(rush):
    assert rush[0].explain(SCRIPT, *FILES).splitlines()[-1] == "state: bounded per key"


@pytest.mark.parametrize(
    "rows",
    [
        "reports WHERE seg <> pos // 5280 OR seg NOT BETWEEN 0 AND 99",
        "reports WHERE speed NOT BETWEEN 0 AND 100",
        """(SELECT *, time - lag(time) OVER car AS gap, lag(lane) OVER car AS last_lane,
                   (pos - lag(pos) OVER car) * (1 - 2 * dir) AS driven
            FROM reports WINDOW car AS (PARTITION BY vid ORDER BY time))
           WHERE CASE WHEN last_lane = 4 THEN lane <> 0 OR gap <= 60
                      ELSE gap <> 30 OR lane = 0 OR driven < 0 END AND gap NOT NULL""",
        "reports GROUP BY vid HAVING arg_max(lane, time) <> 4 AND max(time) < 10770",
        "input WHERE type > 0 GROUP BY qid HAVING count(*) > 1",
        "history GROUP BY vid, day, xway HAVING count(*) > 1 OR day NOT BETWEEN 1 AND 69",
    ],
)
def test_generated_traffic_never_has(rush, rows):
    assert rush[1].count(f"SELECT 1 FROM {rows}") == 0


def test_a_span_is_that_part_of_the_run_and_traffic_rises(weir):
    whole = numbers(generate(weir, *THIN, "--until", "50m"))
    part = numbers(generate(weir, *THIN, "--from", "45m", "--until", "2950s"))
    assert part == [row for row in whole if 2700 <= row[1] < 2950]
    assert len(part) > 3 * sum(row[1] < 250 for row in whole)
    assert 0.007 < sum(row[0] > 0 for row in whole) / len(whole) < 0.013
    assert numbers(generate(weir, *THIN, "--rows", 99)) == whole[:99]
    assert numbers(generate(weir, *THIN, "--rows", 99, "--seed", 2)) != whole[:99]


def test_history_is_padded_after_the_requested_rows(weir):
    road = generate(weir, *THIN, "--from", "170m")
    requested = numbers(weir.read("history.csv"))
    assert generate(weir, *THIN, "--from", "170m", "--history-rows", 500) == road
    padded = numbers(weir.read("history.csv"))
    assert requested
    assert padded[: len(requested)] == requested
    assert len({row[:3] for row in padded}) == len(padded) == 500


def test_a_pair_of_expressways_can_be_checked_alone(weir):
    everything = run(weir, generate(weir, *THIN, "--from", "160m"))
    pair = Validator(weir.folder / "road.csv", weir.folder / "history.csv", expressways=2)
    for name in ["toll", "balance"]:
        verdict = pair.check(weir.folder, name)
        assert verdict.agrees
        assert 0 < verdict.expected < everything.count(f"FROM {name}")


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("linear-road --expressways 0", 2, "from 1 to 1024"),
        ("linear-road --from 100", 2, "with a unit"),
        ("linear-road --until 4h", 2, "up to 3 hours"),
        ("linear-road --from 5m --until 5m", 2, "--from must be before --until"),
        ("linear-road --traffic 0", 2, "from 0.001 to 2"),
        ("linear-road --history-rows 5", 2, "needs --history"),
        ("linear-road --rate 5", 2, "takes no --rate"),
        ("linear-road -f jsonl", 2, "only written as csv"),
        ("linear-road --history nowhere/h.csv", 1, "nowhere/h.csv"),
        ("trades --expressways 2", 2, "only for linear-road"),
    ],
)
def test_bad_options(weir, options, status, message):
    assert message in weir.command("gen", *options.split(), status=status).stderr
