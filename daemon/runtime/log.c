#include "daemon/runtime/log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "common/base/text.h"

enum {
    /* With its prefix, a line fits in PIPE_BUF, so a pipe takes all of it or nothing. */
    MAX_TEXT_BYTES = PIPE_BUF - 128
};

/* Workers log too. The lock guards the three below, and is held while a line is written. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool may_wait = true;
static bool is_mid_line; /* A terminal or a socket has taken only a part of the last line. */
static uint64_t dropped_lines;

static bool stderr_is_journal(void) {
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    char ours[48];
    return stream && fstat(STDERR_FILENO, &status) == 0 &&
           text_format(ours, sizeof(ours), "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino) &&
           text_equal(stream, ours);
}

/* The journal's native protocol, by hand because sd_journal_send() waits for room. */
static int send_to_journal(int priority, const char *topic, const char *text) {
    static const struct sockaddr_un journal = {AF_UNIX, "/run/systemd/journal/socket"};
    char entry[PIPE_BUF];
    text_format(entry, sizeof(entry), "MESSAGE=%.*s\nPRIORITY=%d\nSYSLOG_IDENTIFIER=pmud\nPMUD_TOPIC=%s\n",
                MAX_TEXT_BYTES, text, priority, topic);
    CLEANUP(close) int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || sendto(fd, entry, strlen(entry), may_wait ? 0 : MSG_DONTWAIT, (const struct sockaddr *)&journal,
                         sizeof(journal)) < 0)
        return -errno;
    return 0;
}

static bool write_to_stderr(const char *text) {
    char line[PIPE_BUF];
    text_format(line, sizeof(line), "%spmud: %.*s\n", is_mid_line ? "\n" : "", MAX_TEXT_BYTES, text);
    if (!may_wait && poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, 0) <= 0)
        return false;
    ssize_t written = write(STDERR_FILENO, line, strlen(line));
    if (written > 0)
        is_mid_line = line[written - 1] != '\n';
    return written == (ssize_t)strlen(line);
}

static bool deliver(int priority, const char *topic, const char *text) {
    if (stderr_is_journal()) {
        int r = send_to_journal(priority, topic, text);
        if (r == 0 || r == -EAGAIN)
            return r == 0;
    }
    return write_to_stderr(text);
}

void log_stop_waiting(void) {
    pthread_mutex_lock(&lock);
    may_wait = false;
    pthread_mutex_unlock(&lock);
    /* poll() is enough for a socket. But a terminal may have room for less than a line, and another writer may fill a
     * pipe first. O_NONBLOCK on the descriptor that we inherited would be set for those writers too, so we open our
     * own. */
    struct stat status;
    if (fstat(STDERR_FILENO, &status) < 0 || !(S_ISFIFO(status.st_mode) || isatty(STDERR_FILENO)))
        return;
    CLEANUP(close) int own = open("/proc/self/fd/2", O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (own >= 0)
        dup2(own, STDERR_FILENO);
}

static void report_dropped(void) {
    if (dropped_lines == 0)
        return;
    char text[96];
    text_format(text, sizeof(text), "%ju line%s of this log had to be dropped, as it was not being read",
                (uintmax_t)dropped_lines, dropped_lines == 1 ? "" : "s");
    if (deliver(LOG_WARNING, "log", text))
        dropped_lines = 0;
}

void log_report_dropped(void) {
    pthread_mutex_lock(&lock);
    report_dropped();
    pthread_mutex_unlock(&lock);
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
    pthread_mutex_lock(&lock);
    /* The count goes first, so that it stands where the lines are missing. */
    report_dropped();
    if (dropped_lines > 0 || !deliver(priority, topic, line))
        dropped_lines++;
    pthread_mutex_unlock(&lock);
}
