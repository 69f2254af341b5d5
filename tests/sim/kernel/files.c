#include "tests/sim/kernel/files.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "common/base/text.h"
#include "common/linux/os.h"
#include "tests/sim/kernel/bpf.h"
#include "tests/sim/kernel/clock.h"
#include "tests/sim/kernel/cpus.h"
#include "tests/sim/kernel/descriptors.h"
#include "tests/sim/kernel/faults.h"
#include "tests/sim/kernel/heap.h"
#include "tests/sim/kernel/require.h"

static Node root = {.inode = 1};
static Node *removed_nodes;
static uint64_t last_inode = 1;

static Node *child(Node *parent, const char *name, size_t length, bool create) {
    for (Node *node = parent->children; node; node = node->next)
        if (strncmp(node->name, name, length) == 0 && node->name[length] == '\0')
            return node;
    if (!create)
        return NULL;
    Node *node = own_alloc(sizeof(*node));
    *node =
        (Node){.name = own_strndup(name, length), .inode = ++last_inode, .parent = parent, .next = parent->children};
    parent->children = node;
    bpf_note_directory(node, false);
    return node;
}

static Node *walk(const char *path, bool create) {
    Node *node = &root;
    while (node && *(path += strspn(path, "/"))) {
        size_t length = strcspn(path, "/");
        node = child(node, path, length, create);
        path += length;
    }
    return node;
}

/* JSON holds only UTF-8, and a cgroup's name need not be that. So in a test's path, ~ stands for the byte 0xff. */
static Node *walk_test_path(const char *path, bool create) {
    char *bytes = own_strndup(path, strlen(path));
    for (char *at = bytes; (at = strchr(at, '~'));)
        *at = '\xff';
    Node *node = walk(bytes, create);
    own_free(bytes);
    return node;
}

Node *files_find(const char *path) {
    return simulator_at_work ? walk_test_path(path, false) : walk(path, false);
}

void files_write(const char *path, const char *text) {
    Node *node = walk_test_path(path, true);
    own_free(node->text);
    node->text = text ? own_strndup(text, strlen(text)) : NULL;
}

void files_remove(const char *path) {
    Node *node = files_find(path);
    REQUIRE(node && node->parent, "cannot remove %s", path);
    Node **link = &node->parent->children;
    while (*link != node)
        link = &(*link)->next;
    *link = node->next;
    node->removed = true;
    bpf_note_directory(node, true);
    node->next = removed_nodes;
    removed_nodes = node;
}

bool files_is_within(const Node *node, const Node *ancestor) {
    while (node && node != ancestor)
        node = node->parent;
    return node != NULL;
}

/* NULL on failure, with the negative errno in `*ret_error`. */
static Node *open_node(const char *path, bool directory, int *ret_error) {
    int errnum = fault_strikes(FAULT_OS);
    Node *node = errnum == 0 ? files_find(path) : NULL;
    if (node && directory == !node->text)
        return node;
    *ret_error = errnum != 0 ? -errnum : !node ? -ENOENT : directory ? -ENOTDIR : -EISDIR;
    return NULL;
}

/* Made when it is read, and no entry of its directory. */
static ssize_t read_cpu_stat(const char *path, char *buffer, size_t size) {
    char *directory = own_strndup(path, (size_t)(strrchr(path, '/') - path));
    int r = 0;
    const Node *cgroup = open_node(directory, true, &r);
    own_free(directory);
    if (!cgroup)
        return r;
    cpus_sync();
    return snprintf(buffer, size, "usage_usec %" PRIu64 "\nuser_usec 0", cgroup->usage_ns / NS_PER_US);
}

ssize_t os_read_file(const char *path, char *buffer, size_t size) {
    if (text_ends_with(path, "/cpu.stat"))
        return read_cpu_stat(path, buffer, size);
    if (strcmp(path, "/proc/stat") == 0)
        bpf_write_proc_stat();
    int r = 0;
    const Node *node = open_node(path, false, &r);
    if (!node)
        return r;
    size_t length = strnlen(node->text, size - 1);
    while (length > 0 && node->text[length - 1] == '\n')
        length--;
    memcpy(buffer, node->text, length);
    buffer[length] = '\0';
    return (ssize_t)length;
}

Listings listings;

int os_list_directory(const char *path, int (*visit)(const OsEntry *entry, void *userdata), void *userdata) {
    listings.count++;
    clock_pass(listings.cost_ns);
    int r = 0;
    Node *directory = open_node(path, true, &r);
    if (!directory)
        return r;
    for (const Node *node = directory->children; node; node = node->next) {
        r = visit(&(OsEntry){node->name, node->inode, !node->text}, userdata);
        if (r < 0)
            return r;
    }
    return 0;
}

int os_open_directory(const char *path, uint64_t *ret_inode) {
    int r = 0;
    Node *directory = open_node(path, true, &r);
    if (!directory)
        return r;
    if (descriptors_exhausted())
        return -EMFILE;
    *ret_inode = directory->inode;
    return descriptor_add((Descriptor){.directory = directory});
}
