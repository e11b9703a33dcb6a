-- Bounded side input join: each bid with a value from a table.
CREATE STREAM bid (WATERMARK FOR dateTime SLACK 4 SECONDS) WITH (path = 'bid.csv');
CREATE TABLE side_input WITH (path = 'side_input.csv');

SELECT auction, bidder, price, dateTime, value
FROM bid JOIN side_input ON key = auction % 10000;
