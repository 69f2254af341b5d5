#include "clients/pmctl/commands/top/draw.h"
#include "clients/pmctl/text/output.h"
#include "clients/pmctl/view/finding-text.h"
#include "common/base/text.h"

typedef enum BurstField {
    FIELD_TIME,
    FIELD_EVENT,
    FIELD_LENGTH,
    FIELD_PEAK,
    FIELD_USUAL,
    FIELD_KIND,
    FIELD_CPUS,
    FIELD_SERVICE,
    FIELD_COUNT,
} BurstField;

enum {
    /* Of the three numbers, the kind and the gutters. */
    FIXED_WIDTH = 33
};

/* All of one width. */
static Quantity format_start(const Scene *scene, int64_t start_us) {
    const Axis *axis = &scene->axis;
    const DaemonStatus *status = &scene->feed->status;
    ClockStyle clock =
        clock_style_for(MAX(axis->start_us, status->oldest_us), axis_time(axis, axis->bins), status->now_us);
    /* A step that starts a moment before its round second belongs to that second. */
    return format_clock_briefly(start_us + 50 * US_PER_MS, clock);
}

static const char *cpus_of(const Incident *incident) {
    return incident->cpus ? incident->cpus : "-";
}

static const char *service_of(const Incident *incident) {
    const Cause *culprit = incident_culprit(incident);
    if (culprit)
        return culprit->service;
    return incident->cgroup ? incident->service : "-";
}

/* With a `style`, all fields have that one. */
static void draw_fields(const Scene *scene, Pen *pen, const char *const texts[FIELD_COUNT], const Style *style) {
    static const Style styles[FIELD_COUNT] = {[FIELD_EVENT] = STYLE_LABEL, [FIELD_PEAK] = STYLE_STRONG};
    int width = scene->layout.width, event_width = 6, cpus_width = 4, service_width = 7;
    LIST_EACH(finding, scene->feed->bursts.found.list) {
        event_width = MAX(event_width, display_width(finding.lead->event));
        cpus_width = MAX(cpus_width, display_width(cpus_of(finding.lead)));
        service_width = MAX(service_width, display_width(service_of(finding.lead)));
    }
    event_width = MIN(event_width, width / 5);
    /* A long list of CPUs gets what the services' names leave, and no less than a third. */
    int time_width = display_width(format_start(scene, scene->axis.start_us).text);
    int left = MAX(width - FIXED_WIDTH - time_width - event_width, 3);
    cpus_width = MIN(cpus_width, MAX(left - service_width, left / 3));
    const int widths[FIELD_COUNT] = {time_width, event_width, 6, 7, 7, 5, cpus_width, width};
    for (BurstField field = 0; field < FIELD_COUNT; field++) {
        Style own = style ? *style : styles[field];
        bool number = field >= FIELD_LENGTH && field <= FIELD_USUAL;
        pen_field(pen, widths[field], number ? ALIGN_RIGHT : ALIGN_LEFT, own, texts[field]);
        pen_text(pen, own, field == FIELD_USUAL ? "  " : " ");
    }
}

static void draw_finding(const Scene *scene, int row) {
    const Incident *incident = scene->feed->bursts.found.list.items[row].lead;
    const Levels *levels = incident_told_levels(incident);
    bool is_burst = incident->kind == INCIDENT_BURST;
    Quantity time = format_start(scene, incident->start_us), length = format_incident_length(incident);
    Quantity reached =
        mark_estimate(format_incident_value(incident, is_burst ? levels->peak : levels->after), incident->estimated);
    Quantity usual = format_incident_value(incident, levels->before);
    const char *step_kind = levels->after < levels->before ? "fall" : "rise";
    const char *texts[FIELD_COUNT] = {time.text,         incident->event,     length.text,
                                      reached.text,      usual.text,          is_burst ? "burst" : step_kind,
                                      cpus_of(incident), service_of(incident)};
    Pen pen = row_pen(scene, row);
    draw_fields(scene, &pen, texts, incident->routine ? &(Style){STYLE_FAINT} : NULL);
}

/* The row says what changed, and this line who caused it and who suffered. */
static void draw_details(Pen *pen, const Incident *incident) {
    if (incident->routine)
        pen_text(pen, STYLE_FAINT, "routine  ");
    if (incident->ongoing)
        pen_text(pen, STYLE_NOTE, "still going on  ");
    if (incident->causes.count > 0 && incident->is_rate) {
        const Cause *cause = &incident->causes.items[0];
        pen_format(pen, STYLE_FAINT, "%.0f%% in %s  ", 100 * cause->share,
                   cause->process ? cause->process : cause->service);
    }
    LIST_EACH(victim, incident->victims)
        pen_format(pen, STYLE_FAINT, "%s: %s %s to %s  ", victim.service, victim.metric,
                   format_metric(victim.before, victim.unit).text, format_metric(victim.after, victim.unit).text);
    if (incident->kind == INCIDENT_BURST && incident->hottest_cpu >= 0)
        pen_format(pen, STYLE_FAINT, "%s more than usual, highest on CPU %jd",
                   mark_estimate(format_number(incident->extra), incident->estimated).text,
                   (intmax_t)incident->hottest_cpu);
}

/* What `why` says of it, in the lines below the list. A sentence that does not fit is left out whole. */
static void draw_story(const Scene *scene, const Finding *finding) {
    CLEANUP(arena_done) Arena arena = {0};
    StringList sentences;
    if (finding_tell(finding, &arena, &sentences) < 0)
        return;
    int y = scene->layout.body_y + rows_end(scene) - scene->scrolled + 1, end_y = scene->layout.detail_y;
    LIST_EACH(sentence, sentences) {
        if (paint_paragraph(y, y, STYLE_PLAIN, sentence) > end_y) {
            if (y < end_y)
                paint_paragraph(y, end_y, STYLE_FAINT, "'pmctl why' tells the rest.");
            return;
        }
        y = paint_paragraph(y, end_y, STYLE_PLAIN, sentence);
    }
}

void draw_bursts_view(const Scene *scene) {
    static const char *const headings[FIELD_COUNT] = {"TIME",  "EVENT", "LENGTH", "REACHED",
                                                      "USUAL", "KIND",  "CPUS",   "SERVICE"};
    draw_fields(scene, &(Pen){.y = scene->layout.heading_y}, headings, &(Style){STYLE_HEADING});
    for (int row = scene->scrolled; row < rows_end(scene); row++)
        draw_finding(scene, row);

    Pen pen = {.y = scene->layout.detail_y};
    if (scene->cpus)
        pen_format(&pen, STYLE_NOTE, "only CPUs %.24s  ", scene->cpus);
    const Finding *finding = scene_finding(scene);
    if (!finding) {
        draw_empty_body(scene, scene->feed->bursts.done_at_us > 0
                                   ? "No bursts and no lasting changes were found in the time shown. The key - looks "
                                     "further back."
                                   : "Searching the history...");
        return;
    }
    if (scene->count > scene->layout.body_height)
        pen_format(&pen, STYLE_FAINT, "%d of %d  ", scene->selected + 1, scene->count);
    draw_details(&pen, finding->lead);
    draw_story(scene, finding);
}
