// Command traffic writes the files of a made-up city: sightings.jsonl, cameras.csv and roads.csv.
package main

import (
	"errors"
	"flag"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/weir/weir/examples/traffic/city"
)

func main() {
	var config city.Config
	dir := flag.String("dir", ".", "the folder to write to")
	sightings := flag.Int("sightings", 2900, "how many sightings")
	flag.Uint64Var(&config.Seed, "seed", 1, "the same seed gives the same files")
	flag.IntVar(&config.Cameras, "cameras", 6, "how many cameras")
	flag.IntVar(&config.Plates, "plates", 100_000, "how many plates")
	flag.IntVar(&config.Moving, "moving", 500, "how many vehicles are on the road at once")
	flag.IntVar(&config.CloneEvery, "clone-every", 100, "about one trip in this many is followed by a clone; 0 for none")
	flag.Parse()
	log.SetFlags(0)

	c, err := city.New(config)
	if err == nil {
		err = os.MkdirAll(*dir, 0o750)
	}
	if err == nil {
		err = errors.Join(
			write(filepath.Join(*dir, "cameras.csv"), c.WriteCameras),
			write(filepath.Join(*dir, "roads.csv"), c.WriteRoads),
			write(filepath.Join(*dir, "sightings.jsonl"), func(to io.Writer) error { return c.WriteSightings(to, *sightings) }),
		)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func write(path string, fill func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(fill(file), file.Close())
}
