#include "clients/pmctl/symbols/lookup.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

enum {
    TEXTS_MAX_BYTES = 8 << 20
};

static const char ELLIPSIS[] = "...";

static size_t answers_size(size_t count) {
    return sizeof(SharedAnswers) + count * sizeof(Answer);
}

int lookup_init(Lookup *lookup, const uint64_t *offsets, size_t count) {
    /* Each offset may be named twice: by a file and its debug file, or by a function and a module. */
    size_t texts_size = MIN((2 * count + 1) * (FUNCTION_NAME_MAX + 1), TEXTS_MAX_BYTES);
    void *memory =
        mmap(NULL, answers_size(count) + texts_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return -ENOMEM;
    *lookup = (Lookup){offsets, count, memory, (char *)memory + answers_size(count), texts_size};
    lookup_forget(lookup);
    return 0;
}

void lookup_done(Lookup *lookup) {
    if (lookup->shared)
        munmap(lookup->shared, answers_size(lookup->count) + lookup->texts_size);
    *lookup = (Lookup){0};
}

void lookup_forget(const Lookup *lookup) {
    memset(lookup->shared, 0, answers_size(lookup->count));
    lookup->shared->texts_used = 1;
}

TextIndex lookup_add_text(const Lookup *lookup, const char *text, size_t length) {
    SharedAnswers *shared = lookup->shared;
    char whole[FUNCTION_NAME_MAX + 1];
    size_t kept = MIN(length, FUNCTION_NAME_MAX);
    memcpy(whole, text, kept);
    whole[kept] = '\0';
    if (kept < length)
        memcpy(whole + sizeof(whole) - sizeof(ELLIPSIS), ELLIPSIS, sizeof(ELLIPSIS));

    /* Neighbouring offsets are mostly in one function. */
    const char *newest = lookup_text(lookup, shared->newest_text);
    if (newest && strcmp(newest, whole) == 0)
        return shared->newest_text;
    if (!whole[0] || kept >= lookup->texts_size - shared->texts_used)
        return 0;
    shared->newest_text = (TextIndex)shared->texts_used;
    memcpy(lookup->texts + shared->texts_used, whole, kept + 1);
    shared->texts_used += kept + 1;
    return shared->newest_text;
}

size_t first_at_least(const uint64_t *values, size_t count, uint64_t value) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (values[middle] < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void lookup_seal(const Lookup *lookup) {
    DebugIdentity *identity = &lookup->shared->identity;
    lookup->texts[lookup->texts_size - 1] = '\0';
    identity->build_id[sizeof(identity->build_id) - 1] = '\0';
    identity->link[sizeof(identity->link) - 1] = '\0';

    size_t digits = strspn(identity->build_id, "0123456789abcdef");
    if (digits < 4 || identity->build_id[digits])
        identity->build_id[0] = '\0';
    if (strchr(identity->link, '/'))
        identity->link[0] = '\0';
}

const char *lookup_text(const Lookup *lookup, TextIndex index) {
    bool exists = index > 0 && index < lookup->texts_size && lookup->texts[index];
    return exists ? lookup->texts + index : NULL;
}

bool lookup_is_complete(const Lookup *lookup) {
    for (size_t i = 0; i < lookup->count; i++)
        if (!lookup->shared->answers[i].name)
            return false;
    return true;
}
