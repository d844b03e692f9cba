-- Calculation: a filter and several expressions.
CREATE TABLE events (bid ROW<auction BIGINT, bidder BIGINT, price BIGINT, extra STRING>) LIKE source;
CREATE VIEW bids AS SELECT bid.*, date_time FROM events WHERE event_type = 2;
CREATE TEMPORARY FUNCTION count_char AS 'weir.bench.CountChar';
CREATE TABLE results (
  auction BIGINT, bidder BIGINT, price DECIMAL(23,3), time_type STRING, date_time TIMESTAMP_LTZ(3), extra STRING,
  c_count BIGINT
) LIKE sink;

INSERT INTO results
SELECT auction, bidder, euros AS price,
  CASE WHEN hour_of_day BETWEEN 8 AND 18 THEN 'dayTime' WHEN hour_of_day <= 6 OR hour_of_day >= 20 THEN 'nightTime' ELSE 'otherTime' END AS time_type,
  date_time, extra, count_char(extra, 'c') AS c_count
FROM (SELECT *, 0.908 * price AS euros, EXTRACT(HOUR FROM date_time) AS hour_of_day FROM bids) AS b
WHERE euros > 1000000 AND euros < 50000000;
