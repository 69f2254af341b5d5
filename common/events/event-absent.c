#include "common/events/event-absent.h"

#include <ctype.h>
#include <fnmatch.h>

#include "common/events/event-generic.h"
#include "common/events/libpfm.h"
#include "common/events/pmu-names.h"
#include "common/linux/open-failure.h"

/* What perf takes and pmud does not, as extended globs. */
static const struct {
    const char *pattern;
    const char *reason;
} NOT_TAKEN[] = {
    {"@(duration|user|system)_time",
     "it is a clock of perf's own and no counter; task-clock and cpu-clock are counted"},
    {"l2?(-@(load|store|prefetch|read|write|refs|access|miss|ops)*)",
     "perf means the last-level cache by it; write LLC for that, or l2-misses for L2"},
    {"@(l1-[di]cache|l1[di]|llc|[di]tlb)", "it names a cache; add what to count, as in LLC-loads or LLC-load-misses"},
    {"@(*[][*?]*:*|*:*[][*?]*)", "each tracepoint must be named; 'pmctl list PATTERN' shows those that match"},
};

int codes_for_name_elsewhere(const Resolution *resolution, const char *name) {
    const Machine *machine = resolution->resolver->machine;
    const ListedEvent *listed = NULL;
    const char *pmu = pmu_with_alias_elsewhere(name);
    int r = pmu ? 0 : vendor_names_find_anywhere(resolution->names, name, &listed, resolution->error);
    if (r < 0 || (!pmu && r == 0))
        return r;

    if (listed) {
        error_format(resolution->error, 0, "it is an event of other CPUs, and this one (%s) has no list with it",
                     machine->model.id[0] ? machine->model.id : "of unknown model");
        r = codes_add_missing(resolution, listed->event.pmu, NULL);
    } else if (machine->is_elsewhere) {
        r = codes_need_the_machine(resolution, pmu);
    } else {
        error_format(resolution->error, 0, "the kernel has this event on other machines, and no PMU has it here");
        r = codes_add_missing(resolution, pmu, NULL);
    }
    return r < 0 ? r : 1;
}

int codes_for_libpfm_form_elsewhere(const Resolution *resolution, const char *listed_name) {
    const ListedEvent *listed;
    int r = vendor_names_find_anywhere(resolution->names, listed_name, &listed, resolution->error);
    if (r <= 0)
        return r;
    error_format(resolution->error, 0, "this machine's libpfm4 does not take it; the vendor's name for the event is %s",
                 listed->event.name);
    r = codes_add_missing(resolution, listed->event.pmu, NULL);
    return r < 0 ? r : 1;
}

/* No tracepoint and hardly a unit mask has so short a name. */
static bool looks_like_modifier(const char *colon) {
    return colon && strlen(colon + 1) <= 2;
}

bool may_be_tracepoint(const char *name) {
    /* A name in capitals is more likely one of libpfm4's. */
    return tracepoint_name_is_valid(name) && !isupper((unsigned char)name[0]) &&
           !looks_like_modifier(strchr(name, ':'));
}

int codes_for_absent_tracepoint(const Resolution *resolution, const char *name, int failure) {
    bool denied = errno_is_denial(failure);
    if (denied)
        error_format(resolution->error, 0, "reading tracefs needs root or CAP_DAC_READ_SEARCH");
    else if (failure == -ENODEV)
        error_format(resolution->error, 0,
                     "tracefs is not mounted; run 'mount -t tracefs tracefs /sys/kernel/tracing'");
    else
        error_format(resolution->error, 0,
                     "this kernel has no such tracepoint, or its module is not loaded; see 'pmctl list %.*s:'",
                     (int)strcspn(name, ":"), name);
    int r = codes_add_missing(resolution, "tracepoint", NULL);
    if (r < 0)
        return r;
    resolution->event->codes.items[0].denied = denied;
    if (!denied && !(resolution->event->absent_tracepoint = arena_strdup(resolution->resolver->arena, name)))
        return error_no_memory(resolution->error);
    return r;
}

static void offer_vendor_name(const char *name, void *suggestion) {
    suggestion_offer(suggestion, name);
}

static void offer_libpfm_name(const char *name, UNUSED const char *description, void *suggestion) {
    suggestion_offer(suggestion, name);
}

void event_offer_names(const Resolver *resolver, Suggestion *suggestion) {
    GenericEvent generic;
    Error unused; /* A list that cannot be read offers nothing. */
    LIST_EACH(entry, resolver->catalog->events)
        suggestion_offer(suggestion, entry->name);
    for (size_t i = 0; generic_event_at(i, &generic); i++)
        suggestion_offer(suggestion, generic.name);
    vendor_names_each(&(VendorNames){resolver->arena, resolver->catalog, resolver->access, NULL}, resolver->machine,
                      offer_vendor_name, suggestion, &unused);
    if (!resolver->machine->is_elsewhere)
        libpfm_each(offer_libpfm_name, suggestion);
}

int refuse_modifier(const Resolution *resolution, const char *name, const char *colon) {
    return error_set(resolution->error, EINVAL, "unknown modifier '%s' on '%.*s': the letters are " PERF_MODIFIERS,
                     colon, (int)(colon - name), name);
}

int refuse_unknown_event(const Resolution *resolution, const char *name) {
    for (size_t i = 0; i < ELEMENTS(NOT_TAKEN); i++)
        if (fnmatch(NOT_TAKEN[i].pattern, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            return error_set(resolution->error, EINVAL, "pmud does not take '%s': %s", name, NOT_TAKEN[i].reason);
    if (looks_like_modifier(strrchr(name, ':')))
        return refuse_modifier(resolution, name, strrchr(name, ':'));

    Suggestion suggestion = {.typed = name};
    event_offer_names(resolution->resolver, &suggestion);
    const char *phrase = suggestion_phrase(&suggestion);
    Error *error = resolution->error;
    if (phrase[0] && suggestion.distance == 0 && !catalog_event(resolution->resolver->catalog, name))
        return error_set(error, EINVAL, "'%s' is a name of libpfm4's, whose only modifiers from perf are %s", name,
                         LIBPFM_MODIFIERS);
    if (phrase[0])
        return error_set(error, ERROR_UNKNOWN_EVENT, "unknown event '%s'%s", name, phrase);
    if (resolution->resolver->machine->is_elsewhere)
        return error_set(error, ERROR_UNKNOWN_EVENT,
                         "unknown event '%s'; a name of libpfm4's can be encoded only on the machine itself", name);
    if (libpfm_load(error) < 0)
        return error_context(error, ERROR_UNKNOWN_EVENT, "unknown event '%s', unless it is one of libpfm4's", name);
    return error_set(error, ERROR_UNKNOWN_EVENT, "unknown event '%s'; see 'pmctl list'", name);
}
