-- Selection: the bids in every 123rd auction.
CREATE STREAM bid (WATERMARK FOR dateTime SLACK 4 SECONDS) WITH (path = 'bid.csv');

SELECT auction, price FROM bid WHERE auction % 123 = 0;
