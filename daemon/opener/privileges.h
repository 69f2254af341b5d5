#pragma once

#include "common/base/error.h"

/* Leaves only what opening counters, tracefs and the configuration, and loading the BPF program take. */
int privileges_keep_for_opener(Error *error);

typedef struct Account {
    uid_t user;
    gid_t group;
} Account;

/* Whom root becomes: the service's account, or nobody. */
Account privileges_account(void);

/* Leaves nothing, for good. Root also becomes that account.
 * `*ret_owner` is the user who, besides root, may control the daemon: never nobody, which others share. */
int privileges_drop(uid_t *ret_owner, Error *error);
