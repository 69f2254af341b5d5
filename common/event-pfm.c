#include "common/event-pfm.h"

/* Before libpfm's header, which otherwise brings its own copy of the kernel's structs. */
#include <linux/perf_event.h>

#include <perfmon/pfmlib_perf_event.h>

#include "common/text.h"

typedef void (*Visitor)(const pfm_pmu_info_t *pmu, const pfm_event_info_t *event, void *userdata);

static void each_event(bool present, Visitor visit, void *userdata) {
    for (int id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
        pfm_pmu_info_t pmu = {.size = sizeof(pmu)};
        if (pfm_get_pmu_info((pfm_pmu_t)id, &pmu) != PFM_SUCCESS || pmu.is_present != present ||
            pmu.type == PFM_PMU_TYPE_OS_GENERIC)
            continue;
        for (int index = pmu.first_event; index >= 0; index = pfm_get_event_next(index)) {
            pfm_event_info_t event = {.size = sizeof(event)};
            if (pfm_get_event_info(index, PFM_OS_NONE, &event) == PFM_SUCCESS)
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
    int status = pfm_initialize();
    if (status == PFM_SUCCESS)
        status = pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &argument);

    if (status == PFM_ERR_NOTFOUND || status == PFM_ERR_NOTSUPP) {
        Search search = {.name = name};
        each_event(false, note_if_named, &search);
        if (!search.found_on)
            return -ENOENT;
        return error_set(error, ENODEV, "libpfm4 has this event for other CPUs, such as %s, but not for this one",
                         search.found_on);
    }
    if (status != PFM_SUCCESS)
        return error_set(error, EINVAL, "libpfm4 refuses '%s': %s", name, pfm_strerror(status));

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
    int index = pfm_initialize() == PFM_SUCCESS ? pfm_find_event(name) : -1;
    if (index < 0 || pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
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
    if (pfm_initialize() == PFM_SUCCESS)
        each_event(true, forward_name, &(Forward){visit, userdata});
}
