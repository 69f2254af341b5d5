#include "daemon/archiver/writer.h"

#include <sys/file.h>

#include "common/protocol/varlink.h"
#include "daemon/archiver/directory.h"
#include "daemon/archiver/prune.h"
#include "daemon/archiver/salvage.h"
#include "daemon/incidents/incidents.h"

/* A step is found this long after it began at most, and then wants its seconds. */
#define RECENT_NS (3 * NS_PER_MINUTE)

enum {
    /* For the pages of tables and indices that a commit adds. */
    OVERHEAD_BYTES = 16 << 10
};

static int open_file(Writer *writer, Error *error) {
    if (flock(writer->directory_fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return error_set(error, EBUSY, "another pmud keeps its history there");
    int r = history_directory_touch(writer->directory_fd, error);
    if (r < 0)
        return r;
    return history_file_open(history_directory_path(writer->directory_fd, HISTORY_FILE_NAME).text, FILE_USE_WRITE,
                             &writer->disk->db, error);
}

static int survey(Writer *writer, Error *error) {
    int r = holdings_find_reach(writer->disk, &writer->holdings, error);
    return r < 0 ? r : holdings_find_samples(writer->disk, &writer->holdings, error);
}

static int read_earlier_runs(Writer *writer, Error *error) {
    Disk *disk = writer->disk;
    int64_t last_id = 0;
    int r = sql_fetch(disk->db, "SELECT max(id) FROM runs", SQL_NO_NUMBERS, &last_id, error);
    if (r >= 0 && (last_id < 0 || last_id > INT32_MAX))
        r = error_set(error, EBADMSG, "it is damaged: a run has an impossible number");
    if (r >= 0 && !writer->has_opened) {
        disk->current.id = last_id + 1;
        json_decref(TAKE(writer->measures));
        json_decref(TAKE(writer->incidents));
        r = history_file_get_fact(disk->db, "measures", &writer->measures, error);
        if (r >= 0)
            r = history_file_get_incidents(disk->db, INCIDENTS_RESTORED, &writer->incidents, error);
    }
    disk->wall_offset_ns = writer->wall_offset_ns;
    if (r >= 0)
        r = disk_load_runs(disk, error);
    if (r >= 0)
        r = survey(writer, error);
    writer->has_opened |= r >= 0;
    writer->has_written_run = false;
    return r;
}

static void close_file(Writer *writer) {
    disk_close(writer->disk);
    spans_done(&writer->holdings.samples);
    writer->holdings = HOLDINGS_EMPTY;
}

static int replace_damaged_file(Writer *writer, Error *error) {
    char name[NAME_MAX];
    close_file(writer);
    writer->tail_id = 0;
    int r = history_directory_set_aside(writer->directory_fd, (int64_t)writer->now_ns + writer->wall_offset_ns, name,
                                        error);
    if (r < 0)
        return r;
    writer->is_damaged = false;
    writer->repair = message_printf("was damaged, and is set aside as %s", name);
    r = open_file(writer, error);
    if (r < 0)
        return r;
    r = salvage(history_directory_path(writer->directory_fd, name).text, writer->disk->db, error);
    if (r < 0)
        writer->repair =
            message_printf("was damaged, and is set aside as %s; nothing is copied from it: %s", name, error->message);
    else
        writer->repair = message_printf("was damaged, and is set aside as %s; %s", name,
                                        r > 0 ? "what could be read of it is kept" : "nothing could be read of it");
    return read_earlier_runs(writer, error);
}

static int make_ready(Writer *writer, Error *error) {
    int r = writer->is_damaged ? -EBADMSG : 0;
    if (r >= 0 && !writer->disk->db && (r = open_file(writer, error)) >= 0)
        r = read_earlier_runs(writer, error);
    if (r == -EBADMSG)
        r = replace_damaged_file(writer, error);
    if (r < 0)
        close_file(writer);
    return r;
}

static int write_blocks(const Writer *writer, const Buffer *packed, int64_t *tail_id, Error *error) {
    const Run *run = &writer->disk->current;
    sqlite3 *db = writer->disk->db;
    int r = 0;
    for (size_t i = 0; r >= 0 && i < writer->batch.count; i++) {
        const RawBlock *raw = &writer->batch.blocks[i];
        const Block block = {
            run->id,        raw->tier,       run_offset(run, raw->span.start_ns), run_offset(run, raw->span.end_ns),
            packed[i].data, packed[i].length};
        if (*tail_id != 0 && (raw->is_tail || raw->tier == TIER_SECONDS)) {
            r = sql_change(db, "DELETE FROM blocks WHERE id = ?", SQL_NUMBERS(*tail_id), error);
            *tail_id = 0;
        }
        if (r >= 0)
            r = history_file_add_block(db, &block, error);
        if (raw->is_tail)
            *tail_id = sqlite3_last_insert_rowid(db);
    }
    return r;
}

static int write_json(const Writer *writer, Error *error) {
    sqlite3 *db = writer->disk->db;
    const char *key;
    json_t *value;
    int r = 0;
    json_object_foreach(writer->batch.incidents, key, value) {
        if (r >= 0 && json_is_null(value))
            r = sql_change(db, "DELETE FROM incidents WHERE id = ?", SQL_NUMBERS(strtoll(key, NULL, 10)), error);
        else if (r >= 0)
            r = history_file_put_incident(db, value, error);
    }
    json_object_foreach(writer->batch.facts, key, value)
        if (r >= 0)
            r = history_file_put_fact(db, key, value, error);
    return r;
}

/* Returns 1 if it has deleted anything. Free pages go back to the file system only where the limit was lowered. */
static int prune(Writer *writer, uint64_t incoming, Error *error) {
    Disk *disk = writer->disk;
    int by_age = writer->expired_ns > 0 ? prune_by_age(disk, writer->expired_ns, error) : 0;
    if (by_age < 0)
        return by_age;
    int by_size =
        prune_by_size(disk, writer->limit_bytes, incoming + OVERHEAD_BYTES, writer->now_ns - RECENT_NS, error);
    return by_size < 0 ? by_size : by_age || by_size;
}

typedef struct Packed {
    Buffer *blocks;
    size_t count;
    uint64_t bytes;
} Packed;

static void packed_done_cleanup(Packed *packed) {
    for (size_t i = 0; i < packed->count; i++)
        buffer_done(&packed->blocks[i]);
    free(packed->blocks);
}

static int pack(const Batch *batch, Packed *packed, Error *error) {
    packed->blocks = calloc(batch->count + 1, sizeof(Buffer));
    if (!packed->blocks)
        return error_no_memory(error);
    packed->count = batch->count;
    for (size_t i = 0; i < batch->count; i++) {
        if (block_compress(&batch->blocks[i].raw, &packed->blocks[i]) < 0)
            return error_no_memory(error);
        packed->bytes += packed->blocks[i].length;
    }
    return 0;
}

/* Returns 1 if it has deleted anything. */
static int commit(Writer *writer, Error *error) {
    CLEANUP(packed_done) Packed packed = {0};
    Disk *disk = writer->disk;
    int64_t tail_id = writer->tail_id;
    int pruned = 0, r = pack(&writer->batch, &packed, error);
    if (r >= 0)
        r = sql_script(disk->db, "BEGIN IMMEDIATE", error);
    if (r >= 0)
        r = pruned = prune(writer, packed.bytes, error);
    if (r >= 0 && !writer->has_written_run)
        r = history_file_put_run(disk->db, disk->current.id, disk->current.began_ns, error);
    if (r >= 0)
        r = write_blocks(writer, packed.blocks, &tail_id, error);
    if (r >= 0)
        r = write_json(writer, error);
    if (r >= 0)
        r = holdings_find_size(disk, &writer->holdings, error);
    if (r >= 0 && writer->holdings.bytes > writer->limit_bytes)
        r = sql_script(disk->db, "PRAGMA incremental_vacuum", error);
    if (r >= 0)
        r = sql_script(disk->db, "COMMIT", error);
    if (r < 0) {
        Error unused;
        sql_script(disk->db, "ROLLBACK", &unused);
        if (pruned != 0)
            disk_load_runs(disk, &unused);
        return r;
    }
    writer->tail_id = tail_id;
    writer->has_written_run = true;
    return pruned;
}

static bool has_samples(const Batch *batch) {
    for (size_t i = 0; i < batch->count; i++)
        if (batch->blocks[i].tier == TIER_SAMPLES && !batch->blocks[i].is_tail)
            return true;
    return false;
}

static int commit_and_survey(Writer *writer, Error *error) {
    int r = commit(writer, error);
    if (r < 0)
        return r;
    bool has_changed_reach = r > 0 || writer->holdings.oldest_ns == TIME_NEVER,
         has_new_samples = has_samples(&writer->batch);
    batch_done(&writer->batch);
    writer->expired_ns = 0;
    if (has_changed_reach)
        return survey(writer, error);
    return has_new_samples ? holdings_find_samples(writer->disk, &writer->holdings, error) : 0;
}

int writer_run(Writer *writer, Error *error) {
    Disk *disk = writer->disk;
    int r = make_ready(writer, error);
    if (r < 0)
        return r;
    if (disk->wall_offset_ns != writer->wall_offset_ns) {
        disk_place_runs(disk, writer->wall_offset_ns);
        writer->has_written_run = false;
        r = survey(writer, error);
    }
    if (r >= 0 && !batch_is_empty(&writer->batch))
        r = commit_and_survey(writer, error);
    writer->is_damaged = r == -EBADMSG;
    Error unused;
    holdings_find_size(disk, &writer->holdings, &unused);
    /* A file that was opened read-only stays so, and the disk may be writable again. */
    if (r == -EROFS && sqlite3_db_readonly(disk->db, "main") == 1) {
        sqlite3 *db = NULL;
        if (history_file_open(sqlite3_db_filename(disk->db, "main"), FILE_USE_WRITE, &db, &unused) >= 0) {
            sqlite3_close(disk->db);
            disk->db = db;
        }
    }
    return r;
}

void writer_done(Writer *writer) {
    Error unused;
    /* It takes the journal away. */
    if (writer->disk->db)
        sql_script(writer->disk->db, "PRAGMA journal_mode = DELETE", &unused);
    close_file(writer);
    batch_done(&writer->batch);
    json_decref(writer->measures);
    json_decref(writer->incidents);
}
