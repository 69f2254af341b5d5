#include "clients/pmctl/view/rates.h"

#include "clients/pmctl/text/timestamp.h"

/* The machine is the CPU "all", as in mpstat. */
static const char *place_key(Rollup by) {
    return ROLLUP_NAMES[by == ROLLUP_MACHINE ? ROLLUP_CPU : by];
}

/* Coverage is kept as a float, whose last digits would be noise. */
static double tidy_share(double share) {
    return round(share * 1e4) / 1e4;
}

static void print_csv_row(const RatePrinter *printer, const char *time, const Row *row, size_t series) {
    const FrameCell *cell = &row->cells[series];
    printf("%s,", time);
    print_csv_text(stdout, row->column->id);
    putchar(',');
    print_csv_text(stdout, printer->query->series.items[series].name);
    putchar(',');
    print_csv_number(stdout, cell->value);
    printf(",%g", tidy_share(cell->coverage));
    if (printer->query->peaks) {
        putchar(',');
        print_csv_number(stdout, cell->peak);
    }
    putchar('\n');
}

static void print_csv(const RatePrinter *printer, const Frame *frame, const RowList *rows) {
    Quantity time = format_rfc3339(frame->start_us);
    LIST_EACH(row, *rows)
        for (size_t series = 0; series < frame->series_count; series++)
            print_csv_row(printer, time.text, &row, series);
}

static json_t *cell_json(const FrameCell *cell, bool with_peak) {
    bool has_range = with_peak && !isnan(cell->low);
    bool came_or_went = tidy_share(cell->lifetime) < 1;
    return json_pack("{s:o, s:o*, s:o*, s:o*, s:f, s:s*, s:o*}", "value", json_number(cell->value), "peak",
                     with_peak ? json_number(cell->peak) : NULL, "low", has_range ? json_number(cell->low) : NULL,
                     "high", has_range ? json_number(cell->high) : NULL, "coverage", tidy_share(cell->coverage), "gap",
                     gap_name(cell->gap), "lifetime", came_or_went ? json_number(cell->lifetime) : NULL);
}

static json_t *row_json(const FrameQuery *query, const Row *row) {
    CLEANUP(json_decref) json_t *values = json_object();
    for (size_t i = 0; i < query->series.count; i++)
        if (json_object_set_new(values, query->series.items[i].name, cell_json(&row->cells[i], query->peaks)) < 0)
            return NULL;
    CLEANUP(json_decref) json_t *object = json_copy(row->column->source);
    if (rollup_is_attributed(query->by) && json_object_set_new(object, "share", json_number(row->share)) < 0)
        return NULL;
    return json_object_set(object, "values", values) < 0 ? NULL : TAKE(object);
}

static int print_frame_json(const RatePrinter *printer, const Frame *frame, const RowList *rows, Error *error) {
    CLEANUP(json_decref)
    json_t *object = json_pack("{s:s, s:f, s:s, s:[]}", "time", format_rfc3339(frame->start_us).text, "seconds",
                               (double)(frame->end_us - frame->start_us) / US_PER_SECOND, "by",
                               ROLLUP_NAMES[printer->query->by], "rows");
    LIST_EACH(row, *rows)
        if (json_array_append_new(json_object_get(object, "rows"), row_json(printer->query, &row)) < 0)
            return error_no_memory(error);
    if (printer->one_document && printer->frames > 0)
        putchar(',');
    return print_json_line(stdout, TAKE(object), error);
}

void rates_begin(const RatePrinter *printer) {
    if (printer->format == OUTPUT_CSV)
        printf("time,%s,event,rate,coverage%s\n", place_key(printer->query->by), printer->query->peaks ? ",peak" : "");
    else if (printer->format == OUTPUT_JSON && printer->one_document)
        puts("[");
}

/* History is all told by the clock as it is now. A live view has printed its past already, and the times jump. */
static void note_clock_step(RatePrinter *printer, const Frame *frame) {
    int64_t back_us = printer->last_end_us - frame->start_us;
    if (printer->frames > 0 && back_us > US_PER_SECOND / 2)
        print_notice("the clock was set back by %s, so times may come again",
                     format_span(floor_to(back_us + US_PER_SECOND / 2, US_PER_SECOND)).text);
    printer->last_end_us = frame->end_us;
}

int rates_print(const Frame *frame, void *userdata, Error *error) {
    RatePrinter *printer = userdata;
    const FrameQuery *query = printer->query;
    CLEANUP(arena_done) Arena arena = {0};
    RowList rows;
    if (rows_of_frame(frame, &arena, &rows) < 0)
        return error_no_memory(error);
    if (printer->ranked < 0 && rollup_is_attributed(query->by))
        printer->ranked = (int)series_default_ranking(&query->series);
    if (printer->ranked >= 0)
        rows_rank(&rows, &query->series, (size_t)printer->ranked, SORT_HIGHEST);

    note_clock_step(printer, frame);
    if (rows.count > 0 && !column_is_other(rows.items[0].column))
        printer->saw_name = true;
    int r = 0;
    if (printer->format == OUTPUT_JSON)
        r = print_frame_json(printer, frame, &rows, error);
    else if (printer->format == OUTPUT_CSV)
        print_csv(printer, frame, &rows);
    else
        rates_print_lines(printer, frame, &rows);
    printer->frames++;
    return r < 0 ? r : output_flush(stdout, error);
}

void rates_end(const RatePrinter *printer) {
    const FrameQuery *query = printer->query;
    if (printer->format == OUTPUT_JSON && printer->one_document)
        puts("]");
    if (printer->frames > 0 && !printer->saw_name)
        print_notice("no %s%s%s was named in that time%s", ROLLUP_NAMES[query->by], query->cgroup ? " in " : "",
                     query->cgroup ? query->cgroup : "",
                     query->by == ROLLUP_PROCESS ? "; each sample keeps only the machine's busiest" : "");
}
