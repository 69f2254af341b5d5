#pragma once

/* Which events and metrics a view shows. */

#include "clients/pmctl/model/daemon-status.h"
#include "common/linux/cpu-list.h"
#include "common/protocol/rules.h"

/* It ends with NULL. */
extern const char *const ROLLUP_HEADINGS[];

static inline bool rollup_has_peaks(Rollup by) {
    return by == ROLLUP_CPU || by == ROLLUP_MACHINE || by == ROLLUP_CGROUP || by == ROLLUP_PROCESS;
}

/* Everything that has values for this rollup, the most telling first. Returns 0 or -ENOMEM. */
int select_all(const DaemonStatus *status, Rollup by, bool with_metrics, Arena *arena, SeriesList *ret);
/* What `names` lists, in its order: names and globs with commas between. It may include series that are not
 * available. `*ret_unmatched` is the first name that matched nothing, or NULL. Returns 0 or -ENOMEM. */
int select_named(const DaemonStatus *status, Rollup by, const char *names, Arena *arena, SeriesList *ret,
                 const char **ret_unmatched);
/* As select_named(), but it passes over names that have no values for this rollup. Returns 0 or -ENOMEM. */
int select_matching(const DaemonStatus *status, Rollup by, const char *names, Arena *arena, SeriesList *ret);
/* A list of CPUs that is empty, or has one that the daemon counts on. */
int parse_counted_cpus(const DaemonStatus *status, const char *text, CpuList *ret, Error *error);
/* Why nothing has values for this rollup. */
int explain_empty_selection(const DaemonStatus *status, Rollup by, Error *error);

/* A sentence for rows that hold nothing but (other), which has this gap. */
const char *why_only_other(Rollup by, Gap gap);

/* Its index, or -1. */
int series_find(const SeriesList *list, const char *name);
/* The index of what to rank by, unless told: L3 misses where they are counted. */
size_t series_default_ranking(const SeriesList *list);
/* Fails with the reason if the daemon does not attribute work for this rollup. */
int check_attribution(const DaemonStatus *status, Rollup by, Error *error);
