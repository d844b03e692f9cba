-- Currency conversion: each price in euros, exactly.
INSERT INTO ${output}
SELECT auction, bidder, CAST(0.908 AS DECIMAL(4,3)) * price AS price, date_time, extra FROM bids;
