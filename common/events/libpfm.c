#include "common/events/libpfm.h"

/* Before libpfm's header, which otherwise brings its own copy of the kernel's structs. */
#include <linux/perf_event.h>

#include <perfmon/pfmlib_perf_event.h>

#include <dlfcn.h>

#include "common/base/text.h"

#define LIBRARY "libpfm.so.4"

static struct {
    void *library; /* Or NULL. */
    int status;    /* Of pfm_initialize(). */
    __typeof__(pfm_initialize) *initialize;
    __typeof__(pfm_terminate) *terminate;
    __typeof__(pfm_strerror) *strerror;
    __typeof__(pfm_find_event) *find_event;
    __typeof__(pfm_get_pmu_info) *get_pmu_info;
    __typeof__(pfm_get_event_next) *get_event_next;
    __typeof__(pfm_get_event_info) *get_event_info;
    __typeof__(pfm_get_event_attr_info) *get_event_attr_info;
    __typeof__(pfm_get_os_event_encoding) *get_os_event_encoding;
} pfm;

#define LOOK_UP(name) (pfm.name = (__typeof__(pfm.name))dlsym(library, "pfm_" #name))

int libpfm_load(Error *error) {
    if (pfm.library)
        return 0;
    void *library = dlopen(LIBRARY, RTLD_NOW);
    if (!library || !LOOK_UP(initialize) || !LOOK_UP(terminate) || !LOOK_UP(strerror) || !LOOK_UP(find_event) ||
        !LOOK_UP(get_pmu_info) || !LOOK_UP(get_event_next) || !LOOK_UP(get_event_info) ||
        !LOOK_UP(get_event_attr_info) || !LOOK_UP(get_os_event_encoding)) {
        error_format(error, 0, "cannot load libpfm4: %s", dlerror());
        if (library)
            dlclose(library);
        return -ELIBACC;
    }
    pfm.library = library;
    pfm.status = pfm.initialize();
    return 0;
}

void libpfm_unload(void) {
    if (!pfm.library)
        return;
    pfm.terminate();
    dlclose(TAKE(pfm.library));
}

typedef void (*EventVisitor)(const pfm_pmu_info_t *pmu, const pfm_event_info_t *event, void *userdata);

static void each_event(bool present, EventVisitor visit, void *userdata) {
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

/* Gives the event's unit masks and modifiers in turn. */
static bool get_attribute(const pfm_event_info_t *event, int index, pfm_event_attr_info_t *ret) {
    *ret = (pfm_event_attr_info_t){.size = sizeof(*ret)};
    return pfm.get_event_attr_info(event->idx, index, PFM_OS_NONE, ret) == PFM_SUCCESS;
}

typedef struct Search {
    const char *name;
    const char *found_on;
} Search;

/* What follows `word` and the separator after it, or NULL when `text` does not start with that word. */
static const char *after_word(const char *text, const char *word) {
    size_t length = strlen(word);
    if (strncasecmp(text, word, length) != 0 || !strchr(":.=", text[length]))
        return NULL;
    return text + length + strspn(text + length, ":.");
}

/* It goes by the event and its first attribute, so that a mistyped unit mask is found nowhere. */
static void note_if_named(const pfm_pmu_info_t *pmu, const pfm_event_info_t *event, void *userdata) {
    Search *search = userdata;
    const char *name = strstr(search->name, "::") ? after_word(search->name, pmu->name) : search->name;
    const char *attributes = name ? after_word(name, event->name) : NULL;
    bool found = attributes && !attributes[0];
    pfm_event_attr_info_t attribute;
    for (int i = 0; attributes && !found && get_attribute(event, i, &attribute); i++)
        found = after_word(attributes, attribute.name) != NULL;
    if (found)
        search->found_on = pmu->desc;
}

/* Returns libpfm4's status. */
static int encode(const char *name, struct perf_event_attr *ret) {
    *ret = (struct perf_event_attr){.size = sizeof(*ret)};
    pfm_perf_encode_arg_t argument = {.attr = ret, .size = sizeof(argument)};
    if (pfm.status != PFM_SUCCESS)
        return pfm.status;
    return pfm.get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &argument);
}

int libpfm_explain_refusal(const char *name, Error *error) {
    struct perf_event_attr unused;
    if (libpfm_load(error) < 0)
        return -ENOENT;
    int status = encode(name, &unused);
    Search search = {.name = name};
    each_event(true, note_if_named, &search);
    /* It goes by the CPU's model, and so knows PMUs that a hypervisor or a missing driver keeps from the kernel. */
    if (search.found_on && (status == PFM_ERR_NOTFOUND || status == PFM_ERR_NOTSUPP))
        return error_set(error, ENODEV, "libpfm4 has this event for %s, a PMU that this kernel does not offer",
                         search.found_on);
    if (search.found_on)
        return error_set(error, EINVAL, "libpfm4 refuses '%s': %s", name, pfm.strerror(status));
    each_event(false, note_if_named, &search);
    if (!search.found_on)
        return -ENOENT;
    return error_set(error, ENODEV, "libpfm4 has this event for other CPUs, such as %s, but not for this one",
                     search.found_on);
}

int libpfm_encode(const char *name, Encoding *ret, Error *error) {
    struct perf_event_attr attr;
    int status = libpfm_load(error) < 0 ? PFM_ERR_NOINIT : encode(name, &attr);
    if (status != PFM_SUCCESS)
        return status == PFM_ERR_NOMEM ? error_no_memory(error) : -ENOENT;

    /* Not libpfm's exclude_guest and exclude_hv, which it sets unasked. */
    *ret = (Encoding){
        .type = attr.type,
        .config = {attr.config, attr.config1, attr.config2},
        .exclusions = (attr.exclude_user ? EXCLUDE_USER : 0U) | (attr.exclude_kernel ? EXCLUDE_KERNEL : 0U),
    };
    return 0;
}

static bool is_usable(void) {
    Error unused;
    return libpfm_load(&unused) >= 0 && pfm.status == PFM_SUCCESS;
}

const char *libpfm_description(const char *name) {
    pfm_event_info_t event = {.size = sizeof(event)};
    int index = is_usable() ? pfm.find_event(name) : -1;
    if (index < 0 || pfm.get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
        return NULL;
    return event.pmu == PFM_PMU_PERF_EVENT || event.pmu == PFM_PMU_PERF_EVENT_RAW ? NULL : event.desc;
}

typedef struct Forward {
    void (*visit)(const char *name, const char *description, void *userdata);
    void *userdata;
} Forward;

static void forward_names(UNUSED const pfm_pmu_info_t *pmu, const pfm_event_info_t *event, void *userdata) {
    const Forward *forward = userdata;
    bool has_masks = false;
    pfm_event_attr_info_t mask;
    for (int i = 0; get_attribute(event, i, &mask); i++) {
        char name[256];
        if (mask.type == PFM_ATTR_UMASK && text_format(name, sizeof(name), "%s:%s", event->name, mask.name)) {
            forward->visit(name, mask.desc, forward->userdata);
            has_masks = true;
        }
    }
    if (!has_masks)
        forward->visit(event->name, event->desc, forward->userdata);
}

void libpfm_each(void (*visit)(const char *name, const char *description, void *userdata), void *userdata) {
    if (is_usable())
        each_event(true, forward_names, &(Forward){visit, userdata});
}
