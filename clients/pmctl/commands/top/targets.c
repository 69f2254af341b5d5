#include "clients/pmctl/commands/top/targets.h"

#include "common/base/text.h"

enum {
    /* For each column of the heatmap. A build starts thousands, and each would become a row. */
    MAPPED_PROCESSES = 16
};

const FrameColumn *selected_target(const Scene *scene) {
    if (scene->count == 0 || !rollup_is_attributed(scene->by))
        return NULL;
    if (scene->choices->view == VIEW_HEATMAP)
        return scene->bands.items[scene->selected].members[0];
    return scene->rows.items[scene->selected].column;
}

bool can_open_target(const Scene *scene) {
    const FrameColumn *target = selected_target(scene);
    return target && scene->by != ROLLUP_PROCESS && !column_is_other(target);
}

void open_target(Choices *choices, const Scene *scene) {
    const FrameColumn *target = selected_target(scene);
    if (!target || scene->by == ROLLUP_PROCESS)
        return;
    if (column_is_other(target)) {
        error_format(&choices->complaint, 0, "(other) is no one service; b goes on to all processes");
        return;
    }
    if (check_attribution(&scene->feed->status, ROLLUP_PROCESS, &choices->complaint) < 0)
        return;
    OpenedTarget *opened = &choices->opened;
    *opened = (OpenedTarget){.view = choices->view, .selected = scene->selected, .scrolled = scene->scrolled};
    text_format(opened->id, sizeof(opened->id), "%s", target->id);
    text_format(opened->title, sizeof(opened->title), "%s", target->title ? target->title : target->id);
    choices->selected[choices->view] = 0;
}

void close_target(Choices *choices) {
    OpenedTarget *opened = &choices->opened;
    if (!opened->id[0])
        return;
    choices->selected[opened->view] = opened->selected;
    choices->scrolled[opened->view] = opened->scrolled;
    opened->id[0] = '\0';
}

/* A glob that matches this name alone, although a cgroup may well be called "*". */
static const char *glob_for(const char *name, Arena *arena) {
    CLEANUP(buffer_done) Buffer glob = {0};
    for (const char *at = name; *at; at++)
        buffer_printf(&glob, strchr("*?[", *at) ? "[%c]" : "%c", *at);
    return glob.failed ? NULL : arena_strdup(arena, buffer_text(&glob));
}

int narrow_targets(Scene *scene, FrameQuery *query) {
    const Choices *choices = scene->choices;
    if (!rollup_is_attributed(scene->by) || scene->series.count == 0)
        return 0;
    query->top = choices->top;
    if (query->top == 0 && scene->by == ROLLUP_PROCESS && choices->view == VIEW_HEATMAP)
        query->top = MAPPED_PROCESSES;
    if (query->top > 0)
        query->rank_by = scene_series(scene)->name;
    query->cgroup = scene->is_opened ? glob_for(choices->opened.id, &scene->arena) : choices->cgroup;
    return scene->is_opened && !query->cgroup ? -ENOMEM : 0;
}

const char *rows_heading(const Scene *scene) {
    return scene->by == ROLLUP_CGROUP ? "SERVICE" : ROLLUP_HEADINGS[scene->by];
}

void describe_narrowing(const Scene *scene, Buffer *buffer) {
    const Choices *choices = scene->choices;
    if (!rollup_is_attributed(scene->by))
        return;
    if (scene->is_opened)
        buffer_printf(buffer, "in %s  ", choices->opened.title);
    else if (choices->cgroup)
        buffer_printf(buffer, "in %s  ", choices->cgroup);
    if (choices->top > 0)
        buffer_printf(buffer, "top %ju  ", (uintmax_t)choices->top);
    if (scene->filter[0])
        buffer_printf(buffer, "only '%s'  ", scene->filter);
}
