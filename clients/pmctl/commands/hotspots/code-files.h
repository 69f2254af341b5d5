#pragma once

/* The files that code runs from. Each is opened while its process lives, and held until it has been parsed, so it may
 * be deleted or its container may end meanwhile. Nothing here reads what a file says. */

#include <stdbool.h>
#include <sys/stat.h>

#include "common/base/arena.h"

typedef enum CodeKind {
    CODE_PROGRAM,   /* A program or a library. */
    CODE_VDSO,      /* What the kernel maps into each process. */
    CODE_GENERATED, /* All of one process's code that has no file. The file is its JIT's map. */
    CODE_KERNEL,
    CODE_UNKNOWN,
} CodeKind;

/* A file as the kernel names it in a mapping. */
typedef struct FileIdentity {
    uint64_t device, inode;
    uint64_t generation; /* 0 where it is not told. */
} FileIdentity;

typedef struct CodeFile {
    CodeKind kind;
    const char *path; /* As its process sees it. */
    FileIdentity identity;
    /* By the wall clock. A program must not have been written since then, and a JIT's map must have been. */
    uint64_t in_use_since_ns;
    uid_t user; /* Whose JIT it is. */

    int fd;             /* Owned, or -1. */
    int open_error;     /* Why not, as a negative errno. */
    int root_fd;        /* Borrowed, or -1: the root directory that `path` starts from. */
    struct stat opened; /* As it was then. */

    void *locations; /* A tree of the sampled places in it, which the tally keeps. */
    size_t location_count;
    double weight;
} CodeFile;

typedef struct RootDirectory {
    int fd; /* Owned. */
    uint64_t mount, inode;
} RootDirectory;

typedef struct CodeFiles {
    Arena arena;
    LIST(CodeFile *) all;
    void *mapped; /* A tree of those with an identity. */
    LIST(RootDirectory) roots;
    int own_root_fd;
    size_t open_count;
    CodeFile *kernel, *guest, *unknown;
} CodeFiles;

int code_files_init(CodeFiles *files);
void code_files_done(CodeFiles *files);

/* The root directory of a living thread, borrowed; or a negative errno. */
int code_files_root_of(CodeFiles *files, pid_t tid);

/* The entry for what a mapping names, not yet opened. NULL when memory runs out. */
CodeFile *code_files_find(CodeFiles *files, FileIdentity identity, const char *path, uint64_t mapped_wall_ns);

/* Where a process has a file mapped. */
typedef struct FileUse {
    pid_t tid;
    uint64_t start, end;
    int root_fd; /* Borrowed, or negative. */
} FileUse;

/* Tries to open it, unless it is open. A file that turns out to hold generated code becomes CODE_GENERATED. */
void code_file_open(CodeFiles *files, CodeFile *file, FileUse use);
/* Whether there are descriptors to spare for files that may never get a sample. */
bool code_files_have_room(const CodeFiles *files);

/* A new entry for the generated code of a thread's process. NULL when memory runs out. */
CodeFile *code_files_add_generated(CodeFiles *files, pid_t tid, int root_fd);
/* Tries to open its map, which a JIT may write late. */
void code_file_open_jit_map(CodeFiles *files, CodeFile *file);

/* Whether an open program is still what it was. */
bool code_file_is_unchanged(const CodeFile *file);
/* Opens a regular file for reading, with links kept inside that root. The caller owns the descriptor. */
int open_in_root(int root_fd, const char *path, bool follow_links);
