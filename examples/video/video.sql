-- Totals are committed after 20 views, or a second after the first that waits, whichever is sooner.
SET batch_size = 20;
SET max_delay = '1s';

-- With partitions, weir creates the topic.
CREATE STREAM views (video STRING, viewer STRING, seconds BIGINT) WITH (partitions = 1);

-- A running total: each batch gives the current row of the videos that it changed.
-- The sketch keeps a popular video's state small.
INSERT INTO video_totals
SELECT video, COUNT(*) AS views, APPROX_COUNT_DISTINCT(viewer) AS viewers, SUM(seconds) AS seconds
FROM views
WHERE seconds >= 3 -- anything shorter was a slip of the finger
GROUP BY video;
