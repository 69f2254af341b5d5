#!/bin/sh
# The guest's first process.
/usr/bin/busybox --install -s /usr/bin
exec /lib/systemd/systemd --unit=agent.service --show-status=no --log-target=journal
