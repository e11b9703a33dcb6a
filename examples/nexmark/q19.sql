-- Auction top 10: each auction's ten highest bids so far, with their places.
CREATE STREAM bid (WATERMARK FOR dateTime SLACK 4 SECONDS) WITH (path = 'bid.csv');

SELECT *, row_number() OVER (PARTITION BY auction ORDER BY price DESC) AS place FROM bid
QUALIFY place <= 10
EMIT CHANGES;
