package engine

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/entry"
)

// peerPatience is how long another server has to answer, beyond what the question itself may take.
const peerPatience = 2 * time.Second

// peers has a client for each of the other servers.
type peers struct {
	options api.ClientOptions
	mu      sync.Mutex
	clients map[[2]string]*api.Client // by id and URL
}

// open returns the server's own URL, as the others are to call it.
func (p *peers) open(config entry.ServerConfig, test testHooks) (advertised string, err error) {
	p.options = api.ClientOptions{Token: config.Token, Roots: config.Roots, Dial: test.dialPeer}
	if p.clients = map[[2]string]*api.Client{}; config.Advertise == "" {
		return "", nil
	}
	if advertised, err = api.CheckAdvertised(config.Advertise); err != nil {
		return "", invalidf("--advertise: %v", err)
	}
	return advertised, nil
}

func (p *peers) client(s seat) (*api.Client, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key, options := [2]string{s.ID, s.URL}, p.options
	if s.URL == "" {
		return nil, errors.New("it has no address that others can reach; start it with --advertise URL")
	} else if p.clients[key] == nil {
		options.Server, options.Node = s.URL, s.ID
		client, err := api.NewClient(options)
		if err != nil {
			return nil, err
		}
		p.clients[key] = client
	}
	return p.clients[key], nil
}

// keep closes the clients of all other servers than these.
func (p *peers) keep(seats []seat) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key, client := range p.clients {
		if !slices.ContainsFunc(seats, func(s seat) bool { return key == [2]string{s.ID, s.URL} }) {
			client.Close()
			delete(p.clients, key)
		}
	}
}

// informant is a server, this or another.
type informant interface {
	Report(ctx context.Context, query string) (api.Report, error)
	Samples(ctx context.Context, name string) ([]api.Sample, error)
	Inspect(ctx context.Context, name string, options api.InspectOptions) (api.Inspection, error)
}

type self struct{ backend }

func (s self) Samples(_ context.Context, name string) ([]api.Sample, error) {
	return s.backend.Samples(name)
}

// reply is one server's. If silent is set, the error is that it gave none.
type reply[T any] struct {
	seat
	value  T
	err    error
	silent bool
}

// ask puts a question to some servers at once. The others have patience to answer in.
func ask[T any](ctx context.Context, s *server, seats []seat, patience time.Duration, question func(context.Context, informant) (T, error)) []reply[T] {
	replies := make([]reply[T], len(seats))
	var asking sync.WaitGroup
	for i, to := range seats {
		r := &replies[i]
		if r.seat = to; to.ID == s.cluster.id {
			continue
		}
		asking.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, patience)
			defer cancel()
			client, err := s.cluster.peers.client(to)
			if err == nil {
				r.value, err = question(ctx, client)
			}
			r.silent, r.err = silence(to, err)
		})
	}
	if i := slices.IndexFunc(seats, func(to seat) bool { return to.ID == s.cluster.id }); i >= 0 {
		replies[i].value, replies[i].err = question(ctx, self{backend{s}})
	}
	asking.Wait()
	return replies
}

// silence rewords an error for those who did not make the call, unless it is the server's answer to the question.
func silence(to seat, err error) (silent bool, _ error) {
	refusal, answered := errors.AsType[*api.Error](err)
	cause := fmt.Sprint(err)
	switch failed, _ := errors.AsType[*net.OpError](err); {
	case err == nil, answered && (refusal.Code == api.Invalid || refusal.Code == api.Internal):
		return false, err
	case answered && refusal.Code == api.Unauthorized:
		cause = "it refuses this server's token, and all must have the same"
	case errors.Is(err, context.DeadlineExceeded):
		cause = "nothing came in time"
	case failed != nil:
		cause = failed.Err.Error()
	}
	return true, fmt.Errorf("%s does not answer (%s)", to, cause)
}

func (s seat) String() string {
	if s.URL == "" {
		return "server " + s.ID
	}
	return "server " + s.ID + " at " + s.URL
}
