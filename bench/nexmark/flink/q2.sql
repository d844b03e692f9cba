-- Selection: the bids on some auctions.
CREATE TABLE events (bid ROW<auction BIGINT, price BIGINT>) LIKE source;
CREATE VIEW bids AS SELECT bid.*, date_time FROM events WHERE event_type = 2;
CREATE TABLE results (
  auction BIGINT, price BIGINT
) LIKE sink;

INSERT INTO results
SELECT auction, price FROM bids WHERE MOD(auction, 123) = 0;
