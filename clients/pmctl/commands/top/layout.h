#pragma once

/* Where things go on the screen. From the top: title, tabs, a notice, charts, their axis, a heading, the view's rows,
 * a line of detail and the keys. Charts and the heatmap share their columns, so that one axis serves both. */

#include <stdbool.h>

enum {
    MIN_WIDTH = 60,
    MIN_HEIGHT = 12,
    VALUE_WIDTH = 8,
    TAIL_WIDTH = 7,
};

typedef struct ScreenLayout {
    int width, height;
    bool too_small;
    int notice_y; /* -1 for none. */
    int charts_y, chart_count, chart_height;
    int axis_y, heading_y, body_y, body_height, detail_y, keys_y;
    int label_width, value_x, unit_x, unit_width, chart_x, bins, tail_x;
} ScreenLayout;

typedef struct LayoutNeeds {
    int width, height;
    bool notice;
    int charts; /* How many there are to show. */
    int cpus;
    int label_width, unit_width;
} LayoutNeeds;

/* A screen below the least size is laid out as one of that size. */
ScreenLayout layout_for(const LayoutNeeds *needs);

/* The first row to show, so that `selected` is among `height` of them and the list moves as little as it can. */
int scroll_to_show(int scrolled, int selected, int count, int height);
