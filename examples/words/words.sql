CREATE STREAM words (word STRING, num BIGINT, ts TIMESTAMP) WITH (timestamp = 'ts');

-- Every second: each word over the last 20 seconds.
INSERT INTO word_stats
SELECT t.word, COUNT(t.word) AS uses, SUM(t.num) AS total, AVG(t.num) AS mean, MIN(t.num) AS least, MAX(t.num) AS most
FROM (SELECT * FROM words) OVER (WINDOW 20 SECONDS, SLIDE 1 SECOND) AS t
GROUP BY t.word;

-- Every 3 seconds: the last 5 minutes, with an exact count of different numbers.
INSERT INTO word_variety
SELECT t.word, COUNT(DISTINCT t.num) AS numbers, SUM(t.num) AS total, AVG(t.num) AS mean, MIN(t.num) AS least, MAX(t.num) AS most
FROM (SELECT * FROM words) OVER (WINDOW 300 SECONDS, SLIDE 3 SECONDS) AS t
GROUP BY t.word;

-- Every minute, from those results: the three words with the busiest 20 seconds.
-- Their windows overlap, so a SUM would count each record many times; take a peak or the last.
INSERT INTO top_words
SELECT window_end, s.word, s.peak_uses, v.numbers
FROM (SELECT word, MAX(uses) AS peak_uses FROM word_stats OVER (WINDOW 1 MINUTE) GROUP BY word) AS s
JOIN (SELECT word, LAST(numbers) AS numbers FROM word_variety OVER (WINDOW 1 MINUTE) GROUP BY word) AS v ON v.word = s.word
ORDER BY peak_uses DESC, word
LIMIT 3;
