/* To injected faults, parsing a message is one allocation. jansson 2.14 does not survive a failure of its token buffer
 * that is followed by a success: it drops a character, and if that was a closing quote, reads past the buffer's end. */

#include <stdlib.h>
#include <string.h>

#include "tests/sim/kernel/faults.h"

json_t *json_loadb(const char *buffer, size_t buflen, size_t flags, json_error_t *error) {
    char *text = strndup(buffer, buflen);
    if (!text) {
        *error = (json_error_t){0};
        return NULL;
    }
    bool was_suspended = faults_suspended;
    faults_suspended = true;
    json_t *parsed = json_loads(text, flags, error);
    faults_suspended = was_suspended;
    free(text);
    return parsed;
}
