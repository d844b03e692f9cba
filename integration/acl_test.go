//go:build unix

package integration

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/api"
)

const (
	lacks     = "lacks the ACL "
	dropChain = "DROP QUERY $minutes; DROP QUERY $stats;"
)

func (s *secured) leavesOnly(topics ...string) {
	s.t.Helper()
	want := strings.Fields(s.expand(strings.Join(topics, " ")))
	s.await("the other topics have gone", func() bool { return slices.Equal(s.topics().Names(), want) })
}

func TestLeastACLsSufficeForARun(t *testing.T) {
	s := newSecured(t).asNewUser()
	s.allow(leastACLs(t)...)
	s.create("$clicks", 2)
	s.feed(3500)
	s.doctor("-e", chainScript).exits(0).mentions("ok       topic $minutes", "ok       transactions", "ok       clock")
	s.leavesOnly("$clicks")

	s.finish(chainScript).says(s.allUsed("$stats")).neverSaid(lacks)
	s.holdsChain()
	s.produce(s.record("$clicks", 0, "not JSON"))
	s.catchUp(chainScript, "--reset").neverSaid(lacks)
	if letters := s.rows("@.dead-letter.$stats"); len(letters) != 1 {
		t.Errorf("the dead letters are %q", letters)
	}
	// Another spelling of the name may not be described.
	s.finish("SELECT COUNT(*) AS n FROM "+strings.ToUpper(s.expand("$clicks")), "--output", "json").mentions(`{"n":3500}`)
	s.run(dropChain).neverSaid(lacks)
	s.leavesOnly("$clicks", "$minutes", "$stats")
}

func TestLeastACLsSufficeForServers(t *testing.T) {
	s := newSecured(t).asNewUser()
	s.allow(leastACLs(t)...)
	s.create("$clicks", 2)
	s.feed(3500)
	a, b := s.another(), s.another()
	a.submit("SET topology = 'shuffle';" + chainScript)
	a.shares(2)
	b.runsChain()
	a.await("what has been read of the shuffle is deleted", func() bool {
		starts, _ := s.admin.ListStartOffsets(s.context(), s.expand("@.shuffle.$stats"))
		start, _ := starts.Lookup(s.expand("@.shuffle.$stats"), 0)
		return start.Offset > 0
	})
	a.ask("reset", "$stats", "$minutes").exits(0)
	a.becomes("$minutes", api.Running)
	b.ask("drop", "$minutes", "$stats").exits(0)
	a.await("the queries have gone", func() bool { return len(a.ask("list", "--output", "json").exits(0).printed()) == 0 })
	a.stop().neverSaid(lacks)
	b.stop().neverSaid(lacks)
}

// Each of the manual's ACLs is needed, except DescribeConfigs, and both a run and weir doctor name it.
func TestEachMissingACLIsNamed(t *testing.T) {
	t.Parallel()
	for _, missing := range leastACLs(t) {
		t.Run(missing.String(), func(t *testing.T) {
			s := newSecured(t).asNewUser()
			s.allow(slices.DeleteFunc(leastACLs(t), func(g grant) bool { return g == missing })...)
			s.create("$clicks", 1)
			s.feed(500)
			optional, status := missing.operation == "DescribeConfigs", 1
			if optional {
				status = 0
			}
			doctor := s.doctor("-e", chainScript).exits(status).mentions(s.principal + " " + lacks + missing.operation)
			if got := regexp.MustCompile(`(?m)^(failed|warning) `).FindAllString(doctor.stdout.String(), -1); len(got) != 1 {
				t.Errorf("want one finding:\n%s", doctor.stdout.String())
			}
			s.leavesOnly("$clicks")

			p := s.start(chainScript, "--until", "end", "--set", "shards=1")
			if missing.operation == "Delete" {
				p.exits(0)
				p = s.start(dropChain)
			}
			p.exits(status).mentions(s.principal + " " + lacks + missing.String()).neverSaid("retrying")
			if optional {
				s.holdsChain()
				return
			}
			command := "--" + missing.resource + " " + missing.name
			if missing.prefixed {
				command += " --resource-pattern-type prefixed"
			}
			for _, said := range []*process{doctor, p} {
				said.mentions("--allow-principal "+s.principal, "--operation "+missing.operation, command+"\n")
			}
		})
	}
}

func TestServedQueryGoesOnOnceItsACLIsBack(t *testing.T) {
	s := newSecured(t).asNewUser()
	serve := []string{"serve", "--listen", "127.0.0.1:0", "--brokers", s.route, "--cluster", s.cluster, "--state-dir", s.stateDir}
	s.weir("", serve...).exits(1).mentions(lacks, "--topic @. --resource-pattern-type prefixed")
	group := grant{"Read", "group", "@.", true}
	s.allow(slices.DeleteFunc(leastACLs(t), func(g grant) bool { return g == group || g.resource == "group" })...)
	s.weir("", serve...).exits(1).mentions(lacks + "Read on group @.servers")
	s.allow(group)

	server := s.servedChain()
	for _, g := range []grant{{"Read", "topic", "$clicks", false}, {"Write", "topic", "$stats", false}, {"Write", "transactional-id", "@.", true}} {
		s.revoke(g)
		s.feed(500)
		server.await("the status names "+g.String(), func() bool { return strings.Contains(server.status("$stats").WaitingFor, s.expand(lacks+g.String())) })
		s.allow(g)
		server.runsChain()
	}
	server.offer(copyScript).exits(1).mentions(lacks + "Write on topic $copy")
	server.lists("$minutes", "$stats")
}

func TestReadOnATopicIsEnoughToQueryIt(t *testing.T) {
	s := newSecured(t).asNewUser()
	s.allow(grant{"Read", "topic", "$clicks", false})
	s.create("$clicks", 1)
	s.feed(20)
	s.finish("SELECT COUNT(*) AS n FROM $clicks").mentions(`{"n":20}`, "$clicks is read as if no query wrote it")
	s.weir("SELECT * FROM $other;", "shell", "--brokers", s.route).exits(1).
		mentions(lacks + "Read on topic $other, so the brokers do not say whether it exists\nGrant it").neverSaid("Declare")
}

// The principal of a certificate, as weir gives it, must be the one that Kafka's own tool takes.
func TestCommandThatADenialGivesGrantsIt(t *testing.T) {
	s := newSecured(t)
	s.through("MTLS", "User:CN=weir", s.file("MTLS.properties"))
	s.create("$clicks", 1)
	s.feed(1)
	tail := []string{"tail", "$clicks", "--until", "end"}
	_, command, _ := strings.Cut(s.weir("", tail...).exits(1).mentions(lacks+"Read on topic $clicks").stderr.String(), "Grant it with: ")
	asAdmin := strings.Replace(command, "kafka-acls --bootstrap-server "+s.route+" --command-config admin.properties", `"$0" tool acls`, 1)
	s.launch(exec.Command("sh", "-c", asAdmin, s.script().Path)).exits(0)
	s.awaitACLs(1)
	s.weir("", tail...).exits(0).mentions(s.clicks[0].word)
	s.weir(`{"n":1}`, "produce", "$clicks").exits(1).mentions(lacks + "Write on topic $clicks")
}
