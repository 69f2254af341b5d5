#include "common/linux/descriptor-shares.h"

#include <sys/param.h>

enum {
    /* Listeners, the loop, the opener, and what a reload or a walk of the cgroups opens for a moment. */
    FOR_THE_DAEMON = 40,
    FEWEST_CLIENTS = 8,
    MOST_HTTP_CLIENTS = 512,
    MOST_CONTROL_CLIENTS = 128,
};

/* Clients get up to five eighths of what is spare. The rest is for later CPUs and reloads. */
DescriptorShares descriptor_shares_for(uint64_t counters, uint64_t limit) {
    uint64_t spare = limit - MIN(counters + FOR_THE_DAEMON, limit);
    return (DescriptorShares){
        .limit = limit,
        .http_clients = MIN(MAX(spare / 2, FEWEST_CLIENTS), MOST_HTTP_CLIENTS),
        .control_clients = MIN(MAX(spare / 8, FEWEST_CLIENTS), MOST_CONTROL_CLIENTS),
    };
}

uint64_t descriptor_shares_reserve(const DescriptorShares *shares) {
    return FOR_THE_DAEMON + shares->http_clients + shares->control_clients;
}
