package plates

import (
	"fmt"
	"math"
	"strings"

	"github.com/weir/weir/examples/traffic/city"
)

// A search compares each sighting with every earlier one of its plate.
type search struct {
	cameras int
	km      []float64 // between each two cameras
	// latest has the index in seen of each plate's last sighting. Index 0 stands for none.
	latest []int32
	seen   []kept
	plates int
	rows   []row // in order of their later times
}

type kept struct {
	previous int32
	since    uint32 // milliseconds from city.Start, which is enough for 49 days
	camera   int32
}

type row struct {
	plate          string
	from, to       int
	earlier, later int64
}

// newSearch reads the cameras' places from the file that the engine reads, so that they are rounded alike.
func newSearch(config Config, camerasCSV []byte) (*search, error) {
	n, sightings := config.City.Cameras, config.History
	for _, part := range config.Parts {
		sightings += part
	}
	const spare = 1000 // for the end of the history's last millisecond
	s := &search{cameras: n, latest: make([]int32, config.City.Plates), seen: make([]kept, 1, sightings+spare), km: make([]float64, n*n)}
	places := make([][3]float64, n)
	for i, line := range strings.Fields(string(camerasCSV))[1:] {
		var camera int
		var lat, lon float64
		if _, err := fmt.Sscanf(line, "%d,%g,%g", &camera, &lat, &lon); err != nil || camera != i {
			return nil, fmt.Errorf("%q is not the place of camera %d", line, i)
		}
		lat, lon = lat*math.Pi/180, lon*math.Pi/180
		places[i] = [3]float64{math.Cos(lat) * math.Cos(lon), math.Cos(lat) * math.Sin(lon), math.Sin(lat)}
	}
	const earthKm = 6371.0088
	for i, p := range places {
		for j, q := range places {
			x, y, z := p[0]-q[0], p[1]-q[1], p[2]-q[2]
			s.km[i*n+j] = 2 * earthKm * math.Asin(math.Sqrt(x*x+y*y+z*z)/2)
		}
	}
	return s, nil
}

func (s *search) sightings() int { return len(s.seen) - 1 }

func (s *search) add(b city.Sighting) {
	previous := s.latest[b.Plate]
	if previous == 0 {
		s.plates++
	}
	for i := previous; i != 0; i = s.seen[i].previous {
		from, earlier := int(s.seen[i].camera), city.Start+int64(s.seen[i].since)
		millis := b.Time - earlier
		if millis <= 0 || millis > bound.Milliseconds() {
			continue
		}
		reach := fastest * float64(millis) / 3_600_000
		if b.Camera < watched || s.km[b.Camera*s.cameras+from] > reach {
			s.rows = append(s.rows, row{string(city.AppendPlate(nil, b.Plate)), from, b.Camera, earlier, b.Time})
		}
	}
	s.latest[b.Plate] = int32(len(s.seen))
	s.seen = append(s.seen, kept{previous, uint32(b.Time - city.Start), int32(b.Camera)})
}
