-- Channel id: from the name of the channel, or else from the address.
CREATE TABLE events (bid ROW<auction BIGINT, bidder BIGINT, price BIGINT, channel STRING, url STRING>) LIKE source;
CREATE VIEW bids AS SELECT bid.*, date_time FROM events WHERE event_type = 2;
CREATE TABLE results (
  auction BIGINT, bidder BIGINT, price BIGINT, channel STRING, channel_id STRING
) LIKE sink;

INSERT INTO results
SELECT auction, bidder, price, channel,
  CASE LOWER(channel) WHEN 'apple' THEN '0' WHEN 'google' THEN '1' WHEN 'facebook' THEN '2' WHEN 'baidu' THEN '3'
    ELSE REGEXP_EXTRACT(url, '(&|^)channel_id=([^&]*)', 2) END AS channel_id
FROM bids
WHERE REGEXP_EXTRACT(url, '(&|^)channel_id=([^&]*)', 2) IS NOT NULL OR LOWER(channel) IN ('apple', 'google', 'facebook', 'baidu');
