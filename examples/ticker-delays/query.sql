-- Aurora's market-data monitor. Two feeds carry the securities of two exchanges. A tick is delayed if it
-- comes more than 5 seconds after the last of a fast security, or 60 after that of any other.
--
-- A feed's first delays each raise a low alarm. From the fourth on the feed itself is in doubt, and only
-- every fourth raises an alarm, a high one. So does every fourth delay of an exchange, over both feeds.
CREATE STREAM north (WATERMARK FOR ts SLACK 2 SECONDS) WITH (path = 'examples/ticker-delays/north.csv');
CREATE STREAM south (WATERMARK FOR ts SLACK 2 SECONDS) WITH (path = 'examples/ticker-delays/south.csv');
CREATE TABLE securities WITH (path = 'examples/ticker-delays/securities.csv');

CREATE VIEW gaps AS
SELECT ts, feed, symbol, exchange, speed,
       ts - lag(ts) OVER (PARTITION BY feed, symbol ORDER BY ts) AS gap
FROM (SELECT 'north' AS feed, * FROM north UNION ALL SELECT 'south' AS feed, * FROM south)
LEFT JOIN securities USING (symbol);

ROUTE gaps WHEN speed = 'fast' THEN fast ELSE slow;

CREATE VIEW delays AS
SELECT *, row_number() OVER (PARTITION BY feed ORDER BY ts, symbol) AS of_feed,
          row_number() OVER (PARTITION BY exchange ORDER BY ts, symbol, feed) AS of_exchange
FROM (SELECT * FROM fast WHERE gap > INTERVAL '5' SECOND
      UNION ALL
      SELECT * FROM slow WHERE gap > INTERVAL '60' SECOND);

ROUTE delays WHEN of_feed < 4 THEN low WHEN of_feed % 4 = 0 THEN high;

SELECT ts, 'low' AS alarm, feed AS subject, symbol, gap, of_feed AS delays FROM low
UNION ALL SELECT ts, 'high', feed, symbol, gap, of_feed FROM high
UNION ALL SELECT ts, 'high', exchange, symbol, gap, of_exchange FROM delays WHERE of_exchange % 4 = 0
ORDER BY ts, subject;
