-- Calculation: a filter and several expressions.
INSERT INTO ${output}
SELECT auction, bidder, euros AS price,
  CASE WHEN hour_of_day BETWEEN 8 AND 18 THEN 'dayTime' WHEN hour_of_day <= 6 OR hour_of_day >= 20 THEN 'nightTime' ELSE 'otherTime' END AS time_type,
  date_time, extra, LENGTH(extra) - LENGTH(REPLACE(extra, 'c', '')) AS c_count
FROM (SELECT *, CAST(0.908 AS DECIMAL(4,3)) * price AS euros, EXTRACT(HOUR FROM date_time) AS hour_of_day FROM bids) AS b
WHERE euros > 1000000 AND euros < 50000000;
