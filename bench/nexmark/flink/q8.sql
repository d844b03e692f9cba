-- New users: people who joined and opened an auction in the same 10 seconds.
CREATE TABLE events (person ROW<id BIGINT, name STRING>, auction ROW<seller BIGINT>) LIKE source;
CREATE VIEW people AS SELECT person.*, date_time FROM events WHERE event_type = 0;
CREATE VIEW auctions AS SELECT auction.*, date_time FROM events WHERE event_type = 1;
CREATE TABLE results (
  id BIGINT, name STRING, window_start TIMESTAMP(3)
) LIKE sink;

INSERT INTO results
SELECT p.id, p.name, p.window_start
FROM (
  SELECT id, name, window_start, window_end FROM TABLE(TUMBLE(TABLE people, DESCRIPTOR(date_time), INTERVAL '10' SECOND))
  GROUP BY id, name, window_start, window_end
) p JOIN (
  SELECT seller, window_start, window_end FROM TABLE(TUMBLE(TABLE auctions, DESCRIPTOR(date_time), INTERVAL '10' SECOND))
  GROUP BY seller, window_start, window_end
) a ON p.id = a.seller AND p.window_start = a.window_start AND p.window_end = a.window_end;
