-- The queries of examples/nexmark in Flink's dialect. Where Flink lacks a construct, a query takes the
-- shape that the Nexmark suite gives it. Names after a query's number are the only columns to compare,
-- because Flink breaks ties by timing.

-- q0
SELECT auction, bidder, price, `dateTime`, extra FROM bid

-- q1
SELECT auction, bidder, price * 0.908 AS euros, `dateTime`, extra FROM bid

-- q2
SELECT auction, price FROM bid WHERE auction % 123 = 0

-- q3
SELECT p.name, p.city, p.state, a.id AS auction FROM person p JOIN auction a ON a.seller = p.id
WHERE p.state IN ('OR', 'ID', 'CA') AND a.category = 10

-- q4
WITH highest AS (
  SELECT a.id, a.category, max(b.price) AS price
  FROM auction a JOIN bid b ON b.auction = a.id AND b.`dateTime` BETWEEN a.`dateTime` AND a.expires
  GROUP BY a.id, a.category)
SELECT category, avg(CAST(price AS DOUBLE)) AS mean_price FROM highest GROUP BY category

-- q5
WITH counted AS (
  SELECT window_start, window_end, auction, count(*) AS bids
  FROM HOP(TABLE bid, DESCRIPTOR(`dateTime`), INTERVAL '2' SECOND, INTERVAL '10' SECOND)
  GROUP BY window_start, window_end, auction),
best AS (SELECT window_start, window_end, max(bids) AS bids FROM counted GROUP BY window_start, window_end)
SELECT c.auction, c.bids FROM counted c JOIN best b
ON c.window_start = b.window_start AND c.window_end = b.window_end AND c.bids >= b.bids

-- q7
WITH best AS (
  SELECT window_end AS closed, max(price) AS price
  FROM TUMBLE(TABLE bid, DESCRIPTOR(`dateTime`), INTERVAL '10' SECOND)
  GROUP BY window_start, window_end)
SELECT b.auction, b.price, b.bidder, b.`dateTime`, b.extra FROM bid b JOIN best ON b.price = best.price
WHERE b.`dateTime` >= closed - INTERVAL '10' SECOND AND b.`dateTime` < closed

-- q8
WITH joined AS (
  SELECT id, name, window_start, window_end
  FROM TUMBLE(TABLE person, DESCRIPTOR(`dateTime`), INTERVAL '10' SECOND)
  GROUP BY id, name, window_start, window_end),
sellers AS (
  SELECT seller, window_start, window_end
  FROM TUMBLE(TABLE auction, DESCRIPTOR(`dateTime`), INTERVAL '10' SECOND)
  GROUP BY seller, window_start, window_end)
SELECT j.id, j.name, j.window_start FROM joined j JOIN sellers s
ON s.seller = j.id AND s.window_start = j.window_start AND s.window_end = j.window_end

-- q9
SELECT id, itemName, description, initialBid, reserve, `dateTime`, expires, seller, category, extra,
  auction, bidder, price, bid_dateTime, bid_extra
FROM (
  SELECT a.*, b.auction, b.bidder, b.price, CAST(b.`dateTime` AS TIMESTAMP(3)) AS bid_dateTime,
    b.extra AS bid_extra,
    row_number() OVER (PARTITION BY a.id ORDER BY b.price DESC, b.`dateTime`) AS place
  FROM auction a JOIN bid b ON b.auction = a.id AND b.`dateTime` BETWEEN a.`dateTime` AND a.expires)
WHERE place = 1

-- q10
SELECT auction, bidder, price, `dateTime`, extra, CAST(`dateTime` AS DATE) AS `day`,
  date_format(`dateTime`, 'HH:mm') AS `minute`
FROM bid

-- q11
-- Flink joins sessions that are exactly one gap apart, so its gap is a millisecond shorter.
SELECT bidder, count(*) AS bids, session_start(`dateTime`, INTERVAL '9.999' SECOND) AS window_start,
  session_end(`dateTime`, INTERVAL '9.999' SECOND) + INTERVAL '0.001' SECOND AS window_end
FROM bid GROUP BY bidder, SESSION(`dateTime`, INTERVAL '9.999' SECOND)

-- q12
CREATE VIEW stamped AS SELECT bidder, proctime() AS arrived FROM bid;
SELECT bidder, count(*) AS bids, window_start, window_end
FROM TUMBLE(TABLE stamped, DESCRIPTOR(arrived), INTERVAL '10' SECOND)
GROUP BY bidder, window_start, window_end

-- q13
SELECT auction, bidder, price, `dateTime`, side_input(auction % 10000) AS `value` FROM bid

-- q14
SELECT auction, bidder, price * 0.908 AS euros,
  CASE WHEN hour(`dateTime`) BETWEEN 8 AND 18 THEN 'day'
    WHEN hour(`dateTime`) BETWEEN 7 AND 19 THEN 'twilight'
    ELSE CAST('night' AS STRING) END AS time_of_day,
  `dateTime`, extra, occurrences(extra, 'c') AS c_count
FROM bid WHERE price * 0.908 > 1000000 AND price * 0.908 < 50000000

-- q15
SELECT CAST(`dateTime` AS DATE) AS `day`,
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
FROM bid GROUP BY CAST(`dateTime` AS DATE)

-- q16
SELECT channel, CAST(`dateTime` AS DATE) AS `day`,
  date_format(max(CAST(`dateTime` AS TIMESTAMP(3))), 'HH:mm') AS `minute`,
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
FROM bid GROUP BY channel, CAST(`dateTime` AS DATE)

-- q17
SELECT auction, CAST(`dateTime` AS DATE) AS `day`,
  count(*) AS bids,
  count(*) FILTER (WHERE price < 10000) AS tier1_bids,
  count(*) FILTER (WHERE price >= 10000 AND price < 1000000) AS tier2_bids,
  count(*) FILTER (WHERE price >= 1000000) AS tier3_bids,
  min(price) AS lowest, max(price) AS highest, avg(CAST(price AS DOUBLE)) AS mean, sum(price) AS total
FROM bid GROUP BY auction, CAST(`dateTime` AS DATE)

-- q18 auction bidder dateTime
SELECT auction, bidder, price, channel, url, `dateTime`, extra
FROM (SELECT *, row_number() OVER (PARTITION BY auction, bidder ORDER BY `dateTime` DESC) AS place FROM bid)
WHERE place = 1

-- q19 auction price place
SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY auction ORDER BY price DESC) AS place FROM bid)
WHERE place <= 10

-- q20
SELECT b.*, itemName, description, initialBid, reserve, CAST(a.`dateTime` AS TIMESTAMP(3)) AS opened,
  expires, seller, category, a.extra AS auction_extra
FROM bid b JOIN auction a ON a.id = b.auction WHERE category = 10

-- q21
SELECT * FROM (
  SELECT auction, bidder, price, channel,
    CASE lower(channel) WHEN 'apple' THEN '0' WHEN 'google' THEN '1' WHEN 'facebook' THEN '2'
      WHEN 'baidu' THEN '3' ELSE regexp_extract(url, '(?:&|^)channel_id=([^&]*)', 1) END AS channel_id
  FROM bid)
WHERE channel_id IS NOT NULL

-- q22
SELECT auction, bidder, price, channel, split_index(url, '/', 3) AS dir1, split_index(url, '/', 4) AS dir2,
  split_index(url, '/', 5) AS dir3
FROM bid
