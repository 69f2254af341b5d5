#include "clients/pmctl/commands/top/paint.h"

#include <curses.h>
#include <stdarg.h>
#include <wchar.h>

#include "clients/pmctl/commands/top/scale.h"
#include "clients/pmctl/text/output.h"
#include "common/base/text.h"

enum {
    DEFAULT = -1,
    BAR_LEVELS = 7,
};

typedef struct Look {
    short foreground, background;
    short foreground_of_256; /* Or 0. */
    attr_t with_colour, without_colour;
} Look;

static const Look LOOKS[STYLE_COUNT] = {
    [STYLE_PLAIN] = {DEFAULT, DEFAULT, 0, A_NORMAL, A_NORMAL},
    [STYLE_FAINT] = {DEFAULT, DEFAULT, 245, A_NORMAL, A_NORMAL},
    [STYLE_STRONG] = {DEFAULT, DEFAULT, 0, A_BOLD, A_BOLD},
    [STYLE_LABEL] = {COLOR_CYAN, DEFAULT, 0, A_NORMAL, A_NORMAL},
    [STYLE_HEADING] = {COLOR_BLACK, COLOR_GREEN, 0, A_NORMAL, A_REVERSE},
    [STYLE_CHOSEN] = {COLOR_BLACK, COLOR_CYAN, 0, A_NORMAL, A_REVERSE | A_BOLD},
    [STYLE_SELECTED] = {COLOR_BLACK, COLOR_CYAN, 0, A_NORMAL, A_REVERSE},
    [STYLE_LIVE] = {COLOR_GREEN, DEFAULT, 0, A_BOLD, A_BOLD},
    [STYLE_FROZEN] = {COLOR_BLACK, COLOR_YELLOW, 0, A_NORMAL, A_REVERSE},
    [STYLE_ALERT] = {COLOR_WHITE, COLOR_RED, 0, A_BOLD, A_REVERSE | A_BOLD},
    [STYLE_NOTE] = {COLOR_YELLOW, DEFAULT, 0, A_NORMAL, A_NORMAL},
    [STYLE_ESTIMATE] = {COLOR_MAGENTA, DEFAULT, 0, A_NORMAL, A_NORMAL},
    [STYLE_GAP] = {COLOR_RED, DEFAULT, 0, A_NORMAL, A_NORMAL},
    [STYLE_CHART] = {COLOR_GREEN, DEFAULT, 0, A_NORMAL, A_NORMAL},
    [STYLE_HEAT] = {COLOR_BLUE, DEFAULT, 61, A_NORMAL, A_NORMAL},
    {COLOR_BLUE, DEFAULT, 32, A_NORMAL, A_NORMAL},
    {COLOR_CYAN, DEFAULT, 37, A_NORMAL, A_NORMAL},
    {COLOR_GREEN, DEFAULT, 71, A_NORMAL, A_NORMAL},
    {COLOR_YELLOW, DEFAULT, 142, A_NORMAL, A_NORMAL},
    {COLOR_YELLOW, DEFAULT, 214, A_NORMAL, A_NORMAL},
    {COLOR_RED, DEFAULT, 202, A_NORMAL, A_NORMAL},
    {COLOR_RED, DEFAULT, 196, A_NORMAL, A_BOLD},
};

typedef struct Alphabet {
    const char *glyphs[GLYPH_COUNT];
    /* Measured, then estimated. Estimates are dotted; in ASCII they are underlined. */
    const char *bars[2][BAR_LEVELS];
    const char *heat[2][HEAT_LEVELS];
    const char *full[2];
    const char *meter[2];
    attr_t estimate;
} Alphabet;

/* The full block is left out of the bars, so that charts on neighbouring lines stay apart. */
static const Alphabet UNICODE = {
    .glyphs = {"…", "▲", "└", "×", "▼", "▲", "←→"},
    .bars = {{"▁", "▂", "▃", "▄", "▅", "▆", "▇"}, {"⣀", "⣀", "⣤", "⣤", "⣶", "⣶", "⣿"}},
    .heat = {{"·", "░", "░", "▒", "▒", "▓", "▓", "█"}, {"⠠", "⠢", "⠢", "⢕", "⢕", "⣵", "⣵", "⣿"}},
    .full = {"█", "⣿"},
    .meter = {"■", "⠶"},
};

static const Alphabet ASCII = {
    .glyphs = {"..", "^", "|", "x", "v", "^", "<- ->"},
    .bars = {{".", ":", "-", "=", "+", "*", "#"}, {".", ":", "-", "=", "+", "*", "#"}},
    .heat = {{".", ":", "-", "=", "+", "*", "#", "@"}, {".", ":", "-", "=", "+", "*", "#", "@"}},
    .full = {"#", "#"},
    .meter = {"|", "~"},
    .estimate = A_UNDERLINE,
};

/* There is one terminal, and ncurses keeps its state in globals too. */
static const Alphabet *alphabet = &ASCII;
static bool coloured;

static short pair_of(Style style, bool under_cursor) {
    return (short)(1 + style + (under_cursor ? STYLE_COUNT : 0));
}

void paint_setup(bool ascii) {
    const char *no_colour = getenv("NO_COLOR");
    /* The kernel's console has few of the glyphs in its font. */
    alphabet = ascii || !display_is_utf8() || text_equal(termname(), "linux") ? &ASCII : &UNICODE;
    coloured = !(no_colour && no_colour[0]) && has_colors() && start_color() == OK && use_default_colors() == OK &&
               COLOR_PAIRS > 2 * STYLE_COUNT;
    for (Style style = 0; coloured && style < STYLE_COUNT; style++) {
        const Look *look = &LOOKS[style];
        short foreground = look->foreground;
        if (COLORS >= 256 && look->foreground_of_256)
            foreground = look->foreground_of_256;
        init_pair(pair_of(style, false), foreground, look->background);
        init_pair(pair_of(style, true), foreground, COLORS >= 256 ? 240 : COLOR_WHITE);
    }
}

void paint_begin(void) {
    erase();
}

void paint_finish(void) {
    refresh();
}

const char *glyph(Glyph which) {
    return alphabet->glyphs[which];
}

static void use_style(Style style, attr_t extra, bool under_cursor) {
    if (coloured)
        attrset((int)(LOOKS[style].with_colour | extra | COLOR_PAIR(pair_of(style, under_cursor))));
    else
        attrset((int)(LOOKS[style].without_colour | extra | (under_cursor ? A_BOLD : 0)));
}

int pen_room(const Pen *pen) {
    return MAX(COLS - pen->x, 0);
}

/* How many bytes of `shown` fit in `*columns`. Sets that to the columns that they take. `shown` is from
 * display_append(). */
static size_t fitting_start(const char *shown, int *columns) {
    size_t at = 0, end = strlen(shown);
    int used = 0;
    while (at < end) {
        wchar_t character = 0;
        size_t length = mbrtowc(&character, shown + at, end - at, &(mbstate_t){0});
        if (length > end - at || used + wcwidth(character) > *columns)
            break;
        used += wcwidth(character);
        at += length;
    }
    *columns = used;
    return at;
}

static void put(Pen *pen, const char *shown, int columns) {
    columns = MIN(columns, pen_room(pen));
    size_t length = fitting_start(shown, &columns);
    if (length > 0)
        mvaddnstr(pen->y, pen->x, shown, (int)length);
    pen->x += columns;
}

static void pad_to(Pen *pen, int x) {
    for (; pen->x < x; pen->x++)
        if (pen->x < COLS)
            mvaddch(pen->y, pen->x, ' ');
}

void pen_text(Pen *pen, Style style, const char *text) {
    int width = display_width(text);
    pen_field(pen, width, ALIGN_LEFT, style, text);
}

void pen_format(Pen *pen, Style style, const char *format, ...) {
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    pen_text(pen, style, text);
}

void pen_field(Pen *pen, int width, Alignment alignment, Style style, const char *text) {
    CLEANUP(buffer_done) Buffer buffer = {0};
    int needed = display_append(&buffer, text), dots = display_width(glyph(GLYPH_ELLIPSIS));
    const char *shown = buffer_text(&buffer);
    width = MIN(width, pen_room(pen));
    int end = pen->x + width;
    use_style(pen->selected ? STYLE_SELECTED : style, A_NORMAL, false);
    if (needed <= width) {
        pad_to(pen, alignment == ALIGN_RIGHT ? end - needed : 0);
        put(pen, shown, needed);
    } else if (shown[0] == '/' && width > dots) {
        /* A path says most at its end. */
        int skipped = needed - width + dots;
        put(pen, glyph(GLYPH_ELLIPSIS), dots);
        shown += fitting_start(shown, &skipped);
        put(pen, shown, end - pen->x);
    } else {
        put(pen, shown, width - dots);
        put(pen, glyph(GLYPH_ELLIPSIS), end - pen->x);
    }
    pad_to(pen, end);
}

void pen_rest(Pen *pen, Alignment alignment, Style style, const char *text) {
    pen_field(pen, pen_room(pen), alignment, style, text);
}

static Style chart_style(bool estimated) {
    return estimated ? STYLE_ESTIMATE : STYLE_CHART;
}

void pen_value(Pen *pen, int width, const FrameCell *cell, Quantity text) {
    Style style = STYLE_PLAIN;
    if (cell_is_gap(cell))
        style = STYLE_GAP;
    else if (cell_is_estimate(cell))
        style = STYLE_ESTIMATE;
    pen_field(pen, width, ALIGN_RIGHT, style, text.text);
}

void pen_bar(Pen *pen, int width, double share, bool estimated) {
    int end = pen->x + width, filled = share > 0 ? (int)lround(fmin(share, 1) * width) : 0;
    use_style(pen->selected ? STYLE_SELECTED : chart_style(estimated), A_NORMAL, false);
    for (int i = 0; i < filled; i++)
        put(pen, alphabet->meter[estimated], 1);
    pad_to(pen, end);
}

void pen_mark(Pen *pen, Ink ink, const FrameCell *cell, bool peak, double top, bool under_cursor) {
    bool estimated = cell_is_estimate(cell);
    int level = level_of(cell_height(cell, peak), top, ink == INK_BARS ? BAR_LEVELS : HEAT_LEVELS);
    Style style = ink == INK_HEAT ? (Style)(STYLE_HEAT + level) : chart_style(estimated);
    const char *mark = ink == INK_HEAT ? alphabet->heat[estimated][level] : alphabet->bars[estimated][level];
    if (isnan(cell->value)) {
        style = STYLE_GAP;
        mark = cell_is_gap(cell) ? glyph(GLYPH_GAP) : " ";
    }
    use_style(style, estimated ? alphabet->estimate : A_NORMAL, under_cursor);
    put(pen, mark, 1);
}

void pen_column(Pen *pen, int height, const FrameCell *cell, bool peak, double top, bool under_cursor) {
    bool estimated = cell_is_estimate(cell);
    double value = cell_height(cell, peak), per_line = top / height;
    int full_lines = isnan(cell->value) ? 0 : level_of(value, top, height);
    for (int line = 0; line < height; line++) {
        Pen part = {.y = pen->y - line, .x = pen->x};
        FrameCell rest = line == full_lines ? *cell : CELL_ABSENT;
        rest.value = line == full_lines ? value - line * per_line : NAN;
        if (line >= full_lines) {
            pen_mark(&part, INK_BARS, &rest, false, per_line, under_cursor);
            continue;
        }
        use_style(chart_style(estimated), estimated ? alphabet->estimate : A_NORMAL, under_cursor);
        put(&part, alphabet->full[estimated], 1);
    }
    pen->x++;
}

int paint_paragraph(int y, int end_y, Style style, const char *text) {
    CLEANUP(free) char *words = strdup(text);
    Pen pen = {.y = y, .x = 1};
    for (char *rest = words, *word; (word = strsep(&rest, " "));) {
        if (pen.x > 1 && display_width(word) >= pen_room(&pen))
            pen = (Pen){.y = pen.y + 1, .x = 1};
        if (pen.y >= 0 && pen.y < end_y)
            pen_text(&pen, style, word);
        else
            pen.x += display_width(word);
        pen.x++;
    }
    return pen.y + 1;
}
