#include "daemon/http/server.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "common/base/text.h"
#include "common/linux/os.h"
#include "daemon/runtime/ticker.h"

#define FIRST_REQUEST_NS (10 * NS_PER_SECOND)
#define RESPONSE_NS (60 * NS_PER_SECOND)
#define KEEP_ALIVE_NS (330 * NS_PER_SECOND)
#define MAX_HEADER_BYTES (16 << 10)
/* libmicrohttpd copies the cookies to parse them, so it needs room for the headers twice, and some for its own. */
#define CONNECTION_MEMORY_BYTES (2 * MAX_HEADER_BYTES + (8 << 10))
/* Each reader that stalls can keep another rendering alive. */
#define MAX_BODY_BYTES (64 << 20)
#define MAX_UNSENT_BYTES 32768
#define ACCEPTS_PER_TURN 16

typedef struct Peer {
    struct MHD_Connection *connection; /* NULL for a free place. libmicrohttpd owns the descriptor. */
    int fd;
    bool is_cut;
    bool is_receiving;
    Visitor visitor;
    uint64_t activity; /* The higher, the more recently it began or ended a request. */
    uint64_t deadline_ns;
} Peer;

/* libmicrohttpd cannot switch TLS on or off, so another set of TLS files gets another of these. */
typedef struct Engine {
    struct MHD_Daemon *mhd;
    sd_event_source *source;
    Guard *guard;
} Engine;

struct HttpServer {
    sd_event *loop;
    sd_event_source *listeners[MAX_LISTENERS];
    sd_event_source *next_turn; /* On while libmicrohttpd has work left over. */
    Ticker *ticker;
    uint64_t wake_ns; /* No peer's deadline is earlier. */
    uint64_t activities;
    Engine engine;
    Engine staged;
    Pages pages;
    size_t peer_count; /* Without those that were cut. */
    size_t max_peers;
    Peer peers[]; /* Some more than that, as libmicrohttpd takes a turn to close one. */
};

DEFINE_CLEANUP(HttpServer *, http_server_free);

#define EACH_PEER(peer, server) \
    for (Peer *peer = (server)->peers; (peer) < (server)->peers + (server)->max_peers + ACCEPTS_PER_TURN; (peer)++)

static void wake_by(HttpServer *server, uint64_t time_ns) {
    if (time_ns >= server->wake_ns)
        return;
    server->wake_ns = time_ns;
    ticker_schedule(server->ticker, time_ns);
}

static void give_time(HttpServer *server, Peer *peer, uint64_t duration_ns) {
    peer->deadline_ns = os_now_ns() + duration_ns;
    peer->activity = ++server->activities;
    wake_by(server, peer->deadline_ns);
}

static void cut(HttpServer *server, Peer *peer) {
    /* A reset, or the kernel would go on holding what a stalled reader has not taken. */
    if (peer->is_receiving)
        setsockopt(peer->fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    shutdown(peer->fd, SHUT_RDWR);
    peer->is_cut = true;
    server->peer_count--;
}

/* The longest idle goes first. Where a secret is needed, those who have not shown it go before all who have. */
static bool goes_before(const Peer *peer, const Peer *other) {
    if (peer->visitor.has_shown_secret != other->visitor.has_shown_secret)
        return !peer->visitor.has_shown_secret;
    return peer->activity < other->activity;
}

static void cut_one(HttpServer *server, bool only_receiving) {
    Peer *victim = NULL;
    EACH_PEER(peer, server) {
        if (!peer->connection || peer->is_cut || (only_receiving && !peer->is_receiving))
            continue;
        if (!victim || goes_before(peer, victim))
            victim = peer;
    }
    if (victim)
        cut(server, victim);
}

static void on_connection(void *userdata, struct MHD_Connection *connection, void **context,
                          enum MHD_ConnectionNotificationCode code) {
    HttpServer *server = userdata;
    Peer *peer = *context;
    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
        if (!peer->is_cut)
            server->peer_count--;
        *peer = (Peer){0};
        return;
    }

    /* There is a free place, as libmicrohttpd has our number of places for its limit. */
    for (peer = server->peers; peer->connection;)
        peer++;
    *peer =
        (Peer){connection, .fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd};
    *context = peer;
    server->peer_count++;
    give_time(server, peer, FIRST_REQUEST_NS);
    const Guard *guard = server->engine.guard;
    if (guard->tls && !guard_set_up_session(
                          guard, MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session))
        cut(server, peer);
}

/* A client that was set up for a proxy names the whole URL, and RFC 9112 has servers accept that. */
static const char *path_of(const char *target) {
    static const char *const schemes[] = {"http://", "https://"};
    for (size_t i = 0; i < ELEMENTS(schemes); i++) {
        if (strncasecmp(target, schemes[i], strlen(schemes[i])) == 0) {
            const char *path = strchr(target + strlen(schemes[i]), '/');
            return path ? path : "/";
        }
    }
    return target;
}

static enum MHD_Result add_field_size(void *total, UNUSED enum MHD_ValueKind kind, UNUSED const char *name,
                                      size_t name_size, UNUSED const char *value, size_t value_size) {
    *(size_t *)total += name_size + value_size + strlen(": \r\n");
    return MHD_YES;
}

/* Not MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE, which in 0.9.72 is huge for every request. */
static bool has_too_many_header_bytes(struct MHD_Connection *connection, const char *target) {
    size_t total = strlen(target);
    MHD_get_connection_values_n(connection, MHD_HEADER_KIND | MHD_GET_ARGUMENT_KIND, add_field_size, &total);
    return total > MAX_HEADER_BYTES;
}

static enum MHD_Result on_request(void *userdata, struct MHD_Connection *connection, const char *target,
                                  const char *method, UNUSED const char *version, UNUSED const char *upload,
                                  size_t *upload_size, void **context) {
    HttpServer *server = userdata;
    Peer *peer = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    /* An answer in the first call closes the connection, which is right for a method that may bring a body. */
    bool is_first_call = !*context;
    *context = peer;
    if (is_first_call && has_too_many_header_bytes(connection, target))
        return pages_refuse_headers(connection);
    if (is_first_call && (text_equal(method, MHD_HTTP_METHOD_GET) || text_equal(method, MHD_HTTP_METHOD_HEAD)))
        return MHD_YES;
    if (*upload_size > 0 || peer->is_cut)
        return MHD_NO;

    if (server->pages.body_bytes > MAX_BODY_BYTES)
        cut_one(server, true);
    enum MHD_Result result =
        pages_answer(&server->pages, server->engine.guard, connection, method, path_of(target), &peer->visitor);
    peer->is_receiving = true;
    give_time(server, peer, RESPONSE_NS);
    return result;
}

static void on_request_end(void *userdata, UNUSED struct MHD_Connection *connection, void **context,
                           UNUSED enum MHD_RequestTerminationCode code) {
    Peer *peer = *context;
    if (!peer)
        return;
    peer->is_receiving = false;
    give_time(userdata, peer, KEEP_ALIVE_NS);
}

static void run(HttpServer *server) {
    MHD_UNSIGNED_LONG_LONG wait_ms = 1;
    /* It often has a step left that its descriptor does not announce. */
    for (int turn = 0; turn < 2; turn++) {
        MHD_run(server->engine.mhd);
        if (MHD_get_timeout(server->engine.mhd, &wait_ms) != MHD_YES || wait_ms > 0)
            return;
    }
    sd_event_source_set_enabled(server->next_turn, SD_EVENT_ONESHOT);
}

static int on_engine(UNUSED sd_event_source *source, UNUSED int fd, UNUSED uint32_t ready, void *server) {
    run(server);
    return 0;
}

static int on_next_turn(UNUSED sd_event_source *source, void *server) {
    run(server);
    return 0;
}

static void on_deadline(void *userdata) {
    HttpServer *server = userdata;
    uint64_t now_ns = os_now_ns();
    server->wake_ns = UINT64_MAX;
    EACH_PEER(peer, server) {
        if (!peer->connection || peer->is_cut)
            continue;
        if (peer->deadline_ns <= now_ns)
            cut(server, peer);
        else
            wake_by(server, peer->deadline_ns);
    }
    run(server);
}

static int on_listener(UNUSED sd_event_source *source, int listen_fd, UNUSED uint32_t ready, void *userdata) {
    HttpServer *server = userdata;
    bool has_cut = false;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        struct sockaddr_storage address;
        socklen_t size = sizeof(address);
        int fd = accept4(listen_fd, (struct sockaddr *)&address, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0)
            break;
        if (server->peer_count >= server->max_peers) {
            cut_one(server, false);
            has_cut = true;
        }
        /* Or the kernel would copy and hold megabytes for each client that asks and does not read. */
        setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){MAX_UNSENT_BYTES}, sizeof(int));
        /* It takes the descriptor, also when it fails. */
        MHD_add_connection(server->engine.mhd, fd, (struct sockaddr *)&address, size);
        /* From version 1.0 on it only queues the connection, and its descriptor does not announce that. */
        run(server);
    }
    if (has_cut)
        run(server);
    return 0;
}

/* libmicrohttpd insists on a certificate, but guard_set_up_session() gives each session its own. */
static int have_no_certificate(void) {
    return -1;
}

static int engine_start(HttpServer *server, Engine *engine) {
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_CONNECTION_LIMIT, (intptr_t)(server->max_peers + ACCEPTS_PER_TURN), NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY_BYTES, NULL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, server},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_request_end, server},
#if MHD_VERSION >= 0x00097300
        {MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1, NULL},
#endif
        {engine->guard->tls ? MHD_OPTION_HTTPS_CERT_CALLBACK : MHD_OPTION_END, 0, (void *)have_no_certificate},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, (void *)"NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags = MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | (engine->guard->tls ? MHD_USE_TLS : 0);
    engine->mhd = MHD_start_daemon(flags, 0, NULL, NULL, on_request, server, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if (!engine->mhd)
        return errno == EMFILE ? -EMFILE : -ENOMEM;
    int epoll_fd = MHD_get_daemon_info(engine->mhd, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    return sd_event_add_io(server->loop, &engine->source, epoll_fd, EPOLLIN, on_engine, server);
}

static void engine_stop(Engine *engine) {
    sd_event_source_disable_unref(engine->source);
    if (engine->mhd)
        MHD_stop_daemon(engine->mhd);
    guard_free(engine->guard);
    *engine = (Engine){0};
}

int http_server_stage(HttpServer *server, Guard *guard, Error *error) {
    const Guard *present = server->engine.guard;
    server->staged.guard = guard;
    if (present && memcmp(&present->tls_files, &guard->tls_files, sizeof(Digest)) == 0)
        return 0;
    int r = engine_start(server, &server->staged);
    return r < 0 ? error_set(error, r, "cannot start the HTTP server: %m") : 0;
}

void http_server_settle(HttpServer *server, bool commit) {
    if (commit && server->staged.mhd) {
        engine_stop(&server->engine);
        server->engine = server->staged;
        server->staged = (Engine){0};
    } else if (commit) {
        server->engine.guard->bearer_token = server->staged.guard->bearer_token;
        server->engine.guard->basic_auth = server->staged.guard->basic_auth;
    }
    engine_stop(&server->staged);
}

int http_server_new(sd_event *loop, const Listeners *listeners, Exporter *exporter, size_t max_clients,
                    HttpServer **ret) {
    CLEANUP(http_server_free)
    HttpServer *server = calloc(1, sizeof(*server) + (max_clients + ACCEPTS_PER_TURN) * sizeof(Peer));
    if (!server)
        return -ENOMEM;
    server->loop = loop;
    server->wake_ns = UINT64_MAX;
    server->pages.exporter = exporter;
    server->max_peers = max_clients;
    int r = ticker_new(loop, on_deadline, server, &server->ticker);
    if (r >= 0)
        r = sd_event_add_defer(loop, &server->next_turn, on_next_turn, server);
    if (r >= 0)
        r = sd_event_source_set_enabled(server->next_turn, SD_EVENT_OFF);
    for (size_t i = 0; r >= 0 && i < listeners->http_count; i++)
        r = listener_watch(loop, listeners->http[i], on_listener, server, &server->listeners[i]);
    if (r >= 0)
        *ret = TAKE(server);
    return r;
}

void http_server_free(HttpServer *server) {
    if (!server)
        return;
    engine_stop(&server->staged);
    engine_stop(&server->engine);
    pages_done(&server->pages);
    for (size_t i = 0; i < MAX_LISTENERS; i++)
        sd_event_source_disable_unref(server->listeners[i]);
    sd_event_source_disable_unref(server->next_turn);
    ticker_free(server->ticker);
    free(server);
}
