// Package city generates what the number-plate cameras of a made-up city see. The cameras are on
// a grid, a kilometre apart, and vehicles make short trips between neighbours.
//
// The same Config gives the same sightings. Making one allocates nothing, and a city takes 2 bytes
// for each plate and 12 for each moving vehicle. It imports only the standard library.
package city

import (
	"fmt"
	"math"
	"math/rand/v2"
)

// Limits on a Config.
const (
	MaxCameras = 1 << 16
	MaxPlates  = 26 * 26 * 26 * 26 * 1000
)

// Start is when the first vehicle sets off, in milliseconds: 2025-03-10T08:00:00Z.
const Start = 1741593600000

const (
	// RoadKm is the length of the road between two neighbours.
	RoadKm = 1.1
	// horizon, in milliseconds, is longer than the slowest drive along one road.
	horizon  = 1 << 18
	mostLegs = 8
	none     = -1
)

// Config is the size of a city.
type Config struct {
	Seed    uint64
	Cameras int
	// Plates take turns, and are all used after about 5 sightings for each.
	Plates int
	// Moving is how many vehicles are on the road at once. Each is seen about every 90 seconds.
	Moving int
	// After about one trip in CloneEvery, its plate is seen at another camera within 5 seconds. Zero means never.
	CloneEvery int
}

// Sighting is a camera reading a plate. Both count from 0.
type Sighting struct {
	Plate, Camera int
	Time          int64 // milliseconds since 1970
	// Clone marks that of a false plate. It is not written, and is for checking results.
	Clone bool
}

// City is an endless series of sightings, in the order of their times. It is for one goroutine.
type City struct {
	config Config
	random *rand.Rand
	width  int
	// places has the camera that each plate was last at, or is heading for.
	places   []uint16
	vehicles []vehicle
	// due has, for each millisecond up to the horizon, the first of the vehicles that are seen then.
	due []int32
	now int64
}

type vehicle struct {
	plate, next int32
	camera      uint16
	legs        uint8 // left to drive; none for a clone
}

// New checks the counts, and puts the first vehicles on the road.
func New(config Config) (*City, error) {
	switch {
	case config.Cameras < 2 || config.Cameras > MaxCameras:
		return nil, fmt.Errorf("a city has from 2 to %d cameras, not %d", MaxCameras, config.Cameras)
	case config.Plates < 1 || config.Plates > MaxPlates:
		return nil, fmt.Errorf("a city has from 1 to %d plates, not %d", MaxPlates, config.Plates)
	case config.Moving < 1 || config.Moving > config.Plates:
		return nil, fmt.Errorf("from 1 to all %d plates can be moving, not %d", config.Plates, config.Moving)
	case config.CloneEvery < 0:
		return nil, fmt.Errorf("a clone cannot come every %d trips", config.CloneEvery)
	}
	c := &City{
		config: config, random: rand.New(rand.NewPCG(config.Seed, 0)), width: int(math.Ceil(math.Sqrt(float64(config.Cameras)))),
		places: make([]uint16, config.Plates), vehicles: make([]vehicle, config.Moving), due: make([]int32, horizon), now: Start,
	}
	for i := range c.places {
		c.places[i] = uint16(c.random.IntN(config.Cameras))
	}
	for i := range c.due {
		c.due[i] = none
	}
	for i := range c.vehicles {
		c.vehicles[i] = vehicle{plate: int32(i), camera: c.places[i], legs: c.tripLegs()}
		c.schedule(int32(i), c.random.Int64N(90_000))
	}
	return c, nil
}

func (c *City) tripLegs() uint8 { return uint8(1 + c.random.IntN(mostLegs)) }

func (c *City) schedule(i int32, after int64) {
	first := &c.due[(c.now+after)%horizon]
	c.vehicles[i].next, *first = *first, i
}

// Next returns the next sighting.
func (c *City) Next() Sighting {
	for c.due[c.now%horizon] == none {
		c.now++
	}
	i := c.due[c.now%horizon]
	v := &c.vehicles[i]
	c.due[c.now%horizon] = v.next
	seen := Sighting{Plate: int(v.plate), Camera: int(v.camera), Time: c.now, Clone: v.legs == 0}
	switch {
	case v.legs > 1:
		v.legs--
	case v.legs == 1 && c.config.CloneEvery > 0 && c.random.IntN(c.config.CloneEvery) == 0:
		v.legs, v.camera = 0, uint16((seen.Camera+1+c.random.IntN(c.config.Cameras-1))%c.config.Cameras)
		c.schedule(i, 1000+c.random.Int64N(4000))
		return seen
	default:
		// Each vehicle has plates of its own, so none is ever on two trips at once.
		if v.plate += int32(c.config.Moving); int(v.plate) >= c.config.Plates {
			v.plate = i
		}
		v.legs = c.tripLegs()
	}
	from := int(c.places[v.plate])
	neighbours, n := c.neighbours(from)
	to := neighbours[c.random.IntN(n)]
	v.camera, c.places[v.plate] = uint16(to), uint16(to)
	// Each road has a usual speed, from 30 to 70 km/h, and each driver is within a fifth of it.
	metresPerHour := int64(30+10*(c.road(from, to)%5)) * (800 + c.random.Int64N(400))
	c.schedule(i, RoadKm*1000*3_600_000/metresPerHour)
	return seen
}

func (c *City) neighbours(camera int) (all [4]int, n int) {
	for _, other := range [4]int{camera - c.width, camera - 1, camera + 1, camera + c.width} {
		if other >= 0 && other < c.config.Cameras && (other/c.width == camera/c.width || other%c.width == camera%c.width) {
			all[n], n = other, n+1
		}
	}
	return all, n
}

// road numbers the one between two neighbours: even for a row of the grid, and odd for a column.
func (c *City) road(from, to int) int {
	if from/c.width == to/c.width {
		return from / c.width * 2
	}
	return from%c.width*2 + 1
}
