-- Linear Road's answers in DuckDB, from the tables `input` and `history`. Each rule of
-- examples/linear-road/README.md is taken at its word, with none of the Weir script's short cuts.

CREATE MACRO minute_of(time) AS time // 60 + 1;

CREATE TABLE reports AS
SELECT time, vid, speed, xway, lane, dir, seg, pos,
       lag(time) OVER car IS NULL OR (lane = 0 AND time > lag(time) OVER car + 60) AS starts_trip,
       xway <> lag(xway) OVER car OR dir <> lag(dir) OVER car OR seg <> lag(seg) OVER car
         AS changes_segment
FROM input WHERE type = 0 WINDOW car AS (PARTITION BY vid ORDER BY time);

-- Each segment's figures, under the minute in which they apply.
CREATE TABLE crowds AS
SELECT xway, dir, seg, minute_of(time) + 1 AS minute, count(DISTINCT vid) AS cars
FROM reports GROUP BY ALL;

CREATE TABLE speeds AS
SELECT xway, dir, seg, minute + later AS minute, round(sum(total) / sum(reported))::INT AS lav
FROM (SELECT xway, dir, seg, minute_of(time) AS minute, sum(speed) AS total, count(*) AS reported
      FROM reports GROUP BY ALL), range(1, 6) AS t(later)
GROUP BY ALL;

-- A stop lasts from the fourth of a car's equal reports until its next other one, if any.
CREATE TABLE stops AS
WITH repeaters AS (SELECT vid FROM reports GROUP BY vid, xway, dir, lane, pos HAVING count(*) >= 4),
numbered AS (
  SELECT *, lead(time, 1, 1000000) OVER (PARTITION BY vid ORDER BY time) AS next_time,
         row_number() OVER (PARTITION BY vid ORDER BY time)
           - row_number() OVER (PARTITION BY vid, xway, dir, lane, pos ORDER BY time) AS run
  FROM reports WHERE vid IN (FROM repeaters))
SELECT vid, xway, dir, seg, lane, pos, list(time ORDER BY time)[4] AS began, max(next_time) AS ended
FROM numbered GROUP BY vid, xway, dir, seg, lane, pos, run HAVING count(*) >= 4;

CREATE TABLE accidents AS
SELECT xway, dir, seg, greatest(a.began, b.began) AS detected, least(a.ended, b.ended) AS cleared
FROM stops a JOIN stops b USING (xway, dir, seg, lane, pos)
WHERE a.vid < b.vid AND detected < cleared;

-- For each segment and minute, the accidents that count there or in the next four downstream.
CREATE TABLE hazards AS
SELECT xway, dir, here AS seg, minute, arg_min(a.seg, abs(a.seg - here)) AS nearest,
       count(DISTINCT a.seg) AS choices
FROM accidents a, range(100) AS s(here), range(1, 182) AS m(minute)
WHERE minute > minute_of(detected) AND minute <= minute_of(cleared)
  AND CASE dir WHEN 0 THEN a.seg - here ELSE here - a.seg END BETWEEN 0 AND 4
GROUP BY ALL;

-- A visit is a car's run of reports from one segment on one trip. This is the first of each.
CREATE TABLE visits AS
SELECT time, vid, xway, dir, seg, lane, starts_trip, changes_segment, minute_of(time) AS minute,
       CASE WHEN NOT lead(starts_trip) OVER car THEN lead(time) OVER car END AS driven_on
FROM reports WHERE starts_trip OR changes_segment WINDOW car AS (PARTITION BY vid ORDER BY time);

CREATE TABLE triggers AS
SELECT visits.*, coalesce(lav, 0) AS lav, cars, nearest, choices,
       CASE WHEN cars > 50 AND coalesce(lav, 0) < 40 AND nearest IS NULL
            THEN 2 * (cars - 50) * (cars - 50) ELSE 0 END AS toll
FROM visits LEFT JOIN crowds USING (xway, dir, seg, minute)
            LEFT JOIN speeds USING (xway, dir, seg, minute)
            LEFT JOIN hazards USING (xway, dir, seg, minute)
WHERE lane <> 4;

CREATE VIEW toll AS SELECT vid, time, lav, toll FROM triggers;

CREATE VIEW alert AS SELECT time, xway, nearest AS seg, dir, vid FROM triggers WHERE nearest NOT NULL;

CREATE TABLE balance AS
SELECT r.time, qid, coalesce(sum(toll) FILTER (WHERE driven_on <= r.time), 0) AS balance
FROM (FROM input WHERE type = 2) r LEFT JOIN triggers USING (vid) GROUP BY ALL;

CREATE TABLE expenditure AS
SELECT time, qid, h.toll AS amount
FROM input r JOIN history h ON h.vid = r.vid AND h.day = r.day AND h.xway = r.xway WHERE type = 3;
