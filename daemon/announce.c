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

void announce_listeners(const Listeners *listeners, const HttpConfig *config) {
    bool has_secret = config->bearer_token_file || config->basic_auth_user;
    for (size_t i = 0; i < listeners->http_count; i++) {
        char address[128];
        bool is_loopback;
        listener_describe(listeners->http[i], address, sizeof(address), &is_loopback);
        log_message(LOG_INFO, "http", "serving http%s://%s/metrics", config->tls_certificate ? "s" : "", address);
        if (!is_loopback && !has_secret && !config->tls_client_ca)
            log_message(LOG_WARNING, "http", "anyone who reaches %s can read the counts; see [http] in pmud.conf(5)",
                        address);
        else if (!is_loopback && !config->tls_certificate)
            log_message(LOG_WARNING, "http", "without TLS, the credentials for %s cross the network in the clear",
                        address);
    }
}

void announce_activity(const Sampler *sampler, const char *occasion) {
    const Layout *layout = &sampler->setup->whole_machine;
    size_t events = 0, cpus = 0;
    LIST_EACH(wanted, layout->events)
        events += wanted->series != NULL;
    for (size_t i = 0; i < sampler->sites.cpus.count; i++)
        cpus += sampler->sites.cpus.items[i].wanted;

    char text[160], of_wanted[32] = "";
    if (events < layout->events.count)
        text_format(of_wanted, sizeof(of_wanted), " of %zu", layout->events.count);
    text_format(text, sizeof(text), "STATUS=%scounting %zu%s event%s on %zu CPU%s every %s",
                sampler->paused ? "paused from " : "", events, of_wanted, layout->events.count == 1 ? "" : "s", cpus,
                cpus == 1 ? "" : "s", format_duration(sampler->pacer.interval_ns).text);
    sd_notify(false, text);
    if (occasion)
        log_message(LOG_INFO, "state", "%s: %s", occasion, text + strlen("STATUS="));
}
