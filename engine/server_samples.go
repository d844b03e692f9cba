package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/kafka"
)

const (
	sampleEvery = time.Second
	keptSamples = 300
	// Rates are over the last rateSamples. Disks, and the lag of stopped queries, are measured every slowSamples.
	rateSamples = 5
	slowSamples = 30
)

// recentSamples are a query's last few minutes.
type recentSamples struct {
	mu      sync.Mutex
	samples []sample
}

type sample struct {
	at, read, rows, lag, delay int64
	running                    bool
}

func (r *recentSamples) add(s sample) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.samples) == keptSamples {
		r.samples = slices.Delete(r.samples, 0, keptSamples/10)
	}
	r.samples = append(r.samples, s)
}

// rate is that of the samples' last unbroken stretch: a restart, or a reset, moves the counts by itself.
func rate(samples []sample) api.Rates {
	last := len(samples) - 1
	first := last
	for first > 0 && samples[first].running && samples[first-1].running && samples[first-1].read <= samples[first].read {
		first--
	}
	if first == last {
		return api.Rates{}
	}
	from, to := samples[first], samples[last]
	seconds := float64(max(to.at-from.at, 1)) / 1000
	return api.Rates{Read: float64(to.read-from.read) / seconds, Rows: float64(max(to.rows-from.rows, 0)) / seconds}
}

func (r *recentSamples) rates() api.Rates {
	r.mu.Lock()
	defer r.mu.Unlock()
	return rate(r.samples[max(len(r.samples)-1-rateSamples, 0):])
}

func (b backend) Samples(name string) (samples []api.Sample, err error) {
	h, err := b.host(name)
	if err != nil {
		return nil, err
	}
	h.recent.mu.Lock()
	defer h.recent.mu.Unlock()
	for i, s := range h.recent.samples {
		rates := rate(h.recent.samples[max(i-2, 0) : i+1])
		samples = append(samples, api.Sample{Time: clockTime(time.UnixMilli(s.at)), Rates: rates, Lag: s.lag, DelayMillis: s.delay})
	}
	return samples, nil
}

func (s *server) sampleRegularly() {
	// On the second, so that the samples of several servers add up.
	for round := 0; kafka.Sleep(s.life, time.Until(time.Now().Truncate(sampleEvery).Add(sampleEvery))); round++ {
		now, hosts := time.Now().Round(sampleEvery).UnixMilli(), *s.hosts.Load()
		for _, h := range hosts {
			if q := h.latest.Load(); q != nil && h.computes() {
				point := sample{at: now, read: q.Records.Read, rows: q.Records.Rows, lag: q.Lag, running: h.current() == api.Running}
				if point.running {
					point.delay = h.task.delay.Load()
				}
				h.recent.add(point)
			}
		}
		if round%slowSamples == rateSamples {
			ctx, cancel := context.WithTimeout(s.life, statusPatience)
			sizes := s.shared.diskBytes(func(query string) bool { return hosts[query] != nil })
			for name, h := range hosts {
				h.diskBytes.Store(sizes[name])
				h.measureLag(ctx)
			}
			cancel()
		}
	}
}
