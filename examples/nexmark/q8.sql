-- Monitor new users: those who opened an auction in the same 10 seconds in which they joined.
CREATE STREAM person (WATERMARK FOR dateTime SLACK 4 SECONDS) WITH (path = 'person.csv');
CREATE STREAM auction (WATERMARK FOR dateTime SLACK 4 SECONDS) WITH (path = 'auction.csv');

SELECT DISTINCT p.id, p.name, p.window_start
FROM person p [RANGE 10 SECONDS SLIDE 10 SECONDS]
JOIN auction a [RANGE 10 SECONDS SLIDE 10 SECONDS] ON a.seller = p.id;
