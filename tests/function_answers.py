"""What PostgreSQL answers, kept in function_answers.jsonl so that the tests need no server.

A line holds a table of function_inputs.py, an expression, the type of its result, and the result
for each row. To add an expression, add a line with the first two, point psql's PG* variables at a
scratch database (version 15 or later, with the C.UTF-8 locale), and run this file.
"""

import json
import re
import subprocess
from pathlib import Path

from function_inputs import TABLES

PATH = Path(__file__).with_suffix(".jsonl")
FAILS = "<fails>"

ANSWER = f"""
SET TimeZone = 'UTC';
CREATE FUNCTION pg_temp.answer(expression text, wanted int, OUT kind text, OUT result text) AS $$
BEGIN
  EXECUTE format('SELECT pg_typeof(r)::text, CASE WHEN pg_typeof(r) = ''text[]''::regtype
    THEN to_json(r)::text ELSE r::text END FROM (SELECT %s AS r FROM t WHERE id = %s) AS q',
    expression, wanted) INTO kind, result;
EXCEPTION WHEN data_exception THEN result := '{FAILS}';
END $$ LANGUAGE plpgsql;
"""


def load() -> list[list]:
    return [json.loads(line) for line in PATH.read_text(encoding="utf-8").split("\n")[:-1]]


def within_weirs_years(kind: str, result: str | None) -> str | None:
    is_time = kind.startswith(("timestamp", "date"))
    return FAILS if is_time and re.search(r"^\d{5}|BC|infinity", result or "") else result


def ask(table: str, expression: str) -> list:
    query = f"""SELECT json_build_array(min(kind), json_agg(result ORDER BY id))
        FROM t, pg_temp.answer($sql${expression}$sql$, id);"""
    output = subprocess.check_output(
        ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1"],
        input=ANSWER + TABLES[table].create + query,
        encoding="utf-8",
    )
    kind, results = json.loads(output)
    return [table, expression, kind, [within_weirs_years(kind or "", r) for r in results]]


if __name__ == "__main__":
    lines = [json.dumps(ask(*line[:2]), ensure_ascii=False) + "\n" for line in load()]
    PATH.write_text("".join(lines), encoding="utf-8")
