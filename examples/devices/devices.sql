-- The times are short so that the example is quick to watch. A real fleet might report every minute, with SESSION 5 MINUTES.
--
-- While any device reports, its records move time on for all. When none does, the clock takes over
-- after "quiet", so the alerts come even if the whole topic is silent.
CREATE STREAM heartbeats (device STRING, battery BIGINT, ts TIMESTAMP)
  WITH (timestamp = 'ts', partitions = 3, key = 'device', lateness = '500ms', idle = '1s', quiet = '2s');

-- A session ends when its device has sent nothing for the gap, so each row is one device falling silent.
INSERT INTO silent_devices
SELECT device, MAX(ts) AS last_seen, LAST(battery) AS battery
FROM heartbeats OVER (SESSION 3 SECONDS)
GROUP BY device;
