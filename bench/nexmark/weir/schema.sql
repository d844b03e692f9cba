-- Comes before each query. The benchmark fills in the names in braces.
CREATE STREAM events (
  event_type BIGINT,
  ts TIMESTAMP,
  person STRUCT<id BIGINT, name STRING, email STRING, credit_card STRING, city STRING, state STRING, extra STRING>,
  auction STRUCT<id BIGINT, item_name STRING, description STRING, initial_bid BIGINT, reserve BIGINT,
    expires TIMESTAMP, seller BIGINT, category BIGINT, extra STRING>,
  bid STRUCT<auction BIGINT, bidder BIGINT, price BIGINT, channel STRING, url STRING, extra STRING>
) WITH (topic = '${input}', timestamp = 'ts', lateness = '4 seconds');

CREATE VIEW people AS SELECT person.id, person.name, ts AS date_time FROM events WHERE event_type = 0;

CREATE VIEW auctions AS SELECT auction.id, auction.seller, ts AS date_time FROM events WHERE event_type = 1;

CREATE VIEW bids AS
SELECT bid.auction, bid.bidder, bid.price, bid.channel, bid.url, bid.extra, ts AS date_time FROM events WHERE event_type = 2;
