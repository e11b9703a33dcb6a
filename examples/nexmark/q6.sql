-- Average selling price by seller: at each sale, the mean of that seller's last ten.
CREATE STREAM auction (WATERMARK FOR dateTime SLACK 4 SECONDS) WITH (path = 'auction.csv');
CREATE STREAM bid (WATERMARK FOR dateTime SLACK 4 SECONDS) WITH (path = 'bid.csv');

WITH sales AS (
  SELECT a.id, a.seller, a.expires, max(b.price) AS price
  FROM auction a JOIN bid b ON b.auction = a.id AND b.dateTime BETWEEN a.dateTime AND a.expires
  GROUP BY a.id, a.seller, a.expires)
SELECT seller, id AS auction,
       avg(price) OVER (PARTITION BY seller ORDER BY expires, id ROWS 9 PRECEDING) AS mean_price
FROM sales;
