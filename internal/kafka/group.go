package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	groupKind     = "weir"
	groupProtocol = "weir-1"
)

var (
	// ErrRejoin means that the group has moved on, or is about to.
	ErrRejoin = errors.New("the group is changing")
	// ErrReplaced means that another member has joined as the same instance.
	ErrReplaced error = kerr.FencedInstanceID
	// ErrSessionTimeout means that the brokers do not allow the session timeout.
	ErrSessionTimeout error = kerr.InvalidSessionTimeout
)

// Group is a static member of a group, in Kafka's classic protocol. Every member gets the same assignment.
// One goroutine may use it at a time.
type Group struct {
	// Client is the group's own, so that a heartbeat never queues behind anything.
	*Client
	name, instance string
	session        time.Duration

	member     string
	generation int32
	// established means that it has been a member, or has been replaced before it could be.
	established bool
}

// NewGroup does not connect. A member that is silent for the length of a session is put out of the group.
func NewGroup(o Options, name, instance string, session time.Duration) (*Group, error) {
	client, err := New(o)
	return &Group{Client: client, name: name, instance: instance, session: session}, err
}

// rebalanceTimeout is longer than a session. Were it shorter, Kafka would keep a silent static member, and renew its session.
func (g *Group) rebalanceTimeout() time.Duration { return g.session + time.Second }

// Describe says whether the group has members, and gives their assignment unless that is changing.
func (g *Group) Describe(ctx context.Context) (members bool, assignment []byte, err error) {
	err = g.retry(ctx, "look up group "+g.name, func() error {
		request := kmsg.NewPtrDescribeGroupsRequest()
		request.Groups = []string{g.name}
		response, err := request.RequestWith(ctx, g.raw)
		if err != nil {
			return err
		}
		for _, group := range response.Groups {
			if group.ErrorCode != kerr.GroupIDNotFound.Code {
				err = kerr.ErrorForCode(group.ErrorCode)
			}
			if members = len(group.Members) > 0; members {
				assignment = group.Members[0].MemberAssignment
			}
		}
		return err
	}, onGroup(Read, g.name))
	return members, assignment, err
}

// Join returns once the group has agreed on an assignment. It may call report several times, and must get
// something new from each. If this member leads, assign is given every member's report.
func (g *Group) Join(ctx context.Context, report func() []byte, assign func(reports [][]byte) []byte) (assignment []byte, err error) {
	err = g.retry(ctx, "join group "+g.name, func() error {
		for {
			joined, err := g.join(ctx, report())
			if err == nil {
				assignment, err = g.sync(ctx, joined, assign)
			}
			// The last request of a process that was killed can arrive after its successor's first.
			if err = g.interpret(err); errors.Is(err, ErrReplaced) && !g.established {
				g.established = true
			} else if !errors.Is(err, ErrRejoin) {
				g.established = g.established || err == nil
				return err
			}
		}
	}, onGroup(Read, g.name))
	return assignment, err
}

func (g *Group) interpret(err error) error {
	switch {
	case errors.Is(err, kerr.FencedInstanceID):
		g.member = ""
	case errors.Is(err, kerr.UnknownMemberID):
		g.member = ""
		return ErrRejoin
	case errors.Is(err, kerr.RebalanceInProgress), errors.Is(err, kerr.IllegalGeneration), errors.Is(err, kerr.MemberIDRequired):
		return ErrRejoin
	}
	return err
}

func (g *Group) join(ctx context.Context, report []byte) (*kmsg.JoinGroupResponse, error) {
	ctx, stop := g.waiting(ctx)
	defer stop()
	request := kmsg.NewPtrJoinGroupRequest()
	request.Group, request.MemberID, request.InstanceID, request.ProtocolType = g.name, g.member, &g.instance, groupKind
	request.SessionTimeoutMillis, request.RebalanceTimeoutMillis = int32(g.session.Milliseconds()), int32(g.rebalanceTimeout().Milliseconds())
	request.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: groupProtocol, Metadata: report}}
	response, err := request.RequestWith(ctx, g.raw)
	if err != nil {
		return nil, err
	}
	if response.ErrorCode == 0 || response.ErrorCode == kerr.MemberIDRequired.Code {
		g.member, g.generation = response.MemberID, response.Generation
	}
	return response, kerr.ErrorForCode(response.ErrorCode)
}

func (g *Group) sync(ctx context.Context, joined *kmsg.JoinGroupResponse, assign func([][]byte) []byte) ([]byte, error) {
	ctx, stop := g.waiting(ctx)
	defer stop()
	request := kmsg.NewPtrSyncGroupRequest()
	request.Group, request.MemberID, request.InstanceID, request.Generation = g.name, g.member, &g.instance, g.generation
	request.ProtocolType, request.Protocol = new(groupKind), new(groupProtocol)
	if joined.LeaderID == g.member && !joined.SkipAssignment {
		var reports [][]byte
		for _, m := range joined.Members {
			reports = append(reports, m.ProtocolMetadata)
		}
		assignment := assign(reports)
		for _, m := range joined.Members {
			request.GroupAssignment = append(request.GroupAssignment, kmsg.SyncGroupRequestGroupAssignment{MemberID: m.MemberID, MemberAssignment: assignment})
		}
	}
	response, err := request.RequestWith(ctx, g.raw)
	if err != nil {
		return nil, err
	}
	return response.MemberAssignment, kerr.ErrorForCode(response.ErrorCode)
}

// waiting bounds a request that waits for the other members, and sends heartbeats meanwhile.
// Without them, the embedded broker would time out those who wait together with the one that they wait for.
func (g *Group) waiting(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithTimeout(ctx, g.rebalanceTimeout()+connectTimeout)
	var beating sync.WaitGroup
	if request := g.heartbeat(); g.member != "" {
		beating.Go(func() {
			for Sleep(ctx, g.session/4) {
				_, _ = request.RequestWith(ctx, g.raw) // the request that waits gets any news
			}
		})
	}
	return ctx, func() {
		cancel()
		beating.Wait()
	}
}

func (g *Group) heartbeat() *kmsg.HeartbeatRequest {
	request := kmsg.NewPtrHeartbeatRequest()
	request.Group, request.MemberID, request.InstanceID, request.Generation = g.name, g.member, &g.instance, g.generation
	return request
}

// Heartbeat is nil if the last assignment still stands.
func (g *Group) Heartbeat(ctx context.Context) error {
	return g.interpret(g.retry(ctx, "reach the coordinator of group "+g.name, func() error {
		ctx, cancel := context.WithTimeout(ctx, g.session/2)
		defer cancel()
		response, err := g.heartbeat().RequestWith(ctx, g.raw)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(response.ErrorCode)
	}, onGroup(Read, g.name)))
}

// Leave spares the others the wait for this member's session to end. It tries once.
func (g *Group) Leave(ctx context.Context) error {
	request := kmsg.NewPtrLeaveGroupRequest()
	request.Group, request.MemberID = g.name, g.member
	request.Members = []kmsg.LeaveGroupRequestMember{{MemberID: g.member, InstanceID: &g.instance}}
	response, err := request.RequestWith(ctx, g.raw)
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil {
		return fmt.Errorf("cannot leave group %s: %w", g.name, g.explain(err, onGroup(Read, g.name)))
	}
	return nil
}
