#!/usr/bin/env bash
# Runs Apache Kafka on loopback for tests and benchmarks. Needs Java 17 and Maven, and OpenSSL if secured.
set -euo pipefail

usage() {
	cat >&2 <<'EOF'
Usage: kafka.sh COMMAND

  start              start in the background and print the bootstrap list
  stop               stop, and delete the data
  run                start in the foreground; Ctrl-C stops it
  with CMD...        run CMD beside a temporary cluster on free ports, whose
                     bootstrap list is in WEIR_TEST_BROKERS; it is secured by
                     default, with the clients' files in WEIR_TEST_SECURED
  kill-node N        crash node N (from 1), keeping its data
  stop-node N        shut node N down cleanly, keeping its data
  start-node N       start node N again
  tool NAME ARGS...  acls, console-consumer, console-producer, consumer-groups or topics
  connect FILE...    run a standalone Connect worker, with its properties and its connectors'

Environment:
  KAFKA_VERSION  default 4.4.0; 3.9 or later
  KAFKA_NODES    1 (default) or 3
  KAFKA_PORT     default 9092; brokers take the next ports, controllers start 3 above
  KAFKA_DIR      data, logs and pid files; default .cache/kafka-PORT in the repository
  KAFKA_HEAP     per node; default 512m
  KAFKA_SECURED  1 adds ACLs, and listeners for TLS, mutual TLS, SASL and SASL over TLS
                 from 6 above KAFKA_PORT. KAFKA_DIR/secured then has certificates and
                 a properties file for each. The plain listener may still do anything.
EOF
	exit 2
}

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=$(dirname "$here")/.cache
version=${KAFKA_VERSION:-4.4.0}
nodes=${KAFKA_NODES:-1}
port=${KAFKA_PORT:-9092}
dir=${KAFKA_DIR:-$cache/kafka-$port}
[[ $dir == /* ]] || dir=$PWD/$dir
part=kafka
# The worker has a version of its own, since 4.4.0's file connectors could not be fetched and older ones do not load in it.
[[ ${1:-} != connect ]] || part=connect version=4.3.1
jars=$cache/$part-jars-$version
secured=${KAFKA_SECURED:-0}

readonly max_nodes=3 start_seconds=120 stop_seconds=60

die() {
	echo "kafka.sh: $*" >&2
	exit 1
}

fetch_jars() {
	command -v java >/dev/null || die "java not found: install Java 17 or later"
	[[ -d $jars ]] && return
	command -v mvn >/dev/null || die "mvn not found: install Maven"
	echo "kafka.sh: fetching Apache Kafka $version" >&2
	mkdir -p "$cache"
	# Renamed into place, so an interrupted download is never taken for a whole one.
	local partial=$jars.$$
	if ! mvn -q -B -f "$here/$part-pom.xml" -Dkafka.version="$version" \
		dependency:copy-dependencies -DincludeScope=runtime -DoutputDirectory="$partial" >&2; then
		rm -rf "$partial"
		die "could not fetch Kafka $version"
	fi
	if [[ -d $jars ]]; then rm -rf "$partial"; else mv "$partial" "$jars"; fi
}

# For the tools, which end too soon to gain from the optimising compiler.
short_java=(java -Xmx256m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC
	-Dorg.slf4j.simpleLogger.defaultLogLevel=warn -cp "$jars/*")

broker_port() { echo $((port + $1 - 1)); }
controller_port() { echo $((port + max_nodes + $1 - 1)); }
listening() { (exec 3<>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }

readonly secured_names=(TLS MTLS SASL SASL_TLS)
secured_port() { echo $((port + (2 + $2) * max_nodes + $1 - 1)); } # of a node, and an index into secured_names

secured_ports() {
	local i
	[[ $secured == 0 ]] || for i in "${!secured_names[@]}"; do secured_port "$1" "$i"; done
}

secured_listeners() {
	local i
	[[ $secured == 0 ]] || for i in "${!secured_names[@]}"; do printf ,%s "${secured_names[i]}://127.0.0.1:$(secured_port "$1" "$i")"; done
}

quietly() { "$@" 2>openssl.log || die "$1 $2 failed: $(cat openssl.log)"; }

# Makes an authority, certificates for the brokers and for the user weir, that user's password, a key
# that signs OAuth tokens, and a client's properties for each listener.
make_credentials() (
	command -v openssl >/dev/null || die "openssl not found: install it, or set KAFKA_SECURED=0"
	umask 077
	mkdir "$dir/secured"
	cd "$dir/secured"
	local name i password modulus key=(-newkey rsa:2048 -nodes)
	quietly openssl genrsa -out oauth.key 2048
	# In DER, the public key ends with 256 bytes of modulus and 5 of exponent.
	modulus=$(quietly openssl rsa -in oauth.key -pubout -outform DER | tail -c 261 | head -c 256 | openssl base64 -A | tr '+/' '-_' | tr -d =)
	echo '{"keys":[{"kty":"RSA","kid":"test","alg":"RS256","use":"sig","e":"AQAB","n":"'"$modulus"'"}]}' >jwks.json
	quietly openssl req -x509 "${key[@]}" -days 30 -subj /CN=authority -keyout ca.key -out ca.pem
	for name in broker weir; do
		quietly openssl req "${key[@]}" -subj "/CN=$name" -keyout "$name.key" -out "$name.csr"
		quietly openssl x509 -req -in "$name.csr" -CA ca.pem -CAkey ca.key -CAcreateserial -days 30 \
			-extfile <(echo subjectAltName=IP:127.0.0.1) -out "$name.crt"
		cat "$name.key" "$name.crt" >"$name.pem"
	done
	password=$(openssl rand -hex 12)
	printf %s "$password" >password
	quietly openssl pkcs12 -export -in weir.crt -inkey weir.key -passout file:password -out weir.p12

	local trust="ssl.truststore.type=PEM
ssl.truststore.location=$PWD/ca.pem" login="required username=\"weir\" password=\"$password\";"
	local properties=("security.protocol=SSL
$trust" "security.protocol=SSL
$trust
ssl.keystore.type=PEM
ssl.keystore.location=$PWD/weir.pem" "security.protocol=SASL_PLAINTEXT
sasl.mechanism=PLAIN
sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule $login" "security.protocol=SASL_SSL
$trust
sasl.mechanism=SCRAM-SHA-512
sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule $login")
	for i in "${!secured_names[@]}"; do
		printf '%s\n' "bootstrap.servers=127.0.0.1:$(secured_port 1 "$i")" "${properties[i]}" >"${secured_names[i]}.properties"
	done
)

# Whoever gives no credentials is a super user, so that nothing changes on the plain listener.
secured_config() {
	local listener security=org.apache.kafka.common.security
	cat <<EOF
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS
inter.broker.listener.name=PLAINTEXT
ssl.keystore.type=PEM
ssl.keystore.location=$dir/secured/broker.pem
ssl.truststore.type=PEM
ssl.truststore.location=$dir/secured/ca.pem
listener.name.mtls.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasl_tls.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
listener.name.sasl_tls.oauthbearer.sasl.jaas.config=$security.oauthbearer.OAuthBearerLoginModule required;
listener.name.sasl_tls.oauthbearer.sasl.server.callback.handler.class=$security.oauthbearer.OAuthBearerValidatorCallbackHandler
listener.name.sasl_tls.oauthbearer.connections.max.reauth.ms=3600000
sasl.oauthbearer.jwks.endpoint.url=file://$dir/secured/jwks.json
sasl.oauthbearer.expected.audience=kafka
sasl.oauthbearer.expected.issuer=test
EOF
	for listener in listener.name.sasl listener.name.sasl_tls; do
		echo "$listener.plain.sasl.jaas.config=$security.plain.PlainLoginModule required user_weir=\"$(cat "$dir/secured/password")\";"
		echo "$listener.scram-sha-256.sasl.jaas.config=$security.scram.ScramLoginModule required;"
		echo "$listener.scram-sha-512.sasl.jaas.config=$security.scram.ScramLoginModule required;"
	done
}

bootstrap() {
	local n list=
	for ((n = 1; n <= nodes; n++)); do list+=,127.0.0.1:$(broker_port "$n"); done
	echo "${list#,}"
}

# Prints a port that one of the nodes needs and something else holds.
taken_port() {
	local n p
	for ((n = 1; n <= nodes; n++)); do
		for p in "$(broker_port "$n")" "$(controller_port "$n")" $(secured_ports "$n"); do
			if listening "$p"; then
				echo "$p"
				return 0
			fi
		done
	done
	return 1
}

write_config() {
	local n=$1 v voters='' min_isr=$((nodes / 2 + 1))
	for ((v = 1; v <= nodes; v++)); do voters+=,$v@127.0.0.1:$(controller_port "$v"); done
	cat >"$dir/node-$n/server.properties" <<EOF
process.roles=broker,controller
node.id=$n
controller.quorum.voters=${voters#,}
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://127.0.0.1:$(broker_port "$n"),CONTROLLER://127.0.0.1:$(controller_port "$n")$(secured_listeners "$n")
advertised.listeners=PLAINTEXT://127.0.0.1:$(broker_port "$n")$(secured_listeners "$n")
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,TLS:SSL,MTLS:SSL,SASL:SASL_PLAINTEXT,SASL_TLS:SASL_SSL
log.dirs=$dir/node-$n/data
auto.create.topics.enable=false
default.replication.factor=$nodes
min.insync.replicas=$min_isr
offsets.topic.num.partitions=3
offsets.topic.replication.factor=$nodes
transaction.state.log.num.partitions=3
transaction.state.log.replication.factor=$nodes
transaction.state.log.min.isr=$min_isr
group.initial.rebalance.delay.ms=0
log.cleaner.backoff.ms=1000
log.cleaner.dedupe.buffer.size=33554432
EOF
	[[ $secured == 0 ]] || secured_config >>"$dir/node-$n/server.properties"
}

# Prints node N's pid if it is running. The command line is compared as well,
# because a stale pid may since have been given to another process.
node_pid() {
	local pid
	pid=$(cat "$dir/node-$1/pid" 2>/dev/null) || return 1
	[[ $(ps -ww -o args= -p "$pid") == *"-Dweir.kafka.node=$(cat "$dir/cluster-id")-$1 "* ]] || return 1
	echo "$pid"
}

launch_node() {
	local home=$dir/node-$1
	[[ ! -f $home/server.log ]] || cat "$home/server.log" >>"$home/earlier.log"
	: >"$home/server.log"
	java "-Dweir.kafka.node=$(cat "$dir/cluster-id")-$1" "-Xmx${KAFKA_HEAP:-512m}" \
		"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=file://$dir/secured/jwks.json" \
		-Dorg.slf4j.simpleLogger.showDateTime=true -Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS \
		-cp "$jars/*" kafka.Kafka "$home/server.properties" </dev/null >>"$home/server.log" 2>&1 &
	echo $! >"$home/pid"
	disown
}

await_node() {
	local log=$dir/node-$1/server.log deadline=$((SECONDS + start_seconds))
	until grep -q 'Kafka Server started' "$log"; do
		sleep 0.2
		if ! node_pid "$1" >/dev/null || ((SECONDS > deadline)); then
			tail -n 30 "$log" >&2
			die "node $1 did not start"
		fi
	done
}

signal_node() {
	local n=$1 signal=$2 pid deadline=$((SECONDS + stop_seconds))
	if pid=$(node_pid "$n"); then
		kill "-$signal" "$pid" 2>/dev/null || true
		while node_pid "$n" >/dev/null; do
			# A clean shutdown waits for a quorum, which may be gone.
			((SECONDS < deadline)) || kill -KILL "$pid" 2>/dev/null || true
			sleep 0.1
		done
	fi
	rm -f "$dir/node-$n/pid"
}

require_node() {
	[[ $# == 1 ]] || usage
	[[ -f $dir/node-$1/server.properties ]] || die "no node $1 in $dir: is KAFKA_DIR the one that it started with?"
}

# Leaves a trap that stops the cluster when the script exits.
start_cluster() {
	local n taken users=()
	[[ $secured == 0 || $secured == 1 ]] || die "KAFKA_SECURED must be 0 or 1, not $secured"
	[[ $nodes == 1 || $nodes == 3 ]] || die "KAFKA_NODES must be 1 or 3, not $nodes"
	[[ $port =~ ^[1-9][0-9]*$ ]] || die "KAFKA_PORT must be a number, not $port"
	[[ ! -e $dir/cluster-id ]] || die "$dir already holds a cluster: run 'kafka.sh stop' first"
	if taken=$(taken_port); then die "port $taken is in use: set KAFKA_PORT"; fi
	fetch_jars

	mkdir -p "$dir"
	trap stop_cluster EXIT
	trap 'exit 129' HUP
	trap 'exit 130' INT
	trap 'exit 143' TERM
	# A cluster id is 16 bytes in base64. Hex digits are valid in it, and so is a final A.
	echo "$(od -An -N11 -tx1 /dev/urandom | tr -d ' \n' | cut -c1-21)A" >"$dir/cluster-id"
	if [[ $secured == 1 ]]; then
		make_credentials
		for n in 256 512; do users+=(--add-scram "SCRAM-SHA-$n=[name=weir,password=$(cat "$dir/secured/password")]"); done
	fi
	for ((n = 1; n <= nodes; n++)); do
		mkdir -p "$dir/node-$n"
		write_config "$n"
		"${short_java[@]}" kafka.tools.StorageTool format --cluster-id "$(cat "$dir/cluster-id")" \
			--config "$dir/node-$n/server.properties" ${users[@]+"${users[@]}"} >/dev/null || die "could not format node $n"
	done
	for ((n = 1; n <= nodes; n++)); do launch_node "$n"; done
	for ((n = 1; n <= nodes; n++)); do await_node "$n"; done
}

# Removes only what start_cluster made, since KAFKA_DIR may hold other things.
stop_cluster() {
	local n
	[[ -f $dir/cluster-id ]] || return 0
	for ((n = 1; n <= max_nodes; n++)); do
		# The data is about to go, so a clean shutdown would only cost time.
		signal_node "$n" KILL
		rm -rf "$dir/node-$n"
	done
	[[ ! -f $dir/secured/oauth.key ]] || rm -rf "$dir/secured"
	rm -f "$dir/cluster-id"
	rmdir "$dir" 2>/dev/null || true
}

run_with() {
	[[ $# -gt 0 ]] || usage
	secured=${KAFKA_SECURED:-1}
	fetch_jars
	# Below the ephemeral range, where an outgoing connection could take a port first.
	port=$((20000 + RANDOM % 600 * 20))
	while taken_port >/dev/null; do port=$((20000 + RANDOM % 600 * 20)); done
	dir=$(mktemp -d "${TMPDIR:-/tmp}/weir-kafka.XXXXXX")
	start_cluster
	[[ $secured == 0 ]] || export WEIR_TEST_SECURED=$dir/secured
	WEIR_TEST_BROKERS=$(bootstrap) WEIR_TEST_KAFKA_SCRIPT=$here/kafka.sh \
	KAFKA_DIR=$dir KAFKA_PORT=$port KAFKA_NODES=$nodes "$@"
}

run_tool() {
	local class
	case ${1:-} in
	acls) class=AclCommand ;;
	console-consumer) class=consumer.ConsoleConsumer ;;
	console-producer) class=ConsoleProducer ;;
	consumer-groups) class=consumer.group.ConsumerGroupCommand ;;
	topics) class=TopicCommand ;;
	*) usage ;;
	esac
	class=org.apache.kafka.tools.$class
	[[ $1 != console-producer || $version != 3.* ]] || class=kafka.tools.ConsoleProducer
	[[ $1 != acls || $version != 3.* ]] || class=kafka.admin.AclCommand
	shift
	[[ " $* " == *" --bootstrap-server"* ]] || set -- --bootstrap-server "$(bootstrap)" "$@"
	fetch_jars
	exec "${short_java[@]}" "$class" "$@"
}

[[ $# -gt 0 ]] || usage
command=$1
shift
case $command in
start)
	start_cluster
	trap - EXIT
	bootstrap
	;;
stop) stop_cluster ;;
run)
	start_cluster
	bootstrap
	echo "kafka.sh: Kafka $version is ready, with logs in $dir. Ctrl-C stops it and deletes its data." >&2
	while [[ -f $dir/cluster-id ]]; do sleep 1; done
	;;
with) run_with "$@" ;;
kill-node)
	require_node "$@"
	signal_node "$1" KILL
	;;
stop-node)
	require_node "$@"
	signal_node "$1" TERM
	;;
start-node)
	require_node "$@"
	if node_pid "$1" >/dev/null; then die "node $1 is already running"; fi
	fetch_jars
	launch_node "$1"
	await_node "$1"
	;;
tool) run_tool "$@" ;;
connect)
	fetch_jars
	exec "${short_java[@]}" org.apache.kafka.connect.cli.ConnectStandalone "$@"
	;;
*) usage ;;
esac
