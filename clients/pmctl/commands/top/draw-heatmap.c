#include "clients/pmctl/commands/top/draw.h"
#include "clients/pmctl/commands/top/scale.h"
#include "clients/pmctl/commands/top/targets.h"
#include "common/base/text.h"

/* The number beside a band is the one under the cursor, or without a cursor its extreme. */
static const char *value_heading(const Scene *scene) {
    if (scene->marked_bin >= 0)
        return scene->band_rules.peaks ? "PEAK" : "MEAN";
    return scene->band_rules.lowest ? "MIN" : "MAX";
}

static void draw_heading(const Scene *scene) {
    const ScreenLayout *layout = &scene->layout;
    const BandRules *rules = &scene->band_rules;
    size_t each = scene->count > 0 ? scene->bands.items[0].member_count : 1;
    Pen pen = {.y = layout->heading_y};
    pen_field(&pen, layout->label_width, ALIGN_LEFT, STYLE_HEADING, rows_heading(scene));
    pen_field(&pen, VALUE_WIDTH, ALIGN_RIGHT, STYLE_HEADING, value_heading(scene));
    pen_field(&pen, layout->chart_x - pen.x, ALIGN_LEFT, STYLE_HEADING, "");
    pen_text(&pen, STYLE_CHOSEN, scene_series(scene)->name);
    pen_text(&pen, STYLE_HEADING, rules->peaks ? ": peaks" : ": means");
    if (each > 1)
        pen_format(&pen, STYLE_HEADING, ", %s of %zu a line", rules->lowest ? "lowest" : "highest", each);
    pen_field(&pen, layout->tail_x - pen.x, ALIGN_LEFT, STYLE_HEADING, "");
    pen_field(&pen, TAIL_WIDTH, ALIGN_RIGHT, STYLE_HEADING, each > 1 ? "ON" : "");
    pen_rest(&pen, ALIGN_LEFT, STYLE_HEADING, "");
}

static void draw_band(const Scene *scene, int row, double top) {
    const ScreenLayout *layout = &scene->layout;
    const BandRules *rules = &scene->band_rules;
    const Band *band = &scene->bands.items[row];
    CLEANUP(arena_done) Arena arena = {0};
    const char *label = band->member_count == 1 ? column_title(band->members[0], &arena)
                                                : arena_printf(&arena, "%s-%s", band->members[0]->id,
                                                               band->members[band->member_count - 1]->id);
    size_t bin = scene->marked_bin >= 0 ? (size_t)scene->marked_bin
                                        : extreme_cell(band->cells, (size_t)layout->bins, rules->peaks, rules->lowest);
    const FrameCell *cell = &band->cells[bin];

    Pen pen = row_pen(scene, row);
    pen_field(&pen, layout->label_width, ALIGN_LEFT, STYLE_LABEL, label ? label : "");
    pen_value(&pen, VALUE_WIDTH, cell, format_cell(cell, scene_series(scene), rules->peaks));
    pen = (Pen){.y = pen.y, .x = layout->chart_x};
    for (int i = 0; i < layout->bins; i++)
        pen_mark(&pen, INK_HEAT, &band->cells[i], rules->peaks, top, i == scene->marked_bin);
    if (scene->bands.items[0].member_count > 1 && !isnan(cell->value))
        pen_field(&pen, TAIL_WIDTH, ALIGN_RIGHT, STYLE_LABEL, band->sources[bin]->id);
}

static void draw_legend(const Scene *scene, double top) {
    const SeriesInfo *series = scene_series(scene);
    CLEANUP(buffer_done) Buffer unit = {0};
    series_append_unit(series, &unit);
    Pen pen = {.y = scene->layout.detail_y};
    pen_text(&pen, STYLE_FAINT, "0 ");
    for (int level = 0; level < HEAT_LEVELS; level++)
        pen_mark(&pen, INK_HEAT, &(FrameCell){.value = level, .coverage = 1}, false, HEAT_LEVELS, false);
    pen_format(&pen, STYLE_FAINT, " %s%s   ", format_series_value(series, top).text, buffer_text(&unit));
    pen_mark(&pen, INK_HEAT, &(FrameCell){.value = 1, .coverage = 0.5F}, false, 2, false);
    pen_text(&pen, STYLE_FAINT, " estimate   ");
    pen_mark(&pen, INK_HEAT, &(FrameCell){.value = NAN, .gap = GAP_PAUSED}, false, 1, false);
    pen_text(&pen, STYLE_FAINT, " not measured   ");
    if (scene->cpus)
        pen_format(&pen, STYLE_NOTE, "only CPUs %s", scene->cpus);
    CLEANUP(buffer_done) Buffer narrowing = {0};
    describe_narrowing(scene, &narrowing);
    pen_text(&pen, STYLE_NOTE, buffer_text(&narrowing));
}

void draw_heatmap_view(const Scene *scene) {
    Scale scale = {0};
    LIST_EACH(band, scene->bands)
        scale_add(&scale, band.cells, (size_t)scene->layout.bins, scene->band_rules.peaks);
    double top = scale_top(&scale, 2.5);

    draw_heading(scene);
    for (int row = scene->scrolled; row < rows_end(scene); row++)
        draw_band(scene, row, top);
    if (scene->count == 0)
        draw_empty_window(scene, &scene->feed->heatmap, "Nothing that matches was counted in this time.");
    draw_legend(scene, top);
}
