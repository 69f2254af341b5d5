#pragma once

/* Each of these only reads the scene. */

#include "clients/pmctl/commands/top/paint.h"
#include "clients/pmctl/commands/top/scene.h"

void draw_screen(const Scene *scene);

/* The parts of it. A view draws its heading, its rows and the line of detail. */
void draw_charts(const Scene *scene);
void draw_machine_view(const Scene *scene);
void draw_table_view(const Scene *scene);
void draw_heatmap_view(const Scene *scene);
void draw_bursts_view(const Scene *scene);
void draw_help(const Scene *scene);
/* How far the help can scroll on this screen. */
int help_overflow(const Scene *scene);
void draw_functions(const Scene *scene);
int functions_overflow(const Scene *scene);

/* For the views. */
void draw_empty_body(const Scene *scene, const char *why);
/* Gives `why` only once the daemon has answered for `window`. */
void draw_empty_window(const Scene *scene, const Window *window, const char *why);
void draw_series_detail(Pen *pen, const SeriesInfo *series);

/* The end of the rows that are on the screen, and a pen for one of them. */
static inline int rows_end(const Scene *scene) {
    return MIN(scene->count, scene->scrolled + scene->layout.body_height);
}

static inline Pen row_pen(const Scene *scene, int row) {
    return (Pen){.y = scene->layout.body_y + row - scene->scrolled, .selected = row == scene->selected};
}
