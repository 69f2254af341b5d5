#include "daemon/config/config.h"

#include <assert.h>

#include "common/base/text.h"
#include "common/protocol/varlink.h"
#include "daemon/config/config-values.h"

#define DEFAULT_CGROUP_EVENTS "cycles, instructions, l3-misses, dtlb-walks, page-faults"

static int begin_settings(void *config, UNUSED const IniValue *name, void **ret_object) {
    *ret_object = config;
    return 0;
}

/* A drop-in may change a section of an earlier file. The same section twice in one file is a mistake, as the second
 * would replace the first unnoticed. An origin is FILE:LINE. */
static int check_redefinition(const char *kind, const char *first_origin, const IniValue *name) {
    size_t file_length = (size_t)(strrchr(first_origin, ':') - first_origin) + 1;
    if (strncmp(first_origin, name->origin, file_length) != 0)
        return 0;
    return error_set(name->error, EINVAL, "[%s %s] is already at %s", kind, name->text, first_origin);
}

static int begin_group(void *root, const IniValue *name, void **ret_object) {
    Config *config = root;
    LIST_EACH(group, config->groups) {
        if (text_equal(group->name, name->text)) {
            int r = check_redefinition("group", group->origin, name);
            group->origin = name->origin;
            *ret_object = group;
            return r;
        }
    }
    if (config->groups.count == MAX_GROUPS)
        return error_set(name->error, E2BIG, "there are more than the limit of %d groups", MAX_GROUPS);
    GroupConfig *group = ARENA_NEW(name->arena, GroupConfig);
    if (!group || !LIST_APPEND(name->arena, config->groups, group))
        return error_no_memory(name->error);
    *group = (GroupConfig){.name = name->text, .origin = name->origin};
    *ret_object = group;
    return 0;
}

static int check_group(UNUSED void *config, void *object, Error *error) {
    const GroupConfig *group = object;
    if (group->events.count == 0)
        return error_set(error, EINVAL, "[group %s] has no 'events'", group->name);
    LIST_EACH(item, group->events)
        if (item.braced && group->events.count > 1)
            return error_set(error, EINVAL, "[group %s] is one group, so it cannot hold a {group}", group->name);
    return 0;
}

static int begin_metric(void *root, const IniValue *name, void **ret_object) {
    Config *config = root;
    LIST_EACH(metric, config->metrics) {
        /* A metric is looked up without regard to case, so a second spelling changes the first one's section. */
        if (strcasecmp(metric->name, name->text) == 0) {
            int r = text_equal(metric->name, name->text) ? check_redefinition("metric", metric->origin, name) : 0;
            metric->origin = name->origin;
            *ret_object = metric;
            return r;
        }
    }
    if (config->metrics.count == MAX_OWN_METRICS)
        return error_set(name->error, E2BIG, "there are more than the limit of %d metrics", MAX_OWN_METRICS);
    TableMetric *metric = ARENA_NEW(name->arena, TableMetric);
    if (!metric || !LIST_APPEND(name->arena, config->metrics, metric))
        return error_no_memory(name->error);
    *metric = (TableMetric){.name = name->text, .origin = name->origin};
    *ret_object = metric;
    return 0;
}

static const IniKey DAEMON_KEYS[] = {
    {"listen", config_listen, offsetof(Config, listen), true},
    {"socket", config_socket, offsetof(Config, socket), false},
    {"interval", config_interval, offsetof(Config, interval_ns), false},
    {"max_overhead", config_overhead, offsetof(Config, max_overhead), false},
    {"cpus", config_cpus, offsetof(Config, cpus), false},
    {"profiles", config_names, offsetof(Config, profiles), true},
    {"events", ini_event_list, offsetof(Config, events), true},
    {"metrics", config_names, offsetof(Config, shipped_metrics), true},
    {"history_memory", config_memory, offsetof(Config, history_memory), false},
    {"history_samples", config_retention, offsetof(Config, history_ns[TIER_SAMPLES]), false},
    {"history_seconds", config_retention, offsetof(Config, history_ns[TIER_SECONDS]), false},
    {"history_minutes", config_retention, offsetof(Config, history_ns[TIER_MINUTES]), false},
    {"history_dir", config_history_dir, offsetof(Config, history_dir), false},
    {"history_days", config_history_days, offsetof(Config, history_days), false},
    {"history_disk", config_history_disk, offsetof(Config, history_disk), false},
    {0},
};

static const IniKey HTTP_KEYS[] = {
    {"tls_certificate", config_secret_path, offsetof(Config, http.tls_certificate), false},
    {"tls_key", config_secret_path, offsetof(Config, http.tls_key), false},
    {"tls_client_ca", config_secret_path, offsetof(Config, http.tls_client_ca), false},
    {"bearer_token_file", config_secret_path, offsetof(Config, http.bearer_token_file), false},
    {"basic_auth_user", ini_string, offsetof(Config, http.basic_auth_user), false},
    {"basic_auth_password_file", config_secret_path, offsetof(Config, http.basic_auth_password_file), false},
    {0},
};

static const IniKey EXPORT_KEYS[] = {
    {"aggregate", config_aggregate, offsetof(Config, export.aggregate), false},
    {"raw", ini_boolean, offsetof(Config, export.raw), false},
    {"node_exporter", ini_boolean, offsetof(Config, export.node_exporter), false},
    {0},
};

static const IniKey CGROUP_KEYS[] = {
    {"match", config_cgroup_globs, offsetof(Config, cgroups.patterns), true},
    {"events", ini_event_list, offsetof(Config, cgroups.events), true},
    {"metrics", config_names, offsetof(Config, cgroups.metrics), true},
    {"max", config_cgroup_limit, offsetof(Config, cgroups.max), false},
    {"root", config_cgroup_root, offsetof(Config, cgroups.root), false},
    {0},
};

static const IniKey ATTRIBUTION_KEYS[] = {
    {"mode", config_attribution_mode, offsetof(Config, attribution.mode), false},
    {"processes", config_process_limit, offsetof(Config, attribution.processes), false},
    {"max_overhead", config_overhead, offsetof(Config, attribution.max_overhead), false},
    {0},
};

static const IniKey GROUP_KEYS[] = {
    {"events", ini_event_list, offsetof(GroupConfig, events), true},
    {"pinned", ini_boolean, offsetof(GroupConfig, pinned), false},
    {"exclusive", ini_boolean, offsetof(GroupConfig, exclusive), false},
    {0},
};

static const IniKey METRIC_KEYS[] = {
    {"formula", ini_formula, offsetof(TableMetric, formula), false},
    {"unit", ini_string, offsetof(TableMetric, unit), false},
    {"summary", ini_string, offsetof(TableMetric, summary), false},
    {0},
};

const IniSection CONFIG_SECTIONS[] = {
    {"daemon", false, DAEMON_KEYS, begin_settings, NULL},
    {"http", false, HTTP_KEYS, begin_settings, NULL},
    {"export", false, EXPORT_KEYS, begin_settings, NULL},
    {"attribution", false, ATTRIBUTION_KEYS, begin_settings, NULL},
    {"cgroups", false, CGROUP_KEYS, begin_settings, NULL},
    {"group", true, GROUP_KEYS, begin_group, check_group},
    {"metric", true, METRIC_KEYS, begin_metric, table_metric_check},
    {0},
};

/* Read like any file, so that --print-config shows them and += adds to them. */
static const char DEFAULTS[] = "[daemon]\n"
                               "listen = " DEFAULT_LISTEN "\n"
                               "socket = " PMUD_DEFAULT_SOCKET "\n"
                               "interval = auto\n"
                               "max_overhead = 1%\n"
                               "cpus = all\n"
                               "profiles = default\n"
                               "history_memory = 64M\n"
                               "history_samples = 1m\n"
                               "history_seconds = 15m\n"
                               "history_minutes = 24h\n"
                               "history_dir = auto\n"
                               "history_days = 14\n"
                               "history_disk = 512M\n"
                               "[export]\n"
                               "aggregate = cpu\n"
                               "raw = yes\n"
                               "node_exporter = no\n"
                               "[attribution]\n"
                               "mode = auto\n"
                               "processes = 16\n"
                               "max_overhead = 0.5%\n"
                               "[cgroups]\n"
                               "events = " DEFAULT_CGROUP_EVENTS "\n"
                               "max = auto\n";

static int note_value(void *root, const IniSection *section, const char *section_name, const IniKey *key,
                      const IniValue *value) {
    Config *config = root;
    return settings_note(&config->settings, section->kind, section_name, key->name, value);
}

static int note_default(void *root, const IniSection *section, const char *section_name, const IniKey *key,
                        const IniValue *value) {
    IniValue without_line = *value;
    without_line.origin = "default";
    return note_value(root, section, section_name, key, &without_line);
}

static int set_defaults(Arena *arena, const Options *options, Config *config, Error *error) {
    const char *path = options->config_path ? options->config_path : DEFAULT_CONFIG_PATH;
    const char *slash = strrchr(path, '/');
    int directory_length = slash ? (int)(slash - path) + 1 : 0;
    *config = (Config){
        .path = path,
        .drop_in_directory = arena_printf(arena, "%s.d", path),
        .table_directory = arena_printf(arena, "%.*sevents.d", directory_length, path),
    };
    if (!config->drop_in_directory || !config->table_directory)
        return error_no_memory(error);
    const IniSchema schema = {CONFIG_SECTIONS, config, arena, note_default};
    return ini_file_parse(&schema, "the defaults", DEFAULTS, strlen(DEFAULTS), error);
}

static int read_files(Arena *arena, const Options *options, const Access *access, Config *config, Error *error) {
    const IniSchema schema = {CONFIG_SECTIONS, config, arena, note_value};
    int r = ini_file_read(&schema, access, config->path, error);
    bool may_be_absent = !options->config_path;
    if (r < 0 && !(r == -ENOENT && may_be_absent))
        return r;

    StringList drop_ins = {0};
    r = file_list_drop_ins(access, arena, config->drop_in_directory, &drop_ins, error);
    for (size_t i = 0; r >= 0 && i < drop_ins.count; i++)
        r = ini_file_read(&schema, access, drop_ins.items[i], error);
    return r;
}

/* A flag sets a key of [daemon]. The first time it replaces the files' value, and after that it adds to a list. */
typedef struct Flag {
    const char *name;
    const char *key;
    const char *const *texts;
    size_t count;
} Flag;

static int apply_flag(Arena *arena, const Flag *flag, Config *config, Error *error) {
    const IniKey *key = DAEMON_KEYS;
    while (key->name && !text_equal(key->name, flag->key))
        key++;
    assert(key->name);

    for (size_t i = 0; i < flag->count; i++) {
        const IniValue value = {.arena = arena,
                                .text = flag->texts[i],
                                .quoted = flag->texts[i],
                                .origin = flag->name,
                                .appends = i > 0,
                                .error = error};
        int r = key->parse(&value, (char *)config + key->offset);
        if (r >= 0)
            r = settings_note(&config->settings, "daemon", NULL, key->name, &value);
        if (r < 0)
            return error_context(error, r, "%s", flag->name);
    }
    return 0;
}

static int apply_flags(Arena *arena, const Options *options, Config *config, Error *error) {
    static const char *const none = "none";
    bool has_events = options->events.count > 0;
    const Flag flags[] = {
        {"--listen", "listen", options->listen.items, options->listen.count},
        {"--socket", "socket", &options->socket, options->socket ? 1 : 0},
        {"--history-dir", "history_dir", &options->history_dir, options->history_dir ? 1 : 0},
        {"--interval", "interval", &options->interval, options->interval ? 1 : 0},
        {"--cpus", "cpus", &options->cpus, options->cpus ? 1 : 0},
        {"-e", "events", options->events.items, options->events.count},
        {"-e", "profiles", &none, has_events ? 1 : 0},
    };
    for (size_t i = 0; i < ELEMENTS(flags); i++) {
        int r = apply_flag(arena, &flags[i], config, error);
        if (r < 0)
            return r;
    }
    if (has_events && config->events.count == 0)
        return error_set(error, EINVAL, "-e: the list of events is empty");
    return 0;
}

static bool only_one_is_set(const char *a, const char *b) {
    return (a && !b) || (!a && b);
}

static int check_http(const HttpConfig *http, Error *error) {
    if (only_one_is_set(http->tls_certificate, http->tls_key))
        return error_set(error, EINVAL, "[http] needs both tls_certificate and tls_key, or neither");
    if (http->tls_client_ca && !http->tls_certificate)
        return error_set(error, EINVAL, "[http] tls_client_ca needs tls_certificate and tls_key");
    if (only_one_is_set(http->basic_auth_user, http->basic_auth_password_file))
        return error_set(error, EINVAL, "[http] needs both basic_auth_user and basic_auth_password_file, or neither");
    if (http->basic_auth_user && strchr(http->basic_auth_user, ':'))
        return error_set(error, EINVAL, "[http] basic_auth_user cannot have a colon");
    return 0;
}

/* An empty list of events stands for the default one. */
static int finish_cgroups(Arena *arena, CgroupConfig *cgroups, Error *error) {
    if (cgroups->patterns.count == 0 || cgroups->events.count > 0)
        return 0;
    return event_list_parse(arena, DEFAULT_CGROUP_EVENTS, "the default events of [cgroups]", &cgroups->events, error);
}

int config_load(Arena *arena, const Options *options, const Access *access, Config *ret, Error *error) {
    Config config;
    int r = set_defaults(arena, options, &config, error);
    if (r >= 0)
        r = read_files(arena, options, access, &config, error);
    if (r >= 0)
        r = apply_flags(arena, options, &config, error);
    if (r < 0)
        return r;

    r = check_http(&config.http, error);
    if (r >= 0)
        r = finish_cgroups(arena, &config.cgroups, error);
    if (r < 0)
        return error_context(error, r, "%s", config.path);
    *ret = config;
    return 0;
}
