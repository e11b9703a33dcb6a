"""The shell: at a terminal, and with statements on a pipe."""

import os
import signal

import pytest

from terminal import BACKSPACE, CTRL_C, CTRL_D, DOWN, END, HOME, LEFT, UP, Shell, Terminal

TRADES = 'symbol,price,"unit cost",größe\nA,1,2,3\n'
DECLARE = "CREATE STREAM trades WITH (path = 'trades.csv');"


def one(value, name="n"):
    return f"{name}\n{value}\n(1 row)\n"


@pytest.fixture
def shell(weir):
    weir.write("trades.csv", TRADES)
    with Shell(weir) as started:
        yield started


@pytest.fixture
def pipe(weir):
    """A named pipe that never ends."""
    os.mkfifo(weir.folder / "pipe")
    with open(weir.folder / "pipe", "r+b", buffering=0) as writer:
        yield writer


# ---- At a terminal


def test_a_statement_ends_at_a_semicolon_outside_quotes_and_comments(shell):
    typed = "SELECT -- no;\r/* nor; /* this; */\r;*/ 'a;\r' || E'\\';' AS \"n;\r\"\r; -- done"
    assert shell.enter(typed) == one('"a;\n\';"', '"n;\n"')


def test_an_unfinished_statement_says_so(shell):
    shell.type("SELECT 1 AS n\r")
    shell.until("end with ;")
    assert shell.enter(";") == one(1)


def test_earlier_lines_can_be_edited(shell):
    keys = f"SELECT 1\r+ 2\rAS n{UP}{UP}{END}0{DOWN}{HOME}* 3 {DOWN}{END};"
    assert shell.enter(keys) == one(32)


def test_a_statement_comes_back_whole_and_can_be_edited(weir):
    with Shell(weir) as shell:
        shell.enter("SELECT 'older' AS n;")
        shell.enter("SELECT 'é \\040' -- a comment\rAS n;")
    with Shell(weir) as shell:
        assert shell.enter(UP) == one("é \\040")
        assert shell.enter(f"{UP}{UP}{UP}") == one("older")
        assert shell.enter(f"{UP}{UP}{LEFT}{BACKSPACE}m") == one("é \\040", "m")


def test_the_history_is_private_and_shared_between_shells(weir):
    path = weir.write(".weir_history", "")
    path.chmod(0o644)
    with Shell(weir) as first, Shell(weir) as second:
        first.enter("SELECT 1 AS n;")
        second.enter("SELECT 2 AS n;")
    assert path.stat().st_mode & 0o777 == 0o600
    with Shell(weir) as shell:
        assert shell.enter(UP * 2) == one(1)


def test_the_history_can_be_moved_or_switched_off(weir):
    with Shell(weir, WEIR_HISTORY="") as shell:
        shell.enter("SELECT 1 AS n;")
        assert shell.enter(UP) == one(1)
    assert list(weir.folder.iterdir()) == []
    with Shell(weir, WEIR_HISTORY="no/folder") as shell:
        assert "cannot keep the history in 'no/folder'" in shell.enter("SELECT 1 AS n;")
        assert shell.enter("SELECT 2 AS n;") == one(2)


@pytest.mark.parametrize("locale", ["C", "C.UTF-8", "xx_XX.UTF-8"])
def test_input_is_utf8_in_any_locale(weir, locale):
    with Shell(weir, LC_ALL=locale) as shell:
        assert shell.enter(f"SELECT 'àé東京😀{BACKSPACE}🙂' AS n;") == one("àé東京🙂")


def test_a_paste_keeps_its_tabs_and_waits_for_enter(shell):
    pasted = "SELECT 'a\tb' AS n;\r\nSELECT\t'\r\n\r' AS n;\r"
    assert shell.enter(f"\x1b[200~{pasted}\x1b[201~") == one('"a\tb"') + one('"\n\n"')


def test_definitions_outlive_a_failure(shell):
    assert shell.enter(DECLARE) == ""
    assert "Did you mean 'price'?" in shell.enter("SELECT prise FROM trades;")
    assert "error" in shell.enter("CREATE VIEW v AS SELECT 1 FROM nowhere; SELECT 'not run';")
    assert "\\drop" in shell.enter(DECLARE)
    assert shell.enter("\\d") == "name,kind\ntrades,stream\n"
    assert shell.enter("SELECT price AS n FROM trades;") == one(1)


@pytest.mark.parametrize(
    ("keys", "result"),
    [
        ("sel\t 1 AS n;", one(1)),
        ("SELECT pri\t FRO\t tra\t;", one(1, "price")),
        ("SELECT t.grö\t FROM trades t;", one(3, "größe")),
        ("SELECT unit\t FROM trades;", one(2, "unit cost")),
        (f'SELECT "u"{LEFT}\t FROM trades;', one(2, "unit cost")),
        ("SELECT char_l\t(symbol) AS n FROM trades;", one(1)),
        ("SELECT bool_a\t(true) AS n;", one("true")),
        ("SELECT * FROM 'fo\tit\t;", one(7, "other")),
        (f"SELECT  FROM 'folder/*.csv';{HOME}\x1b[1;5C\x1b[Coth\t", one(7, "other")),
        (
            "CREATE STREAM s WITH (path = 'tr\t, deli\t = ','); SELECT price FROM s;",
            one(1, "price"),
        ),
        ("\\dr\t tr\t", ""),
        ("\\i scr\t", one(5)),
    ],
)
def test_completion(weir, shell, keys, result):
    weir.write("folder/it's [1].csv", "other\n7\n")
    weir.write("script.sql", "SELECT 5 AS n")
    shell.enter(DECLARE)
    assert shell.enter(keys) == result


def test_completion_lists_what_it_cannot_choose_between(shell):
    assert "window_end    window_start  window_time" in shell.submit("SELECT window_\t;")


def test_completion_leaves_a_pipe_alone(shell, pipe):
    pipe.write(b"number\n1\n")
    shell.enter("CREATE STREAM s WITH (path = 'pipe');")
    assert shell.enter("SELECT numb\ter FROM s LIMIT 1;") == one(1, "number")


def test_a_followed_file_holds_up_neither_completion_nor_ctrl_c(weir, shell):
    weir.write("log.csv", "")
    shell.enter("CREATE STREAM s WITH (path = 'log.csv', follow = true);")
    shell.submit("SELECT numb\ter FROM s;")
    weir.write("log.csv", "number\n41\n")
    shell.until("number\r\n41\r\n")
    shell.type(CTRL_C)
    assert "Cancelled" in shell.until_prompt()


def test_ctrl_c_ends_the_query_and_not_the_shell(shell, pipe):
    shell.enter("CREATE STREAM s (n BIGINT) WITH (path = 'pipe', format = 'csv');")
    for value in (b"41", b"42"):
        shell.submit("SELECT n FROM s; SELECT 'not run';")
        pipe.write(b"n\n" + value + b"\n")
        shell.until(value.decode() + "\r\n")
        shell.type(CTRL_C)
        assert shell.until_prompt().endswith("Cancelled.\n")
    assert shell.enter("SELECT 1 AS n;") == one(1)
    assert b"not run\r\n" not in shell.everything


def test_ctrl_c_ends_the_wait_for_a_first_row(shell, pipe):
    shell.submit("SELECT * FROM 'pipe';")
    shell.type(CTRL_C)
    assert "Cancelled" in shell.until_prompt()


def test_ctrl_c_clears_what_is_typed(shell):
    shell.enter("SELECT 1 AS n;")
    shell.type("SELECT 'unfinished\r")
    shell.until("end with ;")
    shell.type(CTRL_C)
    shell.until(shell.STOPS_EDITING)
    assert shell.until_prompt() == ""
    assert shell.enter(UP) == one(1)


@pytest.mark.parametrize("keys", [CTRL_D, "\\q\r", "quit\r", "EXIT;\r", ".quit\r"])
def test_leaving(shell, keys):
    shell.enter("SELECT nothing;")
    shell.type(keys)
    shell.rest(0)
    assert shell.modes == shell.first_modes


def test_sigterm_leaves_the_terminal_as_it_was(shell):
    assert shell.modes != shell.first_modes
    shell.process.send_signal(signal.SIGTERM)
    shell.rest(143)
    assert shell.modes == shell.first_modes


def test_only_results_go_to_standard_output(weir):
    with open(weir.folder / "out", "wb") as out, Shell(weir, stdout=out) as shell:
        assert "\\?" in shell.banner
        assert shell.enter("SELECT 1 AS n;") == "(1 row)\n"
    assert weir.read("out") == "n\n1\n"


def test_a_dumb_terminal_gets_no_escape_sequences(weir):
    with Terminal(weir, TERM="dumb") as terminal:
        terminal.until("weir>")
        terminal.type("SELECT\r1 + 1 AS n; SELECT nothing;\r\\q\r")
        drawn = terminal.rest()
    assert "n\n─\n2\n" in drawn
    assert "weir: error:" in drawn
    assert "\x1b" not in drawn


# ---- On a pipe


def test_statements_and_commands_run_in_turn(weir):
    weir.write("trades.csv", TRADES)
    weir.write("my setup.sql", f"{DECLARE}\n\\format jsonl\nCREATE FUNCTION twice(x) AS 2 * x")
    script = """-- a comment; then a command
        \\i 'my setup.sql'
        \\set factor '1''0'
        \\set factor 10
        SELECT twice(price) * ${factor} + ${more} AS n FROM trades; SELECT 2 AS n;
        \\d
        \\q
        SELECT 'not run'"""
    result = weir.command("--set", "more=1", stdin=script)
    assert result.objects == [
        {"n": 21},
        {"n": 2},
        {"name": "trades", "kind": "stream"},
        {"name": "twice", "kind": "function"},
    ]
    assert result.stderr == ""


def test_each_statement_runs_as_soon_as_it_has_come(weir):
    with weir.start() as live:
        live.send("SELECT 1 AS n; SELECT", "2")
        assert live.receive(2) == ["n", "1"]
        live.send("AS m")
        assert live.finish().stdout == "m\n2\n"


def test_a_long_statement_spans_many_reads(weir):
    values = ",\n".join(f"';{n}'" for n in range(30_000))
    assert weir.command(stdin=f"SELECT ';29999' IN ({values}) AS n;").stdout == "n\ntrue\n"


def test_describing(weir):
    weir.write("trades.csv", TRADES)
    view = 'CREATE VIEW "a ""b""" AS SELECT price * 1.50 AS "x y" FROM trades;'
    shown = weir.command(stdin=f'{DECLARE}{view}\n\\d "A ""B"""').stdout
    assert shown == f'{view}\n\ncolumn,type\nx y,"DECIMAL(22,2)"\n'
    assert "größe,BIGINT" in weir.command(stdin=f"{DECLARE}\n\\d trades;").stdout
    for command in ("\\d 'trades.csv'", "\\d trades.csv"):
        assert weir.command(stdin=command).stdout == weir.command("describe", "trades.csv").stdout


def test_a_dropped_name_is_free_and_what_used_it_fails(weir):
    script = """CREATE VIEW a AS SELECT 1 AS n; CREATE VIEW b AS SELECT * FROM a;
        \\drop A
        CREATE VIEW a AS SELECT 2 AS n; SELECT * FROM a; SELECT * FROM b;"""
    result = weir.command(stdin=script, status=2)
    assert result.stdout == "n\n2\n"
    assert "CREATE VIEW b" in result.stderr


def test_explain_timing_and_settings(weir):
    weir.write("in.csv", "v\n0\n5\n")
    query = "SELECT 10 / v AS n FROM 'in.csv';"
    assert weir.command(stdin=f"explain\n{query}").stdout == weir.explain(query)
    result = weir.command(stdin=f"\\config on_error skip\n\\timing on\n{query}")
    assert result.stdout == "n\n2\n"
    assert "Time: " in result.stderr


@pytest.mark.parametrize(
    ("entry", "status", "message"),
    [
        ("\nSELECT 1\n  FORM t;", 2, "at line 4, column 3"),
        ("SELECT 10 / v FROM 'in.csv';", 1, "division by zero"),
        ("SELECT 'open", 2, "never closed"),
        ("SELECT * FROM stdin;", 2, "standard input is in use"),
        ("SELECT ${nothing};", 2, "\\set NAME VALUE"),
        ("DROP STREAM s;", 2, "\\drop NAME"),
        ("CREATE SINK k WITH (path = 'in.csv') AS SELECT * FROM 'in.csv';", 2, "in.csv"),
        ("\\i bad.sql", 2, "at bad.sql, line 3"),
        ("\\i self.sql", 2, "nested"),
        ("\\i missing.sql", 2, "No such file"),
        ("\\i .", 2, "Is a directory"),
        ("\\i /dev/zero", 2, "--max-script-size"),
        ("\\i", 2, "\\i FILE"),
        ("\\i 'open", 2, "never closed"),
        ("\\d two words", 2, "quotes"),
        ("\\d nothing", 2, "nothing is named 'nothing'"),
        ("\\d '-'", 2, "use up its rows"),
        ("\\drop nothing", 2, "nothing is named 'nothing'"),
        ("\\format xml", 2, "csv"),
        ("\\timing maybe", 2, "on or off"),
        ("\\config state folder", 2, "weir run FILE.sql --state DIR"),
        ("\\config treads 1", 2, "Did you mean 'threads'?"),
        ("\\x", 2, "\\? lists them"),
    ],
)
def test_the_first_failure_ends_a_script(weir, entry, status, message):
    weir.write("in.csv", "v\n0\n")
    weir.write("bad.sql", "CREATE VIEW v AS SELECT 1;\n\nSELECT nothing;")
    weir.write("self.sql", "\\i self.sql")
    result = weir.command(stdin=f"SELECT 41 AS n;\n{entry}\nSELECT 42;", status=status)
    assert message in result.stderr
    assert result.stdout.startswith("n\n41\n")
    assert "42" not in result.stdout


def test_a_signal_ends_a_script(weir, pipe):
    with weir.start() as live:
        pipe.write(b"n\n1\n")
        live.send("SELECT * FROM 'pipe'; SELECT 2;")
        assert live.receive(2) == ["n", "1"]
        live.signal(signal.SIGINT)
        assert live.wait(130).stdout == ""
