#pragma once

/* Who has scraped lately. increase() sees only what a series gains between two scrapes, so a new cgroup's totals must
 * read as zero once for each scraper: else a job that ends before its first scrape would have done nothing. */

#include <stdbool.h>

#include "common/base/macros.h"

enum {
    MAX_SCRAPERS = 32
};

/* Two servers behind one address are told apart if they keep their connections, as Prometheus does. */
typedef struct ScraperId {
    uint64_t client; /* A hash of its address and its User-Agent. */
    uint16_t port;
    bool keeps_connection; /* It has scraped over this one before. */
} ScraperId;

typedef struct Scraper {
    ScraperId id;
    uint64_t served_ns; /* When the last body that it got was made. */
    uint64_t awaited_until_ns;
} Scraper;

/* Zero is an empty one. */
typedef struct Scrapers {
    Scraper items[MAX_SCRAPERS];
} Scrapers;

void scrapers_note(Scrapers *scrapers, ScraperId id, uint64_t body_ns, uint64_t now_ns);
/* Each scraper that is still awaited has had a body that was made at this time or later. */
uint64_t scrapers_all_served_ns(const Scrapers *scrapers, uint64_t now_ns);
