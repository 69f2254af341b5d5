#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include "clients/pmctl/commands/top/bands.h"
#include "clients/pmctl/commands/top/columns.h"
#include "clients/pmctl/commands/top/layout.h"
#include "clients/pmctl/commands/top/time-view.h"
#include "clients/pmctl/model/ranking.h"
#include "common/base/text.h"

#include <cmocka.h>

static const int64_t NOW_US = 1748865600 * US_PER_SECOND + 345678;
static SeriesInfo misses = {.name = "l3-misses", .unit = ""};

static FrameCell measured(double value) {
    return (FrameCell){.value = value, .peak = value, .coverage = 1, .lifetime = 1};
}

static void nested_cgroups_are_in_one_share_only(UNUSED void **state) {
    FrameColumn columns[] = {
        {.id = "/a"}, {.id = "/a/b", .parent = "/a"}, {.id = "/a/b/c", .parent = "/a/b"}, {.id = "/d"}};
    FrameCell cells[] = {measured(60), measured(50), measured(20), measured(40)};
    Frame frame = {.columns = columns, .column_count = 4, .series_count = 1, .cells = cells};
    CLEANUP(arena_done) Arena arena = {0};
    RowList rows;
    assert_int_equal(rows_of_frame(&frame, &arena, &rows), 0);
    rows_rank(&rows, &(SeriesList){&misses, 1}, 0, SORT_HIGHEST);

    const char *const order[] = {"/d", "/a/b", "/a/b/c", "/a"};
    for (int i = 0; i < 4; i++) {
        assert_string_equal(rows.items[i].column->id, order[i]);
        assert_int_equal(lround(rows.items[i].share * 100), 40 - 10 * i);
    }
}

static void a_row_with_no_value_is_last_in_either_order(UNUSED void **state) {
    FrameColumn columns[] = {{.id = "0"}, {.id = "1"}, {.id = "2"}};
    FrameCell cells[] = {{.value = NAN, .gap = GAP_STARVED}, measured(1), measured(2)};
    Frame frame = {.columns = columns, .column_count = 3, .series_count = 1, .cells = cells};
    CLEANUP(arena_done) Arena arena = {0};
    RowList rows;
    assert_int_equal(rows_of_frame(&frame, &arena, &rows), 0);
    for (SortOrder order = SORT_HIGHEST; order <= SORT_LOWEST; order++) {
        rows_rank(&rows, &(SeriesList){&misses, 1}, 0, order);
        assert_string_equal(rows.items[0].column->id, order == SORT_HIGHEST ? "2" : "1");
        assert_string_equal(rows.items[2].column->id, "0");
        assert_true(isnan(rows.items[2].share));
    }
}

static void add_frame(Grid *grid, int64_t start_us, int64_t end_us, double value) {
    Frame frame = {start_us, end_us, &(FrameColumn){.id = "0"}, 1, 1, (FrameCell[]){measured(value)}};
    assert_int_equal(grid_add_frame(&frame, grid, &(Error){0}), 0);
}

static void a_grid_spreads_long_frames_and_keeps_what_stays_in_view(UNUSED void **state) {
    CLEANUP(grid_done) Grid grid = {.start_us = 1000, .step_us = 100, .bins = 5, .series_count = 1};
    add_frame(&grid, 600, 1203, 1);
    add_frame(&grid, 1203, 1298, 2);
    add_frame(&grid, 1298, 1310, 3);
    const double expected[] = {1, 1, 2, 3};
    for (size_t bin = 0; bin < 4; bin++)
        assert_true(grid_cells(&grid, 0, 0)[bin].value == expected[bin]);
    assert_true(cell_is_absent(&grid_cells(&grid, 0, 0)[4]));

    grid_move(&grid, 1200);
    assert_true(grid_cells(&grid, 0, 0)[0].value == 2 && cells_are_absent(grid_cells(&grid, 0, 0) + 2, 3));
    grid_move(&grid, 900);
    assert_true(grid_cells(&grid, 0, 0)[3].value == 2 && cells_are_absent(grid_cells(&grid, 0, 0), 3));
    grid_move(&grid, 9000);
    assert_int_equal(grid.track_count, 0);
}

static void no_hot_cpu_is_lost_in_a_band(UNUSED void **state) {
    static char ids[512][8];
    static FrameColumn columns[512];
    static FrameCell cells[512];
    for (size_t lines = 1; lines <= 70; lines++) {
        size_t hot = lines * 7;
        for (size_t i = 0; i < 512; i++) {
            text_format(ids[i], sizeof(ids[i]), "%zu", 511 - i);
            columns[i].id = ids[i];
            cells[i] = measured(511 - i == hot ? 100 : 1);
        }
        Grid grid = {.bins = 1, .series_count = 1, .columns = columns, .track_count = 512, .cells = cells};
        CLEANUP(arena_done) Arena arena = {0};
        BandList bands;
        assert_int_equal(bands_of_grid(&grid, &(BandRules){.max_bands = lines}, &arena, &bands), 0);
        assert_in_range(bands.count, 1, lines);
        const Band *band = &bands.items[hot / bands.items[0].member_count];
        assert_true(band->cells[0].value == 100);
        assert_ptr_equal(band->sources[0], &columns[511 - hot]);
    }
}

static void a_band_with_an_unmeasured_cpu_is_an_estimate(UNUSED void **state) {
    FrameColumn columns[] = {{.id = "0"}, {.id = "1"}};
    FrameCell cells[] = {
        measured(1), measured(1), {.value = NAN, .gap = GAP_STARVED}, {.value = NAN, .gap = GAP_OFFLINE}};
    Grid grid = {.bins = 2, .series_count = 1, .columns = columns, .track_count = 2, .cells = cells};
    CLEANUP(arena_done) Arena arena = {0};
    BandList bands;
    assert_int_equal(bands_of_grid(&grid, &(BandRules){.max_bands = 1}, &arena, &bands), 0);
    assert_true(cell_is_estimate(&bands.items[0].cells[0]));
    assert_false(cell_is_estimate(&bands.items[0].cells[1]));
}

static void the_cursor_stays_on_the_screen_and_in_the_history(UNUSED void **state) {
    unsigned seed = 1;
    Horizon horizon = {NOW_US - 3 * US_PER_HOUR, NOW_US, 100 * US_PER_MS};
    TimeView view = {.refresh_us = US_PER_SECOND, .span_us = 14 * US_PER_MINUTE};
    for (int turn = 0, bins = 46; turn < 20000; turn++) {
        Axis axis = time_view_axis(&view, &horizon, bins);
        assert_int_equal(axis.start_us % axis.step_us, 0);
        assert_true(axis.step_us >= horizon.interval_us);
        assert_true(axis.focus_end_us > horizon.oldest_us && axis.focus_start_us < horizon.now_us);
        if (view.frozen)
            assert_in_range(axis.cursor, 0, bins - 1);
        else
            assert_int_equal(axis.cursor, -1);

        int choice = rand_r(&seed) % 8;
        if (choice < 4)
            time_view_move(&view, &axis, &horizon, rand_r(&seed) % 25 - 14);
        else if (choice < 6)
            time_view_zoom(&view, &axis, &horizon, choice == 4);
        else if (choice == 6)
            bins = 20 + rand_r(&seed) % 200;
        else
            horizon.now_us += rand_r(&seed) % (3 * US_PER_SECOND);
    }
}

static void freezing_changes_nothing_that_is_shown(UNUSED void **state) {
    Horizon horizon = {NOW_US - US_PER_MINUTE, NOW_US, 100 * US_PER_MS};
    TimeView view = {.refresh_us = US_PER_SECOND, .span_us = 14 * US_PER_MINUTE};
    Axis live = time_view_axis(&view, &horizon, 46);
    time_view_freeze(&view, &live);
    horizon.now_us += US_PER_HOUR;
    Axis frozen = time_view_axis(&view, &horizon, 46);
    assert_int_equal(frozen.start_us, live.start_us);
    assert_int_equal(frozen.step_us, live.step_us);
    assert_int_equal(frozen.focus_start_us, live.focus_start_us);
    assert_int_equal(frozen.focus_end_us, live.focus_end_us);
}

static void every_screen_has_room_for_rows_and_charts(UNUSED void **state) {
    for (int width = 1; width < 400; width += 7) {
        for (int height = 1; height < 120; height++) {
            ScreenLayout layout = layout_for(&(LayoutNeeds){width, height, true, 30, height % 9, 200, 40});
            assert_true(layout.body_height >= 1 && layout.bins >= 10 && layout.chart_count >= 1);
            assert_true(layout.too_small || layout.tail_x + TAIL_WIDTH <= width);
            assert_true(layout.too_small || layout.keys_y == height - 1);
        }
    }
}

static void the_sorted_column_is_always_shown(UNUSED void **state) {
    SeriesInfo all[] = {{.name = "ipc"}, misses, {.name = "topdown-bad-speculation-share"}, {.name = "page-faults"}};
    for (size_t chosen = 0; chosen < ELEMENTS(all); chosen++) {
        for (int room = 24; room < 80; room++) {
            ColumnRange range = fit_columns(&(SeriesList){all, ELEMENTS(all)}, chosen, room);
            assert_true(range.first <= chosen && chosen < range.end && range.width <= room);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nested_cgroups_are_in_one_share_only),
        cmocka_unit_test(a_row_with_no_value_is_last_in_either_order),
        cmocka_unit_test(a_grid_spreads_long_frames_and_keeps_what_stays_in_view),
        cmocka_unit_test(no_hot_cpu_is_lost_in_a_band),
        cmocka_unit_test(a_band_with_an_unmeasured_cpu_is_an_estimate),
        cmocka_unit_test(the_cursor_stays_on_the_screen_and_in_the_history),
        cmocka_unit_test(freezing_changes_nothing_that_is_shown),
        cmocka_unit_test(every_screen_has_room_for_rows_and_charts),
        cmocka_unit_test(the_sorted_column_is_always_shown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
