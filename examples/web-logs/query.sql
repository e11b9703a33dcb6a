-- A web server's health for each minute, with its busiest page, straight from an nginx access log.
-- For a live server, name its log here and add follow = true.
CREATE STREAM access (WATERMARK FOR ts SLACK 10 SECONDS)
  WITH (path = 'examples/web-logs/access.log', format = 'nginx');

CREATE VIEW totals AS
SELECT window_start AS minute, count(*) AS requests, count(DISTINCT ip) AS visitors,
       count(*) FILTER (WHERE status = 404) AS not_found,
       round(100.0 * count(*) FILTER (WHERE status >= 500) / count(*), 1) AS percent_failed,
       sum(bytes) AS bytes
FROM access [RANGE 1 MINUTE SLIDE 1 MINUTE];

CREATE VIEW busiest AS
SELECT window_start AS minute, path, count(*) AS hits
FROM access [RANGE 1 MINUTE SLIDE 1 MINUTE]
WHERE status < 400
GROUP BY path
QUALIFY row_number() OVER (PARTITION BY window_start ORDER BY count(*) DESC, path) = 1;

SELECT t.*, b.path AS busiest, b.hits
FROM totals t LEFT JOIN busiest b ON b.minute = t.minute
ORDER BY minute;
