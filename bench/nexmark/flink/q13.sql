-- Side input: each bid with its row of a table from a file.
CREATE TABLE events (bid ROW<auction BIGINT, bidder BIGINT, price BIGINT>) LIKE source;
CREATE VIEW bids AS SELECT bid.*, date_time FROM events WHERE event_type = 2;
CREATE TABLE side (id BIGINT, label STRING) WITH ('connector' = 'side-input', 'path' = '${side}');
CREATE TABLE results (
  auction BIGINT, bidder BIGINT, price BIGINT, date_time TIMESTAMP_LTZ(3), label STRING
) LIKE sink;

INSERT INTO results
SELECT b.auction, b.bidder, b.price, b.date_time, s.label
FROM (SELECT *, PROCTIME() AS seen FROM bids) b
JOIN side FOR SYSTEM_TIME AS OF b.seen AS s ON MOD(b.auction, 10000) = s.id;
