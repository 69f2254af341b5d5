#pragma once

/* The answer to History or Watch. It is made in small pieces, so that no query holds up a tick. */

#include "daemon/archive/archive.h"
#include "daemon/control/call.h"
#include "daemon/status/status.h"

enum {
    STREAM_MAX_SINGLE_REPLY_VALUES = 16384
};

typedef struct Stream Stream;

int stream_new(Call *call, const Store *store, Archive *archive, const Status *status, bool is_watch, Stream **ret);
void stream_free(Stream *stream);

typedef enum StreamState {
    STREAM_WORKING, /* Call again. */
    STREAM_WAITING, /* Call again after a tick or a read of the disk. */
    STREAM_ENDED,
} StreamState;

/* Does a piece of work. It may leave a reply in `call`, and does when it ends, unless memory has run out. */
StreamState stream_advance(Stream *stream, const Store *store, const Status *status, Call *call);
