// Command devices sends heartbeats to a weir server, lets the devices fall silent, and prints the alerts.
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/examples/internal/trial"
)

//go:embed devices.sql
var script string

// Each sends a heartbeat every second, until it has sent that many.
var devices = []struct {
	name           string
	beats, battery int
}{{"pump", 2, 2}, {"gauge", 8, 90}, {"gate", 8, 60}}

func main() { trial.Main(run) }

func run(ctx context.Context, server string) error {
	if err := trial.Post(ctx, server+"/v1/scripts", script); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	sent := make(chan error, 1)
	go func() {
		err := beat(ctx, server)
		if sent <- err; err != nil {
			stop()
		}
	}()
	alerts := 0
	err := trial.Follow(ctx, server+"/v1/queries/silent_devices/results?last=100", func(row []byte) (bool, error) {
		say("alert " + string(row))
		alerts++
		return alerts < len(devices), nil
	})
	stop()
	return errors.Join(<-sent, err)
}

func beat(ctx context.Context, server string) error {
	for beat, start := 1, time.Now(); ; beat++ {
		// The times are exact, so that a busy machine cannot make a gap.
		ts, sending := start.Add(time.Duration(beat-1)*time.Second), false
		time.Sleep(time.Until(ts))
		for _, d := range devices {
			if beat > d.beats {
				continue
			}
			event := fmt.Sprintf(`{"device": %q, "battery": %d, "ts": %d}`, d.name, d.battery-beat, ts.UnixMilli())
			if err := trial.Post(ctx, server+"/v1/streams/heartbeats", event); err != nil {
				return err
			}
			if sending = sending || beat < d.beats; beat == d.beats {
				say(d.name + " has sent its last heartbeat")
			}
		}
		if !sending {
			say("the topic is quiet from now on")
			return nil
		}
	}
}

func say(text string) { fmt.Println(time.Now().UTC().Format(time.TimeOnly), text) }
