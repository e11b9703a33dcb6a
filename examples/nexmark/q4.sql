-- Average price for a category: the mean of its auctions' highest bids so far.
CREATE STREAM auction (WATERMARK FOR dateTime SLACK 4 SECONDS) WITH (path = 'auction.csv');
CREATE STREAM bid (WATERMARK FOR dateTime SLACK 4 SECONDS) WITH (path = 'bid.csv');

WITH highest AS (
  SELECT a.id, a.category, max(b.price) AS price
  FROM auction a JOIN bid b ON b.auction = a.id AND b.dateTime BETWEEN a.dateTime AND a.expires
  GROUP BY a.id, a.category)
SELECT category, avg(price) AS mean_price FROM highest GROUP BY category
EMIT CHANGES;
