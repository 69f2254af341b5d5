#include "clients/pmctl/commands/hotspots/address-space.h"

#include <errno.h>
#include <string.h>

/* The index of the first mapping that ends above `address`. */
static size_t first_above(const AddressSpace *space, uint64_t address) {
    size_t low = 0, high = space->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (space->items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Puts `mapping`, or nothing if it is NULL, in the place of a range, and keeps what sticks out on either side. */
static int replace_range(AddressSpace *space, uint64_t start, uint64_t end, const Mapping *mapping) {
    Mapping *items = reallocarray(space->items, space->count + 2, sizeof(*items));
    if (!items)
        return -ENOMEM;
    space->items = items;
    size_t first = first_above(space, start), after = first;
    while (after < space->count && items[after].start < end)
        after++;

    Mapping pieces[3];
    size_t piece_count = 0;
    if (after > first && items[first].start < start) {
        pieces[piece_count] = items[first];
        pieces[piece_count++].end = start;
    }
    if (mapping)
        pieces[piece_count++] = *mapping;
    if (after > first && items[after - 1].end > end) {
        Mapping rest = items[after - 1];
        rest.offset += end - rest.start;
        rest.start = end;
        pieces[piece_count++] = rest;
    }
    memmove(items + first + piece_count, items + after, (space->count - after) * sizeof(*items));
    memcpy(items + first, pieces, piece_count * sizeof(*items));
    space->count = space->count - (after - first) + piece_count;
    return 0;
}

int address_space_add(AddressSpace *space, Mapping mapping) {
    return replace_range(space, mapping.start, mapping.end, &mapping);
}

int address_space_remove(AddressSpace *space, uint64_t start, uint64_t end) {
    return replace_range(space, start, end, NULL);
}

int address_space_copy(AddressSpace *space, const AddressSpace *original) {
    address_space_done(space);
    if (original->count == 0)
        return 0;
    space->items = calloc(original->count, sizeof(*space->items));
    if (!space->items)
        return -ENOMEM;
    memcpy(space->items, original->items, original->count * sizeof(*space->items));
    space->count = original->count;
    return 0;
}

Mapping *address_space_find(const AddressSpace *space, uint64_t address) {
    size_t index = first_above(space, address);
    return index < space->count && space->items[index].start <= address ? &space->items[index] : NULL;
}

void address_space_done(AddressSpace *space) {
    free(space->items);
    *space = (AddressSpace){0};
}
