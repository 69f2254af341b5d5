#include "daemon/control/history-info.h"

#include "common/base/json.h"

static json_int_t microseconds(uint64_t ns) {
    return (json_int_t)(ns / NS_PER_US);
}

json_t *wall_time_json(const Store *store, uint64_t time_ns) {
    return time_ns == TIME_NEVER ? json_null() : json_integer(timeline_wall_us(&store->timeline, time_ns));
}

static json_t *past_json(const Store *store) {
    json_t *past = json_array();
    LIST_EACH(measure, store->measures.list)
        if (measure.until_ns > 0 && !measure_is_counted(&measure))
            past = json_push(past, json_pack("{so ss so so sb so}", "name", json_text(measure.name), "scope",
                                             scope_name(measure.scope), "unit", json_text(measure.unit), "formula",
                                             json_text(measure.formula), "snapshot", measure.is_gauge, "until_us",
                                             wall_time_json(store, measure.until_ns)));
    return past;
}

static json_t *disk_json(const Store *store, const Archive *archive) {
    const Holdings *holdings = &archive->holdings;
    json_t *samples = json_array();
    for (size_t i = 0; i < holdings->samples.count; i++)
        samples = json_push(samples,
                            json_pack("{so so}", "start_us", wall_time_json(store, holdings->samples.items[i].start_ns),
                                      "end_us", wall_time_json(store, holdings->samples.items[i].end_ns)));
    const JsonField fields[] = {
        {"path", json_text(archive->path)},
        {"bytes", json_integer((json_int_t)holdings->bytes)},
        {"limit_bytes", json_integer((json_int_t)archive->limit_bytes)},
        {"retention_us", json_integer(microseconds(archive->keep_ns))},
        {"oldest_us", wall_time_json(store, holdings->oldest_ns)},
        {"seconds_from_us",
         holdings->oldest_ns == TIME_NEVER ? json_null() : wall_time_json(store, holdings->seconds_from_ns)},
        {"samples", samples},
        {"problem", json_text(archive->problem.text[0] ? archive->problem.text : NULL)},
    };
    return json_object_of(fields, ELEMENTS(fields));
}

static json_t *tier_json(Tier tier, uint64_t interval_ns, uint64_t reach_ns, uint64_t wanted_ns) {
    return json_pack("{sI sI sI}", "step_us", microseconds(MAX(tier_step_ns(tier), interval_ns)), "retention_us",
                     microseconds(reach_ns), "wanted_us", microseconds(wanted_ns));
}

static json_t *info_json(const Store *store, const Archive *archive, json_t *tiers, uint64_t settled_ns) {
    uint64_t oldest_ns = store_oldest(store);
    const JsonField fields[] = {
        {"tiers", tiers},
        {"oldest_us", wall_time_json(store, oldest_ns < store->timeline.end_ns ? oldest_ns : TIME_NEVER)},
        {"settled_us", wall_time_json(store, settled_ns)},
        {"bytes", json_integer((json_int_t)store_bytes(store))},
        {"limit_bytes", json_integer((json_int_t)MIN(store->memory_limit, INT64_MAX))},
        {"past", past_json(store)},
        {"disk", archive ? disk_json(store, archive) : json_null()},
    };
    return json_object_of(fields, ELEMENTS(fields));
}

json_t *history_info(const Store *store, const Archive *archive, const Status *status) {
    json_t *tiers = json_array();
    for (Tier tier = 0; tier < TIER_COUNT; tier++)
        tiers = json_push(tiers, tier_json(tier, status->interval_ns, status_reach_ns(status, store, tier),
                                           status->setup->config.history_ns[tier]));
    return info_json(store, archive, tiers, store->timeline.end_ns - settling_ns(status->interval_ns));
}

json_t *history_info_of_file(const Store *store, const Archive *archive, uint64_t interval_ns) {
    json_t *tiers = json_array();
    for (Tier tier = 0; tier < TIER_COUNT; tier++)
        tiers = json_push(tiers, tier_json(tier, interval_ns, 0, 0));
    return info_json(store, archive, tiers, store->timeline.end_ns);
}
