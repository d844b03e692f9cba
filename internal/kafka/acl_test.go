package kafka

import (
	"context"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/internal/record"
)

// An ACL can be revoked between any two requests, so each must name its own.
func TestEveryDeniedRequestNamesItsACL(t *testing.T) {
	const topic, group, id = "clicks", "w.group.q", "w.transaction.q"
	noTopic, noGroup, noID := kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.TransactionalIDAuthorizationFailed
	everything := func(ctx context.Context, c *Client) (err error) {
		g, err := NewGroup(c.options, "w.servers", "a", 10*time.Second)
		if err != nil {
			return err
		}
		defer g.Close()
		var found Topic
		var p *Producer
		for _, step := range []func(){
			func() { found, err = c.Ensure(ctx, topic, 1, nil) },
			func() { _, err = c.Starts(ctx, found) },
			func() { p, err = c.Fence(ctx, id) },
			func() { _, err = p.SendOne(ctx, Address{Topic: topic}, 1, nil, []byte("v")) },
			func() { err = p.SendOffsets(ctx, group, map[string][]int64{topic: {0}}) },
			func() { err = p.Commit(ctx) },
			func() {
				err = c.Scan(ctx, found, []int64{0}, []int64{1}, Committed, func(int, *record.List) error { return nil })
			},
			func() { _, _, err = g.Describe(ctx) },
			func() { _, err = g.Join(ctx, func() []byte { return nil }, func([][]byte) []byte { return nil }) },
			func() { err = g.Heartbeat(ctx) },
			func() { err = g.Leave(ctx) },
			func() { err = c.Trim(ctx, topic, map[int]int64{0: 1}) },
			func() { err = c.DeleteGroup(ctx, group) },
			func() { err = c.Delete(ctx, topic) },
			func() { _, err = c.Producer(ctx) },
		} {
			if step(); err != nil {
				break
			}
		}
		return err
	}
	idempotent := func(r kmsg.Request) bool { return r.(*kmsg.InitProducerIDRequest).TransactionalID == nil }
	for _, c := range []struct {
		key   kmsg.Key
		fault kfake.Fault
		want  string
	}{
		{kmsg.Metadata, kfake.Fault{Err: noTopic, Topic: topic}, "Describe on topic clicks"},
		{kmsg.CreateTopics, kfake.Fault{Err: noTopic}, "Create on topic clicks"},
		{kmsg.ListOffsets, kfake.Fault{Err: noTopic}, "Describe on topic clicks"},
		{kmsg.FindCoordinator, kfake.Fault{Err: noID, TxnID: id}, "Write on transactional-id " + id},
		{kmsg.InitProducerID, kfake.Fault{Err: noID}, "Write on transactional-id " + id},
		{kmsg.AddPartitionsToTxn, kfake.Fault{Err: noTopic}, "Write on topic clicks"},
		{kmsg.AddPartitionsToTxn, kfake.Fault{Err: noID}, "Write on transactional-id " + id},
		{kmsg.Produce, kfake.Fault{Err: noTopic}, "Write on topic clicks"},
		{kmsg.Produce, kfake.Fault{Err: noID}, "Write on transactional-id " + id},
		{kmsg.AddOffsetsToTxn, kfake.Fault{Err: noGroup}, "Read on group " + group},
		{kmsg.FindCoordinator, kfake.Fault{Err: noGroup, Group: group}, "Read on group " + group},
		{kmsg.TxnOffsetCommit, kfake.Fault{Err: noGroup}, "Read on group " + group},
		{kmsg.TxnOffsetCommit, kfake.Fault{Err: noTopic}, "Read on topic clicks"},
		{kmsg.TxnOffsetCommit, kfake.Fault{Err: noID}, "Write on transactional-id " + id},
		{kmsg.EndTxn, kfake.Fault{Err: noID}, "Write on transactional-id " + id},
		{kmsg.Fetch, kfake.Fault{Err: noTopic}, "Read on topic clicks"},
		{kmsg.FindCoordinator, kfake.Fault{Err: noGroup, Group: "w.servers"}, "Read on group w.servers"},
		{kmsg.DescribeGroups, kfake.Fault{Err: noGroup}, "Read on group w.servers"},
		{kmsg.JoinGroup, kfake.Fault{Err: noGroup}, "Read on group w.servers"},
		{kmsg.SyncGroup, kfake.Fault{Err: noGroup}, "Read on group w.servers"},
		{kmsg.Heartbeat, kfake.Fault{Err: noGroup}, "Read on group w.servers"},
		{kmsg.LeaveGroup, kfake.Fault{Err: noGroup, TopLevel: true}, "Read on group w.servers"},
		{kmsg.DeleteRecords, kfake.Fault{Err: noTopic}, "Delete on topic clicks"},
		{kmsg.DeleteGroups, kfake.Fault{Err: noGroup}, "Delete on group " + group},
		{kmsg.DeleteTopics, kfake.Fault{Err: noTopic}, "Delete on topic clicks"},
		{kmsg.InitProducerID, kfake.Fault{Err: kerr.ClusterAuthorizationFailed, When: idempotent}, "Write on topic w.*"},
	} {
		t.Run(c.key.Name()+" "+c.want, func(t *testing.T) {
			cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
			if err != nil {
				t.Fatal(err)
			}
			defer cluster.Close()
			c.fault.Keys, c.fault.Count = []kmsg.Key{c.key}, -1
			cluster.Fault(c.fault)
			client, err := New(Options{Brokers: cluster.ListenAddrs(), Prefix: "w."})
			if err != nil {
				t.Fatal(err)
			}
			defer client.Close()
			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
			defer cancel()
			err = everything(ctx, client)
			if !IsDenied(err) || !strings.Contains(err.Error(), "User:ANONYMOUS lacks the ACL "+c.want+"\nGrant it with: kafka-acls ") {
				t.Fatalf("got %v", err)
			}
			if got, want := strings.HasSuffix(err.Error(), " w. --resource-pattern-type prefixed"), strings.Contains(c.want, " w."); got != want {
				t.Errorf("prefixed is %v in %v", got, err)
			}
		})
	}
}

func TestShellReadsAQuotedWordAsItWas(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("needs sh")
	}
	for _, word := range []string{"", "weir.", `User:CN=O'Hara\, Inc.,OU=a b`, "a$HOME", "a;b", "a*b", "é"} {
		if got, err := exec.Command("sh", "-c", "printf '[%s]' "+shellWord(word)).Output(); err != nil || string(got) != "["+word+"]" {
			t.Errorf("%q is read as %s, %v", word, got, err)
		}
	}
}
