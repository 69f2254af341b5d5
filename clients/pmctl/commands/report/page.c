#include "clients/pmctl/commands/report/page.h"

#include <libdeflate.h>

#include "clients/pmctl/commands/report/page-data.h"
#include "common/base/base64.h"
#include "common/base/text.h"

EMBED_TEXT(report_html, "clients/pmctl/commands/report/page.html");
EMBED_TEXT(report_css, "clients/pmctl/commands/report/page.css");
EMBED_TEXT(report_format_js, "clients/pmctl/commands/report/format.js");
EMBED_TEXT(report_sheets_js, "clients/pmctl/commands/report/sheets.js");
EMBED_TEXT(report_view_js, "clients/pmctl/commands/report/view.js");
EMBED_TEXT(report_paint_js, "clients/pmctl/commands/report/paint.js");
EMBED_TEXT(report_input_js, "clients/pmctl/commands/report/input.js");
EMBED_TEXT(report_charts_js, "clients/pmctl/commands/report/charts.js");
EMBED_TEXT(report_rankings_js, "clients/pmctl/commands/report/rankings.js");
EMBED_TEXT(report_page_js, "clients/pmctl/commands/report/page.js");

enum {
    /* The page shows three. */
    SIGNIFICANT_DIGITS = 4,
    COMPRESSION_LEVEL = 6,
    /* What a ticket or a mail takes. */
    MOST_BYTES = 5000000,
    MOST_CELLS = 640000,
    FEWEST_CELLS = 50000,
};

/* As gzip in base64, in which no name can pass for markup. */
static bool append_data(Buffer *page, const json_t *data) {
    CLEANUP(free) char *text = json_dumps(data, JSON_COMPACT | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
    struct libdeflate_compressor *compressor = text ? libdeflate_alloc_compressor(COMPRESSION_LEVEL) : NULL;
    if (!compressor)
        return false;
    size_t length = strlen(text), room = libdeflate_gzip_compress_bound(compressor, length);
    CLEANUP(free) unsigned char *packed = malloc(room);
    if (packed)
        buffer_append_base64(page, packed, libdeflate_gzip_compress(compressor, text, length, packed, room));
    libdeflate_free_compressor(compressor);
    return packed != NULL;
}

static int render_cells(const Subject *subject, size_t cells, Buffer *page, Error *error) {
    const char *const scripts[] = {report_format_js, report_sheets_js, report_view_js,     report_paint_js,
                                   report_input_js,  report_charts_js, report_rankings_js, report_page_js};
    CLEANUP(json_decref) json_t *data = NULL;
    int r = page_data_build(subject, cells, &data, error);
    if (r < 0)
        return r;
    buffer_clear(page);
    buffer_printf(page, "%s<style>\n%s</style>\n<script id=\"data\" type=\"text/plain\">", report_html, report_css);
    bool ok = append_data(page, data);
    buffer_puts(page, "</script>\n<script>\n\"use strict\";\n");
    for (size_t i = 0; i < ELEMENTS(scripts); i++)
        buffer_puts(page, scripts[i]);
    buffer_puts(page, "</script>\n");
    return ok && !page->failed ? 0 : error_no_memory(error);
}

/* How well the values compress is only known afterwards. */
int page_render(const Subject *subject, Buffer *page, Error *error) {
    for (size_t cells = MOST_CELLS;;) {
        int r = render_cells(subject, cells, page, error);
        if (r < 0 || page->length < MOST_BYTES || cells < FEWEST_CELLS)
            return r;
        cells = (size_t)(0.8 * (double)cells * MOST_BYTES / (double)page->length);
    }
}
