package security

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/twmb/franz-go/pkg/sasl"
	msk "github.com/twmb/franz-go/pkg/sasl/aws"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
)

// renewEarly keeps a login from being signed with credentials that are about to expire.
const renewEarly = 5 * time.Minute

// iam logs in to Amazon MSK, with either of its two mechanisms.
type iam struct {
	mechanism string
	// options are those of AWS's login module for Java.
	options map[string]string

	mu       sync.Mutex
	provider aws.CredentialsProvider
}

func (c *Config) setIAM(mechanism string, j jaas) {
	c.SASL = &iam{mechanism: mechanism, options: j.options}
	c.advice = "check that the identity's IAM policy allows kafka-cluster:Connect on this cluster, and this machine's clock"
}

func (m *iam) Name() string { return m.mechanism }

func (m *iam) Authenticate(ctx context.Context, address string) (sasl.Session, []byte, error) {
	region := cmp.Or(regionOf(address), os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
	if region == "" {
		return nil, nil, refusef(nil, "the name of the broker at %s has no AWS region in it; set AWS_REGION", address)
	}
	ctx, cancel := context.WithTimeout(ctx, credentialsTimeout)
	defer cancel()
	keys, err := m.credentials(ctx, region)
	if err != nil {
		return nil, nil, fmt.Errorf("no AWS credentials: %w; set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give this machine a role", err)
	} else if m.mechanism == "AWS_MSK_IAM" {
		auth := msk.Auth{AccessKey: keys.AccessKeyID, SecretKey: keys.SecretAccessKey, SessionToken: keys.SessionToken, UserAgent: "weir"}
		return auth.AsManagedStreamingIAMMechanism().Authenticate(ctx, address)
	}
	token, err := signedToken(ctx, keys, region)
	if err != nil {
		return nil, nil, err
	}
	return oauth.Auth{Token: token}.AsMechanism().Authenticate(ctx, address)
}

var regionInName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^.*\.([a-z]+(?:-[a-z]+)+-\d+)\.(?:[a-z0-9-]+\.)*(?:amazonaws\.(?:com|com\.cn|eu)|api\.aws)\.?$`)
})

// regionOf reads a name such as b-1.orders.c2.kafka.eu-west-1.amazonaws.com.
func regionOf(address string) string {
	if host, _, err := net.SplitHostPort(address); err == nil {
		address = host
	}
	if found := regionInName().FindStringSubmatch(strings.ToLower(address)); found != nil {
		return found[1]
	}
	return ""
}

func (m *iam) credentials(ctx context.Context, region string) (keys aws.Credentials, err error) {
	m.mu.Lock()
	if m.provider == nil {
		m.provider, err = m.newProvider(ctx, region)
	}
	provider := m.provider
	m.mu.Unlock()
	if err != nil {
		return keys, err
	}
	if keys, err = provider.Retrieve(ctx); err != nil && strings.Contains(err.Error(), "process output:") { // which it goes on to quote
		err = errors.New("the profile's credential_process did not print the JSON that AWS expects")
	}
	return keys, err
}

// newProvider is AWS's usual chain, or a role that it assumes.
func (m *iam) newProvider(ctx context.Context, region string) (aws.CredentialsProvider, error) {
	early := func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = renewEarly }
	chain, err := config.LoadDefaultConfig(ctx, config.WithDefaultRegion(region), config.WithRegion(m.options["awsStsRegion"]),
		config.WithSharedConfigProfile(m.options["awsProfileName"]), config.WithCredentialsCacheOptions(early))
	if err != nil || m.options["awsRoleArn"] == "" {
		return chain.Credentials, err
	}
	if id := m.options["awsRoleAccessKeyId"]; id != "" {
		chain.Credentials = credentials.NewStaticCredentialsProvider(id, m.options["awsRoleSecretAccessKey"], m.options["awsRoleSessionToken"])
	}
	return aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(chain), m.options["awsRoleArn"], func(o *stscreds.AssumeRoleOptions) {
		// The name is part of the principal, which must stay the same when a session is renewed.
		o.RoleSessionName = cmp.Or(m.options["awsRoleSessionName"], "weir")
		if id := m.options["awsRoleExternalId"]; id != "" {
			o.ExternalID = &id
		}
	}), early), nil
}

// signedToken is a presigned URL, which only the broker reads: nothing is sent to it.
func signedToken(ctx context.Context, keys aws.Credentials, region string) (string, error) {
	request, err := http.NewRequest(http.MethodGet, "https://kafka."+region+".amazonaws.com/?Action=kafka-cluster%3AConnect&X-Amz-Expires=900", nil)
	if err != nil {
		return "", err
	}
	signed, _, err := signer.NewSigner().PresignHTTP(ctx, keys, request, fmt.Sprintf("%x", sha256.Sum256(nil)), "kafka-cluster", region, time.Now())
	return base64.RawURLEncoding.EncodeToString([]byte(signed + "&User-Agent=weir")), err
}
