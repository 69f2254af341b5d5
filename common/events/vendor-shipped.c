#include <string.h>
#include <sys/mman.h>

#include "common/events/vendor-names.h"

/* The Makefile writes one TABLE(symbol, path) for each file in conf/vendor-lists. */
#define TABLE(symbol, path) EMBED_TEXT(shipped_list_##symbol, path);
#include "shipped-vendor-lists.inc"
#undef TABLE

const ShippedTable shipped_vendor_lists[] = {
#define TABLE(symbol, path) {path, shipped_list_##symbol},
#include "shipped-vendor-lists.inc"
    {0},
};

void shipped_vendor_lists_release(void) {
    /* The texts lie in this order in one read-only section. The last one's length is not worth reading it for. */
    const char *first = shipped_vendor_lists[0].text;
    const char *last = shipped_vendor_lists[ELEMENTS(shipped_vendor_lists) - 2].text;
    uintptr_t page = (uintptr_t)getpagesize(), skipped = -(uintptr_t)first % page;
    madvise((void *)(first + skipped), ((uintptr_t)last - (uintptr_t)first - skipped) / page * page, MADV_DONTNEED);
}
