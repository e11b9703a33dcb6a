-- Auction statistics: each auction's bids and prices so far in each day.
CREATE STREAM bid (WATERMARK FOR dateTime SLACK 4 SECONDS) WITH (path = 'bid.csv');

CREATE VIEW tiered AS
  SELECT *, CASE WHEN price < 10000 THEN 1 WHEN price < 1000000 THEN 2 ELSE 3 END AS tier FROM bid;

SELECT auction, dateTime::DATE AS day,
       count(*) AS bids,
       count(*) FILTER (WHERE tier = 1) AS tier1_bids,
       count(*) FILTER (WHERE tier = 2) AS tier2_bids,
       count(*) FILTER (WHERE tier = 3) AS tier3_bids,
       min(price) AS lowest, max(price) AS highest, avg(price) AS mean, sum(price) AS total
FROM tiered
GROUP BY auction, day
EMIT CHANGES;
