#include <sys/socket.h>

#include "common/protocol/varlink.h"
#include "tests/unit/refusal.h"

enum {
    MAX_SIZE = 1000
};

/* As if `text` and its NUL had arrived. */
static int take(const char *text, Error *error) {
    CLEANUP(buffer_done) Buffer input = {0};
    CLEANUP(json_decref) json_t *message = NULL;
    buffer_append(&input, text, strlen(text) + 1);
    return varlink_take(&input, MAX_SIZE, &message, error);
}

static void only_json_objects_are_messages(UNUSED void **state) {
    assert_accepted(take("{}", &error));
    assert_refused(take("", &error), "not a JSON object");
    assert_refused(take("[1]", &error), "an array");
    assert_refused(take("{\"a\":", &error), "not a JSON object");
    assert_refused(take("{}{}", &error), "not a JSON object");
    assert_refused(take("{\"a\":\"\xff\"}", &error), "not a JSON object");
}

static void nesting_is_limited_but_not_inside_strings(UNUSED void **state) {
    char text[128] = "{\"a\":";
    memset(text + strlen(text), '[', 40);
    assert_refused(take(text, &error), "limit of 32 levels");
    assert_accepted(take("{\"a\":\"\\\"[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[\"}", &error));
}

static void an_endless_message_is_refused_before_its_end(UNUSED void **state) {
    CLEANUP(buffer_done) Buffer input = {0};
    json_t *message = NULL;
    buffer_printf(&input, "%*s", MAX_SIZE, "");
    assert_int_equal(varlink_take(&input, MAX_SIZE, &message, &(Error){""}), 0);
    buffer_puts(&input, " ");
    assert_refused(varlink_take(&input, MAX_SIZE, &message, &error), "limit of 1000 bytes");
}

static void messages_survive_any_cutting_of_the_stream(UNUSED void **state) {
    enum {
        MESSAGES = 500
    };
    CLEANUP(buffer_done) Buffer stream = {0};
    CLEANUP(buffer_done) Buffer input = {0};
    for (int i = 0; i < MESSAGES; i++) {
        CLEANUP(json_decref) json_t *message = json_pack("{s:i, s:s%}", "number", i, "text", "a b", (size_t)(i % 4));
        assert_int_equal(varlink_put(&stream, message, 17), 0);
    }

    json_int_t taken = 0;
    for (uint64_t seed = 7; stream.length > 0;) {
        size_t piece = 1 + random_below(&seed, MIN(stream.length, 100));
        buffer_append(&input, stream.data, piece);
        buffer_drop_front(&stream, piece);
        for (json_t *message; varlink_take(&input, MAX_SIZE, &message, &(Error){""}) > 0; json_decref(message))
            assert_int_equal(json_integer_value(json_object_get(message, "number")), taken++);
    }
    assert_int_equal(taken, MESSAGES);
    assert_int_equal(input.length, 0);
}

static void a_full_socket_keeps_the_rest_and_a_closed_one_fails(UNUSED void **state) {
    enum {
        BYTES = 4 << 20
    };
    int ends[2];
    CLEANUP(buffer_done) Buffer output = {0};
    CLEANUP(buffer_done) Buffer input = {0};
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    buffer_printf(&output, "%*s", BYTES, "end");
    assert_int_equal(varlink_flush(ends[0], &output), 0);
    assert_in_range(output.length, 1, BYTES - 1);

    while (input.length < BYTES) {
        assert_true(varlink_receive(ends[1], &input) > 0);
        assert_int_equal(varlink_flush(ends[0], &output), 0);
    }
    assert_memory_equal(input.data + BYTES - 4, " end", 4);
    close(ends[1]);
    buffer_puts(&output, "more");
    assert_int_equal(varlink_flush(ends[0], &output), -EPIPE);
    close(ends[0]);
}

static void a_socket_path_is_never_cut(UNUSED void **state) {
    struct sockaddr_un address;
    char path[sizeof(address.sun_path) + 1] = "";
    assert_refused(varlink_address(path, &address, &error), "empty");
    memset(path, 'x', sizeof(address.sun_path) - 1);
    assert_accepted(varlink_address(path, &address, &error));
    path[sizeof(address.sun_path) - 1] = 'x';
    assert_refused(varlink_address(path, &address, &error), "limit of 107 bytes");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_json_objects_are_messages),
        cmocka_unit_test(nesting_is_limited_but_not_inside_strings),
        cmocka_unit_test(an_endless_message_is_refused_before_its_end),
        cmocka_unit_test(messages_survive_any_cutting_of_the_stream),
        cmocka_unit_test(a_full_socket_keeps_the_rest_and_a_closed_one_fails),
        cmocka_unit_test(a_socket_path_is_never_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
