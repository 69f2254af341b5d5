#include "clients/pmctl/cli/commands.h"
#include "clients/pmctl/commands/events/perf-directory.h"
#include "clients/pmctl/host/host.h"
#include "clients/pmctl/text/pending-file.h"
#include "common/base/quantity.h"
#include "common/events/pmu-names.h"

static int keep_pmus(Arena *arena, const char *names, VendorEvents *events, Error *error) {
    StringList wanted = {0};
    if (string_list_split(arena, &wanted, names) < 0)
        return error_no_memory(error);
    size_t kept = 0;
    LIST_EACH(event, *events) {
        bool is_wanted = false;
        LIST_EACH(name, wanted)
            is_wanted |= pmu_name_matches(name, event.pmu);
        if (is_wanted)
            events->items[kept++] = event;
    }
    events->count = kept;
    return kept > 0 ? 0 : usage_error(error, "--pmus: no event is for any of %s", names);
}

/* A model that cannot match would leave the list unused, without a word. */
static int normalise_models(const Invocation *call, const char *given, Buffer *models, Error *error) {
    Catalog catalog;
    StringList words = {0};
    int r = catalog_load(call->arena, &access_direct, NULL, &catalog, error);
    if (r < 0)
        return r;
    if (string_list_split(call->arena, &words, given) < 0)
        return error_no_memory(error);
    LIST_EACH(word, words) {
        CpuModel model;
        bool is_as_written = catalog_cpu_set(&catalog, word) || strpbrk(word, "*?[");
        if (!is_as_written && cpu_model_parse(word, &model, error) < 0)
            return error_context(error, ERROR_USAGE, "--cpu-model");
        buffer_printf(models, "%s%s", models->length > 0 ? ", " : "", is_as_written ? word : model.id);
    }
    return words.count > 0 ? 0 : usage_error(error, "--cpu-model names no CPU");
}

static int convert(const Invocation *call, Buffer *text, size_t *ret_count, Error *error) {
    const char *path = call->operands.items[0], *origin = option_text(call, "source");
    CLEANUP(buffer_done) Buffer models = {0};
    PerfDirectory directory;
    int r = perf_directory_read(call->arena, path, &directory, error);
    if (r < 0)
        return r;
    if (directory.events.count == 0)
        return error_set(error, ENOENT, "%s has no JSON file with events; name one CPU's directory, as in arch/x86/%s",
                         path, "skylakex");

    if (option_given(call, "cpu-model"))
        r = normalise_models(call, option_text(call, "cpu-model"), &models, error);
    else if (directory.models)
        buffer_puts(&models, directory.models);
    else
        r = usage_error(error, "no mapfile.csv above %s says which CPUs it is for; name them with --cpu-model", path);
    if (r >= 0 && option_given(call, "pmus"))
        r = keep_pmus(call->arena, option_text(call, "pmus"), &directory.events, error);
    if (r < 0)
        return r;

    const char *source =
        arena_printf(call->arena, "%s%sperf's list %s%s%s", origin ? origin : "", origin ? ", " : "", directory.name,
                     directory.version ? " " : "", directory.version ? directory.version : "");
    if (!source || models.failed)
        return error_no_memory(error);
    r = vendor_list_write(text, buffer_text(&models), source, &directory.events, error);
    if (r < 0)
        return error_context(error, r, "%s", path);
    if (text->length > FILE_MAX_BYTES)
        return error_set(error, EFBIG, "%s gives more than the %s that a table may have; take a part of it with --pmus",
                         path, format_size(FILE_MAX_BYTES).text);
    *ret_count = directory.events.count;
    return 0;
}

static int run_import_events(const Invocation *call, Error *error) {
    CLEANUP(buffer_done) Buffer text = {0};
    CLEANUP(pending_file_done) PendingFile file = {0};
    const char *output = option_text(call, "output");
    size_t count = 0;
    int r = convert(call, &text, &count, error);
    if (r >= 0 && output)
        r = pending_file_open(&file, output, error);
    if (r < 0)
        return r;

    fputs(buffer_text(&text), output ? file.stream : stdout);
    r = output ? pending_file_save(&file, error) : 0;
    if (r >= 0 && output)
        print_line(stdout, "Wrote %zu events to %s.%s", count, output,
                   text_ends_with(output, ".conf") ? "" : " To be read as a table, its name must end in .conf.");
    return r;
}

const Command command_import_events = {
    .name = "import-events",
    .summary = "Turn a vendor's list of events into an event table",
    .usage = "DIR [-o FILE] [--cpu-model ID] [--pmus LIST]",
    .description = "Reads one CPU's events from a directory of perf's JSON files, such as\n"
                   "tools/perf/pmu-events/arch/x86/skylakex in the kernel's source, and writes their\n"
                   "names and codes. In " PMUD_DEFAULT_TABLES ", as a *.conf file, the result\n"
                   "makes these names work on that CPU. Needs no daemon.",
    .options =
        (const Option[]){
            {.name = "output", .letter = 'o', .argument = "FILE", .help = "write here, not to the standard output"},
            {.name = "cpu-model",
             .argument = "ID",
             .help = "its CPUs: IDs, globs or [cpu] names (from mapfile.csv)",
             .is_list = true},
            {.name = "pmus", .argument = "LIST", .help = "only these PMUs, as in 'cpu*,imc'", .is_list = true},
            {.name = "source", .argument = "TEXT", .help = "where the files are from, for 'pmctl explain'"},
            {0},
        },
    .min_operands = 1,
    .max_operands = 1,
    .run = run_import_events,
};
