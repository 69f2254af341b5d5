#pragma once

/* Who has scraped lately. increase() sees only what a series gains between two scrapes, so a new cgroup's totals must
 * read as zero once for each scraper: else a job that ends before its first scrape would have done nothing. */

#include "common/base/macros.h"

enum {
    MAX_SCRAPERS = 32
};

typedef struct Scraper {
    uint64_t key;
    uint64_t served_ns; /* When the last body that it got was made. */
    uint64_t awaited_until_ns;
} Scraper;

/* Zero is an empty one. */
typedef struct Scrapers {
    Scraper items[MAX_SCRAPERS];
} Scrapers;

/* `key` is any number that tells one scraper from another. */
void scrapers_note(Scrapers *scrapers, uint64_t key, uint64_t body_ns, uint64_t now_ns);
/* Each scraper that is still awaited has had a body that was made at this time or later. */
uint64_t scrapers_all_served_ns(const Scrapers *scrapers, uint64_t now_ns);
