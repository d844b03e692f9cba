//go:build unix

package integration

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// secured is a world on the listeners that scripts/kafka.sh secures. The test's own clients stay super users.
type secured struct {
	*world
	dir       string // of certificates
	principal string
	granted   []grant
}

func newSecured(t *testing.T) *secured {
	dir := os.Getenv("WEIR_TEST_SECURED")
	if dir == "" && os.Getenv("WEIR_TEST_BROKERS") != "" && os.Getenv("WEIR_TEST_REQUIRE") != "" {
		t.Fatal("this Kafka has no secured listeners")
	} else if dir == "" {
		t.Skip("needs Apache Kafka with secured listeners: make test-kafka")
	}
	return &secured{world: newWorld(t), dir: dir}
}

func (s *secured) file(name string) string {
	s.t.Helper()
	text, err := os.ReadFile(filepath.Join(s.dir, name))
	must(s.t, err)
	return string(text)
}

// through sends weir to a listener. In the properties, DIR is where the certificates are, and PASSWORD that of the user weir.
func (s *secured) through(listener, principal, properties string) {
	s.t.Helper()
	s.route = regexp.MustCompile(`bootstrap.servers=(.*)`).FindStringSubmatch(s.file(listener + ".properties"))[1]
	s.principal, s.properties = principal, filepath.Join(s.t.TempDir(), "client.properties")
	properties = strings.NewReplacer("DIR", s.dir, "PASSWORD", s.file("password")).Replace(properties)
	must(s.t, os.WriteFile(s.properties, []byte(properties), 0o600))
}

// asNewUser makes weir log in as a user that no other test has, and that has no ACL yet.
func (s *secured) asNewUser() *secured {
	s.t.Helper()
	user, password := s.cluster, rand.Text()
	altered, err := s.admin.AlterUserSCRAMs(s.context(), nil, []kadm.UpsertSCRAM{{User: user, Mechanism: kadm.ScramSha256, Iterations: 4096, Password: password}})
	must(s.t, err)
	must(s.t, altered.Error())
	s.through("SASL", "User:"+user, fmt.Sprintf("security.protocol=SASL_PLAINTEXT\nsasl.mechanism=SCRAM-SHA-256\nsasl.username=%s\nsasl.password=%s\n", user, password))
	client, err := kgo.NewClient(kgo.SeedBrokers(s.route), kgo.SASL(scram.Auth{User: user, Pass: password}.AsSha256Mechanism()))
	must(s.t, err)
	defer client.Close()
	s.persist(client.Ping)
	return s
}

// grant is one ACL, in the words of kafka-acls.
type grant struct {
	operation, resource, name string
	prefixed                  bool
}

func (g grant) String() string { return fmt.Sprintf("%s on %s %s", g.operation, g.resource, g.name) }

// leastACLs are those of the manual, for chainScript.
func leastACLs(t *testing.T) (all []grant) {
	page, err := os.ReadFile("../docs/access.md")
	must(t, err)
	for _, line := range regexp.MustCompile(`(?m)^allow (--resource-pattern-type prefixed )?--(\S+) (\S+)(.*)`).FindAllStringSubmatch(string(page), -1) {
		name := "$" + line[3]
		if line[3] == "weir." {
			name = "@."
		}
		for pair := range slices.Chunk(strings.Fields(line[4]), 2) {
			all = append(all, grant{pair[1], line[2], name, line[1] != ""})
		}
	}
	if len(all) == 0 {
		t.Fatal("the manual lists no ACLs")
	}
	return all
}

func (s *secured) creation(g grant) (c kmsg.CreateACLsRequestCreation) {
	c.Principal, c.Host, c.PermissionType = s.principal, "*", kmsg.ACLPermissionTypeAllow
	if c.ResourceName, c.ResourcePatternType = s.expand(g.name), kmsg.ACLResourcePatternTypeLiteral; g.prefixed {
		c.ResourcePatternType = kmsg.ACLResourcePatternTypePrefixed
	}
	must(s.t, c.ResourceType.UnmarshalText([]byte(g.resource)))
	must(s.t, c.Operation.UnmarshalText([]byte(g.operation)))
	return c
}

func (s *secured) allow(grants ...grant) {
	s.t.Helper()
	request := kmsg.NewPtrCreateACLsRequest()
	for _, g := range grants {
		request.Creations = append(request.Creations, s.creation(g))
	}
	response, err := request.RequestWith(s.context(), s.producer)
	must(s.t, err)
	for _, result := range response.Results {
		must(s.t, kerr.ErrorForCode(result.ErrorCode))
	}
	s.granted = append(s.granted, grants...)
	s.awaitACLs(len(s.granted))
}

func (s *secured) revoke(g grant) {
	s.t.Helper()
	c, request := s.creation(g), kmsg.NewPtrDeleteACLsRequest()
	request.Filters = []kmsg.DeleteACLsRequestFilter{{
		ResourceType: c.ResourceType, ResourceName: &c.ResourceName, ResourcePatternType: c.ResourcePatternType,
		Principal: &c.Principal, Operation: c.Operation, PermissionType: c.PermissionType,
	}}
	_, err := request.RequestWith(s.context(), s.producer)
	must(s.t, err)
	s.granted = slices.DeleteFunc(s.granted, func(other grant) bool { return other == g })
	s.awaitACLs(len(s.granted))
}

// awaitACLs waits until every broker has that many for the principal and the test's names.
func (s *secured) awaitACLs(want int) {
	s.t.Helper()
	request := kmsg.NewPtrDescribeACLsRequest()
	request.ResourceType, request.ResourcePatternType, request.Principal = kmsg.ACLResourceTypeAny, kmsg.ACLResourcePatternTypeAny, &s.principal
	request.Operation, request.PermissionType = kmsg.ACLOperationAny, kmsg.ACLPermissionTypeAny
	for node := range s.brokers {
		s.persist(func(ctx context.Context) error {
			response, err := request.RequestWith(ctx, s.producer.Broker(node+1))
			if err != nil {
				return err
			}
			got := 0
			for _, r := range response.Resources {
				if strings.Contains(r.ResourceName, s.cluster) {
					got += len(r.ACLs)
				}
			}
			if got != want {
				return fmt.Errorf("broker %d has %d ACLs, want %d", node+1, got, want)
			}
			return nil
		})
	}
}

func (w *world) doctor(args ...string) *process {
	w.t.Helper()
	return w.weir("", append([]string{"doctor", "--brokers", w.route, "--cluster", w.cluster}, args...)...)
}
