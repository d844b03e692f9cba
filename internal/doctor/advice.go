package doctor

import (
	"context"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weir/weir/internal/kafka"
)

// advice names the brokers' setting that is the usual cause of a fault, if there is one. It goes by the
// text, since a fault that was being retried is known only by that.
func (e *exam) advice(ctx context.Context, fault string) string {
	has := func(answer *kerr.Error) bool { return strings.Contains(fault, answer.Message+":") }
	replicas := min(len(e.brokers), 3)
	switch {
	case has(kerr.InvalidTransactionTimeout):
		return fmt.Sprintf("Raise the brokers' %s to at least %d.", e.setting(ctx, "transaction.max.timeout.ms"), kafka.TransactionTimeout.Milliseconds())
	case has(kerr.CoordinatorNotAvailable) && strings.Contains(fault, " group "):
		return fmt.Sprintf("Topic __consumer_offsets is down, or cannot be created with %s. Start the missing brokers, or set their %s to %d.",
			e.headcount(), e.setting(ctx, "offsets.topic.replication.factor"), replicas)
	case has(kerr.CoordinatorNotAvailable):
		return fmt.Sprintf("Topic __transaction_state is down, or cannot be created or written with %s. Start the missing brokers, or set their %s to %d and %s to %d.",
			e.headcount(), e.setting(ctx, "transaction.state.log.replication.factor"), replicas, e.setting(ctx, "transaction.state.log.min.isr"), replicas/2+1)
	case has(kerr.InvalidReplicationFactor):
		return fmt.Sprintf("weir's topics take the brokers' default replication, which is too much for %s. Start the missing brokers, or set their %s to %d.",
			e.headcount(), e.setting(ctx, "default.replication.factor"), replicas)
	case has(kerr.NotEnoughReplicas):
		return fmt.Sprintf("Start the missing brokers, or set their %s no higher than their %s.",
			e.setting(ctx, "min.insync.replicas"), e.setting(ctx, "default.replication.factor"))
	case has(kerr.PolicyViolation):
		return "The brokers' create.topic.policy.class.name must let weir create topics that start with " + e.Kafka.Prefix
	}
	return ""
}

func (e *exam) headcount() string {
	if len(e.brokers) == 1 {
		return "1 broker"
	}
	return fmt.Sprint(len(e.brokers), " brokers")
}

// setting is a setting's name, with its value if that may be read.
func (e *exam) setting(ctx context.Context, name string) string {
	ctx, cancel := context.WithTimeout(ctx, e.patience)
	defer cancel()
	if len(e.brokers) > 0 {
		if value := e.client.BrokerSetting(ctx, e.brokers[0].ID, name); value != "" {
			return fmt.Sprintf("%s (now %s)", name, value)
		}
	}
	return name
}
