"""Groups, windows and sessions across many restarts: to the last bit, and at what cost."""

import itertools
import json
import random

import pytest

from test_state_format import Reader, checksum

STREAM = """CREATE STREAM s (t BIGINT, k TEXT, n BIGINT, x DOUBLE, WATERMARK FOR t SLACK 20)
    WITH (path = 'in.csv');"""
# The text keeps rows from being combined, so doubles are added up in one order.
FIXED = "count(*), sum(x), stddev(x), first(n), min(k)"
GROWING = "count(*), count(DISTINCT n), sum(DISTINCT x), median(x), string_agg(n)"


class Job:
    def __init__(self, weir, rows, select):
        lines = (",".join(map(str, row)) for row in rows)
        weir.write("in.csv", "\n".join(["t,k,n,x", *lines, ""]))
        self.weir, self.script = weir, STREAM + select
        self.threads = itertools.cycle([2, 5, 1, 3])
        self.rows = []

    def go_on(self, rows=None, every=None):
        """Resumes on another number of threads, and returns what its checkpoints wrote."""
        args = ["--state", "state", "--stats", "stats", "--threads", next(self.threads)]
        if rows is not None:
            args += ["--stop-after", rows, "--checkpoint-every", f"{every or rows} rows"]
        self.rows += self.weir.rows(self.script, *args)
        return json.loads(self.weir.read("stats"))["checkpoints"]

    def finish(self):
        self.go_on()
        undisturbed = self.weir.rows(self.script)
        assert undisturbed
        assert sorted(self.rows, key=repr) == sorted(undisturbed, key=repr)


def bursts(count):
    """Disordered rows, with pauses in which windows run out and keys that are seldom seen."""
    rng, now = random.Random(1), 0
    for _ in range(count):
        now += rng.choice([0, 1, 2]) if rng.random() < 0.99 else 150
        key = f"a key in the heap {int(rng.paretovariate(0.7)) % 30}"
        yield now - rng.randrange(20), key, rng.randrange(50), rng.lognormvariate(0, 9)


@pytest.mark.parametrize("calls", [FIXED, GROWING], ids=["fixed", "growing"])
@pytest.mark.parametrize(
    "source",
    [
        "s [RANGE 30 SLIDE 30]",
        "s [RANGE 100 SLIDE 7]",
        "s [RANGE UNBOUNDED SLIDE 40]",
        "s [RANGE 25 SLIDE 1 ROW]",
        "s [PARTITION BY k ROWS 23 SLIDE 3]",
        "s [PARTITION BY k ROWS 3 SLIDE 5]",
        "CUMULATE(s, t, 20, 200)",
    ],
)
def test_windows_come_out_once_and_to_the_last_bit(weir, source, calls):
    select = f"SELECT window_start, window_end, k, {calls} FROM {source}"
    job = Job(weir, bursts(700), f"{select} GROUP BY window_start, window_end, k")
    for rows in (150, 1, 170, 90, 200):
        job.go_on(rows, every=60)
    job.finish()


@pytest.mark.parametrize(
    "window", ["", "[RANGE 9999 SLIDE 9999]", "[SESSION 9999]", "[PARTITION BY k ROWS 9 SLIDE 1]"]
)
def test_a_checkpoint_holds_only_the_groups_that_changed(weir, window):
    keys = [*range(10_000), *range(0, 10_000, 100)]
    rows = [(at // 10, key, at, 0.5) for at, key in enumerate(keys)]
    job = Job(weir, rows, f"SELECT k, count(*), sum(x) FROM s {window} GROUP BY k")
    whole = job.go_on(10_000)["state_bytes"]
    assert job.go_on(100)["written_bytes"] < 0.03 * whole


@pytest.mark.parametrize("calls", ["sum(x)", "median(x)"])
def test_a_long_hopping_window_saves_only_its_new_panes(weir, calls):
    rows = [(t, key, 1, 0.5) for t in range(0, 3000, 10) for key in range(40)]
    job = Job(weir, rows, f"SELECT window_end, k, {calls} FROM s [RANGE 2000 SLIDE 10] GROUP BY k")
    whole = job.go_on(9000)["state_bytes"]  # panes have begun to leave
    assert job.go_on(80)["written_bytes"] < 0.03 * whole
    job.finish()


@pytest.mark.parametrize(
    "window", ["", "[SESSION 9999]", "[RANGE UNBOUNDED SLIDE 400]", "[ROWS 20500 SLIDE 20500]"]
)
def test_a_large_group_saves_only_its_new_rows(weir, window):
    rng = random.Random(2)
    rows = [(at // 10, "k", rng.randrange(30_000), rng.random()) for at in range(21_000)]
    calls = f"{GROWING}, count(DISTINCT k || n), max(x)"
    job = Job(weir, rows, f"SELECT k, {calls} FROM s {window} GROUP BY k")
    whole = job.go_on(20_000, every=1500)["state_bytes"]
    assert job.go_on(100, every=25)["written_bytes"] < 0.03 * whole
    job.go_on(300)
    job.finish()


def test_values_that_repeat_do_not_pile_up_in_the_state(weir):
    rows = [(0, "k", at % 4000, 0.5) for at in range(30_000)]
    job = Job(weir, rows, "SELECT count(DISTINCT n) FROM s")
    whole = job.go_on(4000)["state_bytes"]
    assert job.go_on(25_000, every=1000)["state_bytes"] < 2.2 * whole
    job.finish()


def test_large_sessions_that_are_bridged_keep_all_their_rows(weir):
    times = [0] * 3000 + [18] * 3000 + [18] * 10 + [9] + [19] * 10
    rows = [(t, "k", at, at / 7) for at, t in enumerate(times)]
    job = Job(weir, rows, "SELECT window_end, count(DISTINCT n), median(x) FROM s [SESSION 10]")
    for count in (6000, 5, 8, 3):
        job.go_on(count)
    job.finish()
    assert job.rows[0][:2] == ("29", str(len(rows)))


@pytest.mark.parametrize(("keys", "twice"), [(40, 4), (40, 40), (36_000, 3000)])
def test_a_keys_sessions_find_each_other_again(weir, keys, twice):
    """Keys are loaded in bulk if few have several sessions, and sorted first if they are many."""
    first = [(0, key) for key in range(keys)] + [(10, key) for key in range(twice)]
    bridges = [(5, key) for key in range(0, keys, 2)]
    rows = [(t, f"a key in the heap {key}", key, 0.5) for t, key in first + bridges]
    job = Job(weir, rows, "SELECT k, window_end, count(*) FROM s [SESSION 6] GROUP BY k")
    job.threads = itertools.cycle([2, 1])
    job.go_on(len(first))
    job.finish()


def sealed(data):
    return checksum(data).to_bytes(8, "little") + data


def with_sound_checksums(data):
    """Returns the log and its chain."""
    log, chain = Reader(data), bytes(8)
    mended = log.read(8)
    while log.read(8):
        start, head_size = log.tell(), log.uint()
        lead, head = data[start : log.tell()], log.read(head_size)
        body = log.read(Reader(head[9:]).uint())
        record = sealed(lead + sealed(body)[:8] + head[8:]) + body
        mended, chain = mended + record, sealed(chain + record[:8])[:8]
    return mended, chain


@pytest.mark.parametrize(
    "window", ["", "[RANGE 9 SLIDE 3]", "[SESSION 9]", "[PARTITION BY k ROWS 9 SLIDE 3]"]
)
@pytest.mark.parametrize("keys", [["one", "two"], ["a key in the heap", "and another there"]])
def test_a_key_that_is_saved_twice_is_damage(weir, window, keys):
    job = Job(weir, [(0, k, 0, 0) for k in keys], f"SELECT count(*) FROM s {window} GROUP BY k")
    args = ["run", "-c", job.script, "--state", "state", "--threads", 1, "--at-end", "hold"]
    weir.command(*args)
    log_path, manifest_path = weir.folder / "state/log-1.weir", weir.folder / "state/checkpoint"
    log, chain = with_sound_checksums(log_path.read_bytes())
    assert log == log_path.read_bytes()

    before = 4  # the key group, the entry's size, the NULLs and the text's size
    first, second = (log.rindex(key.encode()) - before for key in keys)
    size = before + len(keys[0])
    forged = log[:second] + log[first : first + size] + log[second + size :]
    log, new_chain = with_sound_checksums(forged)
    manifest = manifest_path.read_bytes()[:-8].replace(chain, new_chain)
    log_path.write_bytes(log)
    manifest_path.write_bytes(manifest + sealed(manifest)[:8])
    assert "makes no sense" in weir.command(*args, status=1).stderr
