#include <sys/ioctl.h>

#include "clients/pmctl/model/fields.h"
#include "clients/pmctl/text/timestamp.h"
#include "clients/pmctl/view/rates.h"
#include "common/base/text.h"

enum {
    COVERAGE_WIDTH = 4,
    SHARE_WIDTH = 6,
    PLACE_WIDTH = 4,
    CORE_WIDTH = 6,
    TIME_WIDTH = 12,
    CGROUP_WIDTH = 30,
    FEWEST_SERIES = 3,
};

static void append_right(Buffer *line, int width, const char *text) {
    int padding = width - display_width(text);
    buffer_printf(line, " %*s", MAX(padding, 0), "");
    display_append(line, text);
}

static int series_width(const SeriesInfo *series) {
    int width = display_width(series->name) + 1;
    return MAX(width, CELL_WIDTH);
}

/* A cgroup's path is long, so it ends the line. */
static void append_place(Buffer *line, Rollup by, const char *text) {
    int heading_width = (int)strlen(ROLLUP_HEADINGS[by]) + 1;
    if (by != ROLLUP_MACHINE && !rollup_is_attributed(by))
        append_right(line, by == ROLLUP_CORE ? CORE_WIDTH : MAX(heading_width, PLACE_WIDTH), text);
}

static void print_heading(const RatePrinter *printer, int time_width) {
    const FrameQuery *query = printer->query;
    CLEANUP(buffer_done) Buffer line = {0};
    buffer_printf(&line, "%-*s", time_width, "TIME");
    append_place(&line, query->by, ROLLUP_HEADINGS[query->by]);
    LIST_EACH(series, query->series) {
        append_right(&line, series_width(&series), series.name);
        if (query->peaks && series_is_rate(&series))
            append_right(&line, CELL_WIDTH, "peak");
        if (query->peaks && series.has_range) {
            append_right(&line, CELL_WIDTH, "low");
            append_right(&line, CELL_WIDTH, "high");
        }
    }
    append_right(&line, COVERAGE_WIDTH, "COV");
    if (rollup_is_attributed(query->by))
        buffer_printf(&line, "  SHARE  %s", ROLLUP_HEADINGS[query->by]);
    printf("%s\n", buffer_text(&line));
}

/* A pipe gets the whole path. On a terminal that has no `room` for it, the container or unit stands for it, or its end.
 */
static void append_cgroup(Buffer *line, int room, const FrameColumn *column) {
    CLEANUP(arena_done) Arena arena = {0};
    room = MAX(room, CGROUP_WIDTH);
    /* The path of a pod's container or of a guest does not say who it is. */
    bool path_hides_name =
        column->title && (field_text(column->source, "pod_name")[0] || field_text(column->source, "guest")[0]);
    if (path_hides_name && display_columns(stdout) == 0) {
        display_append(line, column->title);
        buffer_puts(line, "  ");
    }
    if (display_columns(stdout) == 0 || (display_width(column->id) <= room && !path_hides_name)) {
        display_append(line, column->id);
        if (column->service &&
            (display_columns(stdout) == 0 || display_width(column->id) + 2 + display_width(column->service) <= room)) {
            buffer_puts(line, "  ");
            display_append(line, column->service);
        }
        return;
    }
    const char *title = column_title(column, &arena), *end = title ? title : column->id;
    if (display_width(end) > room) {
        buffer_puts(line, "...");
        /* Starting inside a character shows its bytes as \xNN, which is wider, so this stops between characters. */
        while (display_width(end) > room - (int)strlen("..."))
            end++;
    }
    display_append(line, end);
}

static void print_row(const RatePrinter *printer, const char *time, const Row *row) {
    const FrameQuery *query = printer->query;
    CLEANUP(buffer_done) Buffer line = {0};
    append_place(&line, query->by, row->column->id);
    for (size_t i = 0; i < query->series.count; i++) {
        const SeriesInfo *series = &query->series.items[i];
        append_right(&line, series_width(series), format_cell(&row->cells[i], series, false).text);
        if (query->peaks && series_is_rate(series))
            append_right(&line, CELL_WIDTH, format_peak(&row->cells[i], series).text);
        if (query->peaks && series->has_range) {
            append_right(&line, CELL_WIDTH, format_beside(&row->cells[i], series, row->cells[i].low).text);
            append_right(&line, CELL_WIDTH, format_beside(&row->cells[i], series, row->cells[i].high).text);
        }
    }
    append_right(&line, COVERAGE_WIDTH, format_coverage(lowest_coverage(row->cells, query->series.count)).text);
    if (rollup_is_attributed(query->by)) {
        append_right(&line, SHARE_WIDTH, format_row_share(row, (size_t)printer->ranked).text);
        buffer_puts(&line, "  ");
        append_cgroup(&line, display_columns(stdout) - (int)strlen(time) - display_width(buffer_text(&line)),
                      row->column);
    }
    printf("%s%s\n", time, buffer_text(&line));
}

/* On a terminal it comes back once it has scrolled away. In a pipe it is printed once. */
static bool heading_is_due(const RatePrinter *printer, size_t rows) {
    struct winsize size = {0};
    if (printer->frames == 0)
        return true;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 &&
           printer->lines_since_heading + rows + 2 > size.ws_row;
}

/* On stderr, so that what follows the heading on stdout is all rows. */
static void explain_estimates(RatePrinter *printer, const RowList *rows) {
    LIST_EACH(row, *rows) {
        for (size_t i = 0; i < printer->query->series.count && !printer->saw_estimate; i++) {
            printer->saw_estimate = cell_is_estimate(&row.cells[i]);
            if (printer->saw_estimate)
                print_notice("~ marks an estimate; COV is the share of the time that was measured");
        }
    }
}

void rates_fit_terminal(FrameQuery *query, int ranked) {
    int room = display_columns(stdout);
    if (room == 0)
        return;
    room -= TIME_WIDTH + COVERAGE_WIDTH + 1;
    if (rollup_is_attributed(query->by))
        room -= SHARE_WIDTH + 3 + CGROUP_WIDTH;
    else if (query->by != ROLLUP_MACHINE)
        room -= CORE_WIDTH + 2;
    /* A name needs its room more than a further number does. */
    size_t kept = 0, fewest = rollup_is_attributed(query->by) ? 1 : FEWEST_SERIES;
    LIST_EACH(series, query->series) {
        int extra_cells = series_is_rate(&series) ? 1 : series.has_range ? 2 : 0;
        room -= series_width(&series) + 1 + (query->peaks ? extra_cells * (CELL_WIDTH + 1) : 0);
        if (room < 0 && kept >= fewest && (int)kept > ranked)
            break;
        kept++;
    }
    if (kept < query->series.count)
        print_notice("%zu more columns do not fit: choose with -e, or take all with -e '*'",
                     query->series.count - kept);
    query->series.count = kept;
}

static Quantity format_start(const RatePrinter *printer, const Frame *frame) {
    ClockStyle clock = printer->clock;
    clock.with_milliseconds = printer->query->step_us % US_PER_SECOND != 0;
    /* A live view does not know its range in advance. */
    clock.with_offset |= offset_changes_near(frame->start_us, frame->start_us);
    /* A step starts with a sample, a moment before or after its round time, so this rounds to the nearest second. */
    return format_clock(frame->start_us + (clock.with_milliseconds ? 0 : US_PER_SECOND / 2), clock);
}

void rates_print_lines(RatePrinter *printer, const Frame *frame, const RowList *rows) {
    Quantity time = format_start(printer, frame);
    explain_estimates(printer, rows);
    if (heading_is_due(printer, rows->count)) {
        print_heading(printer, (int)strlen(time.text));
        printer->lines_since_heading = 0;
    }
    LIST_EACH(row, *rows)
        print_row(printer, time.text, &row);
    printer->lines_since_heading += rows->count;
}
