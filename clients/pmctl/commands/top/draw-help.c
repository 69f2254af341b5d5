#include "clients/pmctl/commands/top/draw.h"

typedef struct HelpLine {
    const char *keys, *meaning;
} HelpLine;

enum {
    KEYS_WIDTH = 15
};

static const HelpLine LINES_OF_HELP[] = {
    {"After a spike:", "4 lists findings, Enter goes to one, 3 ranks its services"},
    {"", ""},
    {"1 2 3 4 5", "CPUs, heatmap, services, findings, the whole machine"},
    {"Left Right", "move the cursor through time; [ and ] by ten columns"},
    {"+ -", "zoom in and out in time"},
    {"t", "go to a time, such as 10m or 14:05:30"},
    {"Space", "freeze, or go on"},
    {"Tab < >", "choose the event to sort by or to map"},
    {"s", "order: highest first, lowest first, by name"},
    {"b", "by CPU, core, L3, socket, node; or by service, pod, process"},
    {"p", "chart an event's highest sample in each column, or its mean"},
    {"Up Down", "select a row; also PgUp, PgDn, Home and End"},
    {"Enter", "open the row: its CPUs or processes, or the finding's moment"},
    {"f", "sample the functions of this service or process, or of all"},
    {"/", "only some CPUs, or rows with a word in one of their names"},
    {"Esc", "back: drop the filter, leave the service or finding, go live"},
    {"q", "quit"},
    {"", ""},
    {"COV", "the share of the time in which the counters ran"},
    {"SHARE", "of all rows' sum; a service's leaves out those nested in it"},
    {"(other)", "the rest of the machine"},
};

enum {
    LEGEND_LINES = 2,
    /* The title, and the line of keys. */
    FRAME_LINES = 2,
};

static int draw_notes(const Scene *scene, int y, int end_y) {
    if (scene->notice && scene->urgency == URGENCY_ALERT)
        y = paint_paragraph(y + 1, end_y, STYLE_ALERT, scene->notice);
    LIST_EACH(notice, scene->feed->status.notices)
        y = paint_paragraph(y + 1, end_y, STYLE_NOTE, notice);
    return y;
}

int help_overflow(const Scene *scene) {
    int lines = draw_notes(scene, (int)ELEMENTS(LINES_OF_HELP) + LEGEND_LINES, 0);
    return MAX(lines + FRAME_LINES - scene->layout.height, 0);
}

static void draw_legend(int y, const FrameCell *cell, const char *number, const char *meaning) {
    Pen pen = {.y = y, .x = 1};
    pen_mark(&pen, INK_BARS, cell, false, 1, false);
    pen_mark(&pen, INK_BARS, cell, false, 2, false);
    pen.x++;
    pen_field(&pen, KEYS_WIDTH - 3, ALIGN_LEFT, cell_is_gap(cell) ? STYLE_GAP : STYLE_ESTIMATE, number);
    pen_rest(&pen, ALIGN_LEFT, STYLE_PLAIN, meaning);
}

/* Lines that scroll out are drawn off the screen, or under the title and the keys, which come last. */
void draw_help(const Scene *scene) {
    int overflow = help_overflow(scene), y = 1 - MIN(scene->choices->help_scrolled, overflow);
    for (size_t i = 0; i < ELEMENTS(LINES_OF_HELP); i++, y++) {
        Pen pen = {.y = y, .x = 1};
        pen_field(&pen, KEYS_WIDTH, ALIGN_LEFT, STYLE_LABEL, LINES_OF_HELP[i].keys);
        pen_rest(&pen, ALIGN_LEFT, STYLE_PLAIN, LINES_OF_HELP[i].meaning);
    }
    draw_legend(y++, &(FrameCell){.value = 1, .coverage = 0.5F}, "~1.20M",
                "an estimate: measured for only a part of the time");
    draw_legend(y++, &(FrameCell){.value = NAN, .gap = GAP_PAUSED}, "paused",
                "a gap, and the reason: never shown as zero");
    draw_notes(scene, y, scene->layout.keys_y);

    pen_rest(&(Pen){0}, ALIGN_LEFT, STYLE_HEADING, " pmctl top " PMUD_VERSION);
    pen_rest(&(Pen){.y = scene->layout.keys_y}, ALIGN_LEFT, STYLE_SELECTED,
             overflow > 0 ? " Up and Down scroll. Any other key goes back." : " Any key goes back.");
}
