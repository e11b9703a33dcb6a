-- Winning bids: each auction with its highest bid so far. Of equal ones, the earlier wins.
CREATE STREAM auction (WATERMARK FOR dateTime SLACK 4 SECONDS) WITH (path = 'auction.csv');
CREATE STREAM bid (WATERMARK FOR dateTime SLACK 4 SECONDS) WITH (path = 'bid.csv');

SELECT a.*, b.auction, b.bidder, b.price, b.dateTime AS bid_dateTime, b.extra AS bid_extra
FROM auction a JOIN bid b ON b.auction = a.id AND b.dateTime BETWEEN a.dateTime AND a.expires
QUALIFY row_number() OVER (PARTITION BY a.id ORDER BY b.price DESC, b.dateTime) = 1
EMIT CHANGES;
