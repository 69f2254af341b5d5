#pragma once

/* Between rows of a store and the bytes of a block. */

#include "common/archive/history-file.h"
#include "daemon/store/store.h"

/* Appends the rows to `raw`, which is not compressed yet. Returns 0 or -ENOMEM. */
int block_encode(const Store *store, RowRun run, Buffer *raw);
/* Replaces what `packed` held. Returns 0 or -ENOMEM. */
int block_compress(const Buffer *raw, Buffer *packed);

/* Each makes an excerpt: a store with only the block's rows, for queries to read. Without `with_targets` it has no
 * cgroups or processes. `span` is where the block lies on the store's clock. Bad bytes give -EBADMSG. After a failure
 * too, call store_done(). */
int block_unpack(const void *data, size_t size, Tier tier, Span span, bool with_targets, Store *excerpt, Error *error);
int block_decode(const void *raw, size_t size, Tier tier, Span span, bool with_targets, Store *excerpt, Error *error);
