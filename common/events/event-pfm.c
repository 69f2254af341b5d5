#include "common/events/event-pfm.h"

/* Before libpfm's header, which otherwise brings its own copy of the kernel's structs. */
#include <linux/perf_event.h>

#include <perfmon/pfmlib_perf_event.h>

#include <dlfcn.h>

#include "common/base/text.h"

#define LIBRARY "libpfm.so.4"
#define FUNCTIONS(DO) \
    DO(initialize) \
    DO(strerror) DO(get_pmu_info) DO(get_event_next) DO(get_event_info) DO(find_event) DO(get_os_event_encoding)
#define DECLARE(name) __typeof__(pfm_##name) *name;
#define LOOK_UP(name) &&(pfm.name = (__typeof__(pfm.name))dlsym(RTLD_DEFAULT, "pfm_" #name))

static struct { FUNCTIONS(DECLARE) } pfm;

/* On first use, and not by the linker: its tables take 1.1 MB of private memory, and most daemons never need them. */
static bool load(void) {
    static bool loaded;
    loaded = loaded || (dlopen(LIBRARY, RTLD_NOW | RTLD_GLOBAL) FUNCTIONS(LOOK_UP));
    return loaded;
}

typedef void (*Visitor)(const pfm_pmu_info_t *pmu, const pfm_event_info_t *event, void *userdata);

static void each_event(bool present, Visitor visit, void *userdata) {
    for (int id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
        pfm_pmu_info_t pmu = {.size = sizeof(pmu)};
        if (pfm.get_pmu_info((pfm_pmu_t)id, &pmu) != PFM_SUCCESS || pmu.is_present != present ||
            pmu.type == PFM_PMU_TYPE_OS_GENERIC)
            continue;
        for (int index = pmu.first_event; index >= 0; index = pfm.get_event_next(index)) {
            pfm_event_info_t event = {.size = sizeof(event)};
            if (pfm.get_event_info(index, PFM_OS_NONE, &event) == PFM_SUCCESS)
                visit(&pmu, &event, userdata);
        }
    }
}

typedef struct Search {
    const char *name;
    const char *found_on;
} Search;

static bool starts_with_word(const char *text, const char *word, const char *ends) {
    size_t length = strlen(word);
    return strncasecmp(text, word, length) == 0 && strchr(ends, text[length]);
}

static void note_if_named(const pfm_pmu_info_t *pmu, const pfm_event_info_t *event, void *userdata) {
    Search *search = userdata;
    const char *after_pmu = strstr(search->name, "::");
    if (after_pmu && !starts_with_word(search->name, pmu->name, ":"))
        return;
    if (starts_with_word(after_pmu ? after_pmu + 2 : search->name, event->name, ":."))
        search->found_on = pmu->desc;
}

int pfm_event_encode(const char *name, Encoding *ret, Error *error) {
    struct perf_event_attr attr = {.size = sizeof(attr)};
    pfm_perf_encode_arg_t argument = {.attr = &attr, .size = sizeof(argument)};
    if (!load())
        return error_set(error, ELIBACC, "cannot look up '%s' in libpfm4: %s", name, dlerror());
    int status = pfm.initialize();
    if (status == PFM_SUCCESS)
        status = pfm.get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &argument);

    if (status == PFM_ERR_NOTFOUND || status == PFM_ERR_NOTSUPP) {
        Search search = {.name = name};
        /* It goes by the CPU's model, and so knows PMUs that a hypervisor or a missing driver keeps from the kernel. */
        each_event(true, note_if_named, &search);
        if (search.found_on)
            return error_set(error, ENODEV, "libpfm4 has this event for %s, a PMU that this kernel does not offer",
                             search.found_on);
        each_event(false, note_if_named, &search);
        if (!search.found_on)
            return -ENOENT;
        return error_set(error, ENODEV, "libpfm4 has this event for other CPUs, such as %s, but not for this one",
                         search.found_on);
    }
    if (status != PFM_SUCCESS)
        return error_set(error, EINVAL, "libpfm4 refuses '%s': %s", name, pfm.strerror(status));

    /* Not libpfm's exclude_guest and exclude_hv, which it sets unasked. */
    *ret = (Encoding){
        .type = attr.type,
        .config = {attr.config, attr.config1, attr.config2},
        .exclusions = (attr.exclude_user ? EXCLUDE_USER : 0U) | (attr.exclude_kernel ? EXCLUDE_KERNEL : 0U),
    };
    return 0;
}

const char *pfm_event_description(const char *name) {
    pfm_event_info_t event = {.size = sizeof(event)};
    int index = load() && pfm.initialize() == PFM_SUCCESS ? pfm.find_event(name) : -1;
    if (index < 0 || pfm.get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
        return NULL;
    return event.pmu == PFM_PMU_PERF_EVENT || event.pmu == PFM_PMU_PERF_EVENT_RAW ? NULL : event.desc;
}

typedef struct Forward {
    void (*visit)(const char *name, const char *description, void *userdata);
    void *userdata;
} Forward;

static void forward_name(UNUSED const pfm_pmu_info_t *pmu, const pfm_event_info_t *event, void *userdata) {
    const Forward *forward = userdata;
    forward->visit(event->name, event->desc, forward->userdata);
}

void pfm_event_each(void (*visit)(const char *name, const char *description, void *userdata), void *userdata) {
    if (load() && pfm.initialize() == PFM_SUCCESS)
        each_event(true, forward_name, &(Forward){visit, userdata});
}
