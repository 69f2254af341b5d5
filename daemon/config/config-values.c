#include "daemon/config/config-values.h"

#include "common/base/quantity.h"
#include "common/base/text.h"
#include "common/cgroup/tree.h"
#include "common/protocol/varlink.h"
#include "daemon/runtime/listeners.h"

#define SERVICE_CREDENTIALS "/run/credentials/pmud.service"

static bool is_word(const IniValue *value, const char *word) {
    return strcasecmp(value->text, word) == 0;
}

static int check_address(const StringList *addresses, size_t index, Error *error) {
    ListenAddress address, earlier;
    int r = listen_address_parse(addresses->items[index], &address, error);
    /* Port 0 is another free port each time. */
    if (r < 0 || text_equal(address.port, "0"))
        return r;
    for (size_t i = 0; i < index; i++) {
        if (listen_address_parse(addresses->items[i], &earlier, error) < 0 || !text_equal(earlier.port, address.port))
            continue;
        if (strcasecmp(earlier.host, address.host) == 0)
            return error_set(error, EINVAL, "'%s' is given twice", addresses->items[index]);
        if (!earlier.host[0] || !address.host[0])
            return error_set(error, EINVAL, "'%s' and '%s' overlap, as :PORT is every address", addresses->items[i],
                             addresses->items[index]);
    }
    return 0;
}

int config_listen(const IniValue *value, void *field) {
    StringList *addresses = field;
    if (is_word(value, "none")) {
        *addresses = (StringList){0};
        return 0;
    }
    int r = ini_words(value, addresses);
    if (r >= 0 && (addresses->count == 0 || addresses->count > MAX_LISTENERS))
        return error_set(value->error, EINVAL, "give from 1 to %d addresses as HOST:PORT, or none", MAX_LISTENERS);
    for (size_t i = 0; r >= 0 && i < addresses->count; i++)
        r = check_address(addresses, i, value->error);
    return r;
}

int config_socket(const IniValue *value, void *field) {
    struct sockaddr_un unused;
    int r = varlink_address(value->text, &unused, value->error);
    return r < 0 ? r : ini_string(value, field);
}

static int parse_duration_between(const IniValue *value, uint64_t min, uint64_t max, uint64_t *ret) {
    uint64_t duration;
    int r = parse_duration(value->text, &duration, value->error);
    if (r < 0)
        return r;
    if (duration < min || duration > max)
        return error_set(value->error, ERANGE, "%s is not between %s and %s", value->text, format_duration(min).text,
                         format_duration(max).text);
    *ret = duration;
    return 0;
}

int config_interval(const IniValue *value, void *field) {
    *(uint64_t *)field = 0;
    return is_word(value, "auto") ? 0 : parse_duration_between(value, 10 * NS_PER_MS, NS_PER_MINUTE, field);
}

int config_retention(const IniValue *value, void *field) {
    return parse_duration_between(value, NS_PER_SECOND, NS_PER_HOUR * 24 * 31, field);
}

int config_overhead(const IniValue *value, void *field) {
    return parse_percent(value->text, field, value->error);
}

int config_cpus(const IniValue *value, void *field) {
    CpuSelection *selection = field;
    *selection = (CpuSelection){.origin = value->origin};
    if (is_word(value, "all"))
        return 0;
    CpuList *list = ARENA_NEW(value->arena, CpuList);
    if (!list)
        return error_no_memory(value->error);
    int r = cpu_list_parse(value->text, list, value->error);
    if (r >= 0 && cpu_list_count(list) == 0)
        return error_set(value->error, EINVAL, "the list is empty: write all, or CPUs as in 0-3,8");
    selection->list = list;
    return r;
}

int config_names(const IniValue *value, void *field) {
    NameList *list = field;
    if (!value->appends || is_word(value, "none"))
        *list = (NameList){0};
    if (is_word(value, "none"))
        return 0;

    StringList words = {0};
    int r = ini_words(value, &words);
    if (r < 0)
        return r;
    LIST_EACH(word, words)
        if (!LIST_APPEND(value->arena, *list, (ConfigName){word, value->origin}))
            return error_no_memory(value->error);
    return 0;
}

int config_memory(const IniValue *value, void *field) {
    return parse_size(value->text, field, value->error);
}

int config_history_dir(const IniValue *value, void *field) {
    const char **directory = field, *of_systemd = getenv("STATE_DIRECTORY");
    bool is_auto = text_equal(value->text, "auto");
    *directory = NULL;
    if (text_equal(value->text, "none") || (is_auto && (!of_systemd || !of_systemd[0])))
        return 0;
    if (!is_auto)
        return ini_string(value, field);
    /* A unit with several gets them with colons between. */
    *directory = arena_strndup(value->arena, of_systemd, strcspn(of_systemd, ":"));
    return *directory ? 0 : error_no_memory(value->error);
}

int config_history_days(const IniValue *value, void *field) {
    return parse_count(value->text, 1, 3660, field, value->error);
}

int config_history_disk(const IniValue *value, void *field) {
    uint64_t bytes;
    int r = parse_size(value->text, &bytes, value->error);
    if (r < 0)
        return r;
    if (bytes < 1 << 20)
        return error_set(value->error, ERANGE, "%s is less than 1M; 'history_dir = none' keeps nothing on disk",
                         value->text);
    *(uint64_t *)field = MIN(bytes, INT64_MAX);
    return 0;
}

int config_secret_path(const IniValue *value, void *field) {
    const char *credential = text_after(value->text, "credential:"), *directory = getenv("CREDENTIALS_DIRECTORY");
    if (!credential) {
        if (value->text[0] && value->text[0] != '/')
            return error_set(value->error, EINVAL, "write an absolute path, or credential:NAME");
        return ini_string(value, field);
    }
    if (!credential[0] || strchr(credential, '/'))
        return error_set(value->error, EINVAL, "'%s' is not the name of a systemd credential", credential);
    /* So that `pmud --check` by hand sees what the running service does. */
    if (!directory && access(SERVICE_CREDENTIALS, F_OK) == 0)
        directory = SERVICE_CREDENTIALS;
    if (!directory)
        return error_set(value->error, EINVAL, "systemd passed no credentials: add LoadCredential=%s:PATH to the unit",
                         credential);
    const char *path = arena_printf(value->arena, "%s/%s", directory, credential);
    *(const char **)field = path;
    return path ? 0 : error_no_memory(value->error);
}

int config_aggregate(const IniValue *value, void *field) {
    static const char *const words[] = {"cpu", "socket", "machine"};
    for (Aggregate aggregate = 0; aggregate < ELEMENTS(words); aggregate++) {
        if (is_word(value, words[aggregate])) {
            *(Aggregate *)field = aggregate;
            return 0;
        }
    }
    return error_set(value->error, EINVAL, "'%s' is not one of cpu, socket and machine", value->text);
}

static bool is_kind_of_cgroup(const char *pattern) {
    return text_equal(pattern, CGROUP_MATCH_SERVICES) || text_equal(pattern, CGROUP_MATCH_CONTAINERS);
}

int config_cgroup_globs(const IniValue *value, void *field) {
    StringList *patterns = field;
    int r = ini_words(value, patterns);
    if (r < 0)
        return r;
    if (patterns->count > MAX_CGROUP_PATTERNS)
        return error_set(value->error, E2BIG, "there are more than the limit of %d globs", MAX_CGROUP_PATTERNS);
    LIST_EACH(pattern, *patterns)
        if ((pattern[0] != '/' && !is_kind_of_cgroup(pattern)) || text_after(pattern, "/sys/fs/cgroup"))
            return error_set(value->error, EINVAL,
                             "'%s' is not a path from the cgroup root, such as /system.slice/*.service, nor one of the "
                             "words services and containers",
                             pattern);
    return 0;
}

int config_cgroup_limit(const IniValue *value, void *field) {
    *(uint64_t *)field = 0;
    return is_word(value, "auto") ? 0 : parse_count(value->text, 1, MAX_CGROUPS, field, value->error);
}

int config_cgroup_root(const IniValue *value, void *field) {
    if (value->text[0] && value->text[0] != '/')
        return error_set(value->error, EINVAL, "write an absolute path, such as /host/sys/fs/cgroup");
    return ini_string(value, field);
}

const char *const ATTRIBUTION_MODES[ATTRIBUTION_MODE_COUNT] = {"auto", "bpf", "perf", "off"};

int config_attribution_mode(const IniValue *value, void *field) {
    for (AttributionMode mode = 0; mode < ATTRIBUTION_MODE_COUNT; mode++) {
        if (is_word(value, ATTRIBUTION_MODES[mode])) {
            *(AttributionMode *)field = mode;
            return 0;
        }
    }
    return error_set(value->error, EINVAL, "'%s' is not one of auto, bpf, perf and off", value->text);
}

int config_process_limit(const IniValue *value, void *field) {
    return parse_count(value->text, 0, MAX_TOP_PROCESSES, field, value->error);
}
