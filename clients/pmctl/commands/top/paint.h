#pragma once

/* Colours, glyphs and clipped text. Nothing is told by colour alone. */

#include "clients/pmctl/model/cell.h"
#include "clients/pmctl/text/table.h"

enum {
    HEAT_LEVELS = 8
};

typedef enum Style {
    STYLE_PLAIN,
    STYLE_FAINT,
    STYLE_STRONG,
    STYLE_LABEL,
    STYLE_HEADING,
    STYLE_CHOSEN,
    STYLE_SELECTED,
    STYLE_LIVE,
    STYLE_FROZEN,
    STYLE_ALERT,
    STYLE_NOTE,
    STYLE_ESTIMATE,
    STYLE_GAP,
    STYLE_CHART,
    STYLE_HEAT,
    STYLE_COUNT = STYLE_HEAT + HEAT_LEVELS,
} Style;

typedef enum Glyph {
    GLYPH_ELLIPSIS,
    GLYPH_CURSOR,
    GLYPH_TICK,
    GLYPH_GAP,
    GLYPH_DESCENDING,
    GLYPH_ASCENDING,
    GLYPH_LEFT_RIGHT,
    GLYPH_COUNT,
} Glyph;

typedef enum Ink {
    INK_BARS,
    INK_HEAT,
} Ink;

/* After the terminal is open. It honours NO_COLOR, and uses ASCII unless the locale is UTF-8. */
void paint_setup(bool ascii);
void paint_begin(void);
void paint_finish(void);

const char *glyph(Glyph which);

/* One line of the screen, filled from the left. What does not fit is cut. */
typedef struct Pen {
    int y, x;
    bool selected; /* All that it writes has the selection's style. */
} Pen;

/* Any text is safe. */
void pen_text(Pen *pen, Style style, const char *text);
void pen_format(Pen *pen, Style style, const char *format, ...) PRINTF_LIKE(3, 4);
/* Takes just `width` columns. Text that is too long gets an ellipsis: a path at its start, else at its end. */
void pen_field(Pen *pen, int width, Alignment alignment, Style style, const char *text);
/* A field that reaches the end of the line. */
void pen_rest(Pen *pen, Alignment alignment, Style style, const char *text);
int pen_room(const Pen *pen);
/* A number from format_cell() or its like, in the style of the cell's quality. */
void pen_value(Pen *pen, int width, const FrameCell *cell, Quantity text);
/* A bar that fills `share` of `width`. */
void pen_bar(Pen *pen, int width, double share, bool estimated);
/* One column of a chart or heatmap whose scale ends at `top`. */
void pen_mark(Pen *pen, Ink ink, const FrameCell *cell, bool peak, double top, bool under_cursor);
/* A chart's column that stands on the pen's line and is `height` lines tall. */
void pen_column(Pen *pen, int height, const FrameCell *cell, bool peak, double top, bool under_cursor);
/* Folds the text at spaces over lines from `y` up to `end_y`, and returns the line after it. */
int paint_paragraph(int y, int end_y, Style style, const char *text);
