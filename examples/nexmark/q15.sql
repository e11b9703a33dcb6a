-- Bidding statistics: each day's bids, bidders and auctions so far, by tier of price.
CREATE STREAM bid (WATERMARK FOR dateTime SLACK 4 SECONDS) WITH (path = 'bid.csv');

CREATE VIEW tiered AS
  SELECT *, CASE WHEN price < 10000 THEN 1 WHEN price < 1000000 THEN 2 ELSE 3 END AS tier FROM bid;

SELECT dateTime::DATE AS day,
       count(*) AS bids,
       count(*) FILTER (WHERE tier = 1) AS tier1_bids,
       count(*) FILTER (WHERE tier = 2) AS tier2_bids,
       count(*) FILTER (WHERE tier = 3) AS tier3_bids,
       count(DISTINCT bidder) AS bidders,
       count(DISTINCT bidder) FILTER (WHERE tier = 1) AS tier1_bidders,
       count(DISTINCT bidder) FILTER (WHERE tier = 2) AS tier2_bidders,
       count(DISTINCT bidder) FILTER (WHERE tier = 3) AS tier3_bidders,
       count(DISTINCT auction) AS auctions,
       count(DISTINCT auction) FILTER (WHERE tier = 1) AS tier1_auctions,
       count(DISTINCT auction) FILTER (WHERE tier = 2) AS tier2_auctions,
       count(DISTINCT auction) FILTER (WHERE tier = 3) AS tier3_auctions
FROM tiered
GROUP BY day
EMIT CHANGES;
