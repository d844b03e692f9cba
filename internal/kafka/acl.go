package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
)

// Operation is what an ACL allows, as kafka-acls spells it.
type Operation string

// The operations that weir uses. Read, Write and Delete each include Describe.
const (
	Read            Operation = "Read"
	Write           Operation = "Write"
	Create          Operation = "Create"
	Delete          Operation = "Delete"
	Describe        Operation = "Describe"
	DescribeConfigs Operation = "DescribeConfigs"
)

// Resource is what an ACL is for, as the flags of kafka-acls spell it.
type Resource string

// The kinds of resource that weir uses.
const (
	TopicResource       Resource = "topic"
	GroupResource       Resource = "group"
	TransactionResource Resource = "transactional-id"
)

// InternalOperations is all that weir does with the names that start with its cluster's.
func (r Resource) InternalOperations() []Operation {
	switch r {
	case TopicResource:
		return []Operation{Read, Write, Create, Delete, DescribeConfigs}
	case GroupResource:
		return []Operation{Read, Delete}
	}
	return []Operation{Write}
}

func (r Resource) refusal() error {
	switch r {
	case TopicResource:
		return kerr.TopicAuthorizationFailed
	case GroupResource:
		return kerr.GroupAuthorizationFailed
	}
	return kerr.TransactionalIDAuthorizationFailed
}

// ACL allows some operations on one resource.
type ACL struct {
	Resource   Resource
	Name       string
	Operations []Operation
}

func onTopic(operation Operation, name string) ACL {
	return ACL{TopicResource, name, []Operation{operation}}
}

func onGroup(operation Operation, name string) ACL {
	return ACL{GroupResource, name, []Operation{operation}}
}

func onTransaction(id string) ACL { return ACL{TransactionResource, id, []Operation{Write}} }

// Denied is the error of a request that the brokers refuse for want of an ACL.
type Denied struct {
	ACL
	// Hidden means that a topic may not even be described.
	Hidden  bool
	options Options
}

// IsDenied reports whether an error is for want of an ACL.
func IsDenied(err error) bool { return errors.As(err, new(*Denied)) }

// Lacks is the error for an ACL that the client is known not to have.
func (c *Client) Lacks(acl ACL) *Denied { return &Denied{ACL: acl, options: c.options} }

// Needing names what a topic was looked up for, in place of a denied Describe, which that includes. One grant is then enough.
func Needing(operation Operation, err error) error {
	denied, is := errors.AsType[*Denied](err)
	if !is || denied.Resource != TopicResource || denied.Operations[0] != Describe {
		return err
	}
	return &Denied{onTopic(operation, denied.Name), true, denied.options}
}

func (d *Denied) Error() string { return d.Missing() + "\nGrant it with: " + d.Grant() }

// Unwrap gives the broker's answer, which is never worth a retry.
func (d *Denied) Unwrap() error { return d.Resource.refusal() }

// Missing names the principal and the ACL.
func (d *Denied) Missing() string {
	text := fmt.Sprintf("%s lacks the ACL %s on %s %s", cmp.Or(d.options.Security.Principal(), "this client"), JoinOperations(d.Operations), d.Resource, d.Name)
	if d.Hidden && !d.internal() {
		text += ", so the brokers do not say whether it exists"
	}
	return text
}

// JoinOperations lists operations for a message.
func JoinOperations(operations []Operation) string {
	names := make([]string, len(operations))
	for i, operation := range operations {
		names[i] = string(operation)
	}
	return strings.Join(names, ", ")
}

func (d *Denied) internal() bool {
	return d.options.Prefix != "" && strings.HasPrefix(d.Name, d.options.Prefix)
}

// Grant is the command that adds the ACL. For an internal name it adds all that names of that kind need.
func (d *Denied) Grant() string {
	if d.options.Security.UsesIAM() {
		return "the kafka-cluster actions of the role's IAM policy, which take the place of ACLs"
	}
	words := []string{"kafka-acls", "--bootstrap-server", strings.Join(d.options.Brokers, ","), "--command-config", "admin.properties",
		"--add", "--allow-principal", cmp.Or(d.options.Security.Principal(), "User:NAME")}
	operations, resource := d.Operations, []string{"--" + string(d.Resource), d.Name}
	if d.internal() {
		operations, resource = d.Resource.InternalOperations(), []string{resource[0], d.options.Prefix, "--resource-pattern-type", "prefixed"}
	}
	for _, operation := range operations {
		words = append(words, "--operation", string(operation))
	}
	words = append(words, resource...)
	for i, word := range words {
		words[i] = shellWord(word)
	}
	return strings.Join(words, " ")
}

// shellWord quotes text that a shell would not take as it is, such as a certificate's subject.
func shellWord(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.,:=@/_-"
	if text != "" && strings.Trim(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// denial replaces a refusal with the one of a request's ACLs that it is about, and leaves any other error as it is.
// A refusal says only what kind of resource it concerns.
func denial(err error, needs ...ACL) error {
	if err == nil || IsDenied(err) {
		return err
	}
	if i := slices.IndexFunc(needs, func(acl ACL) bool { return errors.Is(err, acl.Resource.refusal()) }); i >= 0 {
		return &Denied{ACL: needs[i]}
	}
	return err
}

// explain is denial, completed with what only the client knows.
func (c *Client) explain(err error, needs ...ACL) error {
	if denied, is := errors.AsType[*Denied](denial(err, needs...)); is {
		return c.Lacks(denied.ACL)
	}
	return err
}
