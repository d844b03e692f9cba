package city

import (
	"fmt"
	"io"
	"strconv"
)

// AppendPlate writes a plate's text, such as KD-417-QA. No two plates have the same.
func AppendPlate(dst []byte, plate int) []byte {
	const scatter = 282_475_249 // shares no factor with MaxPlates
	n := int64(plate) * scatter % MaxPlates
	digits, letters := n%1000, n/1000
	return append(dst,
		'A'+byte(letters/(26*26*26)), 'A'+byte(letters/(26*26)%26), '-',
		'0'+byte(digits/100), '0'+byte(digits/10%10), '0'+byte(digits%10), '-',
		'A'+byte(letters/26%26), 'A'+byte(letters%26))
}

// AppendJSON writes the sighting as an object with plate, camera and ts.
func (s Sighting) AppendJSON(dst []byte) []byte {
	dst = AppendPlate(append(dst, `{"plate":"`...), s.Plate)
	dst = strconv.AppendInt(append(dst, `","camera":`...), int64(s.Camera), 10)
	return append(strconv.AppendInt(append(dst, `,"ts":`...), s.Time, 10), '}')
}

// WriteSightings writes the next n as JSON lines.
func (c *City) WriteSightings(to io.Writer, n int) error {
	const blockBytes = 256 << 10
	var block []byte
	for ; n > 0; n-- {
		if block = append(c.Next().AppendJSON(block), '\n'); len(block) >= blockBytes || n == 1 {
			if _, err := to.Write(block); err != nil {
				return err
			}
			block = block[:0]
		}
	}
	return nil
}

// WriteCameras writes their places as CSV.
func (c *City) WriteCameras(to io.Writer) error {
	const degreesNorth, degreesEast = 0.009, 0.014 // about a kilometre each, at this latitude
	text := []byte("camera,lat,lon\n")
	for camera := range c.config.Cameras {
		text = fmt.Appendf(text, "%d,%.4f,%.4f\n", camera, 50+degreesNorth*float64(camera/c.width), 8+degreesEast*float64(camera%c.width))
	}
	_, err := to.Write(text)
	return err
}

// WriteRoads writes, as CSV, a row for each direction between neighbours.
func (c *City) WriteRoads(to io.Writer) error {
	text := []byte("from_camera,to_camera,road,km\n")
	for from := range c.config.Cameras {
		neighbours, n := c.neighbours(from)
		for _, other := range neighbours[:n] {
			road := c.road(from, other)
			text = fmt.Appendf(text, "%d,%d,%s %d,%v\n", from, other, [2]string{"Street", "Avenue"}[road%2], road/2+1, RoadKm)
		}
	}
	_, err := to.Write(text)
	return err
}
