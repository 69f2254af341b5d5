#include "clients/pmctl/commands/top/scene.h"

#include "clients/pmctl/commands/top/targets.h"
#include "clients/pmctl/model/fields.h"
#include "clients/pmctl/text/output.h"
#include "common/base/text.h"

enum {
    USUAL_UNIT_WIDTH = 2
};

/* A note is no emergency, so after this it gives its line back and stays only in the help. */
static const int64_t NOTE_SHOWN_US = 20 * US_PER_SECOND;

void scene_done(Scene *scene) {
    arena_done(&scene->arena);
    *scene = (Scene){0};
}

const SeriesInfo *scene_series(const Scene *scene) {
    return scene->chosen < scene->series.count ? &scene->series.items[scene->chosen] : NULL;
}

const Finding *scene_finding(const Scene *scene) {
    bool listed = scene->choices->view == VIEW_BURSTS && scene->count > 0;
    return listed ? &scene->feed->bursts.found.list.items[scene->selected] : NULL;
}

size_t scene_charted(const Scene *scene, int line) {
    const SeriesInfo *series = scene_series(scene);
    int chosen = series ? series_find(&scene->machine, series->name) : -1;
    /* The chosen series always has a chart: it takes the last line if its own is further down. */
    bool is_last_line = line + 1 == scene->layout.chart_count;
    return (size_t)(is_last_line && chosen > line ? chosen : line);
}

FrameCell scene_machine_cell(const Scene *scene, const char *name) {
    const Grid *grid = &scene->feed->machine_focus.grid;
    int series = series_find(&scene->machine, name);
    return series >= 0 && grid->track_count > 0 ? *grid_cells(grid, 0, (size_t)series) : CELL_ABSENT;
}

bool scene_shows_peaks(const Scene *scene) {
    const SeriesInfo *series = scene_series(scene);
    return scene->choices->peaks && series && series_is_rate(series) && rollup_has_peaks(scene->by);
}

/* The daemon lists the missing events before the reason, which one line would cut off. The help has it whole. */
static const char *shorten_note(Scene *scene, const char *note) {
    const char *reason = NULL;
    size_t events = 0;
    LIST_EACH(series, scene->feed->status.series) {
        if (series.available || series.formula || series.scope == SCOPE_CGROUP || !series.reason[0] ||
            !text_ends_with(note, series.reason))
            continue;
        reason = series.reason;
        events++;
    }
    return events > 1 ? arena_printf(&scene->arena, "%zu events missing: %s", events, reason) : note;
}

static int choose_notice(Scene *scene) {
    const LiveFeed *feed = scene->feed;
    const DaemonStatus *status = &feed->status;
    const char *reload_error = field_text_or_null(status->reply, "reload_error");
    scene->urgency = URGENCY_ALERT;
    if (feed->lost || feed->slow) {
        scene->notice = arena_printf(&scene->arena, "Trying again: %s",
                                     feed->lost ? feed->trouble.message : "pmud is slow to answer");
    } else if (status->paused) {
        scene->notice = "pmud is paused, so that another tool can have the counters. 'pmctl resume' ends that.";
    } else if (reload_error) {
        scene->notice = arena_printf(&scene->arena, "The last reload failed: %s", reload_error);
    } else if (status->notices.count > 0 && status->now_us - feed->notices_changed_us < NOTE_SHOWN_US) {
        scene->urgency = URGENCY_NOTE;
        scene->notice = shorten_note(scene, status->notices.items[0]);
    } else {
        return 0;
    }
    return scene->notice ? 0 : -ENOMEM;
}

static int select_for(Scene *scene, Rollup by, SeriesList *ret) {
    const DaemonStatus *status = &scene->feed->status;
    const char *events = scene->choices->events;
    return events ? select_matching(status, by, events, &scene->arena, ret)
                  : select_all(status, by, true, &scene->arena, ret);
}

static Rollup rollup_of(const Choices *choices) {
    const Rollup rollups[VIEW_COUNT] = {
        [VIEW_CPUS] = choices->table_by, [VIEW_HEATMAP] = choices->heatmap_by, [VIEW_SERVICES] = choices->services_by,
        [VIEW_BURSTS] = ROLLUP_CPU,      [VIEW_MACHINE] = ROLLUP_MACHINE,
    };
    return rollups[choices->view];
}

static void choose_rows(Scene *scene) {
    const Choices *choices = scene->choices;
    scene->is_opened = choices->opened.id[0] && choices->opened.view == choices->view;
    scene->by = scene->is_opened ? ROLLUP_PROCESS : rollup_of(choices);
    scene->filter = "";
    if (rollup_is_attributed(scene->by))
        scene->filter = scene->is_opened ? choices->opened.filter : choices->services;
}

static int choose_series(Scene *scene) {
    const DaemonStatus *status = &scene->feed->status;
    if (select_for(scene, ROLLUP_MACHINE, &scene->machine) < 0 || select_for(scene, scene->by, &scene->series) < 0)
        return -ENOMEM;
    LIST_EACH(series, status->series)
        if (!series.available && series.scope != SCOPE_CGROUP &&
            !LIST_APPEND(&scene->arena, scene->unavailable, series))
            return -ENOMEM;

    if (check_attribution(status, scene->by, &scene->obstacle) < 0) {
        scene->series.count = 0;
        return 0;
    }
    int chosen = series_find(&scene->series, scene->choices->series);
    scene->chosen = chosen >= 0 ? (size_t)chosen : series_default_ranking(&scene->series);
    SeriesList all;
    if (select_all(status, scene->by, true, &scene->arena, &all) < 0)
        return -ENOMEM;
    if (scene->series.count == 0 && all.count > 0)
        error_format(&scene->obstacle, ENODATA, "nothing that --events names is counted per %s",
                     ROLLUP_NAMES[scene->by]);
    else if (scene->series.count == 0)
        explain_empty_selection(status, scene->by, &scene->obstacle);
    return 0;
}

static int choose_cpus(Scene *scene) {
    if (cpu_list_count(&scene->choices->cpus) == 0 || rollup_is_attributed(scene->by) || scene->by == ROLLUP_MACHINE)
        return 0;
    CLEANUP(buffer_done) Buffer list = {0};
    cpu_list_format(&scene->choices->cpus, &list);
    scene->cpus = list.failed ? NULL : arena_strdup(&scene->arena, buffer_text(&list));
    return scene->cpus ? 0 : -ENOMEM;
}

/* The lines that the list of findings always leaves for the selected one's sentences. */
static int story_height(int body_height) {
    return body_height < 8 ? 0 : MIN(body_height / 2, 12);
}

static void lay_out(Scene *scene, int width, int height) {
    LayoutNeeds needs = {
        .width = width,
        .height = height,
        .notice = scene->notice != NULL,
        .charts = (int)scene->machine.count,
        .cpus = (int)scene->feed->status.cpus.count,
        .unit_width = USUAL_UNIT_WIDTH,
    };
    Horizon horizon = feed_horizon(scene->feed);
    scene->layout = layout_for(&needs);
    scene->axis = time_view_axis(&scene->choices->time, &horizon, scene->layout.bins);
    if (scene->choices->view == VIEW_BURSTS)
        scene->layout.body_height -= story_height(scene->layout.body_height);
    if (scene->choices->view != VIEW_MACHINE)
        return;

    /* This view's rows are charts, with whole names and units. It has fewer columns, of the same step. */
    LIST_EACH(series, scene->machine) {
        CLEANUP(buffer_done) Buffer unit = {0};
        series_append_unit(&series, &unit);
        needs.label_width = MAX(needs.label_width, display_width(series.name));
        needs.unit_width = MAX(needs.unit_width, display_width(buffer_text(&unit)));
    }
    needs.charts = 0;
    TimeView time = scene->choices->time;
    time.step_us = scene->axis.step_us;
    scene->layout = layout_for(&needs);
    scene->axis = time_view_axis(&time, &horizon, scene->layout.bins);
}

static int aim_feed(Scene *scene, LiveFeed *feed) {
    View view = scene->choices->view;
    const Axis *axis = &scene->axis;
    FrameQuery machine = {.series = scene->machine, .by = ROLLUP_MACHINE, .peaks = true};
    FrameQuery own = {.series = scene->series, .by = scene->by, .cpus = scene->cpus, .peaks = true};
    if (narrow_targets(scene, &own) < 0)
        return -ENOMEM;
    FrameQuery table = view == VIEW_CPUS || view == VIEW_SERVICES ? own : (FrameQuery){0};
    FrameQuery bursts = view == VIEW_BURSTS ? own : (FrameQuery){0};
    if (view == VIEW_BURSTS && !scene->cpus)
        bursts.series = scene->machine; /* With the uncore events. */
    bursts.start_us = axis->start_us;
    bursts.end_us = axis_time(axis, axis->bins);
    FrameQuery heatmap = own;
    bool mapped = view == VIEW_HEATMAP && scene->series.count > 0;
    heatmap.series = mapped ? (SeriesList){&scene->series.items[scene->chosen], 1} : (SeriesList){0};

    bool failed =
        window_aim_columns(&feed->machine_columns, &machine, axis) < 0 ||
        window_aim_focus(&feed->machine_focus, &feed->status, &machine, axis) < 0 ||
        window_aim_columns(&feed->heatmap, &heatmap, axis) < 0 ||
        window_aim_focus(&feed->table, &feed->status, &table, axis) < 0 ||
        feed_aim_bursts(feed, &bursts, scene->choices->events || scene->cpus, !scene->choices->time.frozen) < 0;
    return failed ? -ENOMEM : 0;
}

static int arrange_rows(Scene *scene) {
    const Choices *choices = scene->choices;
    if (rows_of_grid(&scene->feed->table.grid, &scene->arena, &scene->rows) < 0)
        return -ENOMEM;
    rows_rank(&scene->rows, &scene->series, scene->chosen, choices->order);
    /* The cursor is put on a spike in a chart of peaks, and the first row should be where that spike was. */
    scene->sorted_by_peak =
        choices->time.frozen && scene_shows_peaks(scene) && scene->by == ROLLUP_CPU && choices->order == SORT_HIGHEST;
    if (scene->sorted_by_peak)
        rows_sort_by_peak(&scene->rows, scene->chosen);

    size_t kept = 0;
    LIST_EACH(row, scene->rows) {
        if (!isnan(row.own) && !column_is_other(row.column))
            scene->own_sum += row.own;
        if (column_mentions(row.column, scene->filter))
            scene->rows.items[kept++] = row;
    }
    scene->rows.count = kept;
    scene->count = (int)kept;
    return 0;
}

static int arrange_bands(Scene *scene) {
    bool services = rollup_is_attributed(scene->by);
    scene->band_rules = (BandRules){
        .max_bands = services ? 0 : (size_t)scene->layout.body_height,
        .peaks = scene_shows_peaks(scene) && scene->choices->order != SORT_LOWEST,
        .lowest = scene->choices->order == SORT_LOWEST,
        .filter = scene->filter,
    };
    int r = bands_of_grid(&scene->feed->heatmap.grid, &scene->band_rules, &scene->arena, &scene->bands);
    scene->count = (int)scene->bands.count;
    return r;
}

static int arrange(Scene *scene) {
    View view = scene->choices->view;
    int r = 0;
    if (view == VIEW_MACHINE)
        scene->count = (int)(scene->machine.count + scene->unavailable.count);
    else if (scene->series.count == 0)
        scene->count = 0;
    else if (view == VIEW_BURSTS)
        scene->count = (int)scene->feed->bursts.found.list.count;
    else
        r = view == VIEW_HEATMAP ? arrange_bands(scene) : arrange_rows(scene);

    scene->selected = MAX(MIN(scene->choices->selected[view], scene->count - 1), 0);
    scene->scrolled =
        scroll_to_show(scene->choices->scrolled[view], scene->selected, scene->count, scene->layout.body_height);
    if (view == VIEW_MACHINE)
        scene->chosen = (size_t)scene->selected;

    const Incident *burst = scene_finding(scene) ? scene_finding(scene)->lead : NULL;
    int event = burst ? series_find(&scene->series, burst->event) : -1;
    if (event >= 0) {
        int64_t offset_us = burst->start_us + (burst->end_us - burst->start_us) / 2 - scene->axis.start_us;
        scene->chosen = (size_t)event;
        scene->marked_bin = offset_us < 0 ? -1 : (int)(offset_us / scene->axis.step_us);
    }
    return r;
}

int scene_build(Scene *scene, const Choices *choices, LiveFeed *feed, int width, int height) {
    scene_done(scene);
    *scene = (Scene){.choices = choices, .feed = feed};
    choose_rows(scene);
    if (choose_notice(scene) < 0 || choose_series(scene) < 0 || choose_cpus(scene) < 0)
        return -ENOMEM;
    lay_out(scene, width, height);
    scene->marked_bin = scene->axis.cursor;
    return aim_feed(scene, feed) < 0 ? -ENOMEM : arrange(scene);
}
