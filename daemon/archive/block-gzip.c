/* A block is gzip, whose checksum also finds damage that SQLite would not. */

#include <endian.h>
#include <libdeflate.h>

#include "daemon/archive/block.h"

enum {
    /* The lowest that gives each plane codes of its own. The numbers are mostly noise, so a higher gains nothing. */
    COMPRESSION_LEVEL = 2
};

DEFINE_CLEANUP(struct libdeflate_compressor *, libdeflate_free_compressor);
DEFINE_CLEANUP(struct libdeflate_decompressor *, libdeflate_free_decompressor);

int block_compress(const Buffer *raw, Buffer *packed) {
    CLEANUP(libdeflate_free_compressor)
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(COMPRESSION_LEVEL);
    if (!compressor)
        return -ENOMEM;
    size_t room = libdeflate_gzip_compress_bound(compressor, raw->length);
    buffer_clear(packed);
    char *bytes = buffer_reserve(packed, room);
    if (!bytes)
        return -ENOMEM;
    packed->length = libdeflate_gzip_compress(compressor, raw->data, raw->length, bytes, room);
    return 0;
}

int block_unpack(const void *data, size_t size, Tier tier, Span span, bool with_targets, Store *excerpt, Error *error) {
    /* gzip ends with the size that it unpacks to. */
    uint32_t raw_size = 0;
    if (size >= sizeof(raw_size))
        memcpy(&raw_size, (const char *)data + size - sizeof(raw_size), sizeof(raw_size));
    raw_size = le32toh(raw_size);
    if (raw_size == 0 || raw_size > MAX_BLOCK_BYTES)
        return error_set(error, EBADMSG, "it is damaged: a block has an impossible size");
    CLEANUP(libdeflate_free_decompressor)
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    CLEANUP(free) char *raw = malloc(raw_size);
    if (!decompressor || !raw)
        return error_no_memory(error);
    if (libdeflate_gzip_decompress(decompressor, data, size, raw, raw_size, NULL) != LIBDEFLATE_SUCCESS)
        return error_set(error, EBADMSG, "it is damaged: a block fails its checksum");
    return block_decode(raw, raw_size, tier, span, with_targets, excerpt, error);
}
