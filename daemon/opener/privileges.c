#include "daemon/opener/privileges.h"

#include <grp.h>
#include <pwd.h>
#include <stdbool.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/prctl.h>

#include "daemon/bpf/os-bpf.h"
#include "daemon/runtime/account.h"
#include "daemon/runtime/log.h"

#define NOBODY 65534
#define BIT(capability) (UINT64_C(1) << (capability))

DEFINE_CLEANUP(cap_t, cap_free);

static bool is_in(uint64_t mask, cap_value_t capability) {
    return capability < 64 && (mask & BIT(capability));
}

/* Needs CAP_SETPCAP. Without it, no_new_privs alone keeps an exec from gaining any. */
static void narrow_bounding_set(uint64_t keep) {
    for (cap_value_t capability = 0; capability < cap_max_bits(); capability++)
        if (!is_in(keep, capability))
            cap_drop_bound(capability);
}

static int narrow_capabilities(uint64_t keep, Error *error) {
    CLEANUP(cap_free) cap_t held = cap_get_proc();
    CLEANUP(cap_free) cap_t kept = cap_init();
    if (!held || !kept)
        return error_set(error, errno, "cannot read our capabilities: %m");
    for (cap_value_t capability = 0; capability < cap_max_bits(); capability++) {
        cap_flag_value_t permitted = CAP_CLEAR;
        if (is_in(keep, capability) && cap_get_flag(held, capability, CAP_PERMITTED, &permitted) == 0) {
            cap_set_flag(kept, CAP_PERMITTED, 1, &capability, permitted);
            cap_set_flag(kept, CAP_EFFECTIVE, 1, &capability, permitted);
        }
    }
    /* The empty inheritable set empties the ambient one too. */
    if (cap_set_proc(kept) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return error_set(error, errno, "cannot drop capabilities: %m");
    return 0;
}

int privileges_keep_for_opener(Error *error) {
    const uint64_t keep = BIT(CAP_SYS_ADMIN) | BIT(CAP_PERFMON) | BIT(CAP_BPF) | BIT(CAP_DAC_READ_SEARCH);
    narrow_bounding_set(keep);
    /* Under systemd both processes have one user, and the other must not be able to trace this one. */
    if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
        return error_set(error, errno, "cannot protect the opener: %m");
    return narrow_capabilities(keep, error);
}

Account privileges_account(void) {
    const struct passwd *entry = getpwnam(SERVICE_ACCOUNT);
    return entry ? (Account){entry->pw_uid, entry->pw_gid} : (Account){NOBODY, NOBODY};
}

static int leave_root(uid_t *owner, Error *error) {
    const Account account = privileges_account();
    const uid_t user = account.user;
    const gid_t group = account.group;
    if (setgroups(0, NULL) == 0 && setresgid(group, group, group) == 0 && setresuid(user, user, user) == 0) {
        *owner = user != NOBODY ? user : 0;
        return 0;
    }
    /* A container can lack CAP_SETUID, or any other user. */
    if (errno != EPERM && errno != EINVAL)
        return error_set(error, errno, "cannot change to user %u: %m", user);
    log_message(LOG_WARNING, "privileges", "cannot change to user %u, so staying root, without capabilities", user);
    return 0;
}

int privileges_drop(uid_t *ret_owner, Error *error) {
    *ret_owner = geteuid();
    narrow_bounding_set(0);
    int r = geteuid() == 0 ? leave_root(ret_owner, error) : 0;
    if (r >= 0)
        r = narrow_capabilities(0, error);
    if (r < 0)
        return r;
    r = os_bpf_confine();
    if (r < 0)
        log_message(LOG_WARNING, "privileges", "cannot limit our own use of bpf() with seccomp: %s", strerror(-r));
    return 0;
}
