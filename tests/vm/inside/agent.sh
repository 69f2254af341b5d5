#!/bin/sh
# Reads shell scripts from the console, one a line in the escapes of printf %b, and answers each with its results.

# For the scripts: `await COMMAND...` repeats a command until it succeeds, for a minute of the guest's time at most.
await() {
    await_tries=600
    until "$@"; do
        await_tries=$((await_tries - 1))
        [ $await_tries -gt 0 ] || { echo "waited in vain for: $*" >&2 && return 1; }
        sleep 0.1
    done
}

stty raw -echo
systemd-sysusers >/dev/null 2>&1
echo '@@ready'
number=0
while IFS= read -r script; do
    # New files each time, as a background process may still hold the last ones.
    number=$((number + 1))
    (
        set -e
        eval "$(printf %b "$script")"
    ) </dev/null >/run/out.$number 2>/run/err.$number
    status=$?
    printf '@@stdout\n'
    [ ! -s /run/out.$number ] || cat /run/out.$number
    printf '@@stderr\n'
    [ ! -s /run/err.$number ] || cat /run/err.$number
    printf '@@status %d\n' $status
done
