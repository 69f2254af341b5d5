#include "daemon/runtime/log.h"

#include <stdarg.h>
#include <sys/stat.h>
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "common/base/text.h"

static bool stderr_is_journal(void) {
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    char ours[48];
    return stream && fstat(STDERR_FILENO, &status) == 0 &&
           text_format(ours, sizeof(ours), "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino) &&
           text_equal(stream, ours);
}

void log_message(int priority, const char *topic, const char *format, ...) {
    char raw[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof(raw), format, arguments);
    va_end(arguments);

    CLEANUP(buffer_done) Buffer escaped = {0};
    const char *line = raw;
    if (!text_is_printable(raw)) {
        text_append_printable(&escaped, raw);
        line = escaped.failed ? "out of memory" : buffer_text(&escaped);
    }
    if (!stderr_is_journal() || sd_journal_send("MESSAGE=%s", line, "PRIORITY=%d", priority, "SYSLOG_IDENTIFIER=pmud",
                                                "PMUD_TOPIC=%s", topic, NULL) < 0)
        fprintf(stderr, "pmud: %s\n", line);
}
