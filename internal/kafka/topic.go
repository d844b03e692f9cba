package kafka

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// DefaultMaxBatchBytes is Kafka's default max.message.bytes.
const DefaultMaxBatchBytes = 1048588

// Topic is what the cluster says of a topic.
type Topic struct {
	Name    string
	Leaders []int32 // by partition; -1 while there is none
	epochs  []int32 // of the leaders
	id      [16]byte
}

// Exists reports whether the topic was found.
func (t Topic) Exists() bool { return len(t.Leaders) > 0 }

// ID tells a topic from an earlier one of the same name.
func (t Topic) ID() string { return hex.EncodeToString(t.id[:]) }

// keepNewer undoes what is older in t than in known. A broker that is cut off from the controller
// goes on naming itself leader, and would then report a busy partition as read to its end.
func (t Topic) keepNewer(known Topic) {
	for p := range min(len(t.epochs), len(known.epochs)) {
		if t.epochs[p] >= 0 && t.epochs[p] < known.epochs[p] {
			t.Leaders[p], t.epochs[p] = known.Leaders[p], known.epochs[p]
		}
	}
}

func lookUp(ctx context.Context, raw *kgo.Client, name string) (Topic, error) {
	request, topic := kmsg.NewPtrMetadataRequest(), Topic{Name: name}
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	response, err := request.RequestWith(ctx, raw)
	if err != nil {
		return topic, err
	}
	for _, t := range response.Topics {
		if err := kerr.ErrorForCode(t.ErrorCode); err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return topic, denial(err, onTopic(Describe, name))
		}
		topic.id, topic.Leaders, topic.epochs = t.TopicID, make([]int32, len(t.Partitions)), make([]int32, len(t.Partitions))
		for _, p := range t.Partitions {
			if int(p.Partition) >= len(topic.Leaders) {
				return topic, kerr.LeaderNotAvailable
			}
			topic.Leaders[p.Partition], topic.epochs[p.Partition] = p.Leader, p.LeaderEpoch
		}
	}
	return topic, nil
}

// Topic looks a topic up, without creating it.
func (c *Client) Topic(ctx context.Context, name string) (topic Topic, err error) {
	err = c.retry(ctx, "look up topic "+name, func() error {
		topic, err = lookUp(ctx, c.raw, name)
		return err
	})
	return topic, err
}

// TopicNames lists the topics that the client may describe.
func (c *Client) TopicNames(ctx context.Context) (names []string, err error) {
	err = c.retry(ctx, "list topics", func() error {
		response, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, c.raw)
		if err != nil {
			return err
		}
		for _, t := range response.Topics {
			names = append(names, *t.Topic)
		}
		return nil
	})
	slices.Sort(names)
	return names, err
}

// Ensure returns a topic, creating it if need be with the broker's default replication.
// Partitions of -1 are the broker's default too.
func (c *Client) Ensure(ctx context.Context, name string, partitions int, configs map[string]string) (Topic, error) {
	return c.ensure(ctx, name, partitions, configs, Topic{})
}

// Recreate replaces a topic with an empty one, unless someone else has replaced it already.
func (c *Client) Recreate(ctx context.Context, old Topic, partitions int, configs map[string]string) (Topic, error) {
	if old.Exists() {
		if err := c.delete(ctx, old.Name, kmsg.DeleteTopicsRequestTopic{TopicID: old.id}); err != nil {
			return Topic{}, err
		}
	}
	return c.ensure(ctx, old.Name, partitions, configs, old)
}

// ensure goes on until metadata, which trails the controller, shows a topic other than gone.
func (c *Client) ensure(ctx context.Context, name string, partitions int, configs map[string]string, gone Topic) (topic Topic, err error) {
	create := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: int32(partitions), ReplicationFactor: -1}
	for _, key := range slices.Sorted(maps.Keys(configs)) {
		create.Configs = append(create.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: new(configs[key])})
	}
	err = c.retry(ctx, "create topic "+name, func() error {
		if topic, err = lookUp(ctx, c.raw, name); err != nil || topic.Exists() && (!gone.Exists() || topic.id != gone.id) {
			return err
		}
		request := kmsg.NewPtrCreateTopicsRequest()
		request.Topics = []kmsg.CreateTopicsRequestTopic{create}
		response, err := request.RequestWith(ctx, c.raw)
		if err != nil {
			return err
		}
		for _, t := range response.Topics {
			if t.ErrorCode != 0 && t.ErrorCode != kerr.TopicAlreadyExists.Code {
				return answer(t.ErrorCode, t.ErrorMessage)
			}
		}
		return kerr.LeaderNotAvailable
	}, onTopic(Create, name))
	return topic, err
}

// Delete removes a topic, if it exists.
func (c *Client) Delete(ctx context.Context, name string) error {
	return c.delete(ctx, name, kmsg.DeleteTopicsRequestTopic{Topic: &name})
}

// delete goes by the name only with a broker that is too old for the other way.
func (c *Client) delete(ctx context.Context, name string, which kmsg.DeleteTopicsRequestTopic) error {
	return c.retry(ctx, "delete topic "+name, func() error {
		request := kmsg.NewPtrDeleteTopicsRequest()
		request.TopicNames, request.Topics = []string{name}, []kmsg.DeleteTopicsRequestTopic{which}
		response, err := request.RequestWith(ctx, c.raw)
		if err != nil {
			return err
		}
		for _, t := range response.Topics {
			if t.ErrorCode != 0 && t.ErrorCode != kerr.UnknownTopicOrPartition.Code && t.ErrorCode != kerr.UnknownTopicID.Code {
				return answer(t.ErrorCode, t.ErrorMessage)
			}
		}
		return nil
	}, onTopic(Delete, name))
}

func answer(code int16, message *string) error {
	err := kerr.ErrorForCode(code)
	if err != nil && message != nil && *message != "" {
		return fmt.Errorf("%w (%s)", err, *message)
	}
	return err
}

// Limits are the parts of a topic's configuration that weir must respect.
type Limits struct {
	MaxBatchBytes int
	Compacted     bool
	// TombstoneLife is how long compaction keeps a tombstone.
	TombstoneLife time.Duration

	onlyCompacted, anyAge, sized bool
}

// Expires reports whether retention deletes records that no later one has replaced.
func (l Limits) Expires() bool { return !l.onlyCompacted && (!l.anyAge || l.sized) }

// Limits reads a topic's configuration. If that is not allowed, it assumes Kafka's defaults, and says so once.
func (c *Client) Limits(ctx context.Context, name string) (Limits, error) {
	limits := Limits{TombstoneLife: 24 * time.Hour}
	err := c.retry(ctx, "read the configuration of topic "+name, func() error {
		request := kmsg.NewPtrDescribeConfigsRequest()
		request.Resources = []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name}}
		response, err := request.RequestWith(ctx, c.raw)
		if err != nil {
			return err
		}
		for _, r := range response.Resources {
			if r.ErrorCode != 0 {
				return answer(r.ErrorCode, r.ErrorMessage)
			}
			for _, config := range r.Configs {
				if config.Value != nil {
					limits.set(config.Name, *config.Value)
				}
			}
		}
		return nil
	}, onTopic(DescribeConfigs, name))
	if denied, is := errors.AsType[*Denied](err); is {
		if _, said := c.unreadable.LoadOrStore(name, true); !said {
			c.notice(denied.Missing() + ", so it is taken to have Kafka's default size limit and retention")
		}
		err = nil
	}
	limits.MaxBatchBytes = cmp.Or(limits.MaxBatchBytes, DefaultMaxBatchBytes)
	return limits, err
}

func (l *Limits) set(name, text string) {
	n, err := strconv.ParseInt(text, 10, 64)
	switch {
	case name == "cleanup.policy":
		l.Compacted, l.onlyCompacted = strings.Contains(text, "compact"), !strings.Contains(text, "delete")
	case name == "retention.ms" && err == nil:
		l.anyAge = n < 0
	case name == "retention.bytes" && err == nil:
		l.sized = n >= 0
	case (name == "max.message.bytes" || name == "segment.bytes") && err == nil: // a batch must fit both
		if l.MaxBatchBytes == 0 || int(n) < l.MaxBatchBytes {
			l.MaxBatchBytes = int(n)
		}
	case name == "delete.retention.ms" && err == nil:
		l.TombstoneLife = time.Duration(min(n, 1<<42)) * time.Millisecond
	}
}
