#include "common/events/catalog.h"

/* The Makefile writes one TABLE(symbol, path) for each file in conf/events. */
#define TABLE(symbol, path) EMBED_TEXT(shipped_table_##symbol, path);
#include "shipped-tables.inc"
#undef TABLE

const ShippedTable shipped_tables[] = {
#define TABLE(symbol, path) {path, shipped_table_##symbol},
#include "shipped-tables.inc"
    {0},
};
