#pragma once

/* HTTP connections. We accept them ourselves and hand them to libmicrohttpd: at its own limit it stops accepting, so
 * that stalled clients would lock a scraper out, and its timeout lets a slow sender stay for ever. */

#include "daemon/http/pages.h"
#include "daemon/runtime/listeners.h"

typedef struct HttpServer HttpServer;

/* Borrows the listeners. Stage and commit a guard before the loop runs. */
int http_server_new(sd_event *loop, const Listeners *listeners, Exporter *exporter, size_t max_clients,
                    HttpServer **ret);
void http_server_free(HttpServer *server);

/* Takes the guard, and does all that can fail in changing over to it. */
int http_server_stage(HttpServer *server, Guard *guard, Error *error);
/* Changes over, or forgets what was staged. New TLS files end the connections that the old ones let in. */
void http_server_settle(HttpServer *server, bool commit);
