-- Auction statistics: running figures for each auction and day. The mean is rounded down.
INSERT INTO ${output}
SELECT auction, TO_CHAR(date_time, 'YYYY-MM-DD') AS bid_day,
  COUNT(*) AS bids,
  COUNT(*) FILTER (WHERE price < 10000) AS low_bids,
  COUNT(*) FILTER (WHERE price >= 10000 AND price < 1000000) AS middle_bids,
  COUNT(*) FILTER (WHERE price >= 1000000) AS high_bids,
  MIN(price) AS min_price, MAX(price) AS max_price, SUM(price) DIV COUNT(price) AS avg_price, SUM(price) AS sum_price
FROM bids
GROUP BY auction, bid_day;
