#include "daemon/control/server.h"

#include <sys/socket.h>

#include "common/base/text.h"
#include "daemon/runtime/listeners.h"

typedef struct Client {
    struct Client *next;
    ControlServer *server;
    sd_event_source *source; /* Owns the descriptor. */
    struct ucred peer;
    uint64_t last_turn;
    bool input_ended;
    Session session;
} Client;

struct ControlServer {
    Service service;
    sd_event_source *listener;
    uid_t owner;
    Client *clients;
    size_t client_count;
    size_t max_clients;
    uint64_t turns;
};

DEFINE_CLEANUP(ControlServer *, control_server_free);

static void drop(Client *client) {
    ControlServer *server = client->server;
    Client **link = &server->clients;
    while (*link != client)
        link = &(*link)->next;
    *link = client->next;
    server->client_count--;
    session_done(&client->session, &server->service);
    sd_event_source_disable_unref(client->source);
    free(client);
}

/* Room to write also stands for work to do, so that the loop takes turns among all that is ready. */
static uint32_t events_wanted(const Client *client) {
    const Session *session = &client->session;
    if (session->output.length > 0 || session_has_work(session))
        return EPOLLOUT;
    return session->stream || session->is_over || client->input_ended ? 0 : EPOLLIN;
}

static int serve(Client *client, int fd, uint32_t ready) {
    Session *session = &client->session;
    if (ready & EPOLLIN) {
        ssize_t length = varlink_receive(fd, &session->input);
        if (length < 0 && length != -EAGAIN)
            return (int)length;
        client->input_ended = length == 0;
    } else if (!(ready & EPOLLOUT)) {
        return -EPIPE;
    }
    if (session_has_work(session))
        session_work(session, &client->server->service);
    return varlink_flush(fd, &session->output);
}

static int on_client(sd_event_source *source, int fd, uint32_t ready, void *userdata) {
    Client *client = userdata;
    client->last_turn = ++client->server->turns;
    int r = serve(client, fd, ready);
    uint32_t wanted = events_wanted(client);
    bool is_finished = wanted == 0 && (!client->session.stream || client->session.is_over);
    if (r < 0 || is_finished || (ready & EPOLLHUP && client->session.stream) ||
        sd_event_source_set_io_events(source, wanted) < 0)
        drop(client);
    return 0;
}

void control_server_wake_watchers(ControlServer *server) {
    for (Client *client = server->clients; client; client = client->next) {
        if (client->session.stream_waits) {
            client->session.stream_waits = false;
            sd_event_source_set_io_events(client->source, events_wanted(client));
        }
    }
}

static size_t count_of_process(const ControlServer *server, pid_t pid) {
    size_t count = 0;
    for (const Client *client = server->clients; client; client = client->next)
        count += client->peer.pid == pid;
    return count;
}

/* The process with the most connections pays, with its longest idle one. A pause is never cut short for this. */
static void make_room(ControlServer *server) {
    Client *victim = server->clients;
    size_t most = 0;
    for (Client *client = server->clients; client; client = client->next) {
        size_t count = client->session.lease.active ? 0 : count_of_process(server, client->peer.pid);
        if (count > most || (count == most && client->last_turn < victim->last_turn)) {
            victim = client;
            most = count;
        }
    }
    char message[96];
    text_format(message, sizeof(message), "pmud has reached its limit of %zu connections", server->max_clients);
    session_refuse(&victim->session, "io.pmud.Busy", message);
    varlink_flush(sd_event_source_get_io_fd(victim->source), &victim->session.output);
    drop(victim);
}

/* Takes the descriptor. */
static void admit(ControlServer *server, int accepted_fd) {
    CLEANUP(close) int fd = accepted_fd;
    CLEANUP(free) Client *client = calloc(1, sizeof(*client));
    socklen_t size = sizeof(client->peer);
    if (!client || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &client->peer, &size) < 0 ||
        sd_event_add_io(sd_event_source_get_event(server->listener), &client->source, fd, EPOLLIN, on_client, client) <
            0)
        return;
    sd_event_source_set_io_fd_own(client->source, take_fd(&fd) >= 0);
    client->server = server;
    client->last_turn = ++server->turns;
    client->session.may_control = client->peer.uid == 0 || client->peer.uid == server->owner;
    client->next = server->clients;
    server->clients = TAKE(client);
    if (++server->client_count > server->max_clients)
        make_room(server);
}

/* Many in one turn, or a client that connects in a loop would fill the backlog while long answers take their turns. */
static int on_listener(UNUSED sd_event_source *source, int listen_fd, UNUSED uint32_t ready, void *userdata) {
    ControlServer *server = userdata;
    for (size_t i = 0; i < server->max_clients / 2; i++) {
        int fd = accept4(listen_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0)
            break;
        admit(server, fd);
    }
    return 0;
}

int control_server_new(sd_event *loop, int listen_fd, const Service *service, uid_t owner, size_t max_clients,
                       ControlServer **ret) {
    CLEANUP(control_server_free) ControlServer *server = malloc(sizeof(*server));
    if (!server)
        return -ENOMEM;
    *server = (ControlServer){.service = *service, .owner = owner, .max_clients = max_clients};
    int r = listener_watch(loop, listen_fd, on_listener, server, &server->listener);
    if (r >= 0)
        *ret = TAKE(server);
    return r;
}

void control_server_free(ControlServer *server) {
    if (!server)
        return;
    while (server->clients)
        drop(server->clients);
    sd_event_source_disable_unref(server->listener);
    free(server);
}
