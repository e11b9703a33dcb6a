-- Each patient wears three sensors, which report together every ten seconds. A check is made when all
-- three are in. If one has failed, TIMEOUT makes the check with the others, and does not wait for ever.
--
-- The file is replayed at ten times its speed, so half a second here is five on the ward.
CREATE STREAM readings (ts TIMESTAMP, patient TEXT, sensor TEXT, value DOUBLE)
  WITH (path = 'examples/vital-signs/readings.csv', replay = 10);

CREATE VIEW checks AS
SELECT min(ts) AS ts, patient, count(*) AS sensors,
       max(value) FILTER (WHERE sensor = 'pulse') AS pulse,
       min(value) FILTER (WHERE sensor = 'oxygen') AS oxygen,
       max(value) FILTER (WHERE sensor = 'temperature') AS temperature
FROM readings [PARTITION BY patient ROWS 3 SLIDE 3 TIMEOUT 500 MILLISECONDS];

-- A missing reading never hides what the others show, and never passes for a good one.
SELECT *, CASE WHEN pulse NOT BETWEEN 45 AND 120 OR oxygen < 90 OR temperature >= 39 THEN 'call a nurse'
               WHEN pulse IS NULL OR oxygen IS NULL OR temperature IS NULL THEN 'check the sensors'
               ELSE 'well' END AS status
FROM checks;
