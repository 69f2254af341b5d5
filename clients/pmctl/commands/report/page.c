#include "clients/pmctl/commands/report/page.h"

#include "common/base/text.h"

EMBED_TEXT(report_html, "clients/pmctl/commands/report/page.html");
EMBED_TEXT(report_css, "clients/pmctl/commands/report/page.css");
EMBED_TEXT(report_format_js, "clients/pmctl/commands/report/format.js");
EMBED_TEXT(report_charts_js, "clients/pmctl/commands/report/charts.js");
EMBED_TEXT(report_tables_js, "clients/pmctl/commands/report/tables.js");
EMBED_TEXT(report_page_js, "clients/pmctl/commands/report/page.js");

enum {
    /* The page shows three. */
    SIGNIFICANT_DIGITS = 5
};

/* Only "<" can end a script element or open a comment in it. In JSON it occurs only within strings. */
static int append_for_script(const char *text, size_t size, void *userdata) {
    for (const char *end = text + size, *bracket; text < end; text = bracket + 1) {
        bracket = memchr(text, '<', (size_t)(end - text));
        buffer_append(userdata, text, (size_t)((bracket ? bracket : end) - text));
        if (!bracket)
            break;
        buffer_puts(userdata, "\\u003c");
    }
    return 0;
}

void page_render(const json_t *document, Buffer *page) {
    buffer_printf(page, "%s<style>\n%s</style>\n<script id=\"data\" type=\"application/json\">", report_html,
                  report_css);
    if (json_dump_callback(document, append_for_script, page, JSON_COMPACT | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS)) <
        0)
        page->failed = true;
    buffer_printf(page, "</script>\n<script>\n\"use strict\";\n%s\n%s\n%s\n%s</script>\n", report_format_js,
                  report_charts_js, report_tables_js, report_page_js);
}
