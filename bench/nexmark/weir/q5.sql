-- Hot items: the auctions with the most bids in the last 10 seconds, every 2 seconds.
INSERT INTO ${output}
SELECT auction, COUNT(*) AS num, window_end
FROM bids OVER (WINDOW 10 SECONDS, SLIDE 2 SECONDS)
GROUP BY auction
QUALIFY RANK() OVER (ORDER BY COUNT(*) DESC) = 1;
