-- Highest bid: the bids with the highest price in each 10 seconds.
INSERT INTO ${output}
SELECT auction, bidder, price, date_time, extra
FROM bids OVER (WINDOW 10 SECONDS)
QUALIFY RANK() OVER (ORDER BY price DESC) = 1;
