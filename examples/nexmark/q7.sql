-- Highest bid: the dearest of each 10 seconds.
CREATE STREAM bid (WATERMARK FOR dateTime SLACK 4 SECONDS) WITH (path = 'bid.csv');

SELECT auction, price, bidder, dateTime, extra
FROM bid [RANGE 10 SECONDS SLIDE 10 SECONDS]
QUALIFY rank() OVER (PARTITION BY window_end ORDER BY price DESC) = 1;
