-- User sessions: how many bids each bidder made without a pause of 10 seconds.
CREATE STREAM bid (WATERMARK FOR dateTime SLACK 4 SECONDS) WITH (path = 'bid.csv');

SELECT bidder, count(*) AS bids, window_start, window_end
FROM bid [SESSION 10 SECONDS]
GROUP BY bidder;
