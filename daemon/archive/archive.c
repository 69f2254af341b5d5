#include "daemon/archive/archive.h"

#include <assert.h>

#include "common/linux/os.h"

#define SLOW_NS (5 * NS_PER_SECOND)

void archive_submit(Archive *archive, Job *job) {
    if (archive->jobs++ == 0)
        archive->idle_ns = os_now_ns();
    worker_submit(archive->worker, job);
}

void archive_job_ended(Archive *archive) {
    archive->jobs--;
    archive->idle_ns = os_now_ns();
}

bool archive_is_slow(const Archive *archive) {
    return archive->jobs > 0 && os_now_ns() - archive->idle_ns > SLOW_NS;
}

int archive_refuse_as_slow(const Archive *archive, Error *error) {
    return error_set(error, EIO, "cannot read %s for now: the disk is slow. What memory has can be asked for",
                     archive->path);
}

static void run_read(void *userdata) {
    ArchiveRead *read = userdata;
    const Disk *disk = &read->archive->disk;
    read->result = disk->db ? read->run(read, disk, &read->error) : error_set(&read->error, EIO, "it is not open");
    if (read->result < 0)
        error_prepend(&read->error, "cannot read %s", read->archive->path);
}

static void end_read(void *userdata) {
    ArchiveRead *read = userdata;
    Archive *archive = read->archive;
    archive_job_ended(archive);
    archive->is_damaged |= read->result == -EBADMSG;
    read->is_running = false;
    if (read->is_abandoned)
        read->free(read);
    else
        archive->on_read(archive->userdata);
}

void archive_begin_read(Archive *archive, ArchiveRead *read) {
    assert(!read->is_running);
    read->archive = archive;
    if (!archive->worker) {
        run_read(read);
        return;
    }
    read->is_running = true;
    read->job = (Job){.run = run_read, .done = end_read, .userdata = read};
    archive_submit(archive, &read->job);
}

void archive_abandon_read(ArchiveRead *read) {
    if (read->is_running)
        read->is_abandoned = true;
    else
        read->free(read);
}
