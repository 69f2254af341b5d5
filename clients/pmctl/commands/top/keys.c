#include "clients/pmctl/commands/top/keys.h"

#include <curses.h>

#include "clients/pmctl/commands/top/draw.h"
#include "clients/pmctl/commands/top/prompt.h"
#include "clients/pmctl/commands/top/targets.h"
#include "clients/pmctl/model/event-behind.h"
#include "common/base/text.h"

static void choose_series(Choices *choices, const char *name) {
    text_format(choices->series, sizeof(choices->series), "%s", name);
}

static void select_row(Choices *choices, const Scene *scene, int row) {
    row = MAX(MIN(row, scene->count - 1), 0);
    choices->selected[choices->view] = row;
    choices->scrolled[choices->view] = scroll_to_show(scene->scrolled, row, scene->count, scene->layout.body_height);
}

static void next_series(Choices *choices, const Scene *scene, int direction) {
    int count = (int)scene->series.count;
    if (choices->view == VIEW_MACHINE || choices->view == VIEW_BURSTS)
        select_row(choices, scene, scene->selected + direction);
    else if (count > 0)
        choose_series(choices, scene->series.items[((int)scene->chosen + count + direction) % count].name);
}

static void show_view(Choices *choices, const Scene *scene, View view) {
    /* The list has the bursts of the time in view, which a visit has narrowed. So that time is restored. */
    if (view == VIEW_BURSTS && choices->visiting_burst) {
        choices->time = choices->time_before_visit;
        choices->visiting_burst = false;
    }
    if (view == VIEW_MACHINE && scene_series(scene))
        choices->selected[view] = MAX(series_find(&scene->machine, scene_series(scene)->name), 0);
    choices->view = view;
}

static Rollup next_cpu_rollup(Rollup by) {
    return by < ROLLUP_NODE ? by + 1 : ROLLUP_CPU;
}

static Rollup next_target_rollup(Rollup by) {
    return by < ROLLUP_PROCESS ? by + 1 : ROLLUP_CGROUP;
}

/* Only the heatmap has both places and services, as the table of each is a view of its own. */
static Rollup next_heatmap_rollup(Rollup by) {
    if (by == ROLLUP_NODE)
        return ROLLUP_CGROUP;
    if (by == ROLLUP_PROCESS)
        return ROLLUP_CPU;
    return rollup_is_attributed(by) ? next_target_rollup(by) : next_cpu_rollup(by);
}

static void next_rollup(Choices *choices, const Scene *scene) {
    if (scene->is_opened)
        close_target(choices);
    if (choices->view == VIEW_HEATMAP) {
        choices->heatmap_by = next_heatmap_rollup(choices->heatmap_by);
    } else if (choices->view == VIEW_SERVICES) {
        choices->services_by = next_target_rollup(choices->services_by);
    } else if (choices->view == VIEW_CPUS) {
        choices->table_by = next_cpu_rollup(choices->table_by);
    }
}

static void visit_burst(Choices *choices, const Scene *scene, const Incident *burst) {
    int64_t length_us = burst->end_us - burst->start_us;
    int64_t step_us = round_step(MAX(kept_step_at(&scene->feed->status, burst->start_us), length_us / 8));
    close_target(choices);
    choices->time_before_visit = choices->time;
    choices->visiting_burst = true;
    time_view_show(&choices->time, &scene->axis, burst->start_us, burst->end_us, step_us);
    choose_series(choices, burst->event);
    choices->view = VIEW_CPUS;
    choices->table_by = choices->heatmap_by = ROLLUP_CPU;
    choices->order = SORT_HIGHEST;
    choices->selected[VIEW_CPUS] = choices->selected[VIEW_SERVICES] = 0;
}

static void narrow_to(Choices *choices, const FrameColumn *const *columns, size_t count, Rollup *by) {
    CpuList cpus = {0};
    for (size_t i = 0; i < count; i++)
        column_add_cpus(columns[i], &cpus);
    if (cpu_list_count(&cpus) < 2)
        return;
    choices->cpus = cpus;
    choices->selected[choices->view] = 0;
    if (count == 1)
        *by = ROLLUP_CPU;
}

static void open_row(Choices *choices, const Scene *scene) {
    if (scene->count == 0)
        return;
    if (selected_target(scene)) {
        open_target(choices, scene);
    } else if (choices->view == VIEW_BURSTS) {
        visit_burst(choices, scene, scene_finding(scene)->lead);
    } else if (choices->view == VIEW_CPUS) {
        narrow_to(choices, &scene->rows.items[scene->selected].column, 1, &choices->table_by);
    } else if (choices->view == VIEW_HEATMAP) {
        const Band *band = &scene->bands.items[scene->selected];
        narrow_to(choices, band->members, band->member_count, &choices->heatmap_by);
    } else if (choices->view == VIEW_MACHINE && scene_series(scene)) {
        close_target(choices);
        choose_series(choices, scene_series(scene)->name);
        choices->heatmap_by = scene_series(scene)->scope == SCOPE_UNCORE ? ROLLUP_SOCKET : ROLLUP_CPU;
        choices->view = VIEW_HEATMAP;
    }
}

static void show_functions(Choices *choices, const Scene *scene) {
    CLEANUP(arena_done) Arena arena = {0};
    const char *event = scene_series(scene) ? event_behind(scene_series(scene), &arena) : NULL;
    const FrameColumn *target = selected_target(scene);
    if (scene->feed->status.file)
        error_format(&choices->complaint, 0, "a file cannot be sampled; view 4 has the functions that were kept");
    else if (target && column_is_other(target))
        error_format(&choices->complaint, 0, "(other) is no one service; f in view 1 samples the whole machine");
    else if (event)
        functions_panel_open(&choices->functions, scene->feed->path, event, target ? target->id : NULL,
                             &choices->complaint);
}

static void apply_functions_key(FunctionsPanel *panel, const Scene *scene, int rows) {
    if (rows != 0)
        panel->scrolled = MAX(MIN(panel->scrolled + rows, functions_overflow(scene)), 0);
    else
        functions_panel_close(panel);
}

/* Undoes one thing at a time, until the screen is as it began. */
static void go_back(Choices *choices, const Scene *scene) {
    if (scene->is_opened && scene->filter[0]) {
        choices->opened.filter[0] = '\0';
    } else if (scene->is_opened) {
        close_target(choices);
    } else if (scene->filter[0]) {
        choices->services[0] = '\0';
    } else if (choices->visiting_burst) {
        show_view(choices, scene, VIEW_BURSTS);
    } else if (scene->cpus) {
        choices->cpus = (CpuList){0};
    } else {
        choices->time.frozen = false;
        choices->time.step_us = 0;
    }
}

static bool apply_time_key(TimeView *time, const Scene *scene, int key) {
    const Axis *axis = &scene->axis;
    Horizon horizon = feed_horizon(scene->feed);
    switch (key) {
    case KEY_LEFT:
    case KEY_RIGHT:
        time_view_move(time, axis, &horizon, key == KEY_LEFT ? -1 : 1);
        return true;
    case '[':
    case KEY_SLEFT:
        time_view_move(time, axis, &horizon, -10);
        return true;
    case ']':
    case KEY_SRIGHT:
        time_view_move(time, axis, &horizon, 10);
        return true;
    case '+':
    case '=':
    case '-':
        time_view_zoom(time, axis, &horizon, key != '-');
        return true;
    case ' ':
        if (time->frozen)
            time->frozen = false;
        else
            time_view_freeze(time, axis);
        return true;
    default:
        return false;
    }
}

/* How far a key moves through a list, or 0. */
static int rows_moved(int key, int page) {
    switch (key) {
    case KEY_UP:
    case 'k':
        return -1;
    case KEY_DOWN:
    case 'j':
        return 1;
    case KEY_PPAGE:
        return -page;
    case KEY_NPAGE:
        return page;
    case KEY_HOME:
        return -CPU_LIMIT;
    case KEY_END:
        return CPU_LIMIT;
    default:
        return 0;
    }
}

static void apply_other_key(Choices *choices, const Scene *scene, int key) {
    switch (key) {
    case '\t':
    case '>':
    case '.':
        next_series(choices, scene, 1);
        break;
    case KEY_BTAB:
    case '<':
    case ',':
        next_series(choices, scene, -1);
        break;
    case 'b':
        next_rollup(choices, scene);
        break;
    case 'f':
        show_functions(choices, scene);
        break;
    case 's':
        choices->order = (choices->order + 1) % SORT_ORDER_COUNT;
        break;
    case 'p':
        choices->peaks = !choices->peaks;
        break;
    case 't':
        prompt_open(choices, PROMPT_TIME);
        break;
    case '/':
        prompt_open(choices, rollup_is_attributed(scene->by) ? PROMPT_SERVICES : PROMPT_CPUS);
        break;
    case '\n':
    case KEY_ENTER:
        open_row(choices, scene);
        break;
    case KEY_ESCAPE:
    case KEY_BACKSPACE:
        go_back(choices, scene);
        break;
    case '?':
    case 'h':
    case KEY_F(1):
        choices->helping = true;
        choices->help_scrolled = 0;
        break;
    case 'q':
    case KEY_F(10):
        choices->quitting = true;
        break;
    default:
        break;
    }
}

void keys_apply(Choices *choices, const Scene *scene, int key) {
    int rows = rows_moved(key, scene->layout.body_height);
    choices->complaint.message[0] = '\0';
    if (choices->prompt != PROMPT_NONE)
        prompt_apply(choices, scene, key);
    else if (choices->functions.is_open)
        apply_functions_key(&choices->functions, scene, rows);
    else if (choices->helping && rows != 0)
        choices->help_scrolled = MAX(choices->help_scrolled + rows, 0);
    else if (choices->helping)
        choices->helping = false;
    else if (rows != 0)
        select_row(choices, scene, scene->selected + rows);
    else if (key >= '1' && key < '1' + VIEW_COUNT)
        show_view(choices, scene, (View)(key - '1'));
    else if (!apply_time_key(&choices->time, scene, key))
        apply_other_key(choices, scene, key);
}
