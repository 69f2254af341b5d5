#include "daemon/archiver/batch.h"

#include <inttypes.h>

#include "common/base/array.h"
#include "common/base/text.h"

int batch_add_rows(Batch *batch, const Store *store, RowRun run, bool is_tail) {
    CLEANUP(buffer_done) Buffer raw = {0};
    if (block_encode(store, run, &raw) < 0 || !ARRAY_GROW(batch->blocks, batch->count, batch->count + 1))
        return -ENOMEM;
    batch->bytes += raw.capacity;
    batch->blocks[batch->count++] = (RawBlock){run.tier, timeline_run_span(&store->timeline, run), is_tail, raw};
    raw = (Buffer){0};
    return 0;
}

static int set(json_t **object, const char *key, json_t *value) {
    if (!*object)
        *object = json_object();
    return json_object_set_new(*object, key, value) < 0 ? -ENOMEM : 0;
}

int batch_set_incident(Batch *batch, int64_t id, json_t *incident) {
    char key[24];
    text_format(key, sizeof(key), "%" PRId64, id);
    return set(&batch->incidents, key, incident);
}

int batch_set_fact(Batch *batch, const char *name, json_t *value) {
    return set(&batch->facts, name, value);
}

void batch_done(Batch *batch) {
    for (size_t i = 0; i < batch->count; i++)
        buffer_done(&batch->blocks[i].raw);
    free(batch->blocks);
    json_decref(batch->incidents);
    json_decref(batch->facts);
    *batch = (Batch){0};
}
