#include "daemon/check.h"

#include <inttypes.h>

#include "common/base/quantity.h"
#include "common/base/text.h"
#include "daemon/plan/descriptors.h"
#include "daemon/sampler/history-size.h"

static int name_width(const Layout *layout) {
    size_t width = 0;
    LIST_EACH(wanted, layout->events)
        width = MAX(width, strlen(wanted->event.name));
    LIST_EACH(metric, layout->metrics)
        width = MAX(width, strlen(metric->name));
    return (int)MIN(width, 40);
}

static void write_heading(Buffer *text, const PlannedGroup *group) {
    const Domain *domain = group->domain;
    buffer_printf(text, "\ngroup %s: pmu %s", group->name, domain->pmu);
    if (group->slots.count == 0) {
        buffer_puts(text, ", nothing to count\n");
        return;
    }
    buffer_printf(text, ", %zu %s%s%s%s", domain->places, group->scope == SCOPE_UNCORE ? "domain" : "CPU",
                  domain->places == 1 ? "" : "s", group->pinned ? ", pinned" : "",
                  group->exclusive ? ", exclusive" : "");
    if (domain->trial_cpu < 0)
        buffer_puts(text, ", not tried");
    else
        buffer_printf(text, ", expected coverage %.0f%%", 100 * group->expected_coverage);
    if (group->coverage_beside_cgroup < group->expected_coverage)
        buffer_printf(text, " (%.0f%% while a counted cgroup runs)", 100 * group->coverage_beside_cgroup);
    buffer_puts(text, "\n");
}

static void write_layout(Buffer *text, const Layout *layout) {
    int width = name_width(layout);
    LIST_EACH(group, layout->groups) {
        write_heading(text, group);
        LIST_EACH(member, group->members) {
            const EventCode *code = member.code;
            buffer_printf(text, "  %-*s  %s%s\n", width, member.wanted->event.name,
                          !code->missing ? encoding_format(&code->encoding).text
                          : code->denied ? "denied"
                                         : "unsupported",
                          !code->missing && code->entry && code->entry->fallback ? " (fallback)" : "");
        }
    }
    if (layout->metrics.count > 0)
        buffer_puts(text, layout->for_cgroups ? "\nmetrics per cgroup:\n" : "\nmetrics:\n");
    LIST_EACH(metric, layout->metrics)
        buffer_printf(text, "  %-*s  %s%s\n", width, metric->name,
                      metric->formula ? metric->formula->text : "no formula for this CPU",
                      metric->unavailable ? " (no value)" : "");
}

static void write_attribution(Buffer *text, const Setup *setup) {
    const Attribution *attribution = &setup->attribution;
    if (attribution->mode != ATTRIBUTION_BPF) {
        write_layout(text, &setup->per_cgroup);
        buffer_printf(text, "\nattribution: %s, as %s\n", ATTRIBUTION_MODES[attribution->mode], attribution->reason);
        return;
    }
    buffer_puts(text, "\nattribution: bpf, of");
    LIST_EACH(wanted, setup->per_cgroup.events)
        if (wanted->series)
            buffer_printf(text, " %s", wanted->event.name);
    buffer_puts(text, attribution->taps.count > 0 ? "\n" : " nothing\n");
}

static void write_costs(Buffer *text, const Setup *setup) {
    size_t cpus = 0, domains = 0;
    const Domain *last = NULL;
    CPU_LIST_FOREACH(cpu, &setup->cpus.online)
        cpus += cpu_list_has(&setup->cpus.wanted, cpu);
    LIST_EACH(group, setup->whole_machine.groups) {
        if (group->scope == SCOPE_UNCORE && group->slots.count > 0 && group->domain != last)
            domains += (last = group->domain)->places;
    }
    Retention retention = history_retention(setup, NULL, cpus, domains);
    const Config *config = &setup->config;
    buffer_printf(text,
                  "\ninterval: %s\ndescriptors: %" PRIu64
                  " for counters\nhistory: %s for %s of samples, %s of seconds and %s of minutes\n",
                  config->interval_ns ? format_duration(config->interval_ns).text : "auto", descriptors_needed(setup),
                  format_size(retention.bytes).text, format_duration(retention.keep_ns[TIER_SAMPLES]).text,
                  format_duration(retention.keep_ns[TIER_SECONDS]).text,
                  format_duration(retention.keep_ns[TIER_MINUTES]).text);
}

/* Not an error: the service may have another limit than this shell. */
static void write_lack_of_descriptors(Buffer *text, const Setup *setup) {
    const DescriptorShares shares = descriptors_share(setup, descriptors_raise_limit());
    uint64_t unused;
    Error lack;
    if (descriptors_budget(setup, &shares, &unused, &lack) < 0)
        buffer_printf(text, "warning: it would not start under the limit in force here: %s\n", lack.message);
}

int plan_print(const Setup *setup, Error *error) {
    CLEANUP(buffer_done) Buffer text = {0};
    CLEANUP(buffer_done) Buffer line = {0};
    const CpuModel *model = &setup->machine.model;
    buffer_printf(&text, "The configuration is valid.\ncpu: %s%s%s\n", model->id[0] ? model->id : "unknown",
                  model->name[0] ? ", " : "", model->name);
    write_layout(&text, &setup->whole_machine);
    write_attribution(&text, setup);
    write_costs(&text, setup);
    write_lack_of_descriptors(&text, setup);
    LIST_EACH(notice, setup->notices)
        buffer_printf(&text, "%snote: %s\n", notice == setup->notices.items[0] ? "\n" : "", notice);

    for (char *rest = text.data, *piece; !text.failed && (piece = strsep(&rest, "\n")) && rest;) {
        buffer_clear(&line);
        text_append_printable(&line, piece);
        if (line.failed)
            break;
        puts(buffer_text(&line));
    }
    return text.failed || line.failed ? error_no_memory(error) : 0;
}
