#include "clients/pmctl/text/function-name.h"

#include <ctype.h>
#include <stddef.h>

#include "common/base/text.h"

enum {
    SHORT_NAME_BYTES = 60
};

/* Not so the "<" of operator<, nor that of Rust's <Type as Trait>. */
static bool opens_arguments(const char *name, const char *at) {
    static const char keyword[] = "operator";
    if (*at != '<' || at == name)
        return false;
    bool is_operator = at - name >= (ptrdiff_t)strlen(keyword) && text_after(at - strlen(keyword), keyword);
    return !is_operator && (isalnum((unsigned char)at[-1]) || at[-1] == '_' || at[-1] == ':');
}

/* The ">" that belongs to the "<" at `at`, or NULL. */
static const char *find_closing(const char *at) {
    for (size_t depth = 0; *at; at++) {
        if (*at == '<')
            depth++;
        else if (*at == '>' && at[-1] != '-' && --depth == 0)
            return at;
    }
    return NULL;
}

Message function_name_shorten(const char *name) {
    if (strlen(name) <= SHORT_NAME_BYTES)
        return message_printf("%s", name);
    CLEANUP(buffer_done) Buffer shortened = {0};
    for (const char *at = name; *at; at++) {
        const char *closing = opens_arguments(name, at) ? find_closing(at) : NULL;
        if (closing && closing - at > (ptrdiff_t)strlen("<...>")) {
            buffer_puts(&shortened, "<...>");
            at = closing;
        } else {
            buffer_append(&shortened, at, 1);
        }
    }
    return message_printf("%s", shortened.failed ? name : buffer_text(&shortened));
}
