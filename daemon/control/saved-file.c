#include "daemon/control/saved-file.h"

#include <poll.h>
#include <sys/stat.h>

#include "common/base/text.h"
#include "daemon/archive/lookup.h"
#include "daemon/archive/measures-json.h"
#include "daemon/control/history-info.h"

/* It puts every time that a file can have on the store's clock. */
#define WALL_OFFSET_NS (-(INT64_C(1) << 61))

enum {
    MAX_LIST_LENGTH = 2 * CPU_LIMIT,
    MAX_DEPTH = 8,
};

void saved_file_done(SavedFile *file) {
    json_decref(file->status);
    incidents_done(&file->incidents);
    store_done(&file->store);
    spans_done(&file->archive.holdings.samples);
    disk_close(&file->archive.disk);
    free(file->path);
}

/* Clients trust a daemon's text to be printable, and its numbers not to overflow in a sum. */
static bool is_harmless(json_t *value, int depth) {
    const char *key;
    json_t *item;
    size_t index;
    if (depth > MAX_DEPTH || json_array_size(value) > MAX_LIST_LENGTH)
        return false;
    json_array_foreach(value, index, item)
        if (!is_harmless(item, depth + 1))
            return false;
    json_object_foreach(value, key, item)
        if (!text_is_printable(key) || !is_harmless(item, depth + 1))
            return false;
    if (json_is_string(value))
        return text_is_printable(json_string_value(value));
    return json_integer_value(value) > -(INT64_C(1) << 60) && json_integer_value(value) < INT64_C(1) << 60;
}

static bool is_status(json_t *status) {
    json_int_t interval_us = 0;
    json_t *cpus = NULL, *past = NULL, *cpu;
    size_t index;
    if (!is_harmless(status, 0) ||
        json_unpack(status, "{sI so s{so}}", "interval_us", &interval_us, "cpus", &cpus, "history", "past", &past) < 0)
        return false;
    json_array_foreach(cpus, index, cpu) {
        json_int_t number = json_integer_value(json_object_get(cpu, "cpu"));
        if (number < 0 || number >= CPU_LIMIT)
            return false;
    }
    return interval_us >= 1000 && interval_us <= (json_int_t)(NS_PER_HOUR / NS_PER_US);
}

static int load_status(SavedFile *file, Error *error) {
    int r = history_file_get_fact(file->archive.disk.db, "status", &file->status, error);
    if (r < 0)
        return r;
    if (!is_status(file->status))
        return error_set(error, EBADMSG, "it is damaged: its description of the machine is missing or malformed");
    const Store *store = &file->store;
    uint64_t interval_ns = (uint64_t)json_integer_value(json_object_get(file->status, "interval_us")) * NS_PER_US;
    CLEANUP(json_decref)
    json_t *changes = json_pack("{so sI sb so}", "file", json_text(file->path), "now_us",
                                (json_int_t)timeline_wall_us(&store->timeline, store->timeline.end_ns) + 1, "paused",
                                false, "history", history_info_of_file(store, &file->archive, interval_ns));
    return !changes || json_object_update(file->status, changes) < 0 ? error_no_memory(error) : 0;
}

static int load_measures(SavedFile *file, Error *error) {
    CLEANUP(json_decref) json_t *measures = NULL;
    int r = history_file_get_fact(file->archive.disk.db, "measures", &measures, error);
    return r < 0 ? r : measures_from_json(measures, &file->store.timeline, &file->store.measures, error);
}

static int load_incidents(SavedFile *file, Error *error) {
    CLEANUP(json_decref) json_t *incidents = NULL;
    int r = history_file_get_incidents(file->archive.disk.db, INCIDENTS_RESTORED, &incidents, error);
    for (size_t i = 0; r >= 0 && i < json_array_size(incidents); i++) {
        r = incidents_restore(&file->incidents, json_array_get(incidents, i), error);
        if (r == -EBADMSG)
            error_prepend(error, "it is damaged");
    }
    file->incidents.examined_until_us = timeline_wall_us(&file->store.timeline, file->store.timeline.end_ns);
    return r;
}

/* The machine has the CPUs that it had last. */
static int load_lanes(SavedFile *file, Error *error) {
    Store *store = &file->store;
    LookupAnswer last = {0};
    const LookupWish wish = {.range = {store->timeline.end_ns - 1, TIME_NEVER}, .finer_than = TIER_COUNT};
    int r = disk_look_up(&file->archive.disk, &wish, &last, error);
    store->cpus = last.excerpt.cpus;
    store->uncore = last.excerpt.uncore;
    last.excerpt.cpus = last.excerpt.uncore = (Lanes){0};
    store_done(&last.excerpt);
    return r;
}

static int load_runs(SavedFile *file, Error *error) {
    Disk *disk = &file->archive.disk;
    Holdings *holdings = &file->archive.holdings;
    disk->wall_offset_ns = file->store.timeline.wall_offset_ns = WALL_OFFSET_NS;
    int r = disk_load_runs(disk, error);
    if (r >= 0)
        r = holdings_find_size(disk, holdings, error);
    if (r >= 0)
        r = holdings_find_reach(disk, holdings, error);
    if (r >= 0)
        r = holdings_find_samples(disk, holdings, error);
    if (r < 0)
        return r;
    if (holdings->oldest_ns == TIME_NEVER)
        return error_set(error, ENODATA, "it holds no history");
    file->store.archived_from_ns = holdings->oldest_ns;
    file->store.timeline.end_ns = disk->runs[disk->placed_count - 1].span.end_ns;
    return 0;
}

static int load(SavedFile *file, Error *error) {
    struct stat status;
    if (stat(file->path, &status) < 0)
        return error_set(error, errno, "%m");
    if (!S_ISREG(status.st_mode))
        return error_set(error, EINVAL, "it is not a regular file");
    int r = history_file_open(file->path, FILE_USE_READ, &file->archive.disk.db, error);
    if (r >= 0)
        r = load_runs(file, error);
    if (r >= 0)
        r = load_lanes(file, error);
    if (r >= 0)
        r = load_measures(file, error);
    if (r >= 0)
        r = load_incidents(file, error);
    return r < 0 ? r : load_status(file, error);
}

int saved_file_open(SavedFile *file, const char *path, Error *error) {
    struct stat status;
    bool is_directory = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    /* SQLite has meanings of its own for names such as :memory: and file:x. */
    bool is_ambiguous = path[0] == ':' || text_after(path, "file:");
    char *full = NULL;
    if (asprintf(&full, "%s%s%s", is_ambiguous ? "./" : "", path, is_directory ? "/" HISTORY_FILE_NAME : "") < 0)
        return error_no_memory(error);
    file->archive = (Archive){.path = file->path = full, .holdings = HOLDINGS_EMPTY};
    int r = load(file, error);
    return r < 0 ? error_context(error, r, "cannot read %s", file->path) : 0;
}

static int converse(Session *session, const Service *service, int fd) {
    while (!session->is_over || session->output.length > 0) {
        struct pollfd client = {fd, session->output.length > 0 || session_has_work(session) ? POLLOUT : POLLIN, 0};
        if (poll(&client, 1, -1) < 0 && errno != EINTR)
            return -errno;
        if (client.revents & (POLLERR | POLLNVAL))
            return client.revents & POLLNVAL ? -EBADF : 0;
        ssize_t length = client.events == POLLIN ? varlink_receive(fd, &session->input) : 1;
        if (length <= 0 && length != -EAGAIN && length != -EINTR)
            return length == -ECONNRESET ? 0 : (int)length;
        if (session_has_work(session))
            session_work(session, service);
        int r = varlink_flush(fd, &session->output);
        if (r < 0)
            return r == -EPIPE || r == -ECONNRESET ? 0 : r;
    }
    return 0;
}

int saved_file_serve(const char *path, int fd, Error *error) {
    CLEANUP(saved_file_done) SavedFile file = {0};
    Session session = {0};
    if (saved_file_open(&file, path, error) < 0)
        session_refuse(&session, "io.pmud.HistoryUnreadable", error->message);
    const Service service = saved_file_service(&file);
    int r = converse(&session, &service, fd);
    session_done(&session, &service);
    return r < 0 ? error_set(error, r, "cannot answer on standard input, which must be a socket: %m") : 0;
}
