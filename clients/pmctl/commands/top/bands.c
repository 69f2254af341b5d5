#include "clients/pmctl/commands/top/bands.h"

#include <string.h>

typedef struct BandMember {
    const FrameColumn *column;
    const FrameCell *cells;
    double rank; /* The lower comes first. */
} BandMember;

/* A value beats a gap. Of two gaps, the graver reason wins. */
static bool beats(const FrameCell *cell, const FrameCell *other, bool peaks, bool lowest) {
    if (isnan(cell->value))
        return isnan(other->value) && cell->gap > other->gap;
    if (isnan(other->value))
        return true;
    return lowest ? cell->value < other->value : cell_height(cell, peaks) > cell_height(other, peaks);
}

size_t extreme_cell(const FrameCell *cells, size_t count, bool peaks, bool lowest) {
    size_t best = 0;
    for (size_t i = 1; i < count; i++)
        if (beats(&cells[i], &cells[best], peaks, lowest))
            best = i;
    return best;
}

static int compare_members(const void *left, const void *right) {
    const BandMember *a = left, *b = right;
    if (column_is_other(a->column) != column_is_other(b->column))
        return column_is_other(a->column) ? 1 : -1;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return strverscmp(a->column->id, b->column->id);
}

static double rank_of(const FrameCell *cells, size_t bins, const BandRules *rules) {
    double extreme = cell_height(&cells[extreme_cell(cells, bins, rules->peaks, rules->lowest)], rules->peaks);
    if (isnan(extreme))
        return INFINITY;
    return rules->lowest ? extreme : -extreme;
}

/* A member that was not measured could have been the extreme, so the band's value is then no more than an estimate. */
static void merge_bin(Band *band, const BandMember *members, size_t bin, const BandRules *rules) {
    const BandMember *best = members;
    Gap missing = GAP_NONE;
    for (const BandMember *member = members; member < members + band->member_count; member++) {
        if (beats(&member->cells[bin], &best->cells[bin], rules->peaks, rules->lowest))
            best = member;
        if (gap_loses_counts(member->cells[bin].gap))
            missing = member->cells[bin].gap;
    }
    band->cells[bin] = best->cells[bin];
    band->sources[bin] = best->column;
    if (missing != GAP_NONE)
        band->cells[bin].gap = missing;
}

static bool fill_band(Band *band, const BandMember *members, size_t bins, const BandRules *rules, Arena *arena) {
    band->members = arena_alloc(arena, band->member_count, sizeof(const FrameColumn *));
    band->sources = arena_alloc(arena, bins, sizeof(const FrameColumn *));
    band->cells = arena_alloc(arena, bins, sizeof(FrameCell));
    if (!band->members || !band->sources || !band->cells)
        return false;
    for (size_t i = 0; i < band->member_count; i++)
        band->members[i] = members[i].column;
    for (size_t bin = 0; bin < bins; bin++)
        merge_bin(band, members, bin, rules);
    return true;
}

/* 1, 2, 4 or a multiple of 8: hardware comes in such sizes, so these bands seldom straddle an L3 or a socket. */
static size_t band_size(size_t members, size_t max_bands) {
    size_t least = howmany(members, max_bands);
    if (least <= 2)
        return least;
    return least <= 4 ? 4 : roundup(least, 8);
}

int bands_of_grid(const Grid *grid, const BandRules *rules, Arena *arena, BandList *ret) {
    LIST(BandMember) members = {0};
    for (size_t track = 0; track < grid->track_count; track++) {
        BandMember member = {&grid->columns[track], grid_cells(grid, track, 0), 0};
        if (rules->filter && !column_mentions(member.column, rules->filter))
            continue;
        if (rules->max_bands == 0)
            member.rank = rank_of(member.cells, grid->bins, rules);
        if (!LIST_APPEND(arena, members, member))
            return -ENOMEM;
    }
    if (members.count > 1)
        qsort(members.items, members.count, sizeof(BandMember), compare_members);

    BandList bands = {0};
    size_t each = rules->max_bands > 0 ? band_size(members.count, rules->max_bands) : 1;
    for (size_t first = 0; first < members.count; first += each) {
        Band band = {.member_count = MIN(each, members.count - first)};
        if (!fill_band(&band, members.items + first, grid->bins, rules, arena) || !LIST_APPEND(arena, bands, band))
            return -ENOMEM;
    }
    *ret = bands;
    return 0;
}
