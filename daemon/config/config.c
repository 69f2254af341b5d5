#include "daemon/config/config.h"

#include "common/base/text.h"
#include "common/protocol/varlink.h"
#include "daemon/config/config-values.h"

#define DEFAULT_CGROUP_EVENTS "cycles, instructions, l3-misses, dtlb-walks, page-faults"

static int begin_settings(void *config, UNUSED const IniValue *name, void **ret_object) {
    *ret_object = config;
    return 0;
}

/* A drop-in may change a section of an earlier file. Twice in one file, one of them would be lost unnoticed. */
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
    {"max", config_cgroup_limit, offsetof(Config, cgroups.max), false},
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

static const IniSection SECTIONS[] = {
    {"daemon", false, DAEMON_KEYS, begin_settings, NULL},
    {"http", false, HTTP_KEYS, begin_settings, NULL},
    {"export", false, EXPORT_KEYS, begin_settings, NULL},
    {"cgroups", false, CGROUP_KEYS, begin_settings, NULL},
    {"group", true, GROUP_KEYS, begin_group, check_group},
    {"metric", true, METRIC_KEYS, begin_metric, table_metric_check},
    {0},
};

static int set_defaults(Arena *arena, const Options *options, Config *config) {
    const char *path = options->config_path ? options->config_path : DEFAULT_CONFIG_PATH;
    const char *slash = strrchr(path, '/');
    *config = (Config){
        .path = path,
        .drop_in_directory = arena_printf(arena, "%s.d", path),
        .table_directory = arena_printf(arena, "%.*sevents.d", slash ? (int)(slash - path) + 1 : 0, path),
        .socket = PMUD_DEFAULT_SOCKET,
        .max_overhead = 0.01,
        .profiles.origin = "the default profiles",
        .history_memory = 64 << 20,
        .history_ns = {NS_PER_MINUTE, 15 * NS_PER_MINUTE, 24 * NS_PER_HOUR},
        .export.raw = true,
        .cgroups.max = 64,
    };
    bool complete = config->drop_in_directory && config->table_directory &&
                    LIST_APPEND(arena, config->listen, DEFAULT_LISTEN) &&
                    LIST_APPEND(arena, config->profiles.names, "default");
    return complete ? 0 : -ENOMEM;
}

static int read_files(Arena *arena, const Options *options, const Access *access, Config *config, Error *error) {
    IniSchema schema = {.sections = SECTIONS, .root = config, .arena = arena};
    StringList drop_ins = {0};
    int r = ini_file_read(&schema, access, config->path, error);
    if (r >= 0 || (r == -ENOENT && !options->config_path))
        r = file_list_drop_ins(access, arena, config->drop_in_directory, &drop_ins, error);
    for (size_t i = 0; r >= 0 && i < drop_ins.count; i++)
        r = ini_file_read(&schema, access, drop_ins.items[i], error);
    return r;
}

typedef struct Flag {
    const char *name;
    const char *const *texts;
    size_t count;
    int (*parse)(const IniValue *value, void *field);
    void *field;
} Flag;

static int apply_flags(Arena *arena, const Options *options, Config *config, Error *error) {
    const Flag flags[] = {
        {"--listen", options->listen.items, options->listen.count, config_listen, &config->listen},
        {"--socket", &options->socket, options->socket != NULL, config_socket, &config->socket},
        {"--interval", &options->interval, options->interval != NULL, config_interval, &config->interval_ns},
        {"--cpus", &options->cpus, options->cpus != NULL, config_cpus, &config->cpus},
        {"-e", options->events.items, options->events.count, ini_event_list, &config->events},
    };
    for (const Flag *flag = flags; flag < flags + ELEMENTS(flags); flag++) {
        for (size_t i = 0; i < flag->count; i++) {
            int r =
                flag->parse(&(IniValue){arena, flag->texts[i], flag->texts[i], flag->name, i > 0, error}, flag->field);
            if (r < 0)
                return error_context(error, r, "%s", flag->name);
        }
    }
    if (options->events.count == 0)
        return 0;
    config->profiles.names = (StringList){0};
    return config->events.count > 0 ? 0 : error_set(error, EINVAL, "-e: the list of events is empty");
}

static int check_http(const HttpConfig *http, Error *error) {
    if (!http->tls_certificate != !http->tls_key)
        return error_set(error, EINVAL, "[http] needs both tls_certificate and tls_key, or neither");
    if (http->tls_client_ca && !http->tls_certificate)
        return error_set(error, EINVAL, "[http] tls_client_ca needs tls_certificate and tls_key");
    if (!http->basic_auth_user != !http->basic_auth_password_file)
        return error_set(error, EINVAL, "[http] needs both basic_auth_user and basic_auth_password_file, or neither");
    if (http->basic_auth_user && strchr(http->basic_auth_user, ':'))
        return error_set(error, EINVAL, "[http] basic_auth_user cannot have a colon");
    return 0;
}

static int finish_cgroups(Arena *arena, CgroupConfig *cgroups, Error *error) {
    if (cgroups->patterns.count == 0 || cgroups->events.count > 0)
        return 0;
    return event_list_parse(arena, DEFAULT_CGROUP_EVENTS, "the default events of [cgroups]", &cgroups->events, error);
}

int config_load(Arena *arena, const Options *options, const Access *access, Config *ret, Error *error) {
    Config config;
    if (set_defaults(arena, options, &config) < 0)
        return error_no_memory(error);
    int r = read_files(arena, options, access, &config, error);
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
