#pragma once

/* The listening sockets, bound before privileges are dropped or handed over by systemd. */

#include <systemd/sd-event.h>

#include "common/base/error.h"
#include "common/base/string-list.h"

enum {
    MAX_LISTENERS = 8
};

typedef struct ListenAddress {
    char host[256]; /* Empty for every address. */
    char port[8];
} ListenAddress;

/* "HOST:PORT", "[V6]:PORT" or ":PORT". */
int listen_address_parse(const char *text, ListenAddress *ret, Error *error);

/* Owns the descriptors; the servers borrow them. */
typedef struct Listeners {
    int http[MAX_LISTENERS];
    size_t http_count;
    int control;
    bool made_socket_file;
} Listeners;

#define LISTENERS_NONE ((Listeners){.control = -1})

/* After a failure too, call listeners_done(). */
int listeners_open(Listeners *listeners, const char *socket_path, const StringList *addresses, Error *error);
void listeners_done(Listeners *listeners);

/* "127.0.0.1:17680" or "[::1]:17680", as it was really bound. */
void listener_describe(int fd, char *text, size_t size, bool *ret_is_loopback);

/* Calls `on_ready` when a connection waits. It is rate limited, since accept() can fail without taking the connection.
 */
int listener_watch(sd_event *loop, int fd, sd_event_io_handler_t on_ready, void *userdata, sd_event_source **ret);
