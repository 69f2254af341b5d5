#include "common/events/pmu-names.h"

#include <ctype.h>
#include <fnmatch.h>

#include "common/base/text.h"
#include "common/linux/directory.h"
#include "common/linux/os.h"

static bool is_instance_of(const char *typed, const char *pmu) {
    const char *suffix = text_after(pmu, typed);
    if (!suffix || !*suffix)
        return suffix != NULL;
    /* uncore_imc_10 is no instance of uncore_imc_1. */
    if (*suffix != '_' && (suffix == pmu || isdigit((unsigned char)suffix[-1])))
        return false;
    suffix += *suffix == '_';
    return isdigit((unsigned char)*suffix) && !suffix[strspn(suffix, "0123456789abcdefABCDEF_")];
}

static bool is_named(const char *typed, const char *pmu) {
    return is_instance_of(typed, pmu) || fnmatch(typed, pmu, 0) == 0;
}

bool pmu_name_matches(const char *typed, const char *pmu) {
    const char *short_name = text_after(pmu, "uncore_");
    return is_named(typed, pmu) || (short_name && is_named(typed, short_name));
}

int pmu_shared_name_length(const Pmu *pmu) {
    const char *suffix = strrchr(pmu->name, '_');
    bool is_instance = pmu->kind == PMU_UNCORE && suffix && suffix[1] && !suffix[1 + strspn(suffix + 1, "0123456789")];
    return (int)(is_instance ? (size_t)(suffix - pmu->name) : strlen(pmu->name));
}

bool pmu_is_arm_v3(const char *pmu) {
    return text_after(pmu, "armv8_") || text_after(pmu, "armv9_");
}

const Pmu *machine_pmu_of_type(const Machine *machine, uint32_t type) {
    for (size_t i = 0; i < machine->pmus.count; i++)
        if (machine->pmus.items[i].type == type)
            return &machine->pmus.items[i];
    return NULL;
}

PmuKind pmu_kind_elsewhere(const char *pmu) {
    if (text_equal(pmu, "cpu") || text_after(pmu, "cpu_") || pmu_is_arm_v3(pmu))
        return PMU_CORE;
    if (text_equal(pmu, "software") || text_equal(pmu, "tracepoint"))
        return PMU_SOFTWARE;
    return text_equal(pmu, "msr") ? PMU_PER_CPU : PMU_UNCORE;
}

static bool is_attribute_file(const char *name) {
    return text_ends_with(name, ".scale") || text_ends_with(name, ".unit") || text_ends_with(name, ".snapshot") ||
           text_ends_with(name, ".per-pkg");
}

typedef struct AliasSearch {
    const char *alias;
    char *ret;
} AliasSearch;

static int stop_at_alias(const OsEntry *entry, void *userdata) {
    const AliasSearch *search = userdata;
    if (strcasecmp(entry->name, search->alias) != 0 || is_attribute_file(entry->name))
        return 0;
    text_format(search->ret, NAME_MAX + 1, "%s", entry->name);
    return -EEXIST;
}

int pmu_find_alias(const char *pmu, const char *alias, char ret[NAME_MAX + 1]) {
    char path[PATH_MAX];
    text_format(path, sizeof(path), PMU_DIRECTORY "/%s/events", pmu);
    int r = os_list_directory(path, stop_at_alias, &(AliasSearch){alias, ret});
    if (r == -EEXIST)
        return 1;
    return r == -ENOENT ? 0 : r;
}

int pmu_has_alias(const char *pmu, const char *alias) {
    char file[NAME_MAX + 1];
    return pmu_find_alias(pmu, alias, file);
}

static int list_pmu_directory(Arena *arena, const char *pmu, const char *directory, StringList *list) {
    char path[PATH_MAX];
    StringList names = {0};
    text_format(path, sizeof(path), PMU_DIRECTORY "/%s/%s", pmu, directory);
    int r = directory_names(arena, path, &names);
    for (size_t i = 0; r >= 0 && i < names.count; i++)
        if (!is_attribute_file(names.items[i]) && !LIST_APPEND(arena, *list, names.items[i]))
            r = -ENOMEM;
    return r;
}

int pmu_aliases(Arena *arena, const char *pmu, StringList *aliases) {
    return list_pmu_directory(arena, pmu, "events", aliases);
}

int pmu_fields(Arena *arena, const char *pmu, StringList *fields) {
    return list_pmu_directory(arena, pmu, "format", fields);
}

/* The aliases of the kernel's x86 drivers, in arch/x86/events. Arm's are in the vendors' lists. */
static const struct {
    const char *pmu;
    const char *pattern;
} KNOWN_ALIASES[] = {
    {"cpu",
     "slots|mem-loads?(-aux)|mem-stores|cycles-?(c)t|@(tx|el)-@(start|commit|abort|conflict|capacity?(-read|-write))"},
    {"cpu", "topdown-@(retiring|bad-spec|@(fe|be|mem)-bound|heavy-ops|br-mispredict|fetch-lat)"},
    {"cpu", "topdown-@(total-slots|slots-issued|slots-retired|fetch-bubbles|recovery-bubbles)"},
    {"msr", "tsc|[amp]perf|smi|ptsc|irperf|cpu_thermal_margin"},
    {"power", "energy-@(cores|pkg|ram|gpu|psys)"},
    {"power_core", "energy-core"},
    {"cstate_core", "c+([0-9])-residency"},
    {"uncore_imc", "clockticks|cas_count_@(read|write)?(_sch[01])|data_@(read?(s)|write?(s)|total)"},
};

const char *pmu_with_alias_elsewhere(const char *alias) {
    for (size_t i = 0; i < ELEMENTS(KNOWN_ALIASES); i++) {
        char pattern[160];
        text_format(pattern, sizeof(pattern), "@(%s)", KNOWN_ALIASES[i].pattern);
        if (fnmatch(pattern, alias, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            return KNOWN_ALIASES[i].pmu;
    }
    return NULL;
}
