//go:build unix

package integration

import (
	wire "encoding/binary"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// proxy stands between weir and the brokers, and gives its own addresses for theirs.
type proxy struct {
	mu        sync.Mutex
	listeners map[string]net.Listener // by the broker's address
	open      map[net.Conn]bool
	faults    faults
	closed    bool
}

type faults struct {
	// down closes connections at their next request or answer.
	down bool
	// loseCommit and loseCommitAnswer each close the connection of one commit.
	loseCommit, loseCommitAnswer bool
	// commitsLeft, if set, is how many commits are answered before the network goes down.
	commitsLeft int
	// Partition 1 of the topic with this id is answered with an error.
	cutOff [16]byte
}

// throughProxy routes every weir that is started afterwards through a proxy.
func (w *world) throughProxy() *proxy {
	p := &proxy{listeners: map[string]net.Listener{}, open: map[net.Conn]bool{}}
	var route []string
	for _, broker := range w.brokers {
		route = append(route, p.front(broker).String())
	}
	w.route = strings.Join(route, ",")
	w.t.Cleanup(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.closed = true
		for _, l := range p.listeners {
			_ = l.Close()
		}
		for c := range p.open {
			_ = c.Close()
		}
	})
	return p
}

func (p *proxy) set(f faults) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults = f
}

// front returns the address that leads to a broker.
func (p *proxy) front(broker string) *net.TCPAddr {
	p.mu.Lock()
	defer p.mu.Unlock()
	l := p.listeners[broker]
	if l == nil && p.closed {
		return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}
	} else if l == nil {
		var err error
		if l, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			panic(err)
		}
		p.listeners[broker] = l
		go func() {
			for client, err := l.Accept(); err == nil; client, err = l.Accept() {
				go p.relay(client, broker)
			}
		}()
	}
	return l.Addr().(*net.TCPAddr)
}

// relay takes one request at a time, as a broker does.
func (p *proxy) relay(client net.Conn, address string) {
	defer p.track(client)()
	broker, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer p.track(broker)()
	for {
		request, err := readFrame(client)
		if err != nil {
			return
		}
		key, version := kmsg.Key(wire.BigEndian.Uint16(request)), int16(wire.BigEndian.Uint16(request[2:]))
		if p.loses(key, &p.faults.loseCommit) || writeFrame(broker, request) != nil {
			return
		}
		answer, err := readFrame(broker)
		if err != nil || p.loses(key, &p.faults.loseCommitAnswer) || writeFrame(client, p.edit(key, version, answer)) != nil {
			return
		}
		if key == kmsg.EndTxn {
			p.countCommit()
		}
	}
}

func (p *proxy) countCommit() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.faults.commitsLeft--; p.faults.commitsLeft == 0 {
		p.faults.down = true
	}
}

func (p *proxy) track(c net.Conn) (release func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open[c] = true
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.open, c)
		_ = c.Close()
	}
}

func (p *proxy) loses(key kmsg.Key, commit *bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if key == kmsg.EndTxn && *commit {
		*commit = false
		return true
	}
	return p.faults.down
}

func (p *proxy) edit(key kmsg.Key, version int16, answer []byte) []byte {
	if key != kmsg.Metadata && key != kmsg.FindCoordinator && key != kmsg.Fetch {
		return answer
	}
	response, header := key.Response(), 4
	if response.SetVersion(version); response.IsFlexible() {
		header++ // an empty list of tags
	}
	if err := response.ReadFrom(answer[header:]); err != nil {
		panic(err)
	}
	switch r := response.(type) {
	case *kmsg.MetadataResponse:
		for i := range r.Brokers {
			p.redirect(&r.Brokers[i].Host, &r.Brokers[i].Port)
		}
	case *kmsg.FindCoordinatorResponse:
		p.redirect(&r.Host, &r.Port)
		for i := range r.Coordinators {
			p.redirect(&r.Coordinators[i].Host, &r.Coordinators[i].Port)
		}
	case *kmsg.FetchResponse:
		p.cutOff(r)
	}
	return response.AppendTo(answer[:header:header])
}

func (p *proxy) redirect(host *string, port *int32) {
	if *port > 0 {
		front := p.front(net.JoinHostPort(*host, strconv.Itoa(int(*port))))
		*host, *port = front.IP.String(), int32(front.Port)
	}
}

func (p *proxy) cutOff(r *kmsg.FetchResponse) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, topic := range r.Topics {
		for i, partition := range topic.Partitions {
			if topic.TopicID == p.faults.cutOff && partition.Partition == 1 {
				topic.Partitions[i] = kmsg.FetchResponseTopicPartition{Partition: 1, ErrorCode: kerr.KafkaStorageError.Code, PreferredReadReplica: -1}
			}
		}
	}
}

func readFrame(from io.Reader) ([]byte, error) {
	var size uint32
	if err := wire.Read(from, wire.BigEndian, &size); err != nil {
		return nil, err
	}
	frame := make([]byte, size)
	_, err := io.ReadFull(from, frame)
	return frame, err
}

func writeFrame(to io.Writer, frame []byte) error {
	_, err := to.Write(append(wire.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...))
	return err
}
