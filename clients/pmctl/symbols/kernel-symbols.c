/* kallsyms gives starts and no sizes, and has only the kernel's own symbols in order. An address gets the name of the
 * nearest symbol below it only if the nearest one above is of the same module. Otherwise it may lie in code that is
 * not listed at all, such as a seccomp filter.
 *
 * The list is read once and not kept: the wanted addresses cut the address space into gaps, and each gap remembers
 * its lowest and its highest symbol. Gap i ends with address i. */

#include "clients/pmctl/symbols/kernel-symbols.h"

#include <errno.h>

#include "common/base/text.h"

enum {
    LINE_MAX_BYTES = 1024,
    MODULE_NAME_SIZE = 64,
    KERNEL_NAME_SIZE = 256,
    /* Further than this from a symbol, an address is not believed to be in its function. */
    FUNCTION_MAX_BYTES = 256 << 10,
};

typedef struct KernelSymbol {
    uint64_t address;
    char type;
    const char *name;
    const char *module; /* Empty for the kernel itself. */
} KernelSymbol;

typedef struct AddressGap {
    uint64_t lowest, highest; /* 0 while it has no symbol. */
    bool highest_is_code;
    char highest_name[KERNEL_NAME_SIZE];
    char lowest_module[MODULE_NAME_SIZE], highest_module[MODULE_NAME_SIZE];
} AddressGap;

/* "ffffffffc0001000 t name\t[module]". The symbol points into `line`. */
static bool parse_symbol(char *line, KernelSymbol *ret) {
    char *rest;
    ret->address = strtoull(line, &rest, 16);
    if (rest[0] != ' ' || !rest[1] || rest[2] != ' ')
        return false;
    ret->type = rest[1];
    rest += 3;
    ret->name = strsep(&rest, "\t\n");
    ret->module = rest ? strsep(&rest, "\n") : "";
    return true;
}

static void copy_name(char *destination, size_t size, const char *name) {
    size_t length = strnlen(name, size - 1);
    memcpy(destination, name, length);
    destination[length] = '\0';
}

/* Decides between names for one address. The linker's markers, such as __sched_text_start, come last. */
static size_t obscurity(const char *name) {
    bool is_marker = text_ends_with(name, "_text_start") || text_ends_with(name, "_text_end") ||
                     text_equal(name, "_stext") || text_equal(name, "_text");
    return is_marker ? SIZE_MAX : strspn(name, "_");
}

static void gap_add(AddressGap *gap, const KernelSymbol *symbol) {
    if (gap->lowest == 0 || symbol->address < gap->lowest) {
        gap->lowest = symbol->address;
        copy_name(gap->lowest_module, sizeof(gap->lowest_module), symbol->module);
    }
    bool is_alias = symbol->address == gap->highest;
    if (symbol->address > gap->highest || (is_alias && obscurity(symbol->name) < obscurity(gap->highest_name))) {
        gap->highest = symbol->address;
        gap->highest_is_code = strchr("tTwW", symbol->type) && !text_equal(symbol->name, "_etext") &&
                               !text_equal(symbol->name, "_einittext");
        copy_name(gap->highest_name, sizeof(gap->highest_name), symbol->name);
        copy_name(gap->highest_module, sizeof(gap->highest_module), symbol->module);
    }
}

static int fill_gaps(FILE *symbols, const Lookup *lookup, AddressGap *gaps) {
    char line[LINE_MAX_BYTES];
    uint64_t text_start = UINT64_MAX;
    while (fgets(line, sizeof(line), symbols)) {
        KernelSymbol symbol;
        if (!parse_symbol(line, &symbol))
            continue;
        if (text_equal(symbol.name, "_stext")) {
            if (symbol.address == 0)
                return -EPERM;
            text_start = symbol.address;
        }
        size_t index = first_at_least(lookup->offsets, lookup->count, symbol.address);
        gap_add(&gaps[index], &symbol);
        /* The kernel is slow to write the list, and the rest of it cannot matter. */
        if (index == lookup->count && !symbol.module[0] && lookup->offsets[0] >= text_start)
            break;
    }
    return 0;
}

static void answer(const Lookup *lookup, size_t index, const AddressGap *below, const AddressGap *above) {
    const char *module = below->highest_module;
    if (!below->highest_is_code || lookup->offsets[index] - below->highest > FUNCTION_MAX_BYTES ||
        !text_equal(module, above->lowest_module))
        return;
    Answer *answer = &lookup->shared->answers[index];
    answer->module = lookup_add_text(lookup, module, strlen(module));
    /* Listed and unlisted BPF programs lie side by side. */
    if (!text_equal(module, "[bpf]"))
        answer->name = lookup_add_text(lookup, below->highest_name, strlen(below->highest_name));
}

int kernel_find_functions(FILE *symbols, const Lookup *lookup) {
    if (lookup->count == 0)
        return 0;
    CLEANUP(free) AddressGap *gaps = calloc(lookup->count + 1, sizeof(*gaps));
    int r = gaps ? fill_gaps(symbols, lookup, gaps) : -ENOMEM;
    if (r < 0)
        return r;

    const AddressGap *below = NULL;
    size_t above = 0;
    for (size_t i = 0; i < lookup->count; i++) {
        if (gaps[i].highest != 0)
            below = &gaps[i];
        while (above <= lookup->count && (above <= i || gaps[above].lowest == 0))
            above++;
        if (below && above <= lookup->count)
            answer(lookup, i, below, &gaps[above]);
    }
    return 0;
}
