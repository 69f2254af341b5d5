#include "daemon/archiver/archiver.h"

#include "common/base/text.h"
#include "common/linux/os.h"
#include "daemon/archive/measures-json.h"
#include "daemon/archiver/capture.h"
#include "daemon/archiver/directory.h"
#include "daemon/archiver/writer.h"
#include "daemon/runtime/log.h"

#define START_PATIENCE_NS (500 * NS_PER_MS)
#define RETRY_NS (5 * NS_PER_SECOND)
#define DESCRIBE_EVERY_NS (10 * NS_PER_MINUTE)
/* The first time waits for the clock to be set: one that is far ahead would have all history expire. */
#define FIRST_EXPIRY_NS (10 * NS_PER_MINUTE)
#define EXPIRE_EVERY_NS NS_PER_HOUR
#define REPAIR_NOTICE_NS (24 * NS_PER_HOUR)

enum {
    FULL_BATCH_BYTES = 4 << 20
};

struct Archiver {
    ArchiverOptions options;
    Archive archive;
    char *path;
    int directory_fd; /* Owned, or a negative errno. */

    Capture capture;
    Batch batch;
    bool is_due;

    Writer writer; /* These three are the job's while `is_writing`. */
    int result;
    Error error;
    Job job;
    bool is_writing;
    bool has_restored;

    Message failure, repair; /* Of the disk, as last heard. */
    uint64_t started_ns, retry_ns, describe_ns, expire_ns, repaired_ns;
    uint64_t described_generation;
    int64_t wall_offset_ns; /* By which this run's incidents are in the batch or on disk. */
};

DEFINE_CLEANUP(Archiver *, archiver_free);

int archiver_new(const char *directory, uid_t user, gid_t group, Archiver **ret) {
    CLEANUP(archiver_free) Archiver *archiver = calloc(1, sizeof(*archiver));
    if (!archiver)
        return -ENOMEM;
    archiver->writer = (Writer){.disk = &archiver->archive.disk, .holdings = HOLDINGS_EMPTY};
    archiver->directory_fd = archiver->writer.directory_fd =
        history_directory_open(directory, user, group, &archiver->error);
    char *path = NULL;
    if (asprintf(&path, "%s/" HISTORY_FILE_NAME, directory) < 0)
        return -ENOMEM;
    archiver->archive = (Archive){.path = archiver->path = path, .holdings = HOLDINGS_EMPTY};
    *ret = TAKE(archiver);
    return 0;
}

void archiver_free(Archiver *archiver) {
    if (!archiver)
        return;
    worker_free(archiver->archive.worker);
    writer_done(&archiver->writer);
    batch_done(&archiver->batch);
    spans_done(&archiver->archive.holdings.samples);
    close_cleanup(&archiver->directory_fd);
    free(archiver->path);
    free(archiver);
}

Archive *archiver_archive(Archiver *archiver) {
    return &archiver->archive;
}

void archiver_set_limits(Archiver *archiver, uint64_t days, uint64_t bytes) {
    archiver->archive.keep_ns = days * 24 * NS_PER_HOUR;
    archiver->archive.limit_bytes = bytes;
    archiver->describe_ns = 0;
    archiver->expire_ns = MAX(archiver->started_ns + FIRST_EXPIRY_NS, os_now_ns());
}

static void update_problem(Archiver *archiver) {
    Archive *archive = &archiver->archive;
    Message problem = archiver->failure;
    if (archive_is_slow(archive))
        problem = message_printf("the disk of %s is slow, so history waits in memory", archive->path);
    else if (!problem.text[0] && os_now_ns() < archiver->repaired_ns + REPAIR_NOTICE_NS)
        problem = archiver->repair;
    if (problem.text[0] && !text_equal(problem.text, archive->problem.text))
        log_message(LOG_WARNING, "history", "%s", problem.text);
    else if (!problem.text[0] && archive->problem.text[0])
        log_message(LOG_INFO, "history", "history is written to %s", archive->path);
    archive->problem = problem;
}

static void note_failure(Archiver *archiver) {
    archiver->failure = message_printf("cannot write %s, so new history is only in memory: %s", archiver->path,
                                       archiver->error.message);
}

/* What cannot be understood is left out, so that one bad row does not cost all the others. */
static void restore(Archiver *archiver, json_t *measures_json, const json_t *incidents) {
    Store *store = archiver->options.store;
    CLEANUP(measures_done) Measures measures = {0};
    Error error;
    for (size_t i = 0; i < json_array_size(incidents); i++)
        if (incidents_restore(archiver->options.incidents, json_array_get(incidents, i), &error) < 0)
            log_message(LOG_WARNING, "history", "left out an incident of %s: %s", archiver->path, error.message);
    if (measures_json && measures_from_json(measures_json, &store->timeline, &measures, &error) < 0)
        log_message(LOG_WARNING, "history", "left out the names in %s: %s", archiver->path, error.message);
    measures_keep_past(&store->measures, &measures, store_oldest(store), archiver->started_ns);
    store->measures_generation++;
    archiver->has_restored = true;
}

static void copy_holdings(Archiver *archiver) {
    const Holdings *found = &archiver->writer.holdings;
    Holdings *shown = &archiver->archive.holdings;
    *shown = (Holdings){found->bytes, found->oldest_ns, found->seconds_from_ns, shown->samples};
    shown->samples.count = 0;
    for (size_t i = 0; i < found->samples.count; i++)
        spans_add(&shown->samples, found->samples.items[i]);
    archiver->options.store->archived_from_ns = found->oldest_ns == TIME_NEVER ? 0 : found->oldest_ns;
}

static void run_job(void *userdata) {
    Archiver *archiver = userdata;
    archiver->result = writer_run(&archiver->writer, &archiver->error);
}

static void end_job(void *userdata) {
    Archiver *archiver = userdata;
    Writer *writer = &archiver->writer;
    archive_job_ended(&archiver->archive);
    archiver->is_writing = false;
    archiver->failure = (Message){0};
    archiver->retry_ns = 0;
    copy_holdings(archiver);
    if (writer->has_opened && !archiver->has_restored) {
        restore(archiver, writer->measures, writer->incidents);
        json_decref(TAKE(writer->measures));
        json_decref(TAKE(writer->incidents));
    }
    if (writer->repair.text[0]) {
        archiver->repair = message_printf("%s %s", archiver->path, writer->repair.text);
        archiver->repaired_ns = os_now_ns();
        archiver->archive.is_damaged = false;
        archiver->describe_ns = 0;
        writer->repair = (Message){0};
    }
    if (archiver->result < 0) {
        note_failure(archiver);
        archiver->retry_ns = os_now_ns() + RETRY_NS;
    }
    update_problem(archiver);
}

/* A batch that has failed is tried again before the next. */
static void begin_job(Archiver *archiver) {
    Writer *writer = &archiver->writer;
    const Archive *archive = &archiver->archive;
    writer->now_ns = os_now_ns();
    if (batch_is_empty(&writer->batch)) {
        writer->batch = archiver->batch;
        archiver->batch = (Batch){0};
        archiver->is_due = false;
    }
    if (writer->now_ns >= archiver->expire_ns) {
        writer->expired_ns = writer->now_ns - archive->keep_ns;
        archiver->expire_ns = writer->now_ns + EXPIRE_EVERY_NS;
    }
    writer->wall_offset_ns = archiver->options.store->timeline.wall_offset_ns;
    writer->limit_bytes = archive->limit_bytes;
    writer->is_damaged |= archive->is_damaged;
    archiver->is_writing = true;
    archiver->job = (Job){.run = run_job, .done = end_job, .userdata = archiver};
    archive_submit(&archiver->archive, &archiver->job);
}

static void on_incident(const Incident *incident, IncidentNews news, void *userdata) {
    Archiver *archiver = userdata;
    batch_set_incident(&archiver->batch, incident->id,
                       news == INCIDENT_SUPERSEDED ? json_null() : incident_to_json(incident));
}

int archiver_start(Archiver *archiver, const ArchiverOptions *options) {
    Archive *archive = &archiver->archive;
    archiver->options = *options;
    archive->on_read = options->on_read;
    archive->userdata = options->userdata;
    archiver->started_ns = archive->disk.current.span.start_ns = timeline_oldest(&options->store->timeline);
    archiver->expire_ns = archiver->started_ns + FIRST_EXPIRY_NS;
    archiver->wall_offset_ns = options->store->timeline.wall_offset_ns;
    if (archiver->directory_fd < 0) {
        note_failure(archiver);
        update_problem(archiver);
        return 0;
    }
    int r = worker_new(options->loop, &archive->worker);
    if (r < 0)
        return r;
    incidents_listen(options->incidents, on_incident, archiver);
    begin_job(archiver);
    worker_drain_within(archive->worker, START_PATIENCE_NS);
    return 0;
}

/* Incidents have wall times, which a step of the clock has changed. */
static void follow_wall_clock(Archiver *archiver) {
    const Incidents *incidents = archiver->options.incidents;
    if (archiver->wall_offset_ns == archiver->options.store->timeline.wall_offset_ns)
        return;
    archiver->wall_offset_ns = archiver->options.store->timeline.wall_offset_ns;
    archiver->describe_ns = 0;
    archiver->is_due = true;
    INCIDENTS_EACH(incident, incidents)
        if (incident->id > incidents->restored_until_id)
            on_incident(incident, INCIDENT_CHANGED, archiver);
}

/* Not before the names of earlier runs are among the store's, or they would be lost. */
static void describe(Archiver *archiver) {
    const ArchiverOptions *options = &archiver->options;
    const Store *store = options->store;
    if (!archiver->has_restored ||
        (os_now_ns() < archiver->describe_ns && archiver->described_generation == store->measures_generation))
        return;
    batch_set_fact(&archiver->batch, "measures", measures_to_json(&store->measures, &store->timeline));
    batch_set_fact(&archiver->batch, "status", options->describe(options->userdata));
    archiver->describe_ns = os_now_ns() + DESCRIBE_EVERY_NS;
    archiver->described_generation = store->measures_generation;
}

static void gather(Archiver *archiver, uint64_t interval_ns, bool is_last) {
    const ArchiverOptions *options = &archiver->options;
    follow_wall_clock(archiver);
    if (is_last || archiver->batch.bytes < FULL_BATCH_BYTES)
        archiver->is_due |= capture_rows(&archiver->capture, options->store, options->incidents, interval_ns, is_last,
                                         &archiver->batch);
    else
        archiver->is_due = true;
    if (archiver->is_due)
        describe(archiver);
}

void archiver_each_second(Archiver *archiver, uint64_t interval_ns) {
    if (!archiver->archive.worker)
        return;
    archiver->options.incidents->kept_ns = archiver->archive.keep_ns;
    gather(archiver, interval_ns, false);
    if (!archiver->is_writing && os_now_ns() >= archiver->retry_ns &&
        (archiver->is_due || archiver->archive.is_damaged || archiver->result < 0))
        begin_job(archiver);
    update_problem(archiver);
}

void archiver_finish(Archiver *archiver) {
    Worker *worker = archiver->archive.worker;
    if (!worker)
        return;
    worker_drain(worker);
    archiver->describe_ns = 0;
    gather(archiver, 0, true);
    do {
        begin_job(archiver);
        worker_drain(worker);
    } while (archiver->result >= 0 && !batch_is_empty(&archiver->batch));
}
