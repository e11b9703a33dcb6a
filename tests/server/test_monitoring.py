"""The metrics, the tables that show the same figures, and the network."""

import json
import re
import shutil
import subprocess
import sys
from datetime import datetime, timezone
from pathlib import Path

import pytest

from serving import eventually

SAMPLE = re.compile(r"^(weir_\w+)(?:\{(.*)\})? (\S+)$", re.MULTILINE)
COUNTS = 'query="counts",kind="materialized view"'


@pytest.fixture
def busy(server):
    server.sql(
        """CREATE STREAM s (ts TIMESTAMP, k TEXT, WATERMARK FOR ts SLACK 0 SECONDS);
        CREATE TABLE "a ""quoted"" \\ name" (k TEXT);
        CREATE MATERIALIZED VIEW counts AS
          SELECT window_start, k, count(*) AS n FROM s [RANGE 1 DAY SLIDE 1 DAY] GROUP BY k"""
    )
    eventually(lambda: server.rows("SELECT state FROM weir.queries") == [("running",)])
    server.append("s", "ts,k\n2020-01-05,a\n2020-01-05,b\n2020-01-01,late\n,timeless\n")
    assert server.post("/v1/streams/s", "ts,k\nnever,a\n").status == 400
    assert server.rows("SELECT sum(n) FROM counts") == [(2,)]
    return server


def samples(server):
    text = server.get("/metrics").body.decode()
    return {(name, labels): float(value) for name, labels, value in SAMPLE.findall(text)}


def test_promtool_accepts_the_metrics(busy):
    promtool = shutil.which("promtool") or Path(sys.executable).with_name("promtool")
    text = busy.get("/metrics").body
    assert rb'name="a \"quoted\" \\ name"' in text
    done = subprocess.run(
        [promtool, "check", "metrics"], input=text, capture_output=True, check=False
    )
    assert (done.returncode, done.stdout + done.stderr) == (0, b"")


def test_the_tables_and_the_metrics_agree_on_what_happened(busy):
    metrics = samples(busy)
    [query] = busy.sql("SELECT * FROM weir.queries")
    for column, metric, labels, value in [
        ("failed", "failed", COUNTS, 0),
        ("rows_in", "rows_in_total", COUNTS, 4),
        ("rows_out", "rows_out_total", COUNTS, 2),
        ("rejected_late", "rejected_total", f'reason="late",{COUNTS}', 1),
        ("rejected_no_time", "rejected_total", f'reason="no_time",{COUNTS}', 1),
        ("rejected_error", "rejected_total", f'reason="error",{COUNTS}', 0),
        ("lag_bytes", "lag_bytes", COUNTS, 0),
        ("latency_samples", "latency_samples_total", COUNTS, 1),
    ]:
        assert query[column] == metrics[f"weir_query_{metric}", labels] == value, column
    assert query["latency_seconds"] == query["latency_max_seconds"] > 0
    assert 0 < query["state_bytes"] < query["memory_bytes"]
    behind = datetime.now(timezone.utc) - datetime(2020, 1, 5, tzinfo=timezone.utc)
    assert query["watermark_lag_seconds"] == pytest.approx(behind.total_seconds(), abs=3600)

    stored = "SELECT name, rows_written, writes_refused, rows FROM weir.storage WHERE name > 'b'"
    assert busy.rows(stored) == [("s", 4, 1, None), ("counts", None, None, 2)]
    assert metrics["weir_storage_rows_written_total", 'name="s",kind="stream"'] == 4
    [whole] = busy.sql("SELECT * FROM weir.server")
    assert 0 < whole["memory_bytes"] < whole["memory_limit_bytes"]
    assert whole["memory_limit_bytes"] == metrics["weir_memory_limit_bytes", ""]


def test_operators_and_the_network_show_where_rows_go(busy):
    judge = "SELECT rows_in, rows_out, rejected FROM weir.operators WHERE name = 'judge'"
    eventually(lambda: busy.rows(judge) == [(4, 2, 2)])
    stream, _, view = json.loads(busy.get("/v1/network").body)["objects"]
    assert (stream["name"], stream["kind"], stream["inputs"]) == ("s", "stream", [])
    assert (view["inputs"], view["state"]) == ([stream["id"]], "running")
    assert view["stats"]["rows_in"] == 4
    assert view["plan"]["state"] == "bounded"


def test_a_definition_whose_file_has_gone_shows_as_failed(tmp_path, serve):
    (tmp_path / "files").mkdir()
    (tmp_path / "files/t.csv").write_text("v\n1\n")
    server = serve("--files", "files")
    server.sql(
        """CREATE TABLE t WITH (path = 't.csv'); CREATE STREAM s (v BIGINT);
        CREATE MATERIALIZED VIEW m AS SELECT count(*) FROM s JOIN t USING (v)"""
    )
    (tmp_path / "files/t.csv").unlink()
    server.restart()
    failures = "SELECT error FROM weir.queries WHERE state = 'failed'"
    [(error,)] = eventually(lambda: server.rows(failures))
    assert "t.csv" in error
    assert samples(server)["weir_query_failed", 'query="m",kind="materialized view"'] == 1
