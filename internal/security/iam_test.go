package security_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/kafka"
)

var secretKeys = map[string]string{"ENVIRONMENT": secret + "/1", "PROFILE": secret + "/2", "ROLE": secret + "/3"}

// isolateAWS leaves the chain only this test's files, and its mock of every service.
func isolateAWS(t *testing.T, config string) (assumed chan string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	assumed = make(chan string, 10)
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, _, _ := strings.Cut(strings.TrimPrefix(r.Header.Get("Authorization"), "AWS4-HMAC-SHA256 Credential="), "/")
		assumed <- strings.Join([]string{caller, r.PostFormValue("RoleArn"), r.PostFormValue("RoleSessionName"), r.PostFormValue("ExternalId")}, " ")
		_, _ = fmt.Fprintf(w, "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ROLE</AccessKeyId><SecretAccessKey>%s</SecretAccessKey>"+
			"<SessionToken>a+b/c=</SessionToken><Expiration>%s</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>",
			secretKeys["ROLE"], time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
	}))
	t.Cleanup(mock.Close)
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, value := range (keys{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_EC2_METADATA_SERVICE_ENDPOINT": mock.URL, "AWS_ENDPOINT_URL": mock.URL, "AWS_REGION": "eu-north-1",
		"AWS_CONFIG_FILE": filepath.Join(dir, "config"), "AWS_SHARED_CREDENTIALS_FILE": filepath.Join(dir, "none"),
	}) {
		t.Setenv(name, value)
	}
	return assumed
}

// signer checks a login by AWS's description of Signature Version 4, and gives its key, region, host and session token.
func signer(message string) (string, error) {
	var host string
	query := url.Values{}
	if token, isBearer := strings.CutPrefix(message, "n,,\x01auth=Bearer "); isBearer {
		text, err := base64.RawURLEncoding.DecodeString(strings.TrimSuffix(token, "\x01\x01"))
		if err != nil {
			return "", err
		}
		signed, err := url.Parse(string(text))
		if err != nil {
			return "", err
		}
		query, host = signed.Query(), signed.Host
		query.Del("User-Agent")
	} else {
		var fields keys
		if err := json.Unmarshal([]byte(message), &fields); err != nil {
			return "", err
		}
		for _, name := range strings.Fields("Action X-Amz-Algorithm X-Amz-Credential X-Amz-Date X-Amz-Expires X-Amz-SignedHeaders X-Amz-Security-Token X-Amz-Signature") {
			if value, given := fields[strings.ToLower(name)]; given {
				query.Set(name, value)
			}
		}
		host = fields["host"]
	}
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if name != "X-Amz-Signature" {
			pairs = append(pairs, name+"="+url.QueryEscape(query.Get(name)))
		}
	}
	id, scope, _ := strings.Cut(query.Get("X-Amz-Credential"), "/")
	canonical := fmt.Sprintf("GET\n/\n%s\nhost:%s\n\nhost\n%x", strings.Join(pairs, "&"), host, sha256.Sum256(nil))
	key := []byte("AWS4" + secretKeys[id])
	for _, part := range append(strings.Split(scope, "/"), fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", query.Get("X-Amz-Date"), scope, sha256.Sum256([]byte(canonical)))) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	if fmt.Sprintf("%x", key) != query.Get("X-Amz-Signature") || query.Get("Action") != "kafka-cluster:Connect" || query.Get("X-Amz-Expires") != "900" ||
		!strings.HasSuffix(scope, "/kafka-cluster/aws4_request") {
		return "", fmt.Errorf("access denied")
	}
	return strings.TrimSpace(strings.Join([]string{id, strings.Split(scope, "/")[1], host, query.Get("X-Amz-Security-Token")}, " ")), nil
}

func iamKeys(mechanism, options string) keys {
	if mechanism == "OAUTHBEARER" {
		const handler = "software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler"
		return joined(bearer, keys{"sasl.jaas.config": "OAuthBearerLoginModule required " + options + ";", "sasl.login.callback.handler.class": handler, "sasl.client.callback.handler.class": handler})
	}
	return keys{"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": mechanism, "sasl.jaas.config": "software.amazon.msk.auth.iam.IAMLoginModule required " + options + ";",
		"sasl.client.callback.handler.class": "software.amazon.msk.auth.iam.IAMClientCallbackHandler"}
}

func signedGate(t *testing.T) *gate {
	return newGate(t, 0, func(message string) error {
		_, err := signer(message)
		return err
	})
}

func TestIAM(t *testing.T) {
	assumed := isolateAWS(t, "[profile team]\naws_access_key_id=PROFILE\naws_secret_access_key="+secretKeys["PROFILE"])
	t.Setenv("AWS_ACCESS_KEY_ID", "ENVIRONMENT")
	t.Setenv("AWS_SECRET_ACCESS_KEY", secretKeys["ENVIRONMENT"])
	g := signedGate(t)
	for mechanism, host := range map[string]string{"AWS_MSK_IAM": "127.0.0.1", "OAUTHBEARER": "kafka.eu-north-1.amazonaws.com"} {
		for options, want := range map[string]string{
			"":                      "ENVIRONMENT eu-north-1 " + host,
			`awsProfileName="team"`: "PROFILE eu-north-1 " + host,
			`awsRoleArn="arn:aws:iam::1:role/r" awsRoleExternalId=x awsDebugCreds=true`: "ROLE eu-north-1 " + host + " a+b/c=",
		} {
			if client, err := connect(t, g.address, iamKeys(mechanism, options)); err != nil {
				t.Fatal(err)
			} else if grant := client.Lacks(kafka.ACL{Resource: kafka.TopicResource, Name: "t"}).Grant(); !strings.Contains(grant, "IAM policy") {
				t.Errorf("%s: a denial says to use %s", mechanism, grant)
			} else if got, _ := signer(g.last()); got != want {
				t.Errorf("%s %s: got %q, want %q", mechanism, options, got, want)
			}
		}
		if len(assumed) != 1 || <-assumed != "ENVIRONMENT arn:aws:iam::1:role/r weir x" {
			t.Errorf("%s: the role was not assumed once, as the options say", mechanism)
		}
		// These logins are only made, and sent nowhere.
		for _, name := range []string{"b-1.us-shop-2.x1.c2.kafka.ap-southeast-2.amazonaws.com", "boot-x.c1.kafka-serverless.ap-southeast-2.amazonaws.com"} {
			config, err := configure(iamKeys(mechanism, ""))
			if err != nil {
				t.Fatal(err)
			}
			_, message, err := config.SASL.Authenticate(t.Context(), name+":9098")
			if got, _ := signer(string(message)); err != nil || !strings.HasPrefix(got, "ENVIRONMENT ap-southeast-2 ") {
				t.Errorf("%s for %s: got %q, %v", mechanism, name, got, err)
			}
		}
	}
}

func TestIAMRefusals(t *testing.T) {
	isolateAWS(t, "[profile wrong]\naws_access_key_id=PROFILE\naws_secret_access_key="+secret+"\n[profile garbled]\ncredential_process=echo "+secret)
	g := signedGate(t)
	cases := map[string]string{"": "no AWS credentials", "awsProfileName=absent": "absent", "awsProfileName=wrong": `("access denied"); check that the identity's IAM policy`}
	if runtime.GOOS != "windows" {
		cases["awsProfileName=garbled"] = "credential_process did not print"
	}
	for options, message := range cases {
		_, err := connect(t, g.address, iamKeys("AWS_MSK_IAM", options))
		expect(t, err, message)
	}
	t.Setenv("AWS_REGION", "")
	_, err := connect(t, g.address, iamKeys("OAUTHBEARER", ""))
	expect(t, err, "set AWS_REGION")
}
