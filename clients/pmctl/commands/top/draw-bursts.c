#include "clients/pmctl/commands/top/draw.h"
#include "clients/pmctl/text/output.h"
#include "common/base/text.h"

typedef enum BurstField {
    FIELD_TIME,
    FIELD_EVENT,
    FIELD_LENGTH,
    FIELD_PEAK,
    FIELD_USUAL,
    FIELD_CPUS,
    FIELD_SERVICE,
    FIELD_COUNT,
} BurstField;

enum {
    /* Of the three numbers and the gutters. */
    FIXED_WIDTH = 27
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

static void draw_fields(const Scene *scene, Pen *pen, const char *const texts[FIELD_COUNT], bool heading) {
    static const Style styles[FIELD_COUNT] = {[FIELD_EVENT] = STYLE_LABEL, [FIELD_PEAK] = STYLE_STRONG};
    int width = scene->layout.width, event_width = 6, cpus_width = 4, service_width = 7;
    LIST_EACH(burst, scene->feed->bursts.found) {
        event_width = MAX(event_width, display_width(burst.event));
        cpus_width = MAX(cpus_width, display_width(burst.places));
        service_width = MAX(service_width, burst.service ? display_width(burst.service) : 0);
    }
    event_width = MIN(event_width, width / 5);
    /* A long list of CPUs gets what the services' names leave, and no less than a third. */
    int time_width = display_width(format_start(scene, scene->axis.start_us).text);
    int left = width - FIXED_WIDTH - time_width - event_width;
    cpus_width = MIN(cpus_width, MAX(left - service_width, left / 3));
    const int widths[FIELD_COUNT] = {time_width, event_width, 6, 7, 7, cpus_width, width};
    for (BurstField field = 0; field < FIELD_COUNT; field++) {
        Style style = heading ? STYLE_HEADING : styles[field];
        bool number = field >= FIELD_LENGTH && field <= FIELD_USUAL;
        pen_field(pen, widths[field], number ? ALIGN_RIGHT : ALIGN_LEFT, style, texts[field]);
        pen_text(pen, style, field == FIELD_USUAL ? "  " : " ");
    }
}

static void draw_burst(const Scene *scene, int row) {
    const Burst *burst = &scene->feed->bursts.found.items[row];
    Quantity time = format_start(scene, burst->start_us), length = format_burst_length(burst);
    Quantity peak = mark_estimate(format_number(burst->peak), burst->estimated), usual = format_number(burst->usual);
    const char *texts[FIELD_COUNT] = {time.text,
                                      burst->event,
                                      length.text,
                                      peak.text,
                                      usual.text,
                                      burst->places,
                                      burst->service ? burst->service : "-"};
    Pen pen = row_pen(scene, row);
    draw_fields(scene, &pen, texts, false);
}

static void draw_no_bursts(const Scene *scene) {
    char text[256];
    text_format(
        text, sizeof(text),
        "No bursts were measured in the time shown: on no CPU did an event peak at over %d times its usual peak. "
        "The key - looks further back.",
        BURST_FACTOR);
    draw_empty_body(scene, scene->feed->bursts.done_at_us > 0 ? text : "Searching the history...");
}

void draw_bursts_view(const Scene *scene) {
    static const char *const headings[FIELD_COUNT] = {"TIME",    "EVENT", "WITHIN", "PEAK/s",
                                                      "USUAL/s", "CPUS",  "SERVICE"};
    draw_fields(scene, &(Pen){.y = scene->layout.heading_y}, headings, true);
    for (int row = scene->scrolled; row < rows_end(scene); row++)
        draw_burst(scene, row);

    Pen pen = {.y = scene->layout.detail_y};
    if (scene->cpus)
        pen_format(&pen, STYLE_NOTE, "only CPUs %.24s  ", scene->cpus);
    const Burst *burst = scene_burst(scene);
    if (!burst) {
        draw_no_bursts(scene);
        return;
    }
    if (scene->count > scene->layout.body_height)
        pen_format(&pen, STYLE_FAINT, "%d of %d  ", scene->selected + 1, scene->count);
    pen_format(&pen, STYLE_FAINT, "%s more than usual, highest on CPU %s%s%s",
               mark_estimate(format_number(burst->extra), burst->estimated).text, burst->hottest,
               burst->cgroup ? ", most in " : "", burst->cgroup ? burst->cgroup : "");
}
