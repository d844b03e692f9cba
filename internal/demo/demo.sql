CREATE STREAM requests (page STRING, visitor BIGINT, millis BIGINT, ts TIMESTAMP)
  WITH (timestamp = 'ts', lateness = '500 milliseconds');

-- Every second: each page over the last 5 seconds.
INSERT INTO page_stats
SELECT page, window_end, COUNT(*) AS hits, COUNT(DISTINCT visitor) AS visitors, SUM(millis) DIV COUNT(*) AS mean_ms
FROM requests OVER (WINDOW 5 SECONDS, SLIDE 1 SECOND)
GROUP BY page;

-- Every 2 seconds, from those results: the extremes of the last 10 seconds.
INSERT INTO page_peaks
SELECT page, window_end, MAX(hits) AS peak_hits, MAX(visitors) AS peak_visitors, MIN(mean_ms) AS best_ms, MAX(mean_ms) AS worst_ms
FROM page_stats OVER (WINDOW 10 SECONDS, SLIDE 2 SECONDS)
GROUP BY page;
