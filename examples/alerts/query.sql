-- An alert that speaks only when a host's state changes. It fires at 90 % and resolves at 80 %, so a
-- load that hovers between them does not make it flap. A host that says nothing for a minute is silent,
-- as every host is once the input has ended.
CREATE STREAM readings (ts TIMESTAMP, host TEXT, cpu BIGINT,
  WATERMARK FOR ts SLACK 10 SECONDS) WITH (path = 'examples/alerts/readings.csv');

-- last() skips NULLs, so a reading between the two limits keeps the state.
CREATE VIEW levels AS
SELECT ts, host, cpu,
       coalesce(last(CASE WHEN cpu >= 90 THEN 'firing' WHEN cpu <= 80 THEN 'ok' END)
                  OVER (PARTITION BY host ORDER BY ts), 'ok') AS state
FROM readings;

-- A session ends when the other hosts' readings have moved time a minute past its last row.
CREATE VIEW silences AS
SELECT window_end AS ts, host, NULL::BIGINT AS cpu, 'silent' AS state
FROM readings [SESSION 1 MINUTE]
GROUP BY host;

-- A reading at the very instant that a silence starts comes after it.
SELECT ts, host, lag(state, 1, 'ok') OVER (PARTITION BY host ORDER BY ts, state <> 'silent') AS was,
       state, cpu
FROM (SELECT * FROM levels UNION ALL SELECT * FROM silences)
QUALIFY state <> was
ORDER BY ts, host;
