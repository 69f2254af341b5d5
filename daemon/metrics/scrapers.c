#include "daemon/metrics/scrapers.h"

/* Longer than a scrape interval of one minute, and for a scraper that is known to be slower, than two. */
#define USUAL_WAIT_NS (75 * NS_PER_SECOND)
#define LONGEST_WAIT_NS (150 * NS_PER_SECOND)

static bool is_same(ScraperId known, ScraperId id) {
    bool neither_keeps_connection = !known.keeps_connection && !id.keeps_connection;
    return known.client == id.client && (known.port == id.port || neither_keeps_connection);
}

/* Its own place, or else that of the scraper that was served longest ago. */
static Scraper *place_for(Scrapers *scrapers, ScraperId id) {
    Scraper *oldest = scrapers->items;
    for (Scraper *scraper = scrapers->items; scraper < scrapers->items + MAX_SCRAPERS; scraper++) {
        if (is_same(scraper->id, id))
            return scraper;
        if (scraper->served_ns < oldest->served_ns)
            oldest = scraper;
    }
    return oldest;
}

void scrapers_note(Scrapers *scrapers, ScraperId id, uint64_t body_ns, uint64_t now_ns) {
    Scraper *scraper = place_for(scrapers, id);
    uint64_t period_ns = is_same(scraper->id, id) ? body_ns - scraper->served_ns : 0;
    uint64_t wait_ns = period_ns < LONGEST_WAIT_NS ? MAX(period_ns + period_ns / 4, USUAL_WAIT_NS) : USUAL_WAIT_NS;
    *scraper = (Scraper){id, body_ns, now_ns + wait_ns};
}

uint64_t scrapers_all_served_ns(const Scrapers *scrapers, uint64_t now_ns) {
    uint64_t served_ns = UINT64_MAX;
    for (size_t i = 0; i < MAX_SCRAPERS; i++)
        if (now_ns < scrapers->items[i].awaited_until_ns)
            served_ns = MIN(served_ns, scrapers->items[i].served_ns);
    return served_ns;
}
