#!/usr/bin/env bash
# Runs Apache Kafka on loopback for tests and benchmarks. Needs Java 17 and Maven.
set -euo pipefail

usage() {
	cat >&2 <<'EOF'
Usage: kafka.sh COMMAND

  start              start in the background and print the bootstrap list
  stop               stop, and delete the data
  run                start in the foreground; Ctrl-C stops it
  with CMD...        run CMD beside a temporary cluster on free ports, whose
                     bootstrap list is in WEIR_TEST_BROKERS
  kill-node N        crash node N (from 1), keeping its data
  stop-node N        shut node N down cleanly, keeping its data
  start-node N       start node N again
  tool NAME ARGS...  console-consumer, console-producer, consumer-groups or topics

Environment:
  KAFKA_VERSION  default 4.4.0; 3.9 or later
  KAFKA_NODES    1 (default) or 3
  KAFKA_PORT     default 9092; brokers take the next ports, controllers start 3 above
  KAFKA_DIR      data, logs and pid files; default .cache/kafka-PORT in the repository
  KAFKA_HEAP     per node; default 512m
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
jars=$cache/kafka-jars-$version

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
	if ! mvn -q -B -f "$here/kafka-pom.xml" -Dkafka.version="$version" \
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

bootstrap() {
	local n list=
	for ((n = 1; n <= nodes; n++)); do list+=,127.0.0.1:$(broker_port "$n"); done
	echo "${list#,}"
}

# Prints a port that one of the nodes needs and something else holds.
taken_port() {
	local n p
	for ((n = 1; n <= nodes; n++)); do
		for p in "$(broker_port "$n")" "$(controller_port "$n")"; do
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
listeners=PLAINTEXT://127.0.0.1:$(broker_port "$n"),CONTROLLER://127.0.0.1:$(controller_port "$n")
advertised.listeners=PLAINTEXT://127.0.0.1:$(broker_port "$n")
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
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
	local n taken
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
	for ((n = 1; n <= nodes; n++)); do
		mkdir -p "$dir/node-$n"
		write_config "$n"
		"${short_java[@]}" kafka.tools.StorageTool format --cluster-id "$(cat "$dir/cluster-id")" \
			--config "$dir/node-$n/server.properties" >/dev/null || die "could not format node $n"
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
	rm -f "$dir/cluster-id"
	rmdir "$dir" 2>/dev/null || true
}

run_with() {
	[[ $# -gt 0 ]] || usage
	fetch_jars
	# Below the ephemeral range, where an outgoing connection could take a port first.
	port=$((20000 + RANDOM % 1200 * 10))
	while taken_port >/dev/null; do port=$((20000 + RANDOM % 1200 * 10)); done
	dir=$(mktemp -d "${TMPDIR:-/tmp}/weir-kafka.XXXXXX")
	start_cluster
	WEIR_TEST_BROKERS=$(bootstrap) WEIR_TEST_KAFKA_SCRIPT=$here/kafka.sh \
	KAFKA_DIR=$dir KAFKA_PORT=$port KAFKA_NODES=$nodes "$@"
}

run_tool() {
	local class
	case ${1:-} in
	console-consumer) class=consumer.ConsoleConsumer ;;
	console-producer) class=ConsoleProducer ;;
	consumer-groups) class=consumer.group.ConsumerGroupCommand ;;
	topics) class=TopicCommand ;;
	*) usage ;;
	esac
	class=org.apache.kafka.tools.$class
	[[ $1 != console-producer || $version != 3.* ]] || class=kafka.tools.ConsoleProducer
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
*) usage ;;
esac
