// Package embedded runs franz-go's kfake as a broker for trying and developing.
package embedded

import (
	"fmt"
	"net"

	"github.com/twmb/franz-go/pkg/kfake"
)

// Caveat is what users must be told about the embedded broker.
const Caveat = "The embedded broker is for trying and developing. It keeps records in memory, and exactly-once does not cover its own crash."

// Start listens on an address, whose port may be 0. The caller closes the cluster.
func Start(address string) (*kfake.Cluster, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot start the embedded broker: %w", err)
	}
	return kfake.NewCluster(kfake.NumBrokers(1), kfake.DefaultNumPartitions(1), kfake.AllowAutoTopicCreation(),
		// Its compaction lets an open transaction's records displace committed ones, so it never runs by itself.
		kfake.BrokerConfigs(map[string]string{"log.cleaner.backoff.ms": "3000000000000"}),
		kfake.ListenFn(func(string, string) (net.Listener, error) { return listener, nil }))
}
