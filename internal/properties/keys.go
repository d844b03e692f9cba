package properties

import "strings"

const registryPrefix = "schema.registry."

// javaOnly and librdkafkaOnly start the keys that tell a file's form.
var (
	javaOnly       = strings.Fields("sasl.jaas. sasl.login. sasl.client. ssl.truststore. ssl.keystore.type ssl.keystore.key ssl.keystore.certificate. config.providers")
	librdkafkaOnly = strings.Fields(`sasl.username sasl.password sasl.mechanisms ssl.ca. ssl.certificate. ssl.key.location ssl.key.pem enable.ssl. metadata.broker.list
		sasl.oauthbearer.method sasl.oauthbearer.extensions sasl.oauthbearer.client.id sasl.oauthbearer.client.secret`)
)

// tlsKeys are those that TLS reads, bare or after a prefix.
var tlsKeys = strings.Fields(`
	ssl.truststore.location ssl.truststore.password ssl.truststore.type ssl.truststore.certificates ssl.ca.location ssl.ca.pem
	ssl.keystore.location ssl.keystore.password ssl.keystore.type ssl.keystore.key ssl.keystore.certificate.chain ssl.key.password
	ssl.certificate.location ssl.certificate.pem ssl.key.location ssl.key.pem
	ssl.endpoint.identification.algorithm enable.ssl.certificate.verification ssl.enabled.protocols ssl.protocol ssl.cipher.suites`)

var saslKeys = strings.Fields(`
	sasl.mechanism sasl.jaas.config sasl.username sasl.password sasl.login.callback.handler.class sasl.client.callback.handler.class
	sasl.oauthbearer.method sasl.oauthbearer.token.endpoint.url sasl.oauthbearer.client.id sasl.oauthbearer.client.secret
	sasl.oauthbearer.client.credentials.client.id sasl.oauthbearer.client.credentials.client.secret sasl.oauthbearer.scope
	sasl.oauthbearer.extensions sasl.oauthbearer.grant.type sasl.oauthbearer.jwt.retriever.class https.ca.location https.ca.pem`)

var generalKeys = strings.Fields("bootstrap.servers security.protocol client.id")

// registryPrefixes start the keys of a Schema Registry's client, which judges them itself.
var registryPrefixes = []string{registryPrefix, "basic.auth.", "bearer.auth.", "auto.register.schemas", "use.latest.version"}

// unenforceable keys ask for a protection that weir cannot give. To go on without it would be less safe than the file says.
var unenforceable = map[string]string{
	"ssl.crl.location":         "weir does not check revocation lists",
	"ssl.curves.list":          "weir cannot limit TLS to these curves",
	"ssl.sigalgs.list":         "weir cannot limit TLS to these signatures",
	"ssl.engine.factory.class": "weir cannot run a Java class",
	"security.providers":       "weir cannot run a Java class",
	"sasl.login.class":         "weir cannot run a Java class",
	"ssl.engine.location":      "weir cannot load an OpenSSL engine",
	"ssl.providers":            "weir cannot load an OpenSSL provider",
}

// decision is what weir does whatever a key says. A value that agrees with it needs no warning.
type decision struct {
	agrees []string
	reason string
}

var (
	formatDecided = decision{reason: "a stream's format option says how records are written"}
	decided       = map[string]decision{
		"acks":                  {[]string{"all", "-1"}, "weir always waits for all replicas"},
		"request.required.acks": {[]string{"all", "-1"}, "weir always waits for all replicas"},
		"isolation.level":       {[]string{"read_committed"}, "weir reads only committed records"},
		"enable.idempotence":    {[]string{"true"}, "weir's writes are always idempotent"},
		"enable.auto.commit":    {[]string{"false"}, "weir commits offsets together with its output"},
		"client.dns.lookup":     {[]string{"use_all_dns_ips"}, "weir tries every address of a name"},
		"api.version.request":   {[]string{"true"}, "weir always asks for the brokers' versions"},
		"group.id":              {reason: "weir names its groups after --cluster and the query"},
		"group.instance.id":     {reason: "weir names its groups' members itself"},
		"transactional.id":      {reason: "weir names its transactional ids after --cluster and the query"},
		"auto.offset.reset":     {reason: "a stream's start option says where reading begins"},
		"client.rack":           {reason: "weir reads from leaders, since only they know whether a partition is read to its end"},
		"key.serializer":        formatDecided,
		"value.serializer":      formatDecided,
		"key.deserializer":      formatDecided,
		"value.deserializer":    formatDecided,
	}
)

// tuningKeys, and those that start with tuningPrefixes, are known to Java's client or librdkafka, and change nothing in weir.
var (
	tuningKeys = strings.Fields(`
		allow.auto.create.topics auto.commit.interval.ms auto.include.jmx.reporter batch.num.messages batch.size buffer.memory check.crcs
		compression.codec compression.level compression.type connections.max.idle.ms debug default.api.timeout.ms delivery.timeout.ms
		enable.auto.offset.store enable.metrics.push enable.partition.eof exclude.internal.topics fetch.max.bytes fetch.max.wait.ms
		fetch.message.max.bytes fetch.min.bytes fetch.wait.max.ms group.protocol group.remote.assignor heartbeat.interval.ms interceptor.classes
		linger.ms log_level max.block.ms max.in.flight max.in.flight.requests.per.connection max.partition.fetch.bytes max.poll.interval.ms
		max.poll.records max.request.size message.max.bytes message.send.max.retries message.timeout.ms metadata.max.age.ms metadata.max.idle.ms
		metric.reporters partition.assignment.strategy partitioner receive.buffer.bytes receive.message.max.bytes reconnect.backoff.max.ms
		reconnect.backoff.ms request.timeout.ms retries retry.backoff.max.ms retry.backoff.ms send.buffer.bytes session.timeout.ms
		statistics.interval.ms transaction.timeout.ms application.id
		ssl.keymanager.algorithm ssl.trustmanager.algorithm ssl.provider ssl.secure.random.implementation ssl.client.auth
		sasl.oauthbearer.header.urlencode sasl.oauthbearer.scope.claim.name sasl.oauthbearer.sub.claim.name`)
	tuningPrefixes = strings.Fields(`api.version. broker. client.software. kcat. kafkacat. log. metadata.recovery. metrics. partitioner. queue.buffering. queued.
		socket. topic.metadata. sasl.kerberos. sasl.login.refresh. sasl.login.retry. sasl.login.connect. sasl.login.read.`)
)
