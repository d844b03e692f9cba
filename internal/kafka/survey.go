package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// These requests ask about a cluster, and change nothing in it.

// Broker is one broker, as the cluster advertises it.
type Broker struct {
	ID      int32
	Address string
}

// Brokers lists the cluster's brokers, by id.
func (c *Client) Brokers(ctx context.Context) (brokers []Broker, err error) {
	err = c.retry(ctx, "list the brokers", func() error {
		request := kmsg.NewPtrMetadataRequest()
		request.Topics = []kmsg.MetadataRequestTopic{}
		response, err := request.RequestWith(ctx, c.raw)
		if err != nil {
			return err
		}
		for _, b := range response.Brokers {
			brokers = append(brokers, Broker{b.NodeID, net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port)))})
		}
		return nil
	})
	slices.SortFunc(brokers, func(a, b Broker) int { return cmp.Compare(a.ID, b.ID) })
	return brokers, err
}

// Version guesses a broker's release from the requests that it takes, and says whether it has transactions and topic ids. It tries once.
func (c *Client) Version(ctx context.Context, broker int32) (release string, supported bool, err error) {
	const metadataWithTopicIDs = 10
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName, request.ClientSoftwareVersion = "weir", "1"
	response, err := request.RequestWith(ctx, c.raw.Broker(int(broker)))
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil {
		return "", false, err
	}
	versions := kversion.FromApiVersionsResponse(response)
	metadata, _ := versions.LookupMaxKeyVersion(kmsg.Metadata.Int16())
	return versions.VersionGuess(), metadata >= metadataWithTopicIDs && versions.HasKey(kmsg.EndTxn.Int16()), nil
}

// BrokerSetting reads one of a broker's settings. It is empty if that cannot be done: few principals may.
func (c *Client) BrokerSetting(ctx context.Context, broker int32, name string) string {
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{
		{ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: fmt.Sprint(broker), ConfigNames: []string{name}},
	}
	response, err := request.RequestWith(ctx, c.raw)
	if err != nil {
		return ""
	}
	for _, r := range response.Resources {
		for _, config := range r.Configs {
			if config.Name == name && config.Value != nil {
				return *config.Value
			}
		}
	}
	return ""
}

// Access is what the client may do with a topic.
type Access struct {
	// Exists is also false if the client may not know.
	Exists bool
	// Hidden means that it may not even describe the topic, and Untold that the brokers do not list what they allow.
	Hidden, Untold bool
	// Lacking are those of the operations asked about that it may not do.
	Lacking []Operation
}

// Access asks which operations are allowed on a topic, which need not exist. Create is asked about only if it does not.
func (c *Client) Access(ctx context.Context, name string, operations ...Operation) (access Access, err error) {
	var allowed int32
	err = c.retry(ctx, "look up topic "+name, func() error {
		request := kmsg.NewPtrMetadataRequest()
		request.Topics, request.IncludeTopicAuthorizedOperations = []kmsg.MetadataRequestTopic{{Topic: &name}}, true
		response, err := request.RequestWith(ctx, c.raw)
		if err != nil {
			return err
		} else if len(response.Topics) != 1 {
			return errIncomplete
		}
		switch t := response.Topics[0]; t.ErrorCode {
		case kerr.TopicAuthorizationFailed.Code:
			access.Hidden = true
		case 0, kerr.UnknownTopicOrPartition.Code:
			allowed, access.Exists = t.AuthorizedOperations, t.ErrorCode == 0
			// An answer implies Describe, so a list without it is no list.
			access.Untold = allowed == math.MinInt32 || allowed&(1<<kmsg.ACLOperationDescribe) == 0
		default:
			return kerr.ErrorForCode(t.ErrorCode)
		}
		return nil
	})
	for _, operation := range operations {
		if err != nil {
			break
		}
		lacking := false
		if operation != Create {
			var bit kmsg.ACLOperation
			bit, err = kmsg.ParseACLOperation(string(operation))
			lacking = !access.Untold && allowed&(1<<bit) == 0
		} else if !access.Exists { // an ACL on the cluster allows it too, which the list does not show
			if err = c.rehearseCreate(ctx, name); IsDenied(err) {
				lacking, err = true, nil
			}
		}
		if lacking {
			access.Lacking = append(access.Lacking, operation)
		}
	}
	return access, err
}

func (c *Client) rehearseCreate(ctx context.Context, name string) error {
	return c.retry(ctx, "create topic "+name, func() error {
		request := kmsg.NewPtrCreateTopicsRequest()
		request.ValidateOnly, request.Topics = true, []kmsg.CreateTopicsRequestTopic{{Topic: name, NumPartitions: 1, ReplicationFactor: -1}}
		response, err := request.RequestWith(ctx, c.raw)
		if err != nil {
			return err
		}
		for _, t := range response.Topics {
			if t.ErrorCode != kerr.TopicAlreadyExists.Code {
				err = answer(t.ErrorCode, t.ErrorMessage)
			}
		}
		return err
	}, onTopic(Create, name))
}

// ReachGroup sends a group's coordinator a heartbeat from nobody, which needs the same ACL as joining does.
func (c *Client) ReachGroup(ctx context.Context, group string) error {
	return c.retry(ctx, "reach the coordinator of group "+group, func() error {
		request := kmsg.NewPtrHeartbeatRequest()
		request.Group, request.MemberID = group, "nobody"
		response, err := request.RequestWith(ctx, c.raw)
		if err == nil {
			err = kerr.ErrorForCode(response.ErrorCode)
		}
		if errors.Is(err, kerr.UnknownMemberID) || errors.Is(err, kerr.GroupIDNotFound) {
			return nil
		}
		return err
	}, onGroup(Read, group))
}
