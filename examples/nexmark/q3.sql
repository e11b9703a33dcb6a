-- Local item suggestion: who in Oregon, Idaho or California is selling in category 10?
CREATE STREAM person (WATERMARK FOR dateTime SLACK 4 SECONDS) WITH (path = 'person.csv');
CREATE STREAM auction (WATERMARK FOR dateTime SLACK 4 SECONDS) WITH (path = 'auction.csv');

SELECT p.name, p.city, p.state, a.id AS auction
FROM person p JOIN auction a ON a.seller = p.id
WHERE p.state IN ('OR', 'ID', 'CA') AND a.category = 10;
