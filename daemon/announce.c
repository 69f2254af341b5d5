#include "daemon/announce.h"

#include <systemd/sd-daemon.h>

#include "common/base/quantity.h"
#include "common/base/text.h"
#include "daemon/runtime/log.h"

void announce_notices(const Setup *setup, const Setup *previous) {
    LIST_EACH(notice, setup->notices)
        if (!previous || !string_list_contains(&previous->notices, notice))
            log_message(LOG_WARNING, "plan", "%s", notice);
}

static void log_difference(const Amendments *these, const Amendments *others, const char *what) {
    for (size_t i = 0; i < these->addition_count; i++)
        if (!additions_find(others, these->additions[i].text))
            log_message(LOG_NOTICE, "add", "%s %s", what, these->additions[i].text);
}

void announce_additions(const Setup *setup, const Setup *previous) {
    log_difference(&setup->amendments, &previous->amendments, "added for a while:");
    log_difference(&previous->amendments, &setup->amendments, "no longer added:");
}

typedef enum Exposure {
    EXPOSES_NOTHING,
    EXPOSES_COUNTS,
    EXPOSES_CREDENTIALS,
} Exposure;

static Exposure exposure_of(const HttpConfig *config) {
    if (!config->bearer_token_file && !config->basic_auth_user && !config->tls_client_ca)
        return EXPOSES_COUNTS;
    return config->tls_certificate ? EXPOSES_NOTHING : EXPOSES_CREDENTIALS;
}

void announce_listeners(const Listeners *listeners, const HttpConfig *config, const HttpConfig *previous) {
    Exposure exposure = exposure_of(config);
    if (previous && exposure_of(previous) == exposure)
        return;
    for (size_t i = 0; i < listeners->http_count; i++) {
        char address[128];
        bool is_loopback;
        listener_describe(listeners->http[i], address, sizeof(address), &is_loopback);
        if (!previous)
            log_message(LOG_INFO, "http", "serving http%s://%s/metrics", config->tls_certificate ? "s" : "", address);
        if (!is_loopback && exposure == EXPOSES_COUNTS)
            log_message(LOG_WARNING, "http", "anyone who reaches %s can read the counts; see [http] in pmud.conf(5)",
                        address);
        else if (!is_loopback && exposure == EXPOSES_CREDENTIALS)
            log_message(LOG_WARNING, "http", "without TLS, the credentials for %s cross the network in the clear",
                        address);
    }
}

void announce_activity(const Store *store, const Status *status, const char *occasion) {
    const Layout *layout = &status->setup->whole_machine;
    size_t events = 0, cpus = 0;
    LIST_EACH(wanted, layout->events)
        if (wanted->series)
            events++;
    for (size_t i = 0; i < store->cpus.count; i++)
        if (store->cpus.items[i].wanted)
            cpus++;

    char text[160], of_wanted[32] = "";
    if (events < layout->events.count)
        text_format(of_wanted, sizeof(of_wanted), " of %zu", layout->events.count);
    text_format(text, sizeof(text), "STATUS=%scounting %zu%s event%s on %zu CPU%s every %s",
                status->paused ? "paused from " : "", events, of_wanted, layout->events.count == 1 ? "" : "s", cpus,
                cpus == 1 ? "" : "s", format_duration(status->interval_ns).text);
    sd_notify(false, text);
    if (occasion)
        log_message(LOG_INFO, "state", "%s: %s", occasion, text + strlen("STATUS="));
}
