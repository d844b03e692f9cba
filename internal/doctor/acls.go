package doctor

import (
	"context"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/entry"
	"github.com/weir/weir/internal/kafka"
)

const (
	internalTopics   = "internal topics"
	groups           = "groups"
	transactionalIDs = "transactional ids"
)

func (e *exam) checkTopics(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, e.patience)
	defer cancel()
	uses, err := e.Uses(limited)
	late := err != nil && limited.Err() != nil
	if err != nil && !late {
		return err
	}
	for _, use := range uses.Topics {
		e.report(ctx, e.checkTopic(ctx, use))
	}
	if late {
		e.report(ctx, Check{"script", Failed, fmt.Sprintf("its streams' columns were not found in %v, so its topics are not checked", e.patience),
			"Run weir explain on it, to see what it waits for."})
	} else if uses.Unknown != "" {
		e.report(ctx, Check{"script", Warning, "it may use more topics than these: " + uses.Unknown,
			"Check again once that topic has records that weir may read, or declare its columns."})
	}
	return nil
}

// checkTopic only asks about a user's topic: it neither reads nor writes it.
func (e *exam) checkTopic(ctx context.Context, use entry.TopicUse) Check {
	name := "topic " + use.Name
	var needed []kafka.Operation
	if use.Read {
		needed = append(needed, kafka.Read)
	}
	if use.Write {
		needed = append(needed, kafka.Write)
	}
	asked := append(slices.Clone(needed), kafka.DescribeConfigs)
	if use.Create {
		asked = append(asked, kafka.Create)
	}
	access, err := e.access(ctx, use.Name, asked)
	if err != nil {
		return e.failure(ctx, name, err)
	}
	if !use.Write { // of an input's configuration, only the planner would like to know
		access.Lacking = without(access.Lacking, kafka.DescribeConfigs)
	}
	switch {
	case len(access.Lacking) > 0:
		return e.lacks(ctx, name, use.Name, access)
	case !access.Exists && !use.Create:
		return Check{name, Warning, "it does not exist", "Check its name, or create it. A declared stream waits for its topic."}
	case access.Untold:
		return Check{name, Warning, "it may be described, but these brokers do not say whether they allow " + kafka.JoinOperations(needed), ""}
	case !access.Exists:
		return Check{name, OK, "it does not exist yet; allowed: " + kafka.JoinOperations(append(needed, kafka.Create)), ""}
	}
	return Check{name, OK, "allowed: " + kafka.JoinOperations(needed), ""}
}

func (e *exam) access(ctx context.Context, topic string, operations []kafka.Operation) (access kafka.Access, err error) {
	err = e.step(ctx, func(ctx context.Context) (err error) {
		access, err = e.client.Access(ctx, topic, operations...)
		return err
	})
	return access, err
}

func without(operations []kafka.Operation, one kafka.Operation) []kafka.Operation {
	return slices.DeleteFunc(slices.Clone(operations), func(other kafka.Operation) bool { return other == one })
}

// lacks is only a warning if weir can do without the operations.
func (e *exam) lacks(ctx context.Context, name, topic string, access kafka.Access) Check {
	denied := e.client.Lacks(kafka.ACL{Resource: kafka.TopicResource, Name: topic, Operations: access.Lacking})
	denied.Hidden = access.Hidden
	c := e.failure(ctx, name, denied)
	if len(without(access.Lacking, kafka.DescribeConfigs)) == 0 {
		c.Result, c.Detail = Warning, c.Detail+", so weir assumes Kafka's default size limit and retention"
	}
	return c
}

// checkInternalTopics reports whether the scratch topic may be made.
func (e *exam) checkInternalTopics(ctx context.Context) bool {
	needed := kafka.TopicResource.InternalOperations()
	access, err := e.access(ctx, e.scratch, needed)
	if err == nil && access.Untold {
		// Deleting a topic that does not exist shows whether one that does could be.
		err = e.step(ctx, func(ctx context.Context) error { return e.client.Delete(ctx, e.scratch) })
	}
	c := e.allowed(internalTopics, kafka.TopicResource)
	switch {
	case err != nil:
		c = e.failure(ctx, internalTopics, err)
	case len(access.Lacking) > 0:
		c = e.lacks(ctx, internalTopics, e.scratch, access)
	case access.Untold:
		c.Detail = fmt.Sprintf("allowed on %s*: Create, Delete; the check of transactions tries Read and Write", e.Kafka.Prefix)
	}
	e.report(ctx, c)
	return c.Result != Failed
}

func (e *exam) allowed(name string, resource kafka.Resource) Check {
	return Check{name, OK, fmt.Sprintf("allowed on %s*: %s", e.Kafka.Prefix, kafka.JoinOperations(resource.InternalOperations())), ""}
}

// checkGroups reports whether offsets may be committed, and deleted again.
func (e *exam) checkGroups(ctx context.Context) bool {
	err := e.step(ctx, func(ctx context.Context) error {
		if err := e.client.ReachGroup(ctx, e.scratch); err != nil {
			return err
		}
		return e.client.DeleteGroup(ctx, e.scratch)
	})
	if err != nil {
		e.report(ctx, e.failure(ctx, groups, err))
	} else {
		e.report(ctx, e.allowed(groups, kafka.GroupResource))
	}
	return err == nil
}

// checkTransactionalIDs returns nil if there can be no transaction.
func (e *exam) checkTransactionalIDs(ctx context.Context) (producer *kafka.Producer) {
	err := e.step(ctx, func(ctx context.Context) (err error) {
		producer, err = e.client.Fence(ctx, e.scratch)
		return err
	})
	if err != nil {
		e.report(ctx, e.failure(ctx, transactionalIDs, err))
		return nil
	}
	e.report(ctx, e.allowed(transactionalIDs, kafka.TransactionResource))
	return producer
}
