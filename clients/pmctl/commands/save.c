#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <netinet/in.h>
#include <resolv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "clients/pmctl/cli/commands.h"
#include "clients/pmctl/model/fields.h"
#include "clients/pmctl/text/pending-file.h"
#include "clients/pmctl/text/timestamp.h"
#include "clients/pmctl/view/request.h"
#include "common/archive/history-file.h"
#include "common/base/quantity.h"
#include "common/base/text.h"

/* The daemon's start, by the wall clock, moves by more than this only when that clock is stepped. */
static const int64_t CLOCK_STEP_US = 5 * US_PER_MS;

typedef struct Saving {
    Request request;
    const char *output;
    int draft_fd; /* Owned. It has no name, so nothing is left behind. */
    sqlite3 *db;
    Arena arena;
    LIST(int64_t) runs; /* When each began. Its id is one more than its index. */
    size_t block_count;
} Saving;

static void saving_done_cleanup(Saving *saving) {
    sqlite3_close(saving->db);
    close_cleanup(&saving->draft_fd);
    arena_done(&saving->arena);
    request_done(&saving->request);
}

static int blame_output(const Saving *saving, int r, Error *error) {
    return r < 0 ? error_context(error, r, "cannot write %s", saving->output) : 0;
}

/* Beside the output if it can be, as that is where room is expected. */
static int open_draft(Saving *saving, Error *error) {
    char copy[PATH_MAX], path[PATH_MAX];
    text_format(copy, sizeof(copy), "%s", saving->output);
    const char *directory = dirname(copy), *temporary = getenv("TMPDIR");
    if (text_equal(directory, "/dev") || eaccess(directory, W_OK) < 0 || text_after(directory, "/dev/fd") ||
        text_after(directory, "/proc/"))
        directory = temporary && temporary[0] ? temporary : "/var/tmp";
    text_format(path, sizeof(path), "%s%s/.pmctl-XXXXXX", directory[0] == '/' ? "" : "./", directory);
    saving->draft_fd = mkostemp(path, O_CLOEXEC);
    if (saving->draft_fd < 0)
        return error_set(error, errno, "cannot make a temporary file in %s: %m", directory);
    int r = history_file_open(path, FILE_USE_ONCE, &saving->db, error);
    unlink(path);
    return blame_output(saving, r < 0 ? r : sql_script(saving->db, "BEGIN", error), error);
}

static int find_run(Saving *saving, int64_t began_ns, int64_t *ret, Error *error) {
    for (*ret = (int64_t)saving->runs.count; *ret > 0; (*ret)--)
        if (saving->runs.items[*ret - 1] == began_ns)
            return 0;
    if (!LIST_APPEND(&saving->arena, saving->runs, began_ns))
        return error_no_memory(error);
    *ret = (int64_t)saving->runs.count;
    return history_file_put_run(saving->db, *ret, began_ns, error);
}

static int save_block(Saving *saving, Tier tier, const json_t *object, Error *error) {
    const char *text = field_text(object, "data");
    size_t room = strlen(text) + 1;
    CLEANUP(free) unsigned char *data = malloc(room);
    if (!data)
        return error_no_memory(error);
    int size = b64_pton(text, data, room);
    if (size < 0)
        return error_set(error, EBADMSG, "pmud sent a block that is not base64");
    Block block = {0, tier, field_integer(object, "start_ns"), field_integer(object, "end_ns"), data, (size_t)size};
    int r = find_run(saving, field_integer(object, "run_began_ns"), &block.run, error);
    if (r >= 0)
        r = history_file_add_block(saving->db, &block, error);
    saving->block_count++;
    return blame_output(saving, r, error);
}

static int save_tier(Saving *saving, Tier tier, Error *error) {
    const FrameQuery *range = &saving->request.query;
    json_int_t next = 0;
    do {
        CLEANUP(json_decref) json_t *page = NULL;
        int r =
            connection_call(&saving->request.connection, "Export",
                            json_pack("{si sI sI so*}", "tier", (int)tier, "start_us", (json_int_t)range->start_us,
                                      "end_us", (json_int_t)range->end_us, "next", next ? json_integer(next) : NULL),
                            &page, error);
        if (r == -EOPNOTSUPP)
            return error_set(error, r,
                             "the running pmud is too old to save history. Restart it with "
                             "'sudo systemctl restart pmud'");
        FIELD_EACH(block, page, "blocks")
            if (r >= 0)
                r = save_block(saving, tier, block, error);
        next = field_integer(page, "next");
        if (r >= 0 && next == 0)
            r = blame_output(
                saving, history_file_put_fact(saving->db, "measures", json_object_get(page, "measures"), error), error);
        if (r < 0)
            return r;
    } while (next != 0);
    return 0;
}

static int save_incidents(Saving *saving, Error *error) {
    const FrameQuery *range = &saving->request.query;
    json_int_t after_id = 0;
    do {
        CLEANUP(json_decref) json_t *page = NULL;
        int r = connection_call(&saving->request.connection, "Incidents",
                                json_pack("{sI sI sI}", "start_us", (json_int_t)range->start_us, "end_us",
                                          (json_int_t)range->end_us, "after_id", after_id),
                                &page, error);
        FIELD_EACH(incident, page, "incidents")
            if (r >= 0)
                r = blame_output(saving, history_file_put_incident(saving->db, incident, error), error);
        if (r < 0)
            return r;
        after_id = field_integer(page, "more_after_id");
    } while (after_id != 0);
    return 0;
}

static int save_status(Saving *saving, Error *error) {
    Request *request = &saving->request;
    int64_t started_us = request->status.started_us;
    int r = daemon_status_ask(&request->status, &request->connection, error);
    if (r < 0)
        return r;
    if (llabs(request->status.started_us - started_us) > CLOCK_STEP_US)
        return error_set(error, ERROR_RELOADED, "the machine's clock was set meanwhile");
    r = history_file_put_fact(saving->db, "status", request->status.reply, error);
    return blame_output(saving, r < 0 ? r : sql_script(saving->db, "COMMIT", error), error);
}

static int publish(const Saving *saving, Error *error) {
    struct stat draft;
    void *bytes = MAP_FAILED;
    if (fstat(saving->draft_fd, &draft) == 0)
        bytes = mmap(NULL, (size_t)draft.st_size, PROT_READ, MAP_SHARED, saving->draft_fd, 0);
    if (bytes == MAP_FAILED)
        return error_set(error, errno, "cannot write %s: %m", saving->output);
    int r = file_save_whole(saving->output, bytes, (size_t)draft.st_size, error);
    munmap(bytes, (size_t)draft.st_size);
    if (r >= 0)
        print_notice("saved %s to %s in %s (%s). Open it with 'pmctl --file %s why'",
                     format_moment(saving->request.query.start_us).text,
                     format_moment(saving->request.query.end_us).text, saving->output,
                     format_size((uint64_t)draft.st_size).text, saving->output);
    return r;
}

static int save(const Invocation *call, Error *error) {
    CLEANUP(saving_done)
    Saving saving = {.request = REQUEST_EMPTY, .output = option_text(call, "output"), .draft_fd = -1};
    Request *request = &saving.request;
    if (!saving.output)
        return usage_error(error, "name the file to write with -o FILE");
    int r = file_check_writable(saving.output, error);
    if (r >= 0)
        r = daemon_status_fetch(&request->status, &request->connection, call->socket, error);
    if (r >= 0)
        r = request_range(request, call, error);
    if (r >= 0)
        r = open_draft(&saving, error);
    /* The finest first: what leaves it meanwhile is then in the next. */
    for (Tier tier = 0; r >= 0 && tier < TIER_COUNT; tier++)
        r = save_tier(&saving, tier, error);
    if (r >= 0 && saving.block_count == 0)
        r = error_set(error, ENODATA, "nothing was counted from %s to %s", format_moment(request->query.start_us).text,
                      format_moment(request->query.end_us).text);
    if (r >= 0)
        r = save_incidents(&saving, error);
    if (r >= 0)
        r = save_status(&saving, error);
    return r < 0 ? r : publish(&saving, error);
}

static int run(const Invocation *call, Error *error) {
    return retry_across_reloads(save, call, error);
}

const Command command_save = {
    .name = "save",
    .summary = "write history to one file, to open elsewhere",
    .usage = "-o FILE [--since WHEN] [--until WHEN]",
    .description = "Writes all that is kept of a range of time, in whole minutes: the machine, its\n"
                   "services, pods and processes, and the findings. Without a range it writes all\n"
                   "history. 'pmctl --file FILE COMMAND' opens it, with no daemon.",
    .options =
        (const Option[]){
            {.name = "output", .letter = 'o', .argument = "FILE", .help = "the file to write"},
            OPTION_SINCE,
            OPTION_UNTIL,
            OPTION_AT,
            {0},
        },
    .reads_files = true,
    .run = run,
};
