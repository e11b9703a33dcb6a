-- Currency conversion: each price in euros.
CREATE STREAM bid (WATERMARK FOR dateTime SLACK 4 SECONDS) WITH (path = 'bid.csv');

SELECT auction, bidder, price * 0.908 AS euros, dateTime, extra FROM bid;
