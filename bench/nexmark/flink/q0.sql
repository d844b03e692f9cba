-- Pass through.
CREATE TABLE events (bid ROW<auction BIGINT, bidder BIGINT, price BIGINT, extra STRING>) LIKE source;
CREATE VIEW bids AS SELECT bid.*, date_time FROM events WHERE event_type = 2;
CREATE TABLE results (
  auction BIGINT, bidder BIGINT, price BIGINT, date_time TIMESTAMP_LTZ(3), extra STRING
) LIKE sink;

INSERT INTO results
SELECT auction, bidder, price, date_time, extra FROM bids;
