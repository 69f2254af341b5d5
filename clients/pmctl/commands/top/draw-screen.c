#include "clients/pmctl/commands/top/draw.h"
#include "clients/pmctl/commands/top/prompt.h"
#include "clients/pmctl/commands/top/targets.h"
#include "clients/pmctl/text/output.h"
#include "common/base/text.h"

typedef struct Hint {
    const char *key, *action; /* A hint whose action is NULL is not shown. */
} Hint;

static void draw_title(const Scene *scene) {
    const LiveFeed *feed = scene->feed;
    bool frozen = scene->choices->time.frozen;
    char state[64];
    int64_t age_us = feed->status.now_us - scene->axis.focus_start_us;
    age_us = floor_to(age_us, age_us < US_PER_MINUTE ? US_PER_SECOND : US_PER_MINUTE);
    if (feed->lost)
        text_format(state, sizeof(state), " NO DAEMON since %s ", format_local(feed->status.now_us, "%T %Z").text);
    else if (feed->status.file)
        text_format(state, sizeof(state), " FILE to %s ", format_local(feed->status.now_us, "%F %T %Z").text);
    else if (frozen)
        text_format(state, sizeof(state), " FROZEN %s ago ", format_span(MAX(age_us, US_PER_SECOND)).text);
    else
        text_format(state, sizeof(state), " LIVE %s", format_local(feed->status.now_us, "%T %Z").text);

    CLEANUP(buffer_done) Buffer machine = {0};
    buffer_puts(&machine, "  ");
    describe_topology(&feed->status, &machine);
    buffer_printf(&machine, ", %s", feed->status.cpu_name);
    Pen pen = {0};
    pen_field(&pen, MIN(display_width(feed->status.hostname), scene->layout.width / 2), ALIGN_LEFT, STYLE_STRONG,
              feed->status.hostname);
    pen_field(&pen, pen_room(&pen) - display_width(state), ALIGN_LEFT, STYLE_FAINT, buffer_text(&machine));
    Style style = frozen || feed->status.file ? STYLE_FROZEN : STYLE_LIVE;
    pen_text(&pen, feed->lost ? STYLE_ALERT : style, state);
}

/* The stretch that the numbers really cover, which is longer than the focus where nothing finer is kept. */
static void draw_focus(const Scene *scene, Pen *pen) {
    const Grid *grid = &scene->feed->machine_focus.grid;
    if (grid->track_count == 0)
        return;
    int64_t length_us = grid->frame_end_us - grid->frame_start_us;
    int64_t unit_us = length_us < 950 * US_PER_MS ? 10 * US_PER_MS : 100 * US_PER_MS;
    int64_t start_us = floor_to(grid->frame_start_us + unit_us / 2, unit_us);
    ClockStyle clock = clock_style_for(start_us, start_us, scene->feed->status.now_us);
    clock.with_milliseconds = start_us % US_PER_SECOND != 0;
    char text[96];
    text_format(text, sizeof(text), "%s from %s", format_span(floor_to(length_us + unit_us / 2, unit_us)).text,
                format_clock_briefly(start_us, clock).text);
    if (display_width(text) <= pen_room(pen))
        pen_rest(pen, ALIGN_RIGHT, scene->choices->time.frozen ? STYLE_STRONG : STYLE_FAINT, text);
}

static void draw_tabs(const Scene *scene) {
    static const char *const names[VIEW_COUNT] = {"CPUs", "Heatmap", "Services", "Findings", "Machine"};
    Pen pen = {.y = 1};
    for (View view = 0; view < VIEW_COUNT; view++) {
        if (view == scene->choices->view) {
            pen_format(&pen, STYLE_CHOSEN, "[%d %s]", view + 1, names[view]);
        } else {
            pen_format(&pen, STYLE_STRONG, " %d", view + 1);
            pen_format(&pen, STYLE_PLAIN, " %s ", names[view]);
        }
    }
    draw_focus(scene, &pen);
}

static const char *enter_action(const Scene *scene) {
    if (scene->count == 0)
        return NULL;
    if (rollup_is_attributed(scene->by))
        return can_open_target(scene) ? "Processes" : NULL;
    switch (scene->choices->view) {
    case VIEW_BURSTS:
        return "Go there";
    case VIEW_MACHINE:
        return scene_series(scene) ? "Heatmap" : NULL;
    case VIEW_HEATMAP:
        return scene->by != ROLLUP_CPU || scene->bands.items[scene->selected].member_count > 1 ? "Open" : NULL;
    default:
        return scene->by != ROLLUP_CPU ? "Open" : NULL;
    }
}

static const char *escape_action(const Scene *scene) {
    const Choices *choices = scene->choices;
    if (scene->filter[0])
        return "Show all";
    if (scene->is_opened)
        return "Back";
    if (choices->visiting_burst)
        return "Findings";
    if (scene->cpus)
        return "Show all";
    return choices->time.frozen ? "Live" : NULL;
}

static const char *tab_action(View view) {
    if (view == VIEW_CPUS || view == VIEW_SERVICES)
        return "Sort by";
    return view == VIEW_HEATMAP ? "Event" : NULL;
}

/* The most useful first, as a narrow screen drops the last ones. Quit always fits. */
static void draw_keys(const Scene *scene) {
    const Choices *choices = scene->choices;
    View view = choices->view;
    bool sorts = view == VIEW_CPUS || view == VIEW_SERVICES;
    const Hint hints[] = {
        {"?", scene->feed->status.notices.count > 0 && !scene->notice ? "Help, notes" : "Help"},
        {"Esc", escape_action(scene)},
        {"Enter", enter_action(scene)},
        {"f", view == VIEW_SERVICES && scene->count > 0 ? "Functions" : NULL},
        {glyph(GLYPH_LEFT_RIGHT), "Time"},
        {"+-", "Zoom"},
        {"Tab", tab_action(view)},
        {"b", sorts || view == VIEW_HEATMAP ? "Roll up" : NULL},
        {"Space", choices->time.frozen ? NULL : "Freeze"},
        {"t", "Go to"},
        {"/", view != VIEW_MACHINE ? "Filter" : NULL},
        {"p", choices->peaks ? "Means" : "Peaks"},
        {"s", sorts ? "Order" : NULL},
    };
    Pen pen = {.y = scene->layout.keys_y};
    for (const Hint *hint = hints; hint < hints + ELEMENTS(hints); hint++) {
        int room = pen_room(&pen) - display_width("q Quit");
        if (!hint->action || display_width(hint->key) + 1 + display_width(hint->action) + 1 > room)
            continue;
        pen_text(&pen, STYLE_STRONG, hint->key);
        pen_format(&pen, STYLE_SELECTED, " %s", hint->action);
        pen.x++;
    }
    pen_text(&pen, STYLE_STRONG, "q");
    pen_text(&pen, STYLE_SELECTED, " Quit");
}

static void draw_last_line(const Scene *scene) {
    const Choices *choices = scene->choices;
    Pen pen = {.y = scene->layout.keys_y};
    if (choices->prompt != PROMPT_NONE) {
        pen_text(&pen, STYLE_STRONG, prompt_question(choices->prompt));
        pen_text(&pen, STYLE_PLAIN, choices->typed);
        pen_text(&pen, STYLE_SELECTED, " ");
    } else if (choices->complaint.message[0]) {
        pen_rest(&pen, ALIGN_LEFT, STYLE_ALERT, choices->complaint.message);
    } else {
        draw_keys(scene);
    }
}

void draw_empty_body(const Scene *scene, const char *why) {
    const ScreenLayout *layout = &scene->layout;
    paint_paragraph(layout->body_y + (layout->body_height > 4), layout->detail_y, STYLE_PLAIN, why);
}

void draw_empty_window(const Scene *scene, const Window *window, const char *why) {
    draw_empty_body(scene, window->fetched_at_us > 0 ? why : "Waiting for pmud...");
}

static const char *words_before_unit(const SeriesInfo *series) {
    if (series_is_rate(series) && unit_is_time(series->unit))
        return "in %";
    if (series->unit[0])
        return "in";
    return series->snapshot ? "a level" : "events";
}

void draw_series_detail(Pen *pen, const SeriesInfo *series) {
    CLEANUP(buffer_done) Buffer unit = {0};
    series_append_unit(series, &unit);
    pen_text(pen, STYLE_LABEL, series->name);
    if (!series->available)
        pen_format(pen, STYLE_FAINT, ": %s", series->reason);
    else if (series->formula)
        pen_format(pen, STYLE_FAINT, ": %s", series->summary[0] ? series->summary : series->formula);
    else
        pen_format(pen, STYLE_FAINT, ": %s%s; %s", words_before_unit(series), buffer_text(&unit),
                   series->reason[0] ? series->reason : series->state);
    if (series->fallback)
        pen_text(pen, STYLE_NOTE, "; a generic event stands in on this CPU");
}

static void draw_notice(const Scene *scene) {
    static const char more[] = " (? shows all)";
    Pen pen = {.y = scene->layout.notice_y};
    Style style = scene->urgency == URGENCY_ALERT ? STYLE_ALERT : STYLE_NOTE;
    bool is_cut = display_width(scene->notice) > pen_room(&pen);
    pen_field(&pen, pen_room(&pen) - (is_cut ? display_width(more) : 0), ALIGN_LEFT, style, scene->notice);
    if (is_cut)
        pen_text(&pen, style, more);
}

static void draw_view(const Scene *scene) {
    static void (*const views[VIEW_COUNT])(const Scene *) = {
        [VIEW_CPUS] = draw_table_view,    [VIEW_HEATMAP] = draw_heatmap_view, [VIEW_SERVICES] = draw_table_view,
        [VIEW_BURSTS] = draw_bursts_view, [VIEW_MACHINE] = draw_machine_view,
    };
    draw_title(scene);
    draw_tabs(scene);
    if (scene->notice)
        draw_notice(scene);
    draw_charts(scene);
    if (scene->series.count > 0 || scene->count > 0) {
        views[scene->choices->view](scene);
    } else {
        pen_rest(&(Pen){.y = scene->layout.heading_y}, ALIGN_LEFT, STYLE_HEADING, rows_heading(scene));
        draw_empty_body(scene, scene->obstacle.message);
    }
    draw_last_line(scene);
}

void draw_screen(const Scene *scene) {
    paint_begin();
    if (scene->layout.too_small) {
        char text[80];
        text_format(text, sizeof(text), "top needs %d columns and %d lines. q quits.", MIN_WIDTH, MIN_HEIGHT);
        paint_paragraph(0, MIN_HEIGHT, STYLE_PLAIN, text);
    } else if (scene->choices->helping) {
        draw_help(scene);
    } else if (scene->choices->functions.is_open) {
        draw_functions(scene);
    } else {
        draw_view(scene);
    }
    paint_finish();
}
