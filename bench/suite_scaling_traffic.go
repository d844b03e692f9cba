package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/weir/weir/bench/internal/broker"
	"github.com/weir/weir/bench/internal/report"
	"github.com/weir/weir/examples/traffic/city"
)

const (
	trafficSightings = 3_000_000
	trafficServers   = 4
)

// A trafficQuery is one INSERT of the example. Two of its three results are made from the stream legs.
type trafficQuery struct {
	name, sql string
	readsLegs bool
	want      rowSum
	pick      string
	cpu       map[string]spent // by topology
}

// trafficExample splits the example into its queries and its other statements.
func trafficExample() (declarations string, queries []*trafficQuery, err error) {
	text, err := os.ReadFile("../examples/traffic/traffic.sql")
	for statement := range strings.SplitAfterSeq(regexp.MustCompile(`--.*`).ReplaceAllString(string(text), ""), ";") {
		if words := strings.Fields(statement); len(words) > 2 && words[0] == "INSERT" {
			queries = append(queries, &trafficQuery{name: words[2], sql: statement, readsLegs: strings.Contains(statement, "FROM legs"), cpu: map[string]spent{}})
		} else {
			declarations += statement
		}
	}
	return declarations, queries, err
}

// loadCity writes the tables and the sightings to b.dir, and the sightings to a topic too.
func (b *bench) loadCity(ctx context.Context, sightings int) (topic string, err error) {
	// Each plate is seen about ten times, in about half an hour.
	config := city.Config{Seed: b.seed, Cameras: 2500, Plates: sightings / 10, Moving: sightings / 20, CloneEvery: 100}
	filed, err := city.New(config)
	if err != nil {
		return "", err
	}
	if err := errors.Join(writeInput(filepath.Join(b.dir, "cameras.csv"), filed.WriteCameras), writeInput(filepath.Join(b.dir, "roads.csv"), filed.WriteRoads),
		writeInput(filepath.Join(b.dir, "sightings.jsonl"), func(w io.Writer) error { return filed.WriteSightings(w, sightings) })); err != nil {
		return "", err
	}
	sent, _ := city.New(config)
	end := filed.Next().Time + (10 * time.Minute).Milliseconds()
	return b.closedTopic(ctx, "sightings", func(topic string) error {
		return b.broker.LoadValues(ctx, topic, sightings, func(dst []byte, _ int) ([]byte, uint64) {
			s := sent.Next()
			return s.AppendJSON(dst), uint64(s.Plate)
		})
	}, func(dst []byte, i int) ([]byte, uint64) {
		return city.Sighting{Plate: config.Plates + i, Time: end}.AppendJSON(dst), uint64(i)
	})
}

func (b *bench) compareTopologies(ctx context.Context) error {
	declarations, queries, err := trafficExample()
	if err != nil {
		return err
	}
	sightings := b.scaled(trafficSightings)
	input, err := b.loadCity(ctx, sightings)
	if err != nil {
		return err
	}
	var legs *trafficQuery
	for _, q := range queries {
		script := declarations + q.sql
		if q.name == "legs" {
			legs = q
		} else if q.readsLegs {
			script = declarations + legs.sql + q.sql
		}
		if q.want, err = b.printedSum(ctx, script, "--input", "sightings=sightings.jsonl"); err != nil {
			return fmt.Errorf("%s: %w", q.name, err)
		}
	}
	declarations = strings.Replace(declarations, "WITH (timestamp", "WITH (topic = '"+input+"', timestamp", 1)
	for _, topology := range []string{"broadcast", "shuffle"} {
		err := b.withCluster(ctx, trafficServers, func(ctx context.Context, c *cluster) error {
			legsTopic := legs.name
			for _, q := range queries {
				output, err := b.newTopic(ctx, q.name)
				if err != nil {
					return err
				}
				j := sharedJob{declarations + strings.Replace(q.sql, q.name, output, 1), output, sightings + broker.Partitions, q.want.rows}
				if q == legs {
					legsTopic = output
				} else if q.readsLegs {
					j.script, j.records = strings.Replace(j.script, "FROM legs", "FROM "+legsTopic+" AS legs", 1), legs.want.rows
				}
				if err := c.runTraffic(ctx, q, j, topology); err != nil {
					return fmt.Errorf("%s under %s: %w", q.name, topology, err)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	b.addTopologies(sightings, queries)
	return nil
}

// runTraffic first asks the planner, which samples the input, about the rate that would fill one server.
func (c *cluster) runTraffic(ctx context.Context, q *trafficQuery, j sharedJob, topology string) (err error) {
	if q.pick == "" {
		flags := fmt.Sprintf("--server %s --servers %d --rate ", c.url, len(c.servers))
		light, err := c.plan(ctx, j.script, flags+"1")
		if err != nil {
			return err
		}
		full, err := c.plan(ctx, j.script, flags+fmt.Sprint(light.option("single").MaxRate))
		if err != nil {
			return err
		}
		q.pick = full.Topology
	}
	if q.cpu[topology], err = c.run(ctx, j, topology); err != nil {
		return err
	}
	log.Printf("  %s under %s: CPU %v", q.name, topology, q.cpu[topology])
	return c.verifySum(ctx, j.output, q.want)
}

func (b *bench) addTopologies(sightings int, queries []*trafficQuery) {
	t := report.Table{
		Title: b.atScale(fmt.Sprintf("The city-traffic example on %d servers", trafficServers)),
		Note: fmt.Sprintf("%s sightings, and one query at a time; the last two read `legs`. Figures are CPU seconds, from one run. The better topology is the one "+
			"whose busiest server used less. The planner was asked about the rate that would fill one server.", report.Count(sightings)),
		Header: []string{"Query", "Result rows", "Broadcast: busiest", "Broadcast: total", "Shuffle: busiest", "Shuffle: total", "Better", "Planner's pick"},
	}
	right := 0
	for _, q := range queries {
		broadcast, shuffle, better := q.cpu["broadcast"], q.cpu["shuffle"], "shuffle"
		if broadcast.busiest() < shuffle.busiest() {
			better = "broadcast"
		}
		if q.pick == better {
			right++
		}
		t.Add(q.name, report.Count(q.want.rows), seconds(broadcast.busiest()), seconds(broadcast.total()), seconds(shuffle.busiest()), seconds(shuffle.total()), better, q.pick)
	}
	b.results.add(t)
	b.results.AtLeast(b.atScale("City-traffic queries for which the planner picked the better"), float64(right), float64(len(queries)), "")
}
