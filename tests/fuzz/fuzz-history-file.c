/* A whole history file goes to the reader of pmctl --file, which is then asked as pmctl would ask. */

#include "daemon/control/saved-file.h"
#include "tests/fuzz/fuzz.h"

enum {
    MAX_PIECES = 8
};

static const char *const CALLS[] = {
    "{\"method\":\"io.pmud.Status\"}",
    "{\"method\":\"io.pmud.Incidents\"}",
    "{\"method\":\"io.pmud.History\",\"more\":true,\"parameters\":{\"metrics\":true,\"peaks\":true}}",
    "{\"method\":\"io.pmud.History\",\"parameters\":{\"by\":\"cgroup\",\"step_us\":60000000}}",
    "{\"method\":\"io.pmud.Export\",\"parameters\":{\"tier\":1,\"start_us\":0,\"end_us\":4000000000000000}}",
};

static void call(const Service *service, const char *text) {
    Session session = {0};
    buffer_append(&session.input, text, strlen(text) + 1);
    for (int piece = 0; piece < MAX_PIECES && session_has_work(&session); piece++) {
        session_work(&session, service);
        REQUIRE(!session.is_over, "a reply could not be made");
        buffer_clear(&session.output);
    }
    session_done(&session, service);
}

static char path[] = "/tmp/pmud-fuzz-XXXXXX";
static int fd = -1;

static void remove_file(void) {
    unlink(path);
}

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv) {
    fd = mkstemp(path);
    REQUIRE(fd >= 0, "cannot make a file");
    return atexit(remove_file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    REQUIRE(ftruncate(fd, 0) == 0 && lseek(fd, 0, SEEK_SET) == 0 && write(fd, data, size) == (ssize_t)size,
            "cannot store the input");
    CLEANUP(saved_file_done) SavedFile file = {0};
    Error error = {""};
    if (saved_file_open(&file, path, &error) < 0) {
        check_refusal(&error);
        return 0;
    }
    const Service service = saved_file_service(&file);
    for (size_t i = 0; i < ELEMENTS(CALLS); i++)
        call(&service, CALLS[i]);
    return 0;
}
