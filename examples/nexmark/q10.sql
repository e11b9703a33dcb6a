-- Log to file system: every bid with its day and minute, in one file.
CREATE STREAM bid (WATERMARK FOR dateTime SLACK 4 SECONDS) WITH (path = 'bid.csv');

CREATE SINK log WITH (path = 'bid-log.csv') AS
SELECT auction, bidder, price, dateTime, extra,
       dateTime::DATE AS day, strftime(dateTime, '%H:%M') AS minute
FROM bid;
