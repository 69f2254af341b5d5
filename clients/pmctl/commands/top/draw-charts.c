#include "clients/pmctl/commands/top/draw.h"
#include "clients/pmctl/commands/top/scale.h"
#include "clients/pmctl/text/output.h"
#include "common/base/text.h"

enum {
    COLUMNS_PER_LABEL = 11
};

static void draw_chart(const Scene *scene, Pen *pen, size_t index, bool chosen) {
    const ScreenLayout *layout = &scene->layout;
    const SeriesInfo *series = &scene->machine.items[index];
    const Grid *grid = &scene->feed->machine_columns.grid;
    CLEANUP(buffer_done) Buffer unit = {0}, label = {0};
    series_append_unit(series, &unit);
    /* A unit that has no room after the value goes after the name, but "of a CPU" makes no sense there. */
    bool unit_fits = display_width(buffer_text(&unit)) <= layout->unit_width;
    bool unit_follows_name = !unit_fits && !unit_is_time(series->unit);
    buffer_printf(&label, "%s%s", series->name, unit_follows_name ? buffer_text(&unit) : "");

    FrameCell now = scene_machine_cell(scene, series->name);
    pen_field(pen, layout->label_width, ALIGN_LEFT, chosen ? STYLE_STRONG : STYLE_LABEL, buffer_text(&label));
    pen_value(pen, VALUE_WIDTH, &now, format_cell(&now, series, false));
    pen_field(pen, layout->unit_width, ALIGN_LEFT, STYLE_FAINT,
              unit_fits && !isnan(now.value) ? buffer_text(&unit) : "");
    if (grid->track_count == 0)
        return;

    const FrameCell *cells = grid_cells(grid, 0, index);
    bool peaks = scene->choices->peaks;
    Scale scale = {0};
    scale_add(&scale, cells, grid->bins, peaks);
    *pen = (Pen){.y = pen->y, .x = layout->chart_x};
    for (int bin = 0; bin < layout->bins; bin++)
        pen_column(pen, layout->chart_height, &cells[bin], peaks, scale_top(&scale, 2.2), bin == scene->marked_bin);
    const FrameCell *highest = &cells[extreme_cell(cells, grid->bins, peaks, false)];
    if (!isnan(highest->value))
        pen_value(pen, TAIL_WIDTH, highest, format_cell(highest, series, peaks));
}

static Quantity format_tick(int64_t time_us, int64_t every_us) {
    if (every_us % US_PER_MINUTE != 0)
        return format_local(time_us, "%T");
    if (every_us >= 6 * US_PER_HOUR)
        return format_local(time_us, "%a %R");
    return offset_changes_near(time_us, time_us) ? format_local(time_us, "%R%z") : format_local(time_us, "%R");
}

static void draw_axis(const Scene *scene) {
    const ScreenLayout *layout = &scene->layout;
    const Axis *axis = &scene->axis;
    Pen pen = {.y = layout->axis_y};
    pen_format(&pen, STYLE_FAINT, "%s per %s", scene->choices->peaks ? "peak" : "mean",
               format_span(axis->step_us).text);

    int64_t every_us = round_step(MAX(axis->step_us * COLUMNS_PER_LABEL, US_PER_SECOND));
    for (int64_t time_us = ceil_to(axis->start_us, every_us); time_us < axis_time(axis, axis->bins);
         time_us += every_us) {
        Quantity label = format_tick(time_us, every_us);
        int bin = (int)((time_us - axis->start_us) / axis->step_us), end = bin + 1 + (int)strlen(label.text);
        /* The cursor must not make another time of a label. */
        if (end > axis->bins || (scene->marked_bin > bin && scene->marked_bin < end))
            continue;
        pen.x = layout->chart_x + bin;
        pen_format(&pen, STYLE_FAINT, "%s%s", glyph(GLYPH_TICK), label.text);
    }
    pen.x = layout->tail_x;
    pen_field(&pen, TAIL_WIDTH, ALIGN_RIGHT, STYLE_FAINT, "max");
    pen.x = layout->chart_x + scene->marked_bin;
    if (scene->marked_bin >= 0 && scene->marked_bin < axis->bins)
        pen_text(&pen, STYLE_STRONG, glyph(GLYPH_CURSOR));
}

void draw_charts(const Scene *scene) {
    const SeriesInfo *chosen = scene_series(scene);
    for (int line = 0; line < scene->layout.chart_count; line++) {
        size_t index = scene_charted(scene, line);
        draw_chart(scene, &(Pen){.y = scene->layout.charts_y + (line + 1) * scene->layout.chart_height - 1}, index,
                   chosen && text_equal(chosen->name, scene->machine.items[index].name));
    }
    draw_axis(scene);
}

static const SeriesInfo *machine_row(const Scene *scene, int row) {
    size_t index = (size_t)row, available = scene->machine.count;
    return index < available ? &scene->machine.items[index] : &scene->unavailable.items[index - available];
}

void draw_machine_view(const Scene *scene) {
    const ScreenLayout *layout = &scene->layout;
    Pen pen = {.y = layout->heading_y};
    pen_field(&pen, layout->label_width, ALIGN_LEFT, STYLE_HEADING, "WHOLE MACHINE");
    pen_field(&pen, VALUE_WIDTH, ALIGN_RIGHT, STYLE_HEADING, "MEAN");
    pen_rest(&pen, ALIGN_LEFT, STYLE_HEADING, "");

    for (int row = scene->scrolled; row < rows_end(scene); row++) {
        const SeriesInfo *series = machine_row(scene, row);
        pen = row_pen(scene, row);
        if (series->available) {
            draw_chart(scene, &pen, (size_t)row, false);
            continue;
        }
        pen_field(&pen, layout->label_width, ALIGN_LEFT, STYLE_FAINT, series->name);
        pen_field(&pen, VALUE_WIDTH, ALIGN_RIGHT, STYLE_FAINT, "-");
        pen = (Pen){.y = pen.y, .x = layout->chart_x};
        pen_format(&pen, STYLE_FAINT, "%s: %s", series->state, series->reason);
    }
    draw_series_detail(&(Pen){.y = layout->detail_y}, machine_row(scene, scene->selected));
}
