-- A camera read a number plate.
CREATE STREAM sightings (plate STRING, camera BIGINT, ts TIMESTAMP)
  WITH (timestamp = 'ts', lateness = '5 seconds');

CREATE TABLE cameras (camera BIGINT, lat DOUBLE, lon DOUBLE, PRIMARY KEY (camera))
  WITH (file = 'cameras.csv');

-- One row for each direction between neighbouring cameras.
CREATE TABLE roads (from_camera BIGINT, to_camera BIGINT, road STRING, km DOUBLE, PRIMARY KEY (from_camera, to_camera))
  WITH (file = 'roads.csv');

INSERT INTO camera_counts
SELECT camera, window_end, COUNT(*) AS sightings, COUNT(DISTINCT plate) AS vehicles
FROM sightings OVER (WINDOW 5 MINUTES)
GROUP BY camera;

-- Each sighting with the plate's last one. It is a stream, and not a view, so that both readers share
-- one copy of the state: an entry for each plate seen in the last hour.
SET state_ttl = '1 hour';

INSERT INTO legs
SELECT plate, ts,
       LAG(camera) OVER (PARTITION BY plate ORDER BY ts) AS from_camera,
       camera AS to_camera,
       EXTRACT(EPOCH FROM ts - LAG(ts) OVER (PARTITION BY plate ORDER BY ts)) AS seconds
FROM sightings
QUALIFY from_camera <> to_camera;

-- No road is shorter than the straight line, and nobody drives that at 200 km/h.
INSERT INTO cloned_plates
SELECT plate, ts, from_camera, to_camera, seconds,
       ROUND(GREAT_CIRCLE_DISTANCE(a.lat, a.lon, b.lat, b.lon), 1) AS km
FROM legs
JOIN cameras AS a ON a.camera = legs.from_camera
JOIN cameras AS b ON b.camera = legs.to_camera
WHERE GREAT_CIRCLE_DISTANCE(a.lat, a.lon, b.lat, b.lon) > 200 * seconds / 3600;

-- Distance over time, which unlike a mean of speeds gives slow vehicles their weight.
-- Clones and vehicles that parked on the way are left out.
INSERT INTO road_speeds
SELECT road, window_end, COUNT(*) AS legs, ROUND(SUM(km) / SUM(seconds) * 3600, 1) AS kmh
FROM (
  SELECT road, km, seconds
  FROM legs JOIN roads ON roads.from_camera = legs.from_camera AND roads.to_camera = legs.to_camera
  WHERE km / seconds * 3600 BETWEEN 5 AND 200
) OVER (WINDOW 5 MINUTES)
GROUP BY road;
