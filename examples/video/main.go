// Command video posts views to a weir server over HTTP, and reads the totals back.
package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"

	"github.com/weir/weir/examples/internal/trial"
)

//go:embed video.sql
var script string

func main() { trial.Main(run) }

func run(ctx context.Context, server string) error {
	if err := trial.Post(ctx, server+"/v1/scripts", script); err != nil {
		return err
	}

	// Two batches of 20 close by size, and the last 10 views wait for max_delay.
	const views = 50
	videos, random := []string{"otters", "herons", "kingfishers"}, rand.New(rand.NewPCG(1, 0))
	posted := map[string]int{}
	for range views {
		video := videos[random.IntN(len(videos))]
		view := fmt.Sprintf(`{"video": %q, "viewer": "v%d", "seconds": %d}`, video, random.IntN(15), 3+random.IntN(120))
		if err := trial.Post(ctx, server+"/v1/streams/views", view); err != nil {
			return err
		}
		posted[video]++
	}
	fmt.Printf("Posted %d views to /v1/streams/views. From /v1/queries/video_totals/results:\n", views)

	// Each row replaces the last one of its video.
	counted := map[string]int{}
	err := trial.Follow(ctx, server+"/v1/queries/video_totals/results?last=100", func(row []byte) (bool, error) {
		var total struct {
			Video string
			Views int
		}
		err := json.Unmarshal(row, &total)
		fmt.Printf("%s\n", row)
		counted[total.Video] = total.Views
		return !maps.Equal(counted, posted), err
	})
	if err == nil {
		fmt.Println("The totals match what was posted.")
	}
	return err
}
