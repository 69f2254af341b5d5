#!/bin/bash
# run.sh BUILD [PMUD_FLAG...]: runs the daemon on a private socket for as long as pmctl shows its counters.
set -euo pipefail

paranoid=$(cat /proc/sys/kernel/perf_event_paranoid 2>/dev/null || echo 0)
if [ "$(id -u)" != 0 ] && [ "$paranoid" -gt 0 ] && command -v sudo >/dev/null; then
    echo "run: counting on all CPUs needs privilege here (perf_event_paranoid is $paranoid), so using sudo" >&2
    exec sudo env ${NO_COLOR+"NO_COLOR=$NO_COLOR"} "$0" "$@"
fi

build=$1
shift
folder=$(mktemp -d)
daemon='' client=''

clean_up() {
    for process in $client $daemon; do
        kill "$process" 2>/dev/null || true
        wait "$process" || true
    done
    rm -rf "$folder"
}
trap clean_up EXIT
trap 'exit 0' INT TERM HUP

# An installed pmud may have the usual port. In /proc/net/tcp, 0A is a listener.
port=17680
grep -qs "$(printf ':%04X [0:]* 0A ' $port)" /proc/net/tcp /proc/net/tcp6 && port=0

: >"$folder/log"
"$build/pmud" -c /dev/null --socket "$folder/pmud.sock" --listen "127.0.0.1:$port" "$@" 2>"$folder/log" &
daemon=$!
until grep -q '^pmud: ready' "$folder/log"; do
    if ! kill -0 "$daemon" 2>/dev/null; then
        cat "$folder/log" >&2
        exit 1
    fi
    sleep 0.05
done
# pmctl says that itself.
grep -v '^pmud: not counting' "$folder/log" >&2

export PMUD_SOCKET=$folder/pmud.sock
if [ -t 0 ] && [ -t 1 ]; then
    "$build/pmctl" top
else
    # In the background, as the shell runs no trap while a foreground command lasts.
    "$build/pmctl" stat --by cpu &
    client=$!
    wait "$client" || [ $? = 141 ] # SIGPIPE: the reader has seen enough
fi
