-- Hot items: every 2 seconds, the auctions that had most bids in the last 10.
CREATE STREAM bid (WATERMARK FOR dateTime SLACK 4 SECONDS) WITH (path = 'bid.csv');

SELECT auction, count(*) AS bids
FROM bid [RANGE 10 SECONDS SLIDE 2 SECONDS]
GROUP BY auction
QUALIFY rank() OVER (PARTITION BY window_end ORDER BY bids DESC) = 1;
