-- Selection: the bids on some auctions.
INSERT INTO ${output}
SELECT auction, price FROM bids WHERE MOD(auction, 123) = 0;
