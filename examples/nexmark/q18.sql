-- Find last bid: each bidder's latest in each auction.
CREATE STREAM bid (WATERMARK FOR dateTime SLACK 4 SECONDS) WITH (path = 'bid.csv');

SELECT * FROM bid
QUALIFY row_number() OVER (PARTITION BY auction, bidder ORDER BY dateTime DESC) = 1
EMIT CHANGES;
