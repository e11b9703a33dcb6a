-- The Linear Road benchmark: variable tolls, accident alerts and accounts. README.md has the rules.
--   weir run linear-road.sql --set input=road.csv --set history=history.csv

CREATE STREAM input (
  type INT, time INT, vid INT, speed INT, xway INT, lane INT, dir INT, seg INT, pos INT,
  qid INT, start_seg INT, end_seg INT, day_of_week INT, minute_of_day INT, day INT,
  WATERMARK FOR time AS time
) WITH (path = ${input}, format = 'csv', header = false);

CREATE TABLE history (vid INT, day INT, xway INT, toll INT)
  WITH (path = ${history}, format = 'csv', header = false);

-- Millions of cars each keep their last report, so its time and place are packed into one number.
-- That has room for 5,000 expressways and ten days.
CREATE FUNCTION stamp_of(time, xway, dir, seg, pos, lane) AS
  time * 10000000000000 + (((xway * 2 + dir) * 100 + seg) * 1000000 + pos) * 10 + lane;
CREATE FUNCTION time_in(stamp) AS stamp / 10000000000000;
CREATE FUNCTION place_in(stamp) AS stamp % 10000000000000;
CREATE FUNCTION lane_of(place) AS place % 10;
CREATE FUNCTION segment_of(place) AS place / 10000000;
CREATE FUNCTION seg_of(segment) AS segment % 100;
CREATE FUNCTION dir_of(segment) AS segment / 100 % 2;
CREATE FUNCTION xway_of(segment) AS segment / 200;

-- Each position report, beside the car's one before.
CREATE VIEW reports AS
SELECT time, vid, speed, place_in(stamp) AS place, segment_of(place_in(stamp)) AS segment,
       time_in(last_stamp) AS last_time, place_in(last_stamp) AS last_place
FROM (SELECT *, lag(stamp) OVER (PARTITION BY vid ORDER BY time) AS last_stamp
      FROM (SELECT time, vid, speed, stamp_of(time, xway, dir, seg, pos, lane) AS stamp
            FROM input WHERE type = 0));

-- A car reports at most twice in a minute, so leaving out the repeats counts distinct cars.
CREATE VIEW minutes AS
SELECT segment, sum(speed) AS speeds, count(*) AS reports,
       count(*) - count(*) FILTER (WHERE segment_of(last_place) = segment
                                     AND last_time / 60 = time / 60) AS cars,
       window_time AS time
FROM reports [RANGE 60 SLIDE 60] GROUP BY segment;

-- An accident counts in a minute exactly if it stands as that minute begins. A car is stopped
-- then if each of its three reports in the last 90 seconds repeated the one before.
CREATE VIEW stopped AS
SELECT place, vid, window_time AS time
FROM (SELECT * FROM reports WHERE place = last_place) [RANGE 90 SLIDE 60 OFFSET 30]
GROUP BY place, vid HAVING count(*) = 3;

CREATE VIEW accidents AS
SELECT time, segment_of(place) AS segment FROM stopped GROUP BY time, place HAVING count(*) >= 2;

-- What each minute's end tells of a segment: its last five minutes, and the accidents ahead.
CREATE VIEW news AS
SELECT window_time AS time, segment,
       (2 * sum(speeds) + sum(reports)) / (2 * sum(reports)) AS lav,  -- the mean, rounded
       sum(cars) FILTER (WHERE time = window_time) AS cars, NULL::INT AS miles_to_accident
FROM minutes [RANGE 300 SLIDE 60 WATTR time] GROUP BY segment
UNION ALL
SELECT time, segment + miles * (2 * dir_of(segment) - 1), NULL, NULL, miles
FROM accidents, (VALUES (0), (1), (2), (3), (4)) AS upstream(miles)
WHERE seg_of(segment) + miles * (2 * dir_of(segment) - 1) BETWEEN 0 AND 99;

-- One row for a segment and a minute, ready as that minute begins.
CREATE VIEW conditions AS
SELECT time + 1 AS since, segment, max(lav) AS lav, min(miles_to_accident) AS miles_to_accident,
       CASE WHEN max(cars) > 50 AND max(lav) < 40 AND min(miles_to_accident) IS NULL
            THEN 2 * (max(cars) - 50) * (max(cars) - 50) END AS toll
FROM news GROUP BY time, segment;

-- The reports that start a trip or come from a new segment. Those outside the exit lane are triggers.
CREATE VIEW crossings AS
SELECT r.time, vid, r.segment, starts_trip, lane_of(place) <> 4 AS is_trigger,
       coalesce(lav, 0) AS lav, coalesce(toll, 0) AS toll, miles_to_accident
FROM (SELECT *, last_time IS NULL OR (lane_of(place) = 0 AND time - last_time > 60) AS starts_trip
      FROM reports) r
ASOF LEFT JOIN conditions c ON c.segment = r.segment AND c.since BETWEEN r.time - 59 AND r.time
WHERE starts_trip OR segment_of(last_place) <> r.segment;

CREATE SINK toll WITH (path = 'toll.csv') AS
SELECT vid, time, lav, toll FROM crossings WHERE is_trigger;

CREATE SINK alert WITH (path = 'alert.csv') AS
SELECT time, xway_of(segment) AS xway,
       seg_of(segment) + miles_to_accident * (1 - 2 * dir_of(segment)) AS seg,
       dir_of(segment) AS dir, vid
FROM crossings WHERE is_trigger AND miles_to_accident IS NOT NULL;

-- A crossing within a trip pays what was quoted at the crossing before.
CREATE VIEW charges AS
SELECT time, vid, lag(quote) OVER (PARTITION BY vid ORDER BY time) AS amount
FROM (SELECT time, vid, starts_trip, CASE WHEN is_trigger THEN toll END AS quote FROM crossings)
QUALIFY amount > 0 AND NOT starts_trip;

CREATE SINK balance WITH (path = 'balance.csv') AS
SELECT time, qid, sum(amount) OVER (PARTITION BY vid ORDER BY time) AS balance
FROM (SELECT time, vid, amount, NULL::INT AS qid FROM charges
      UNION ALL
      SELECT time, vid, 0, qid FROM input WHERE type = 2)
QUALIFY qid IS NOT NULL;

CREATE SINK expenditure WITH (path = 'expenditure.csv') AS
SELECT time, qid, toll AS amount FROM input JOIN history USING (vid, day, xway) WHERE type = 3;
