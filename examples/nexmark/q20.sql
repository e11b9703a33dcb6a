-- Expand bid with auction: the bids in category 10, each with its auction's details.
CREATE STREAM auction (WATERMARK FOR dateTime SLACK 4 SECONDS) WITH (path = 'auction.csv');
CREATE STREAM bid (WATERMARK FOR dateTime SLACK 4 SECONDS) WITH (path = 'bid.csv');

SELECT b.*, itemName, description, initialBid, reserve, a.dateTime AS opened, expires, seller,
       category, a.extra AS auction_extra
FROM bid b JOIN auction a ON a.id = b.auction
WHERE category = 10;
