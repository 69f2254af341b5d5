/* All clients are one source to the loop, and each turn of it serves one of them. So however many have work to do,
 * HTTP and the worker wait for no more than one piece. */

#include "daemon/control/server.h"

#include <sys/epoll.h>
#include <sys/socket.h>

#include "common/base/text.h"
#include "daemon/runtime/listeners.h"

typedef struct Client {
    struct Client *next;
    ControlServer *server;
    int fd; /* Owned. */
    struct ucred peer;
    uint64_t last_turn;
    bool input_ended;
    Session session;
} Client;

struct ControlServer {
    Service service;
    sd_event_source *listener;
    sd_event_source *any_client;
    int epoll_fd; /* Owned. */
    uid_t owner;
    Client *clients;
    size_t client_count;
    size_t max_clients;
    uint64_t turns;
    uint64_t streams_ended;
};

DEFINE_CLEANUP(ControlServer *, control_server_free);

static void drop(Client *client) {
    ControlServer *server = client->server;
    Client **link = &server->clients;
    while (*link != client)
        link = &(*link)->next;
    *link = client->next;
    server->client_count--;
    if (client->session.stream)
        server->streams_ended++;
    session_done(&client->session, &server->service);
    close(client->fd);
    free(client);
}

/* Room to write also stands for work to do, so that the loop takes turns among all that is ready. */
static uint32_t events_wanted(const Client *client) {
    const Session *session = &client->session;
    if (session->output.length > 0 || session_has_work(session))
        return EPOLLOUT;
    return session_is_in_call(session) || session->is_over || client->input_ended ? 0 : EPOLLIN;
}

static int watch_client(Client *client, int operation) {
    struct epoll_event event = {.events = events_wanted(client), .data.ptr = client};
    return epoll_ctl(client->server->epoll_fd, operation, client->fd, &event) < 0 ? -errno : 0;
}

static int serve(Client *client, uint32_t ready) {
    Session *session = &client->session;
    if (ready & EPOLLIN) {
        ssize_t length = varlink_receive(client->fd, &session->input);
        if (length < 0 && length != -EAGAIN)
            return (int)length;
        client->input_ended = length == 0;
    } else if (!(ready & EPOLLOUT)) {
        return -EPIPE;
    }
    if (session_has_work(session))
        session_work(session, &client->server->service);
    return varlink_flush(client->fd, &session->output);
}

static int on_any_client(UNUSED sd_event_source *source, int epoll_fd, UNUSED uint32_t ready, void *userdata) {
    ControlServer *server = userdata;
    struct epoll_event event;
    if (epoll_wait(epoll_fd, &event, 1, 0) != 1)
        return 0;
    Client *client = event.data.ptr;
    const Session *session = &client->session;
    bool had_stream = session->stream != NULL;
    client->last_turn = ++server->turns;
    int r = serve(client, event.events);
    if (had_stream && !session->stream)
        server->streams_ended++;

    bool is_finished = events_wanted(client) == 0 && (!session_is_in_call(session) || session->is_over);
    bool has_left_its_call = event.events & EPOLLHUP && session_is_in_call(session);
    if (r < 0 || is_finished || has_left_its_call || watch_client(client, EPOLL_CTL_MOD) < 0)
        drop(client);
    return 0;
}

void control_server_wake(ControlServer *server) {
    for (Client *client = server->clients; client; client = client->next) {
        if (client->session.is_waiting) {
            client->session.is_waiting = false;
            watch_client(client, EPOLL_CTL_MOD);
        }
    }
}

uint64_t control_server_streams_ended(const ControlServer *server) {
    return server->streams_ended;
}

static size_t count_of_process(const ControlServer *server, pid_t pid) {
    size_t count = 0;
    for (const Client *client = server->clients; client; client = client->next)
        if (client->peer.pid == pid)
            count++;
    return count;
}

/* Drops one connection of the process that has the most: the one that has been idle longest. One that holds a pause
 * is spared. */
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
    varlink_flush(victim->fd, &victim->session.output);
    drop(victim);
}

/* Takes the descriptor. */
static void admit(ControlServer *server, int accepted_fd) {
    CLEANUP(close) int fd = accepted_fd;
    CLEANUP(free) Client *client = calloc(1, sizeof(*client));
    socklen_t size = sizeof(client->peer);
    if (!client || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &client->peer, &size) < 0)
        return;
    client->server = server;
    client->fd = fd;
    if (watch_client(client, EPOLL_CTL_ADD) < 0)
        return;
    take_fd(&fd);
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
    *server = (ControlServer){
        .service = *service, .epoll_fd = epoll_create1(EPOLL_CLOEXEC), .owner = owner, .max_clients = max_clients};
    if (server->epoll_fd < 0)
        return -errno;
    int r = sd_event_add_io(loop, &server->any_client, server->epoll_fd, EPOLLIN, on_any_client, server);
    if (r >= 0)
        r = listener_watch(loop, listen_fd, on_listener, server, &server->listener);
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
    sd_event_source_disable_unref(server->any_client);
    close_cleanup(&server->epoll_fd);
    free(server);
}
