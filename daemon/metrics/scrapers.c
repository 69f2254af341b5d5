#include "daemon/metrics/scrapers.h"

/* Longer than a scrape interval of one minute, and for a scraper that is known to be slower, than two. */
#define USUAL_WAIT_NS (75 * NS_PER_SECOND)
#define LONGEST_WAIT_NS (150 * NS_PER_SECOND)

void scrapers_note(Scrapers *scrapers, uint64_t key, uint64_t body_ns, uint64_t now_ns) {
    Scraper *scraper = &scrapers->items[0];
    for (size_t i = 0; i < MAX_SCRAPERS && scraper->key != key; i++)
        if (scrapers->items[i].key == key || scrapers->items[i].served_ns < scraper->served_ns)
            scraper = &scrapers->items[i];

    uint64_t period_ns = scraper->key == key ? body_ns - scraper->served_ns : 0;
    uint64_t wait_ns = period_ns < LONGEST_WAIT_NS ? MAX(period_ns + period_ns / 4, USUAL_WAIT_NS) : USUAL_WAIT_NS;
    *scraper = (Scraper){key, body_ns, now_ns + wait_ns};
}

uint64_t scrapers_all_served_ns(const Scrapers *scrapers, uint64_t now_ns) {
    uint64_t served_ns = UINT64_MAX;
    for (size_t i = 0; i < MAX_SCRAPERS; i++)
        if (now_ns < scrapers->items[i].awaited_until_ns)
            served_ns = MIN(served_ns, scrapers->items[i].served_ns);
    return served_ns;
}
