#pragma once

/* Numbers as Prometheus reads them. printf() would take most of a scrape's time, and has no 128-bit format.
 * Each writes at most NUMBER_MAX_LENGTH bytes, and returns the end of the text. */

typedef unsigned __int128 Wide;

enum {
    NUMBER_MAX_LENGTH = 48
};

char *number_write_whole(char *at, Wide value);
/* Cut, not rounded, to six decimals. */
char *number_write_billionths(char *at, Wide billionths);
char *number_write_real(char *at, double value);
