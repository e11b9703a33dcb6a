-- One-minute bars for each symbol, with the volume-weighted price and the move since the bar before.
-- Trades may come up to five seconds out of order; open and close go by their times.
CREATE STREAM trades (ts TIMESTAMP, symbol TEXT, price DECIMAL(10,2), qty BIGINT,
  WATERMARK FOR ts SLACK 5 SECONDS) WITH (path = 'examples/stock-bars/trades.csv');

CREATE VIEW bars AS
SELECT window_start AS minute, symbol,
       first(price) AS open, max(price) AS high, min(price) AS low, last(price) AS close,
       sum(qty) AS volume, round(sum(price * qty) / sum(qty), 2) AS vwap
FROM trades [RANGE 1 MINUTE SLIDE 1 MINUTE]
GROUP BY symbol;

SELECT *, close - lag(close) OVER (PARTITION BY symbol ORDER BY minute) AS move
FROM bars
ORDER BY minute, symbol;
