#include <limits.h>

#include "clients/pmctl/commands/top/draw.h"
#include "common/base/text.h"

enum {
    /* The title, and the line of keys. */
    FRAME_LINES = 2,
};

/* The command prints sentences, an empty line, and a table. Gives the line after the last. */
static int draw_output(const FunctionsPanel *panel, int y, int end_y) {
    CLEANUP(free) char *text = strdup(buffer_text(&panel->text));
    int table_y = INT_MAX;
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && rest;) {
        if (y < table_y && line[0]) {
            Style style = text_after(line, "Note") ? STYLE_NOTE : STYLE_PLAIN;
            y = paint_paragraph(y, end_y, panel->failed ? STYLE_ALERT : style, line);
            continue;
        }
        if (!line[0])
            table_y = y + 1;
        else if (y >= 0 && y < end_y)
            pen_rest(&(Pen){.y = y, .x = 1}, ALIGN_LEFT, y == table_y ? STYLE_LABEL : STYLE_PLAIN, line);
        y++;
    }
    return y;
}

int functions_overflow(const Scene *scene) {
    return MAX(draw_output(&scene->choices->functions, 0, 0) + FRAME_LINES - scene->layout.height, 0);
}

void draw_functions(const Scene *scene) {
    const FunctionsPanel *panel = &scene->choices->functions;
    int overflow = functions_overflow(scene);
    if (panel->pid != 0)
        paint_paragraph(1, scene->layout.keys_y, STYLE_PLAIN,
                        "Sampling for " FUNCTIONS_DURATION ". This shows what happens now, wherever the cursor is.");
    else
        draw_output(panel, 1 - MIN(panel->scrolled, overflow), scene->layout.keys_y);

    Pen title = {0};
    pen_text(&title, STYLE_HEADING, " ");
    pen_rest(&title, ALIGN_LEFT, STYLE_HEADING, panel->title.text);
    pen_rest(&(Pen){.y = scene->layout.keys_y}, ALIGN_LEFT, STYLE_SELECTED,
             overflow > 0 ? " Up and Down scroll. Any other key goes back." : " Any key goes back.");
}
