-- User sessions: the bids of each bidder, until 10 seconds pass with none.
INSERT INTO ${output}
SELECT bidder, COUNT(*) AS bid_count, window_start, window_end
FROM bids OVER (SESSION 10 SECONDS)
GROUP BY bidder;
