#pragma once

#include "common/base/string-list.h"
#include "common/events/catalog.h"
#include "common/protocol/terms.h"
#include "daemon/config/options.h"
#include "daemon/config/settings.h"
#include "daemon/runtime/listeners.h"

#define DEFAULT_CONFIG_PATH "/etc/pmud/pmud.conf"
#define DEFAULT_LISTEN "127.0.0.1:17680"

enum {
    MAX_EVENTS = 256,
    MAX_GROUPS = 64,
    MAX_OWN_METRICS = 128,
    MAX_METRICS = 256, /* With those of the tables. */
    MAX_CGROUPS = 4096,
    MAX_CGROUP_PATTERNS = 64,
    MAX_TOP_PROCESSES = 256,
};

/* A name that is looked up later, and where it was written. */
typedef struct ConfigName {
    const char *name;
    const char *origin;
} ConfigName;

typedef LIST(ConfigName) NameList;

typedef struct CpuSelection {
    const CpuList *list; /* NULL for all. */
    const char *origin;
} CpuSelection;

typedef struct GroupConfig {
    const char *name;
    const char *origin;
    EventList events;
    bool pinned;
    bool exclusive;
} GroupConfig;

/* Each is NULL when unset. All but the user are paths. */
typedef struct HttpConfig {
    const char *tls_certificate;
    const char *tls_key;
    const char *tls_client_ca;
    const char *bearer_token_file;
    const char *basic_auth_user;
    const char *basic_auth_password_file;
} HttpConfig;

typedef enum Aggregate {
    AGGREGATE_CPU,
    AGGREGATE_SOCKET,
    AGGREGATE_MACHINE,
} Aggregate;

typedef struct ExportConfig {
    Aggregate aggregate;
    bool raw;
    bool node_exporter;
} ExportConfig;

typedef struct CgroupConfig {
    StringList patterns; /* Empty: Prometheus gets no cgroup. */
    EventList events;
    NameList metrics;
    uint64_t max;     /* 0 for auto. */
    const char *root; /* NULL for the usual places. */
} CgroupConfig;

typedef enum AttributionMode {
    ATTRIBUTION_AUTO,
    ATTRIBUTION_BPF,
    ATTRIBUTION_PERF,
    ATTRIBUTION_OFF,
    ATTRIBUTION_MODE_COUNT,
} AttributionMode;

extern const char *const ATTRIBUTION_MODES[ATTRIBUTION_MODE_COUNT];

typedef struct AttributionConfig {
    AttributionMode mode;
    uint64_t processes;
    double max_overhead;
} AttributionConfig;

typedef struct Config {
    const char *path;
    const char *drop_in_directory;
    const char *table_directory;

    StringList listen;
    const char *socket;
    uint64_t interval_ns; /* 0 for auto. */
    double max_overhead;
    CpuSelection cpus;
    NameList profiles;
    NameList shipped_metrics;
    EventList events;
    uint64_t history_memory;
    uint64_t history_ns[TIER_COUNT];
    const char *history_dir; /* NULL for none. */
    uint64_t history_days;
    uint64_t history_disk;

    HttpConfig http;
    ExportConfig export;
    AttributionConfig attribution;
    CgroupConfig cgroups;
    LIST(GroupConfig *) groups;
    LIST(TableMetric *) metrics;

    Settings settings;
} Config;

/* The sections and keys that a file can have, ended by a zeroed entry. */
extern const IniSection CONFIG_SECTIONS[];

/* Reads the defaults, the file, its drop-ins and the flags, each over those before it. */
int config_load(Arena *arena, const Options *options, const Access *access, Config *ret, Error *error);
