#include "daemon/incident-lines.h"

#include <inttypes.h>

#include "common/base/buffer.h"
#include "common/base/quantity.h"
#include "common/linux/os.h"
#include "daemon/runtime/log.h"

#define LINE_PRICE_NS NS_PER_MINUTE
#define CREDIT_NS (9 * LINE_PRICE_NS)

static bool may_write(IncidentLines *lines) {
    uint64_t now_ns = os_now_ns();
    if (lines->paid_until_ns > now_ns + CREDIT_NS)
        return false;
    lines->paid_until_ns = MAX(lines->paid_until_ns, now_ns) + LINE_PRICE_NS;
    return true;
}

static void put_change(Buffer *line, const Incident *incident) {
    const char *place = incident->cgroup ? incident->service : "the machine", *unit = incident->is_rate ? "/s" : "";
    const Levels *levels = &incident->levels;
    if (incident->kind == INCIDENT_BURST)
        buffer_printf(line, "a burst of %s for %.1f s took %s from %s/s to a peak of %s/s", incident->event,
                      incident_seconds(incident), place, format_number(levels->before).text,
                      format_number(levels->peak).text);
    else
        buffer_printf(line, "a step of %s %.0f s ago took %s from %s%s to %s%s", incident->event,
                      incident_seconds(incident), place, format_number(levels->before).text, unit,
                      format_number(levels->after).text, unit);
    if (incident->cpus)
        buffer_printf(line, "; CPUs: %.100s", incident->cpus);
}

void incident_lines_write(const Incident *incident, IncidentNews news, void *userdata) {
    IncidentLines *lines = userdata;
    if (!news_is_final_word(incident, news))
        return;
    if (!may_write(lines)) {
        lines->left_out++;
        return;
    }

    CLEANUP(buffer_done) Buffer line = {0};
    put_change(&line, incident);
    const Cause *culprit = incident_culprit(incident);
    if (culprit)
        buffer_printf(&line, "; cause: %s", culprit->service);
    if (culprit && culprit->process)
        buffer_printf(&line, " (%s)", culprit->process);
    for (size_t i = 0; i < incident->victims.count; i++)
        buffer_printf(&line, "%s%s", i == 0 ? "; worse off: " : ", ", incident->victims.items[i].service);
    if (lines->left_out > 0)
        buffer_printf(&line, "; %" PRIu64 " more were not logged", lines->left_out);
    lines->left_out = 0;
    log_message(LOG_INFO, "incident", "%s; see 'pmctl why'", buffer_text(&line));
}
