"""The Nexmark generator, and each query of examples/nexmark against DuckDB's batch answer."""

import re
from collections import Counter
from pathlib import Path

import pytest

from harness import ROOT, parse_csv
from restarts import RestartedWeir
from tables import assert_same_rows, duckdb_table, open_duckdb

PARTS = re.split(r"(?m)^-- (q\d+)\n", Path(__file__).with_name("nexmark_answers.sql").read_text())
ANSWERS = dict(zip(PARTS[1::2], PARTS[2::2], strict=True))
STREAMS = ["person", "auction", "bid", "side_input"]
# Slow and out of order, over a midnight, so that few events fill many windows and two days.
EVENTS = ["--rate", 60, "--disorder", "3s", "--start", "2024-02-29T23:59:20Z"]


@pytest.fixture(scope="module")
def market(tmp_path_factory):
    weir = RestartedWeir(tmp_path_factory.mktemp("nexmark"))
    weir.command("gen", "nexmark", "--rows", 5000, "--out", ".", *EVENTS)
    database = open_duckdb()
    for name in STREAMS:
        arrival = ", row_number() OVER () AS arrival" if name == "bid" else ""
        rows = f"SELECT *{arrival} FROM read_csv(?)"
        database.execute(f"CREATE TABLE {name} AS {rows}", [str(weir.folder / f"{name}.csv")])
    database.execute("""
        CREATE MACRO period(t) AS time_bucket(INTERVAL 10 SECOND, t);
        CREATE VIEW sales AS
        SELECT id, seller, category, expires, max(price) AS price FROM auction a, bid b
        WHERE auction = id AND a.dateTime <= b.dateTime AND b.dateTime <= expires GROUP BY ALL""")
    return weir, database


def added_up(header, rows):
    if header[0] != "_op":
        return header, rows
    total = Counter()
    for op, *cells in rows:
        total[tuple(cells)] += {"+": 1, "-": -1}[op]
        assert total[tuple(cells)] >= 0
    return header[1:], list(total.elements())


@pytest.mark.parametrize("name", [f"q{number}" for number in range(23)])
def test_query_gives_the_batch_answer(market, name):
    weir, database = market
    result = weir.run((ROOT / "examples" / "nexmark" / f"{name}.sql").read_text(), "--threads", 2)
    header, *rows = parse_csv(weir.read("bid-log.csv") if name == "q10" else result.stdout)
    header, rows = added_up(header, rows)
    if name == "q12":  # where its windows fall depends on the clock
        totals = Counter()
        for bidder, bids, _, _ in rows:
            totals[bidder] += int(bids)
        header, rows = header[:2], [(bidder, str(bids)) for bidder, bids in totals.items()]
    want_header, *want = duckdb_table(database, ANSWERS[name])
    assert (header, result.rejects) == (want_header, [])
    assert want
    assert_same_rows(rows, want)


def test_events_have_nexmarks_proportions_and_skew(market):
    _, database = market
    counts = [database.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in STREAMS]
    assert counts == [100, 300, 4600, 10000]
    hot_auctions, hot_bidders, big_channels, low, middle, high = database.execute("""
        SELECT avg((auction % 100 = 0)::INT), avg((bidder % 100 = 1)::INT),
               avg((channel NOT LIKE 'channel-%')::INT), min(price), median(log(price)), max(price)
        FROM bid""").fetchone()
    assert (hot_auctions, hot_bidders, big_channels) == pytest.approx((0.5, 0.75, 0.5), abs=0.04)
    assert 100 <= low < high <= 100_000_000
    assert middle == pytest.approx(5, abs=0.2)


@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_alone_is_the_same_as_with_the_others(market, name):
    weir, _ = market
    alone = weir.command("gen", "nexmark", "--stream", name, "--rows", 90, *EVENTS).stdout
    assert alone.splitlines() == weir.read(f"{name}.csv").splitlines()[:91]


@pytest.mark.parametrize("name", STREAMS)
def test_json_lines_hold_the_same_rows(weir, name):
    options = ["gen", "nexmark", "--stream", name, "--rows", 20]
    as_csv, as_json = weir.command(*options), weir.command(*options, "-f", "jsonl")
    assert {tuple(row) for row in as_json.objects} == {as_csv.header}
    assert [tuple(map(str, row.values())) for row in as_json.objects] == as_csv.rows


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("nexmark --keys 3", 2, "takes no --keys"),
        ("nexmark --stream bids", 2, "bid, auction, person or side_input"),
        ("nexmark --out d", 2, "needs --rows"),
        ("nexmark --out d --rows 1 --stream bid", 2, "takes no --stream"),
        ("nexmark --out no/such --rows 1", 1, "no/such"),
        ("trades --out d", 2, "only for nexmark"),
    ],
)
def test_bad_options_write_nothing(weir, options, status, message):
    result = weir.command("gen", *options.split(), status=status)
    assert message in result.stderr
    assert (result.stdout, list(weir.folder.iterdir())) == ("", [])
