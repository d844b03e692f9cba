-- Last bid: the latest of each bidder on each auction.
INSERT INTO ${output}
SELECT auction, bidder, LAST(price) AS price, LAST(channel) AS channel, LAST(url) AS url, MAX(date_time) AS date_time, LAST(extra) AS extra
FROM bids
GROUP BY auction, bidder;
