#include "clients/pmctl/model/ranking.h"

#include "common/base/text.h"

int rows_of_frame(const Frame *frame, Arena *arena, RowList *ret) {
    RowList rows = {0};
    for (size_t i = 0; i < frame->column_count; i++) {
        Row row = {.column = &frame->columns[i], .cells = frame_cells(frame, i), .own = NAN, .share = NAN};
        if (!cells_are_absent(row.cells, frame->series_count) && !LIST_APPEND(arena, rows, row))
            return -ENOMEM;
    }
    *ret = rows;
    return 0;
}

int rows_of_grid(const Grid *grid, Arena *arena, RowList *ret) {
    RowList rows = {0};
    for (size_t i = 0; i < grid->track_count; i++) {
        Row row = {.column = &grid->columns[i], .cells = grid_cells(grid, i, 0), .own = NAN, .share = NAN};
        if (!LIST_APPEND(arena, rows, row))
            return -ENOMEM;
    }
    *ret = rows;
    return 0;
}

/* Siblings mostly come together, so the search begins at the last parent found. */
static Row *find_parent(const RowList *rows, const Row *child, size_t *likely) {
    for (size_t i = 0; child->column->parent && i < rows->count; i++) {
        size_t at = (*likely + i) % rows->count;
        if (text_equal(rows->items[at].column->id, child->column->parent)) {
            *likely = at;
            return &rows->items[at];
        }
    }
    return NULL;
}

/* The rate of a cgroup that came or went holds for its lifetime, and would give a moment's job the share of an hour's.
 */
static double rate_over_whole_time(const Row *row, size_t ranked) {
    const FrameCell *cell = &row->cells[ranked];
    return row->column->cpus ? cell->value : cell->value * cell->lifetime;
}

/* A child with no value stays in its parent's part, which is still counted only once. */
static void find_shares(RowList *rows, size_t ranked) {
    for (size_t i = 0; i < rows->count; i++)
        rows->items[i].own = rate_over_whole_time(&rows->items[i], ranked);
    for (size_t i = 0, likely = 0; i < rows->count; i++) {
        Row *parent = find_parent(rows, &rows->items[i], &likely);
        double value = rate_over_whole_time(&rows->items[i], ranked);
        if (parent && !isnan(value)) {
            parent->own -= value;
            parent->has_nested = true;
        }
    }
    double sum = 0;
    for (size_t i = 0; i < rows->count; i++) {
        Row *row = &rows->items[i];
        /* Parent and children are read at different instants, so the difference can be slightly negative. */
        if (row->own < 0)
            row->own = 0;
        sum += isnan(row->own) ? 0 : row->own;
    }
    for (size_t i = 0; sum > 0 && i < rows->count; i++)
        rows->items[i].share = rows->items[i].own / sum;
}

static int compare_rows(const void *left, const void *right, void *userdata) {
    const Row *a = left, *b = right;
    SortOrder order = *(const SortOrder *)userdata;
    if (column_is_other(a->column) != column_is_other(b->column))
        return column_is_other(a->column) ? 1 : -1;
    if (order != SORT_BY_NAME && !isnan(a->own) != !isnan(b->own))
        return isnan(a->own) ? 1 : -1;
    if (order != SORT_BY_NAME && islessgreater(a->own, b->own))
        return (a->own > b->own) == (order == SORT_HIGHEST) ? -1 : 1;
    return strverscmp(a->column->id, b->column->id);
}

void rows_rank(RowList *rows, const SeriesList *series, size_t ranked, SortOrder order) {
    for (size_t i = 0; i < rows->count; i++) {
        rows->items[i].own = rows->items[i].cells[ranked].value;
        rows->items[i].share = NAN;
    }
    if (series_is_rate(&series->items[ranked]))
        find_shares(rows, ranked);
    if (rows->count > 1)
        qsort_r(rows->items, rows->count, sizeof(Row), compare_rows, &order);
}

static int compare_peaks(const void *left, const void *right, void *userdata) {
    size_t ranked = *(const size_t *)userdata;
    Row a = *(const Row *)left, b = *(const Row *)right;
    a.own = cell_height(&a.cells[ranked], true);
    b.own = cell_height(&b.cells[ranked], true);
    return compare_rows(&a, &b, &(SortOrder){SORT_HIGHEST});
}

void rows_sort_by_peak(RowList *rows, size_t ranked) {
    if (rows->count > 1)
        qsort_r(rows->items, rows->count, sizeof(Row), compare_peaks, &ranked);
}

Quantity format_row_share(const Row *row, size_t ranked) {
    return mark_estimate(format_share(row->share), cell_is_estimate(&row->cells[ranked]));
}
