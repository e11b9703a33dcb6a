-- Pass through: every bid as it is.
CREATE STREAM bid (WATERMARK FOR dateTime SLACK 4 SECONDS) WITH (path = 'bid.csv');

SELECT auction, bidder, price, dateTime, extra FROM bid;
