-- Calculation: bids in a range of euros, with their time of day and a user's function.
CREATE STREAM bid (WATERMARK FOR dateTime SLACK 4 SECONDS) WITH (path = 'bid.csv');
CREATE FUNCTION occurrences(s, letter) AS length(s) - length(replace(s, letter, ''));

WITH converted AS (SELECT *, price * 0.908 AS euros, extract(hour FROM dateTime) AS hour FROM bid)
SELECT auction, bidder, euros,
       CASE WHEN hour BETWEEN 8 AND 18 THEN 'day'
            WHEN hour BETWEEN 7 AND 19 THEN 'twilight'
            ELSE 'night' END AS time_of_day,
       dateTime, extra, occurrences(extra, 'c') AS c_count
FROM converted
WHERE euros > 1000000 AND euros < 50000000;
