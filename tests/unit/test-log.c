/* The log, from several threads at once. */

#include <fcntl.h>
#include <pthread.h>
#include <string.h>

#include "daemon/runtime/log.h"
#include "tests/unit/numeric.h"

enum {
    THREADS = 3,
    LINES_EACH = 20000,
};

typedef struct Heard {
    unsigned long lines;
    unsigned long dropped;
    unsigned long garbled;
} Heard;

static void *log_lines(UNUSED void *userdata) {
    for (int i = 0; i < LINES_EACH; i++)
        log_message(LOG_INFO, "test", "a line");
    return NULL;
}

static void read_all(FILE *log, Heard *heard) {
    char line[128];
    clearerr(log);
    while (fgets(line, sizeof(line), log)) {
        if (strcmp(line, "pmud: a line\n") == 0)
            heard->lines++;
        else if (strstr(line, "of this log had to be dropped"))
            heard->dropped += strtoul(line + strlen("pmud: "), NULL, 10);
        else
            heard->garbled++;
    }
}

static void each_line_is_written_or_counted_as_dropped(UNUSED void **state) {
    int ends[2], old_stderr = dup(STDERR_FILENO);
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    FILE *log = fdopen(ends[0], "r");
    assert_non_null(log);
    dup2(ends[1], STDERR_FILENO);
    log_stop_waiting();

    Heard heard = {0};
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, log_lines, NULL), 0);
    /* The pipe fills while we wait for the first thread, and is emptied while the others may still write. */
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        read_all(log, &heard);
    }
    log_report_dropped();
    read_all(log, &heard);
    dup2(old_stderr, STDERR_FILENO);
    close(old_stderr);
    close(ends[1]);
    fclose(log);

    assert_true(heard.lines > 0 && heard.dropped > 0);
    assert_int_equal(heard.lines + heard.dropped, THREADS * LINES_EACH);
    assert_int_equal(heard.garbled, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_line_is_written_or_counted_as_dropped)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
