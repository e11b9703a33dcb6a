"""The scripts of examples/README.md, run as it says, against stated rows or DuckDB's."""

import re
import shutil

import pytest

from harness import ROOT, parse_csv
from tables import assert_same_rows, duckdb_table, open_duckdb

EXAMPLES = ROOT / "examples"
LISTED = re.findall(r"\]\(([\w-]+)/query\.sql\)", (EXAMPLES / "README.md").read_text())

STATED = {
    "alerts": """ts,host,was,state,cpu
2025-06-02T14:00:40Z,web,ok,firing,91
2025-06-02T14:01:43Z,db,ok,silent,
2025-06-02T14:02:20Z,web,firing,ok,79
2025-06-02T14:02:43Z,db,silent,ok,35
2025-06-02T14:03:03Z,db,ok,firing,92
2025-06-02T14:03:23Z,db,firing,ok,70
2025-06-02T14:04:40Z,web,ok,silent,
2025-06-02T14:04:43Z,db,ok,silent,
2025-06-02T14:04:46Z,cache,ok,silent,
""",
    "intrusion": """ts,finding,source,detail
2025-06-02T14:01:01Z,port scan,203.0.113.66,12 ports of 10.0.0.5
2025-06-02T14:02:18Z,guessed password,203.0.113.66,deploy@gate after 6 failures
2025-06-02T14:03:21Z,blocked address,10.0.0.5,192.0.2.200: botnet controller
""",
    "ticker-delays": """ts,alarm,subject,symbol,gap,delays
2025-06-02T14:00:16Z,low,north,ACME,00:00:07,1
2025-06-02T14:00:29Z,low,north,ACME,00:00:09,2
2025-06-02T14:00:35Z,low,north,BOLT,00:00:08,3
2025-06-02T14:00:41Z,low,south,ACME,00:00:13,1
2025-06-02T14:00:45Z,high,EAST,ACME,00:00:12,4
2025-06-02T14:00:45Z,high,north,ACME,00:00:12,4
2025-06-02T14:01:10Z,high,north,CRUX,00:01:08,8
""",
}

BATCH_QUERIES = {
    "stock-bars": """
        WITH bars AS (
          SELECT date_trunc('minute', ts) AS minute, symbol, arg_min(price, ts) AS open,
            max(price) AS high, min(price) AS low, arg_max(price, ts) AS close,
            sum(qty) AS volume, round(sum(price * qty) / sum(qty), 2) AS vwap
          FROM read_csv('trades.csv', types = {price: 'DECIMAL(10,2)', ts: 'TIMESTAMP'})
          GROUP BY ALL)
        SELECT *, close - lag(close) OVER (PARTITION BY symbol ORDER BY minute) AS move
        FROM bars ORDER BY minute, symbol""",
    "network-flows": """
        WITH talkers AS (
          SELECT date_trunc('minute', flow_start) AS minute, source, count(*) AS flows,
            sum(bytes) AS bytes, max(flow_end - flow_start) AS longest
          FROM read_csv('flows.csv', comment = '#',
            types = {flow_start: 'TIMESTAMP', flow_end: 'TIMESTAMP'})
          GROUP BY ALL)
        SELECT minute, sum(flows) AS flows, sum(bytes) AS bytes, max(longest)::TEXT AS longest,
          arg_max(source, bytes) AS top_talker, round(100 * max(bytes) / sum(bytes), 1) AS percent
        FROM talkers GROUP BY minute ORDER BY minute""",
    "web-logs": """
        WITH log AS (
          SELECT date_trunc('minute', strptime(stamp, '[%d/%b/%Y:%H:%M:%S')) AS minute, *,
            regexp_extract(request, ' ([^ ?]+)', 1) AS path
          FROM read_csv('access.log', delim = ' ', header = false,
            names = [ip, ident, login, stamp, utc_offset, request, status, size])),
        pages AS (SELECT minute, path, count(*) AS n FROM log WHERE status < 400 GROUP BY ALL)
        SELECT * FROM (
          SELECT minute, count(*) AS requests, count(DISTINCT ip) AS visitors,
            count_if(status = 404) AS not_found,
            round(100 * avg((status >= 500)::INT), 1) AS percent_failed, sum(size) AS bytes
          FROM log GROUP BY ALL)
        LEFT JOIN (
          SELECT minute, first(path ORDER BY n DESC, path) AS busiest, max(n) AS hits
          FROM pages GROUP BY ALL) USING (minute)
        ORDER BY minute""",
}


def script_of(weir, name):
    shutil.copytree(EXAMPLES / name, weir.folder / "examples" / name)
    return f"examples/{name}/query.sql"


def output_of(weir, name):
    result = weir.command("run", script_of(weir, name))
    assert "warning" not in result.stderr
    return parse_csv(result.stdout)


def test_every_example_is_listed():
    assert sorted(LISTED) == sorted(path.parent.name for path in EXAMPLES.glob("*/query.sql"))


@pytest.mark.parametrize("name", LISTED)
def test_memory_is_bounded(weir, name):
    verdict = weir.command("explain", script_of(weir, name)).stdout.splitlines()[-1]
    assert verdict in ("state: bounded", "state: bounded per key")


@pytest.mark.parametrize("name", STATED)
def test_stated_rows(weir, name):
    assert output_of(weir, name) == parse_csv(STATED[name])


@pytest.mark.parametrize("name", BATCH_QUERIES)
def test_the_batch_answer(weir, name, monkeypatch):
    monkeypatch.chdir(EXAMPLES / name)
    expected = duckdb_table(open_duckdb(), BATCH_QUERIES[name])
    assert_same_rows(output_of(weir, name), expected, ordered=True)


def test_network_flows_waits_only_for_the_flows_of_a_minute(weir):
    script = (EXAMPLES / "network-flows" / "query.sql").read_text()
    text = (EXAMPLES / "network-flows" / "flows.csv").read_text()
    blocks = re.findall(r"(?s).*?#punctuation[^\n]*\n", text)
    completed = [[], ["14:00"], [], ["14:01", "14:02"], ["14:03"]]
    with weir.live(re.sub(r"WITH \(.*\)", "WITH (path = '-', format = 'csv')", script)) as live:
        live.receive()
        for block, minutes in zip(blocks, completed, strict=True):
            live.send(block, end="")
            assert [line[11:16] for line in live.receive(len(minutes))] == minutes
        assert not live.finish().rejects


def test_vital_signs_loses_no_reading_however_it_is_paced(weir):
    header, *checks = output_of(weir, "vital-signs")
    assert sum(int(check[header.index("sensors")]) for check in checks) == 21


def test_vital_signs_does_not_wait_for_a_failed_sensor(weir):
    """Each round is sent when the last has been answered, so the machine's speed plays no part."""
    script = (EXAMPLES / "vital-signs" / "query.sql").read_text()
    header, *readings = (EXAMPLES / "vital-signs" / "readings.csv").read_text().splitlines()
    answers = {
        "00": ["ada,3,72.0,98.0,36.8,well", "ben,3,88.0,95.0,37.9,well"],
        "10": ["ada,2,74.0,,36.8,check the sensors", "ben,3,104.0,93.0,38.4,well"],
        "20": ["ada,3,71.0,97.0,36.9,well", "ben,1,131.0,,,call a nurse"],
        "30": ["ada,3,73.0,98.0,36.8,well", "ben,3,112.0,92.0,38.6,well"],
    }
    with weir.live(re.sub(r"WITH \(.*\)", "WITH (path = '-', format = 'csv')", script)) as live:
        live.send(header)
        for second, checks in answers.items():
            ts = f"2025-06-02T14:00:{second}Z"
            live.send(*(line for line in readings if line.startswith(ts)))
            lines = live.receive(3)[1:] if second == "00" else live.receive(2)
            assert sorted(lines) == [f"{ts},{check}" for check in checks]
        assert live.finish().stdout == ""
