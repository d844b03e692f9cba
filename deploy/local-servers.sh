#!/usr/bin/env bash
# Keeps N servers running on this Linux machine. It is their --scale-command too, so the first call starts a
# cluster that scales itself, and a call with 0 ends it. It stops only servers that it started.
#
#   WEIR_BROKERS=localhost:9092 WEIR_SCALE_MAX=4 deploy/local-servers.sh 1
#
# The servers take their settings from WEIR_ variables. The first listens on WEIR_LISTEN, and the others on free ports.
# SERVERS_DIR (weir-state/servers) holds their state, logs and process ids, and SERVERS_PROGRAM (weir) is the binary.
set -euo pipefail

if [[ $# != 1 || ! $1 =~ ^(0|[1-9][0-9]{0,2})$ ]]; then
	echo "usage: $0 N, where N is from 0 to 999" >&2
	exit 2
fi
wanted=$1
dir=$(realpath -m "${SERVERS_DIR:-weir-state/servers}")
program=${SERVERS_PROGRAM:-weir}
if ((wanted > 0)); then
	: "${WEIR_BROKERS:?the servers need brokers to share}" "${WEIR_SCALE_MAX:?the servers need a bound on their number}"
	command -v "$program" >/dev/null || { echo "cannot find $program; set SERVERS_PROGRAM" >&2 && exit 2; }
fi
mkdir -p "$dir"
exec 9>"$dir/lock"
flock 9
# A server's call may have been waiting for the lock while the cluster was ended.
if ((wanted == 0)); then
	touch "$dir/ended"
elif [[ -z ${SERVERS_CALLING:-} ]]; then
	rm -f "$dir/ended"
elif [[ -e $dir/ended ]]; then
	exit 0
fi

# A process id may since have gone to another program, so the process must also have that server's directory.
running() {
	[[ -f $dir/$1.pid ]] && grep -qszFx -- "--state-dir=$dir/$1" "/proc/$(<"$dir/$1.pid")/cmdline"
}

for ((i = 1; i <= wanted; i++)); do
	running "$i" && continue
	listen=127.0.0.1:0
	((i > 1)) || listen=${WEIR_LISTEN:-127.0.0.1:7470}
	SERVERS_DIR=$dir SERVERS_CALLING=1 nohup "$program" serve --listen "$listen" "--state-dir=$dir/$i" --scale-command "$(realpath "$0")" \
		</dev/null >>"$dir/$i.log" 2>&1 9>&- &
	echo $! >"$dir/$i.pid"
	until running "$i"; do
		kill -0 $! 2>/dev/null || { echo "server $i did not start; see $dir/$i.log" >&2 && exit 1; }
		sleep 0.05
	done
	echo "started server $i"
done

# All are told before any is waited for, so that none hands its work to another that is about to go.
leaving=()
for file in "$dir"/*.pid; do
	i=$(basename "$file" .pid)
	if [[ $i =~ ^[0-9]+$ ]] && ((i > wanted)) && running "$i"; then
		# A second signal would end it with no hand-over.
		[[ $dir/$i.told -nt $file ]] || kill "$(<"$file")" || true
		touch "$dir/$i.told"
		leaving+=("$i")
	fi
done
for i in "${leaving[@]}"; do
	while running "$i"; do sleep 0.1; done
	rm -f "$dir/$i.pid" "$dir/$i.told"
	echo "stopped server $i"
done
