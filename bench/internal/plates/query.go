// Package plates has the search for cloned number plates: its query, its input, and the right answer.
package plates

import (
	"fmt"
	"time"
)

const (
	bound    = 24 * time.Hour
	lateness = time.Second
	fastest  = 200 // km/h
	// watched is how many cameras report every earlier sighting of a plate. A clone is only ever
	// within minutes of its pair, so without them no row would depend on the old state.
	watched = 5
)

// Script returns the query over a history file and then a topic.
func (in *Input) Script(cameras, history, input, output string) string {
	return fmt.Sprintf(`CREATE STREAM sightings (plate STRING, camera BIGINT, ts TIMESTAMP)
  WITH (timestamp = 'ts', topic = '%s', lateness = '%v', idle = 'off', history = '%s', history_until = '%s');
CREATE TABLE cameras (camera BIGINT, lat DOUBLE, lon DOUBLE, PRIMARY KEY (camera)) WITH (file = '%s');

INSERT INTO %s
SELECT b.plate, a.camera AS from_camera, b.camera AS to_camera, a.ts AS earlier, b.ts AS later
FROM sightings AS a
JOIN sightings AS b ON a.plate = b.plate AND b.ts > a.ts AND b.ts <= a.ts + INTERVAL '%g' HOUR
JOIN cameras AS p ON p.camera = a.camera
JOIN cameras AS q ON q.camera = b.camera
WHERE GREAT_CIRCLE_DISTANCE(p.lat, p.lon, q.lat, q.lon) > %d * EXTRACT(EPOCH FROM b.ts - a.ts) / 3600
   OR b.camera < %d;
`, input, lateness, history, timeText(in.cutOver), cameras, output, bound.Hours(), fastest, watched)
}

func timeText(millis int64) string {
	return time.UnixMilli(millis).UTC().Format("2006-01-02T15:04:05.000Z")
}
