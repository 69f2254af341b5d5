#pragma once

/* The enumerations of io.pmud.varlink that both programs reason about, and their names there. */

typedef enum Scope {
    SCOPE_CPU,
    SCOPE_UNCORE,
    SCOPE_CGROUP,
} Scope;

typedef enum Rollup {
    ROLLUP_CPU,
    ROLLUP_CORE,
    ROLLUP_L3,
    ROLLUP_SOCKET,
    ROLLUP_NODE,
    ROLLUP_MACHINE,
    ROLLUP_CGROUP,
    ROLLUP_POD,
    ROLLUP_PROCESS,
    ROLLUP_ANY, /* Not on the socket. */
} Rollup;

/* How fine the rows of history are. */
typedef enum Tier {
    TIER_SAMPLES,
    TIER_SECONDS,
    TIER_MINUTES,
    TIER_COUNT,
} Tier;

/* Why time went unmeasured. Of several reasons, the later one here is kept. */
typedef enum Gap {
    GAP_NONE,
    GAP_ABSENT, /* Not counted here at that time. */
    GAP_OFFLINE,
    GAP_SUSPENDED,
    GAP_PENDING,
    GAP_DROPPED,  /* It was measured, but history_memory had no room for it. */
    GAP_OVERHEAD, /* Attribution was off, as it cost too much. */
    GAP_PAUSED,
    GAP_DOWN, /* pmud was not running. */
    GAP_STARVED,
    GAP_INVALID,
    GAP_FAILED,
    GAP_COUNT,
} Gap;

/* How finely work is attributed. */
typedef enum Detail {
    DETAIL_NONE,
    DETAIL_CGROUPS,
    DETAIL_PROCESSES,
    DETAIL_COUNT,
} Detail;

/* The column for what the machine did beside the cgroups, pods or processes that are shown. */
#define OTHER_ID "(other)"

extern const char *const DETAIL_NAMES[DETAIL_COUNT];
/* It ends with NULL. */
extern const char *const ROLLUP_NAMES[];

const char *scope_name(Scope scope);
/* NULL for GAP_NONE, both ways. */
const char *gap_name(Gap gap);
Gap gap_parse(const char *name);
