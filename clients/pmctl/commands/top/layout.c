#include "clients/pmctl/commands/top/layout.h"

#include <sys/param.h>

enum {
    /* The title, the tabs, the time axis, the body's heading, the detail and the keys. */
    FIXED_LINES = 6,
    MAX_BINS = 240,
    MAX_CHART_HEIGHT = 3,
};

ScreenLayout layout_for(const LayoutNeeds *needs) {
    int width = MAX(needs->width, MIN_WIDTH), height = MAX(needs->height, MIN_HEIGHT);
    int notice_lines = needs->notice ? 1 : 0;
    ScreenLayout layout = {.width = width, .height = height, .notice_y = needs->notice ? 2 : -1};

    layout.too_small = needs->width < MIN_WIDTH || needs->height < MIN_HEIGHT;

    /* Lines that a small machine's CPUs leave free go to more charts, and then to taller ones. */
    int spare = height - FIXED_LINES - notice_lines - needs->cpus;
    layout.charts_y = 2 + notice_lines;
    int fewest_charts = (height + 2) / 6, most_charts = height / 3;
    layout.chart_count = MIN(needs->charts, MIN(MAX(spare, fewest_charts), most_charts));
    int lines = MIN(spare, height * 3 / 8);
    layout.chart_height = needs->charts > 0 ? MIN(MAX(lines / needs->charts, 1), MAX_CHART_HEIGHT) : 1;
    layout.axis_y = layout.charts_y + layout.chart_count * layout.chart_height;
    layout.heading_y = layout.axis_y + 1;
    layout.body_y = layout.heading_y + 1;
    layout.keys_y = height - 1;
    layout.detail_y = height - 2;
    layout.body_height = layout.detail_y - layout.body_y;

    layout.label_width = MIN(MAX(needs->label_width, width / 5), width / 3);
    layout.value_x = layout.label_width;
    layout.unit_x = layout.value_x + VALUE_WIDTH;
    layout.unit_width = MIN(needs->unit_width, width / 8);
    layout.chart_x = layout.unit_x + layout.unit_width + 1;
    layout.bins = MIN(width - layout.chart_x - TAIL_WIDTH, MAX_BINS);
    layout.tail_x = layout.chart_x + layout.bins;
    return layout;
}

int scroll_to_show(int scrolled, int selected, int count, int height) {
    scrolled = MIN(MAX(scrolled, selected - height + 1), selected);
    return MAX(MIN(scrolled, count - height), 0);
}
