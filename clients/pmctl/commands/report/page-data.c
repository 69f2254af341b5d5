#include "clients/pmctl/commands/report/page-data.h"

#include "clients/pmctl/commands/report/sheet.h"
#include "clients/pmctl/model/fields.h"
#include "clients/pmctl/text/timestamp.h"
#include "clients/pmctl/view/blind-spots.h"
#include "common/base/json.h"
#include "common/base/text.h"

enum {
    MOST_FINDINGS = 20,
    FEWEST_FRAMES = 40,
    MOST_FRAMES = 4000,
    /* As many as the page shows unfolded. */
    LEADING_SERIES = 3,
    /* Rows kept for each event: of each frame unless --top is given, and of a frame that is a table of its own. */
    DEFAULT_TOP = 4,
    TABLE_TOP = 20,
    /* All cgroups cross the socket, also those that are not kept. */
    MOST_CELLS_FETCHED = 1500000,
};

/* A rollup, or some of its series, with the hundredths of the page's cells that it gets. */
typedef struct Part {
    FrameQuery query;
    size_t percent;
} Part;

typedef struct Builder {
    const Subject *subject;
    size_t cells;
    Stretch range;
    StretchList foci;
    StringList named;                  /* The cgroups, pods and processes that findings name. */
    json_t *sheets, *whole, *findings; /* Borrowed from the document. */
} Builder;

static size_t finding_count(const Subject *subject) {
    return MIN(subject->findings.list.count, MOST_FINDINGS);
}

static const Incident *lead_of(const Subject *subject, size_t index) {
    return subject->findings.list.items[index].lead;
}

static bool add_name(Builder *builder, const char *id) {
    return !id || LIST_APPEND(builder->subject->arena, builder->named, id);
}

static bool find_named(Builder *builder) {
    bool ok = true;
    for (size_t i = 0; i < finding_count(builder->subject); i++) {
        const Incident *lead = lead_of(builder->subject, i);
        ok &= add_name(builder, lead->cgroup);
        LIST_EACH(cause, lead->causes)
            ok &= add_name(builder, cause.cgroup) && add_name(builder, cause.process);
        LIST_EACH(victim, lead->victims)
            ok &= add_name(builder, victim.cgroup);
    }
    return ok;
}

/* After the unusual findings comes the end of the range, as a report is often made just after the trouble. The interval
 * may have been shorter at a finding than it is now. */
static bool find_foci(Builder *builder) {
    const Subject *subject = builder->subject;
    Stretch range = builder->range;
    size_t unusual = MIN(subject->findings.unusual_count, finding_count(subject));
    bool ok = true;
    for (size_t i = 0; i <= finding_count(subject); i++) {
        Stretch focus = {range.end_us, range.end_us, range.step_us};
        if (i != unusual) {
            const Incident *lead = lead_of(subject, i < unusual ? i : i - 1);
            int64_t step_us = MIN(range.step_us, shorter_step(lead->end_us - lead->start_us + US_PER_MS));
            focus = (Stretch){lead->start_us, lead->end_us, step_us};
        }
        ok &= LIST_APPEND(subject->arena, builder->foci, focus);
    }
    return ok;
}

static bool is_found(const Subject *subject, const char *event) {
    for (size_t i = 0; i < MIN(subject->findings.unusual_count, finding_count(subject)); i++)
        if (text_equal(lead_of(subject, i)->event, event))
            return true;
    return false;
}

/* CPUs are most of a large machine's page, so the series that a reader looks at first get finer steps. */
static bool split_places(const Subject *subject, FrameQuery *leading, FrameQuery *rest) {
    *leading = *rest = subject->places;
    leading->series = rest->series = (SeriesList){0};
    for (size_t i = 0; i < subject->places.series.count; i++) {
        SeriesInfo series = subject->places.series.items[i];
        FrameQuery *query = i < LEADING_SERIES || is_found(subject, series.name) ? leading : rest;
        if (!LIST_APPEND(subject->arena, query->series, series))
            return false;
    }
    return true;
}

static size_t top_of(const Builder *builder) {
    uint64_t top = builder->subject->request->query.top;
    return top > 0 ? (size_t)top : DEFAULT_TOP;
}

static int add_sheet(const Builder *builder, json_t *sheets, const FrameQuery *query, const StretchList *stretches,
                     size_t top, Error *error) {
    json_t *sheet;
    const RowChoice choice = {top, builder->named};
    int r = sheet_load(&builder->subject->request->connection, query, stretches, &choice, &sheet, error);
    return r >= 0 && json_array_append_new(sheets, sheet) < 0 ? error_no_memory(error) : r;
}

static int add_table(const Builder *builder, json_t *sheets, const FrameQuery *query, const StretchList *stretches,
                     Error *error) {
    return add_sheet(builder, sheets, query, stretches, MAX(top_of(builder), TABLE_TOP), error);
}

/* A finding is compared with as long a time before it, within limits. The machine's frames tell what is kept of both.
 */
static int add_moment(const Builder *builder, json_t *finding, const FrameQuery *query, Error *error) {
    const json_t *machine = json_array_get(builder->sheets, 0);
    Stretch during = {field_integer(finding, "start_us"), field_integer(finding, "end_us"), ONE_FRAME_STEP_US};
    during = sheet_snap(machine, during);
    int64_t reach_us = MIN(MAX(during.end_us - during.start_us, 10 * US_PER_SECOND), 5 * US_PER_MINUTE);
    Stretch both[] = {sheet_snap(machine, (Stretch){during.start_us - reach_us, during.start_us, ONE_FRAME_STEP_US}),
                      during};
    both[0].end_us = during.start_us;
    return add_table(builder, json_object_get(finding, "sheets"), query, &(StretchList){both, ELEMENTS(both)}, error);
}

static size_t frames_for(const Builder *builder, const Part *part, size_t rows) {
    size_t series = part->query.series.count, frames = MOST_FRAMES;
    if (part->query.by == ROLLUP_CGROUP || part->query.by == ROLLUP_POD)
        frames = MIN(frames, MOST_CELLS_FETCHED / (rows * series));
    /* The tops of different events are partly the same rows. */
    if (rollup_is_attributed(part->query.by))
        rows = MIN(rows, 3 * top_of(builder) + 1);
    return MAX(MIN(frames, builder->cells * part->percent / 100 / (rows * series)), FEWEST_FRAMES);
}

static int add_part(const Builder *builder, const Part *part, Error *error) {
    const FrameQuery *query = &part->query;
    if (query->series.count == 0)
        return 0;
    Stretch all = {builder->range.start_us, builder->range.end_us, ONE_FRAME_STEP_US};
    int r = add_table(builder, builder->whole, query, &(StretchList){&all, 1}, error);
    if (r < 0)
        return r;
    size_t rows = (size_t)field_integer(json_array_get(builder->whole, json_array_size(builder->whole) - 1), "widest");
    size_t other_rows = rollup_is_attributed(query->by) ? 1 : 0;
    if (rows <= other_rows)
        return 0;

    StretchList plan;
    if (stretches_plan(builder->range, &builder->foci, frames_for(builder, part, rows), builder->subject->arena,
                       &plan) < 0)
        return error_no_memory(error);
    r = add_sheet(builder, builder->sheets, query, &plan, top_of(builder), error);

    /* Without tables of its own, a finding gets the sums of its frames. */
    size_t table_cells = 2 * query->series.count * (other_rows ? MIN(rows, 2 * (size_t)TABLE_TOP) : rows);
    size_t tables = MIN(json_array_size(builder->findings), builder->cells / 25 / table_cells + 1);
    for (size_t i = 0; r >= 0 && i < tables; i++)
        r = add_moment(builder, json_array_get(builder->findings, i), query, error);
    return r;
}

static json_t *findings_json(const Subject *subject) {
    json_t *all = json_array();
    for (size_t i = 0; i < finding_count(subject); i++) {
        CLEANUP(json_decref) json_t *finding = told_finding_json(&subject->findings.list.items[i], subject->arena);
        all = json_push(all, json_object_set_new(finding, "sheets", json_array()) < 0 ? NULL : TAKE(finding));
    }
    return all;
}

static json_t *head_json(const Subject *subject, const BlindSpots *spots) {
    const FrameQuery *query = &subject->request->query;
    json_t *unseen = json_array();
    LIST_EACH(sentence, spots->sentences)
        unseen = json_push(unseen, json_text(sentence));
    const JsonField fields[] = {
        {"start_us", json_integer(query->start_us)},
        {"end_us", json_integer(query->end_us)},
        {"by", json_string(ROLLUP_NAMES[subject->by])},
        {"events", json_text(subject->events)},
        {"cgroup", json_text(query->cgroup)},
        {"no_processes", json_text(subject_why_no_rows(subject, &subject->processes))},
        {"findings", findings_json(subject)},
        {"findings_left_out", json_integer((json_int_t)(subject->findings.list.count - finding_count(subject)))},
        {"verdict", json_string(blind_spots_verdict(spots, &subject->findings))},
        {"unseen", unseen},
        {"unseen_zone", json_text(format_local(query->end_us, "%Z").text)},
        {"sheets", json_array()},
        {"whole", json_array()},
    };
    CLEANUP(json_decref) json_t *head = subject_json(subject);
    CLEANUP(json_decref) json_t *more = json_object_of(fields, ELEMENTS(fields));
    return json_object_update(head, more) < 0 ? NULL : TAKE(head);
}

int page_data_build(const Subject *subject, size_t cells, json_t **ret, Error *error) {
    Request *request = subject->request;
    BlindSpots spots;
    int r = blind_spots_find(request, &subject->findings, request->query.start_us, subject->arena, &spots, error);
    if (r < 0)
        return r;

    CLEANUP(json_decref) json_t *document = head_json(subject, &spots);
    Builder builder = {
        .subject = subject,
        .cells = cells,
        .range = {request->query.start_us, request->query.end_us, request->status.interval_us},
        .sheets = json_object_get(document, "sheets"),
        .whole = json_object_get(document, "whole"),
        .findings = json_object_get(document, "findings"),
    };
    FrameQuery leading, rest;
    if (!document || !find_named(&builder) || !find_foci(&builder) || !split_places(subject, &leading, &rest))
        return error_no_memory(error);
    const Part parts[] = {{subject->machine, 7},  {leading, 40},           {rest, 20},
                          {subject->uncore, 3},   {subject->services, 14}, {subject->pods, 8},
                          {subject->processes, 8}};
    for (size_t i = 0; r >= 0 && i < ELEMENTS(parts); i++)
        r = add_part(&builder, &parts[i], error);
    if (r >= 0)
        *ret = TAKE(document);
    return r;
}
