-- Processing time windows: each bidder's bids in every 10 seconds of the wall clock.
CREATE STREAM bid (arrived AS arrival_time(), WATERMARK FOR arrived AS arrived) WITH (path = 'bid.csv');

SELECT bidder, count(*) AS bids, window_start, window_end
FROM bid [RANGE 10 SECONDS SLIDE 10 SECONDS]
GROUP BY bidder;
