/* The names of node_exporter's perf collector. Its "hits" are accesses, and stay so here. */

#include "common/base/text.h"
#include "common/events/event-generic.h"
#include "common/linux/os.h"
#include "daemon/metrics/families.h"

static const struct {
    const char *name;
    const char *event;
} NAMES[] = {
    {"cpucycles", "cycles"},
    {"instructions", "instructions"},
    {"branch_instructions", "branches"},
    {"branch_misses", "branch-misses"},
    {"cache_refs", "cache-references"},
    {"cache_misses", "cache-misses"},
    {"ref_cpucycles", "ref-cycles"},
    {"stalled_cycles_backend", "stalled-cycles-backend"},
    {"stalled_cycles_frontend", "stalled-cycles-frontend"},
    {"page_faults", "page-faults"},
    {"context_switches", "context-switches"},
    {"cpu_migrations", "cpu-migrations"},
    {"minor_faults", "minor-faults"},
    {"major_faults", "major-faults"},
    {"cache_l1d_read_hits", "L1-dcache-loads"},
    {"cache_l1d_read_misses", "L1-dcache-load-misses"},
    {"cache_l1d_write_hits", "L1-dcache-stores"},
    {"cache_l1_instr_read_misses", "L1-icache-load-misses"},
    {"cache_tlb_instr_read_hits", "iTLB-loads"},
    {"cache_tlb_instr_read_misses", "iTLB-load-misses"},
    {"cache_tlb_data_read_hits", "dTLB-loads"},
    {"cache_tlb_data_read_misses", "dTLB-load-misses"},
    {"cache_tlb_data_write_hits", "dTLB-stores"},
    {"cache_tlb_data_write_misses", "dTLB-store-misses"},
    {"cache_ll_read_hits", "LLC-loads"},
    {"cache_ll_read_misses", "LLC-load-misses"},
    {"cache_ll_write_hits", "LLC-stores"},
    {"cache_ll_write_misses", "LLC-store-misses"},
    {"cache_bpu_read_hits", "branch-loads"},
    {"cache_bpu_read_misses", "branch-load-misses"},
};

static void add_family(Template *template, const MetricsView *view, const char *name, const WantedEvent *wanted) {
    const MachineCounts *counts = &series_of_event(view->store, wanted)->machine;
    template_family(template, name, "counter", "As node_exporter's, but corrected for multiplexing.", false);
    for (size_t i = 0; i < counts->lane_count; i++) {
        const Lane *lane = &view->store->cpus.items[i];
        Digits cpu = digits_of(lane->place.cpu);
        if (lane->wanted)
            template_series(template, "", LABELS({"cpu", cpu.text}), VALUE_TOTAL, total_of_lane(&counts->lanes[i]));
    }
}

/* Under any of its spellings, but with no modifier. */
static const WantedEvent *find_generic(const Layout *layout, const char *name) {
    Encoding sought, encoding;
    generic_event_find(name, &sought);
    LIST_EACH(wanted, layout->events)
        if (wanted->series && wanted->scope == SCOPE_CPU && generic_event_find(wanted->event.spelling, &encoding) &&
            encoding_equal(&encoding, &sought))
            return wanted;
    return NULL;
}

void families_of_node_exporter(Template *template, const MetricsView *view) {
    const Layout *layout = &view->status->setup->whole_machine;
    char name[EVENT_MAX_SPELLING + 32];
    for (size_t i = 0; i < ELEMENTS(NAMES); i++) {
        const WantedEvent *wanted = find_generic(layout, NAMES[i].event);
        if (wanted && text_format(name, sizeof(name), "node_perf_%s_total", NAMES[i].name))
            add_family(template, view, name, wanted);
    }
    LIST_EACH(wanted, layout->events) {
        const Encoding *encoding = &wanted->event.codes.items[0].encoding;
        if (!wanted->series || encoding->type != PERF_TYPE_TRACEPOINT || encoding->exclusions ||
            !tracepoint_name_is_valid(wanted->event.spelling))
            continue;
        text_format(name, sizeof(name), "node_perf_%s", wanted->event.spelling);
        for (char *at = name; (at = strpbrk(at, ":-."));)
            *at = '_';
        add_family(template, view, name, wanted);
    }
}
