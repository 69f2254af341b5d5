#pragma once

/* sysfs, proc and the cgroup tree. A cgroup is its directory. */

#include <stdbool.h>
#include <stdint.h>

typedef struct Node {
    char *name;
    char *text; /* NULL for a directory. */
    uint64_t inode;
    uint64_t usage_ns; /* A cgroup's CPU time. */
    bool removed;
    struct Node *parent, *children, *next;
} Node;

Node *files_find(const char *path);
/* Makes the directories on the way. With `text` NULL, the last is one too. */
void files_write(const char *path, const char *text);
/* A removed node stays in memory, as an open descriptor may still pin it. */
void files_remove(const char *path);
bool files_is_within(const Node *node, const Node *ancestor);

/* Of directories. */
typedef struct Listings {
    uint64_t cost_ns; /* Virtual time that one takes. */
    uint64_t count;
} Listings;

extern Listings listings;
