#include "clients/pmctl/symbols/demangle.h"

#include <setjmp.h>
#include <string.h>

/* Or libiberty declares a basename() of its own. */
#define HAVE_DECL_BASENAME 1
/* Debian gives the header a folder; others do not. */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

enum {
    SYMBOL_MAX = 8192
};

typedef struct Demangled {
    char text[FUNCTION_NAME_MAX + 1]; /* One too many, so that a name that was cut is marked as such. */
    size_t length;
    jmp_buf when_full;
} Demangled;

/* A short symbol can stand for gigabytes, and a jump is the only way to stop the demangler. */
static void append_piece(const char *piece, size_t length, void *userdata) {
    Demangled *name = userdata;
    size_t kept = MIN(length, sizeof(name->text) - name->length);
    memcpy(name->text + name->length, piece, kept);
    name->length += kept;
    if (name->length == sizeof(name->text))
        longjmp(name->when_full, 1);
}

static bool demangle(const char *symbol, Demangled *name) {
    if (setjmp(name->when_full))
        return true;
    /* Rust comes first, as its older symbols are also valid C++. */
    name->length = 0;
    if (rust_demangle_callback(symbol, DMGL_NO_OPTS, append_piece, name))
        return true;
    name->length = 0;
    return cplus_demangle_v3_callback(symbol, DMGL_NO_OPTS, append_piece, name);
}

TextIndex lookup_add_symbol(const Lookup *lookup, const char *symbol) {
    char bare[SYMBOL_MAX];
    size_t length = strnlen(symbol, sizeof(bare) - 1);
    memcpy(bare, symbol, length);
    bare[length] = '\0';
    char *version = strstr(bare, "@@") ?: strstr(bare, "@GLIBC");
    if (version)
        *version = '\0';

    Demangled name;
    if (demangle(bare, &name))
        return lookup_add_text(lookup, name.text, name.length);
    return lookup_add_text(lookup, bare, strlen(bare));
}
