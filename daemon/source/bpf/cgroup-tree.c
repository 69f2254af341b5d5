#include "daemon/source/bpf/cgroup-tree.h"

#include <limits.h>

#include "common/base/array.h"
#include "common/base/text.h"
#include "common/linux/os.h"

/* Where the id is, or would be. */
static size_t position_of(const CgroupTree *tree, uint64_t id) {
    size_t low = 0, high = tree->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (tree->nodes[middle]->id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

CgroupNode *cgroup_tree_find(const CgroupTree *tree, uint64_t id) {
    size_t at = position_of(tree, id);
    return at < tree->count && tree->nodes[at]->id == id ? tree->nodes[at] : NULL;
}

bool cgroup_node_path(const CgroupNode *node, char *path, size_t size) {
    size_t length = 0;
    for (const CgroupNode *level = node; level->parent; level = level->parent)
        length += 1 + strlen(level->name);
    if (length == 0 || length >= size)
        return length == 0 && text_format(path, size, "/");
    path[length] = '\0';
    for (const CgroupNode *level = node; level->parent; level = level->parent) {
        length -= strlen(level->name);
        memcpy(path + length, level->name, strlen(level->name));
        path[--length] = '/';
    }
    return true;
}

static CgroupNode *add_node(CgroupTree *tree, uint64_t id, CgroupNode *parent, const char *name, uint64_t now_ns) {
    if (tree->count == tree->capacity) {
        if (!ARRAY_GROW(tree->nodes, tree->capacity, 2 * tree->capacity + 64))
            return NULL;
        tree->capacity = 2 * tree->capacity + 64;
    }
    size_t name_size = strlen(name) + 1;
    CgroupNode *node = malloc(sizeof(*node) + name_size);
    if (!node)
        return NULL;
    *node = (CgroupNode){.id = id, .parent = parent, .known_ns = now_ns};
    memcpy(node->name, name, name_size);
    if (parent)
        parent->children++;

    size_t at = position_of(tree, id);
    memmove(tree->nodes + at + 1, tree->nodes + at, (tree->count - at) * sizeof(CgroupNode *));
    tree->nodes[at] = node;
    tree->count++;
    tree->has_new = true;
    return node;
}

static void mark_removed(CgroupTree *tree, CgroupNode *node, uint64_t now_ns) {
    if (node->removed_ns > 0)
        return;
    node->removed_ns = now_ns;
    tree->removed++;
}

int cgroup_tree_take_news(CgroupTree *tree, const CgroupNews *news, uint64_t now_ns) {
    CgroupNode *node = cgroup_tree_find(tree, news->id), *parent = cgroup_tree_find(tree, news->parent);
    if (node && news->parent == 0)
        mark_removed(tree, node, now_ns);
    if (node || !parent)
        return 0;
    return add_node(tree, news->id, parent, news->name, now_ns) ? 0 : -ENOMEM;
}

/* Gives 0 for a cgroup that is gone. */
static int read_id(const char *root, const char *path, uint64_t *ret) {
    char directory[PATH_MAX];
    text_format(directory, sizeof(directory), "%s%s", root, text_equal(path, "/") ? "" : path);
    *ret = 0;
    int fd = os_open_directory(directory, ret);
    if (fd >= 0)
        os_close(fd);
    return fd == -ENOENT || fd == -ENODEV ? 0 : MIN(fd, 0);
}

static size_t depth_of(const char *path) {
    size_t depth = 0;
    for (const char *at = path; path[1] && (at = strchr(at, '/')); at++)
        depth++;
    return depth;
}

static int add_listed(CgroupTree *tree, uint64_t root_id, const CgroupListing *listing, uint64_t now_ns) {
    CgroupNode *above[CGROUP_MAX_DEPTH + 1] = {0};
    ListedCgroup listed;
    for (size_t offset = 0; cgroup_listing_next(listing, &offset, &listed);) {
        size_t depth = depth_of(listed.path);
        uint64_t id = depth > 0 ? listed.inode : root_id;
        CgroupNode *node = cgroup_tree_find(tree, id);
        if (!node)
            node = add_node(tree, id, depth > 0 ? above[depth - 1] : NULL, strrchr(listed.path, '/') + 1, now_ns);
        if (!node)
            return -ENOMEM;
        node->is_listed = true;
        above[depth] = node;
    }
    return 0;
}

/* One that is not listed may be newer than the walk, or lie where the walk may not go. */
static bool has_gone(const CgroupNode *node, const char *root) {
    char path[PATH_MAX];
    uint64_t id = 0;
    if (node->parent && node->parent->removed_ns > 0)
        return true;
    if (node->is_listed || !cgroup_node_path(node, path, sizeof(path)))
        return false;
    return read_id(root, path, &id) >= 0 && id != node->id;
}

int cgroup_tree_take_listing(CgroupTree *tree, const char *root, const CgroupListing *listing, uint64_t now_ns) {
    uint64_t root_id = 0;
    int r = listing->error < 0 ? listing->error : read_id(root, "/", &root_id);
    if (r < 0)
        return r;
    CGROUP_NODES_EACH(node, tree)
        node->is_listed = false;
    r = add_listed(tree, root_id, listing, now_ns);
    if (r < 0)
        return r;
    CGROUP_NODES_EACH(node, tree)
        if (node->removed_ns == 0 && has_gone(node, root))
            mark_removed(tree, node, now_ns);
    return 0;
}

void cgroup_tree_forget(CgroupTree *tree, uint64_t time_ns, void (*end)(CgroupNode *node, void *userdata),
                        void *userdata) {
    if (tree->removed == 0)
        return;
    for (size_t i = tree->count; i-- > 0;) {
        CgroupNode *node = tree->nodes[i];
        if (node->removed_ns == 0 || node->removed_ns >= time_ns || node->children > 0)
            continue;
        end(node, userdata);
        if (node->parent)
            node->parent->children--;
        free(TAKE(tree->nodes[i]));
        tree->removed--;
    }
    size_t kept = 0;
    for (size_t i = 0; i < tree->count; i++)
        if (tree->nodes[i])
            tree->nodes[kept++] = tree->nodes[i];
    tree->count = kept;
}

void cgroup_tree_done(CgroupTree *tree) {
    CGROUP_NODES_EACH(node, tree)
        free(node);
    free(tree->nodes);
    *tree = (CgroupTree){0};
}
