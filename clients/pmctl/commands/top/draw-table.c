#include "clients/pmctl/commands/top/columns.h"
#include "clients/pmctl/commands/top/draw.h"
#include "clients/pmctl/commands/top/targets.h"
#include "clients/pmctl/model/fields.h"
#include "clients/pmctl/text/output.h"
#include "common/base/text.h"

enum {
    PLACE_WIDTH = 7,
    PEAK_WIDTH = 8,
    COVERAGE_WIDTH = 5,
    SHARE_WIDTH = 7,
    LEAST_BAR_WIDTH = 6,
};

typedef struct TablePlan {
    Arena arena;
    int name_width;
    ColumnRange range;
    int peak_width, share_width; /* 0 for a column that is not shown. */
    bool sorted_by_share;        /* With nested cgroups, that is not the order of the values. */
    double longest_bar;
} TablePlan;

static void table_plan_done_cleanup(TablePlan *plan) {
    arena_done(&plan->arena);
}

static const char *title_of(const Scene *scene, const Row *row, Arena *arena) {
    const char *title = column_title(row->column, arena);
    if (row->column->service && !scene->is_opened)
        title = arena_printf(arena, "%s  %s", row->column->id, row->column->service);
    return title ? title : row->column->id;
}

static double bar_of(const Scene *scene, const Row *row) {
    return scene->sorted_by_peak ? cell_height(&row->cells[scene->chosen], true) : row->own;
}

static void plan_table(const Scene *scene, TablePlan *plan) {
    bool services = rollup_is_attributed(scene->by);
    int width = scene->layout.width;
    plan->name_width = services ? 16 : PLACE_WIDTH;
    LIST_EACH(row, scene->rows) {
        plan->name_width = MAX(plan->name_width, display_width(title_of(scene, &row, &plan->arena)) + 1);
        plan->sorted_by_share |= row.has_nested;
        plan->longest_bar = fmax(plan->longest_bar, bar_of(scene, &row));
    }
    plan->name_width = MIN(plan->name_width, width * 4 / 10);
    plan->peak_width = scene_shows_peaks(scene) && scene->choices->time.frozen ? PEAK_WIDTH : 0;
    plan->share_width = series_is_rate(scene_series(scene)) ? SHARE_WIDTH : 0;
    int room = width - plan->name_width - plan->peak_width - COVERAGE_WIDTH - plan->share_width;
    /* Three columns of numbers matter more than the bar. */
    plan->range = fit_columns(&scene->series, scene->chosen, room - LEAST_BAR_WIDTH);
    if (plan->range.end - plan->range.first < 3)
        plan->range = fit_columns(&scene->series, scene->chosen, room);
}

static void draw_column_heading(Pen *pen, int width, const char *name, bool chosen, const char *order) {
    char text[NAME_SIZE + 8];
    text_format(text, sizeof(text), "%s%s", order, name);
    pen_text(pen, STYLE_HEADING, " ");
    pen_field(pen, width - 1, ALIGN_RIGHT, chosen ? STYLE_CHOSEN : STYLE_HEADING, text);
}

static void draw_heading(const Scene *scene, const TablePlan *plan) {
    SortOrder order = scene->choices->order;
    const char *mark = order == SORT_BY_NAME ? "" : glyph(order == SORT_HIGHEST ? GLYPH_DESCENDING : GLYPH_ASCENDING);
    char name[32];
    text_format(name, sizeof(name), "%s%s", rows_heading(scene), order == SORT_BY_NAME ? glyph(GLYPH_ASCENDING) : "");
    Pen pen = {.y = scene->layout.heading_y};
    pen_field(&pen, plan->name_width, ALIGN_LEFT, STYLE_HEADING, name);
    for (size_t i = plan->range.first; i < plan->range.end; i++) {
        const SeriesInfo *series = &scene->series.items[i];
        bool chosen = i == scene->chosen;
        draw_column_heading(&pen, series_column_width(series), series->name, chosen,
                            chosen && !scene->sorted_by_peak && !plan->sorted_by_share ? mark : "");
        if (chosen && plan->peak_width > 0)
            draw_column_heading(&pen, PEAK_WIDTH, "peak", true, scene->sorted_by_peak ? mark : "");
    }
    pen_field(&pen, COVERAGE_WIDTH, ALIGN_RIGHT, STYLE_HEADING, "COV");
    if (plan->share_width > 0)
        draw_column_heading(&pen, SHARE_WIDTH, "SHARE", plan->sorted_by_share, plan->sorted_by_share ? mark : "");

    char more[32] = "";
    size_t hidden = scene->series.count - (plan->range.end - plan->range.first);
    text_format(more, sizeof(more), "+%zu more", hidden);
    if (display_width(more) >= pen_room(&pen))
        text_format(more, sizeof(more), "+%zu", hidden);
    pen_rest(&pen, ALIGN_RIGHT, STYLE_HEADING, hidden > 0 && display_width(more) < pen_room(&pen) ? more : "");
}

static void draw_row(const Scene *scene, TablePlan *plan, int index) {
    const Row *row = &scene->rows.items[index];
    const FrameCell *chosen = &row->cells[scene->chosen];
    Pen pen = row_pen(scene, index);
    pen_field(&pen, plan->name_width, ALIGN_LEFT, STYLE_LABEL, title_of(scene, row, &plan->arena));
    for (size_t i = plan->range.first; i < plan->range.end; i++) {
        const SeriesInfo *series = &scene->series.items[i];
        pen_value(&pen, series_column_width(series), &row->cells[i], format_cell(&row->cells[i], series, false));
        if (i == scene->chosen && plan->peak_width > 0)
            pen_value(&pen, PEAK_WIDTH, chosen, format_peak(chosen, series));
    }
    double coverage = lowest_coverage(row->cells + plan->range.first, plan->range.end - plan->range.first);
    pen_field(&pen, COVERAGE_WIDTH, ALIGN_RIGHT, is_estimate(coverage) ? STYLE_ESTIMATE : STYLE_FAINT,
              format_coverage(coverage).text);
    pen_value(&pen, plan->share_width, chosen, format_row_share(row, scene->chosen));
    pen_text(&pen, STYLE_PLAIN, " ");
    pen_bar(&pen, pen_room(&pen), bar_of(scene, row) / plan->longest_bar, cell_is_estimate(chosen));
}

/* The rows that have names may be a small part of the machine. */
static void draw_service_detail(const Scene *scene, Pen *pen) {
    const Row *row = &scene->rows.items[scene->selected];
    const SeriesInfo *series = scene_series(scene);
    FrameCell machine = scene_machine_cell(scene, series->name);
    char part[NAME_SIZE + 64] = "";
    if (series_is_rate(series) && machine.value > 0)
        text_format(
            part, sizeof(part), "  all these: %s of the machine's",
            mark_estimate(format_share(fmin(scene->own_sum / machine.value, 1)), cell_is_estimate(&machine)).text);
    CLEANUP(buffer_done) Buffer path = {0};
    if (column_is_other(row->column))
        buffer_puts(&path, "the rest of the machine");
    else if (row->column->service)
        buffer_puts(&path, field_text(row->column->source, "cgroup"));
    else
        buffer_printf(&path, "%s%s", row->column->id, row->has_nested ? " (share without nested)" : "");
    pen_field(pen, pen_room(pen) - display_width(part), ALIGN_LEFT, STYLE_LABEL, buffer_text(&path));
    pen_text(pen, STYLE_FAINT, part);
}

static void draw_detail(const Scene *scene) {
    Pen pen = {.y = scene->layout.detail_y};
    CLEANUP(buffer_done) Buffer narrowing = {0};
    describe_narrowing(scene, &narrowing);
    pen_text(&pen, STYLE_NOTE, buffer_text(&narrowing));
    if (selected_target(scene)) {
        draw_service_detail(scene, &pen);
        return;
    }
    if (scene->count > scene->layout.body_height)
        pen_format(&pen, STYLE_FAINT, "%d-%d of %d  ", scene->scrolled + 1, rows_end(scene), scene->count);
    const char *cpus =
        scene->count > 0 && scene->by != ROLLUP_CPU ? scene->rows.items[scene->selected].column->cpus : NULL;
    if (scene->cpus || cpus) {
        pen_text(&pen, scene->cpus ? STYLE_NOTE : STYLE_FAINT, scene->cpus ? "only CPUs " : "CPUs ");
        cpus = scene->cpus ? scene->cpus : cpus;
        pen_field(&pen, MIN(display_width(cpus), 24), ALIGN_LEFT, scene->cpus ? STYLE_NOTE : STYLE_FAINT, cpus);
        pen.x += 2;
    }
    draw_series_detail(&pen, scene_series(scene));
}

/* (other) is always there, and alone it would leave the reader to guess why. */
static void explain_lone_other(const Scene *scene) {
    if (scene->count != 1 || !column_is_other(scene->rows.items[0].column))
        return;
    paint_paragraph(scene->layout.body_y + 2, scene->layout.detail_y, STYLE_PLAIN,
                    why_only_other(scene->by, scene->rows.items[0].cells[scene->chosen].gap));
}

void draw_table_view(const Scene *scene) {
    CLEANUP(table_plan_done) TablePlan plan = {0};
    plan_table(scene, &plan);
    draw_heading(scene, &plan);
    for (int row = scene->scrolled; row < rows_end(scene); row++)
        draw_row(scene, &plan, row);
    if (scene->count == 0)
        draw_empty_window(scene, &scene->feed->table,
                          rollup_is_attributed(scene->by) ? "Nothing that matches was counted at this time."
                                                          : "There is no sample of this time.");
    explain_lone_other(scene);
    draw_detail(scene);
}
