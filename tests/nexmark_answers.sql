-- The batch answer to each query of examples/nexmark, in DuckDB's dialect. `bid` also has `arrival`.

-- q0
SELECT auction, bidder, price, dateTime, extra FROM bid
-- q1
SELECT auction, bidder, price * 0.908 AS euros, dateTime, extra FROM bid
-- q2
SELECT auction, price FROM bid WHERE auction // 123 * 123 = auction
-- q3
SELECT name, city, state, a.id AS auction FROM person p, auction a
WHERE a.seller = p.id AND category = 10 AND (state = 'OR' OR state = 'ID' OR state = 'CA')
-- q4
SELECT category, avg(price) AS mean_price FROM sales GROUP BY ALL
-- q5
WITH counted AS (
  SELECT time_bucket(INTERVAL 2 SECOND, dateTime) - to_seconds(back) AS opened, auction, count(*) AS bids
  FROM bid, range(0, 10, 2) r(back) GROUP BY ALL)
SELECT auction, bids FROM counted c WHERE bids = (SELECT max(bids) FROM counted WHERE opened = c.opened)
-- q6
SELECT seller, id AS auction, avg(price) OVER (
  PARTITION BY seller ORDER BY expires, id ROWS BETWEEN 9 PRECEDING AND CURRENT ROW) AS mean_price
FROM sales
-- q7
SELECT auction, price, bidder, dateTime, extra FROM bid
WHERE (period(dateTime), price) IN (SELECT (period(dateTime), max(price)) FROM bid GROUP BY period(dateTime))
-- q8
SELECT id, name, period(dateTime) AS window_start FROM person p
WHERE EXISTS (FROM auction a WHERE a.seller = p.id AND period(a.dateTime) = period(p.dateTime))
-- q9
SELECT DISTINCT ON (a.id) a.*, auction, bidder, price, b.dateTime AS bid_dateTime, b.extra AS bid_extra
FROM auction a JOIN bid b ON b.auction = a.id AND b.dateTime BETWEEN a.dateTime AND a.expires
ORDER BY a.id, price DESC, b.dateTime, arrival
-- q10
SELECT auction, bidder, price, dateTime, extra, strftime(dateTime, '%Y-%m-%d') AS day,
  strftime(dateTime, '%H:%M') AS minute
FROM bid
-- q11
WITH marked AS (
  SELECT *, coalesce(dateTime - lag(dateTime) OVER w >= INTERVAL 10 SECOND, true) AS opens
  FROM bid WINDOW w AS (PARTITION BY bidder ORDER BY dateTime)),
numbered AS (SELECT *, sum(opens::INT) OVER (PARTITION BY bidder ORDER BY dateTime) AS session FROM marked)
SELECT bidder, count(*) AS bids, min(dateTime) AS window_start,
  max(dateTime) + INTERVAL 10 SECOND AS window_end
FROM numbered GROUP BY bidder, session
-- q12
SELECT bidder, count(*) AS bids FROM bid GROUP BY ALL
-- q13
SELECT auction, bidder, price, dateTime, value FROM bid, side_input WHERE key = auction % 10000
-- q14
SELECT auction, bidder, price * 0.908 AS euros,
  CASE WHEN hour(dateTime) <= 6 OR hour(dateTime) >= 20 THEN 'night'
    WHEN hour(dateTime) IN (7, 19) THEN 'twilight' ELSE 'day' END AS time_of_day,
  dateTime, extra, len(regexp_extract_all(extra, 'c')) AS c_count
FROM bid WHERE euros > 1000000 AND euros < 50000000
-- q15
SELECT dateTime::DATE AS day,
  count(*) AS bids,
  count(*) FILTER (WHERE price < 10000) AS tier1_bids,
  count(*) FILTER (WHERE price >= 10000 AND price < 1000000) AS tier2_bids,
  count(*) FILTER (WHERE price >= 1000000) AS tier3_bids,
  count(DISTINCT bidder) AS bidders,
  count(DISTINCT bidder) FILTER (WHERE price < 10000) AS tier1_bidders,
  count(DISTINCT bidder) FILTER (WHERE price >= 10000 AND price < 1000000) AS tier2_bidders,
  count(DISTINCT bidder) FILTER (WHERE price >= 1000000) AS tier3_bidders,
  count(DISTINCT auction) AS auctions,
  count(DISTINCT auction) FILTER (WHERE price < 10000) AS tier1_auctions,
  count(DISTINCT auction) FILTER (WHERE price >= 10000 AND price < 1000000) AS tier2_auctions,
  count(DISTINCT auction) FILTER (WHERE price >= 1000000) AS tier3_auctions
FROM bid GROUP BY ALL
-- q16
SELECT channel, dateTime::DATE AS day, max(strftime(dateTime, '%H:%M')) AS minute,
  count(*) AS bids,
  count(*) FILTER (WHERE price < 10000) AS tier1_bids,
  count(*) FILTER (WHERE price >= 10000 AND price < 1000000) AS tier2_bids,
  count(*) FILTER (WHERE price >= 1000000) AS tier3_bids,
  count(DISTINCT bidder) AS bidders,
  count(DISTINCT bidder) FILTER (WHERE price < 10000) AS tier1_bidders,
  count(DISTINCT bidder) FILTER (WHERE price >= 10000 AND price < 1000000) AS tier2_bidders,
  count(DISTINCT bidder) FILTER (WHERE price >= 1000000) AS tier3_bidders,
  count(DISTINCT auction) AS auctions,
  count(DISTINCT auction) FILTER (WHERE price < 10000) AS tier1_auctions,
  count(DISTINCT auction) FILTER (WHERE price >= 10000 AND price < 1000000) AS tier2_auctions,
  count(DISTINCT auction) FILTER (WHERE price >= 1000000) AS tier3_auctions
FROM bid GROUP BY ALL
-- q17
SELECT auction, dateTime::DATE AS day,
  count(*) AS bids,
  count(*) FILTER (WHERE price < 10000) AS tier1_bids,
  count(*) FILTER (WHERE price >= 10000 AND price < 1000000) AS tier2_bids,
  count(*) FILTER (WHERE price >= 1000000) AS tier3_bids,
  min(price) AS lowest, max(price) AS highest, avg(price) AS mean, sum(price) AS total
FROM bid GROUP BY ALL
-- q18
SELECT DISTINCT ON (auction, bidder) * EXCLUDE arrival FROM bid
ORDER BY auction, bidder, dateTime DESC, arrival
-- q19
SELECT * EXCLUDE arrival, row_number() OVER (PARTITION BY auction ORDER BY price DESC, arrival) AS place
FROM bid QUALIFY place <= 10
-- q20
SELECT b.* EXCLUDE arrival, itemName, description, initialBid, reserve, a.dateTime AS opened, expires,
  seller, category, a.extra AS auction_extra
FROM bid b, auction a WHERE a.id = b.auction AND category = 10
-- q21
SELECT auction, bidder, price, channel,
  coalesce((list_position(['Apple', 'Google', 'Facebook', 'Baidu'], channel) - 1)::TEXT,
           nullif(split_part(url, '&channel_id=', 2), '')) AS channel_id
FROM bid WHERE channel_id IS NOT NULL
-- q22
SELECT auction, bidder, price, channel, string_split(url, '/')[4] AS dir1, string_split(url, '/')[5] AS dir2,
  string_split(url, '/')[6] AS dir3
FROM bid
