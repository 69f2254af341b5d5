#pragma once

/* The Unix socket's connections. A client that stops reading is simply not served any further. */

#include <systemd/sd-event.h>

#include "daemon/control/service.h"

typedef struct ControlServer ControlServer;

/* Borrows `listen_fd`. Root and `owner` may make the calls that change something. */
int control_server_new(sd_event *loop, int listen_fd, const Service *service, uid_t owner, size_t max_clients,
                       ControlServer **ret);
void control_server_free(ControlServer *server);
/* Something has happened that a call may wait for: a tick, or the end of a reload or of a read of the disk. */
void control_server_wake(ControlServer *server);
/* A long answer leaves much freed memory behind. */
uint64_t control_server_streams_ended(const ControlServer *server);
