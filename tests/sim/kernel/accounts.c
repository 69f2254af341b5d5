/* The simulated machine has no accounts. That also keeps failed allocations out of glibc's name service, which in 2.36
 * crashes when its first one fails. */

#include <grp.h>
#include <pwd.h>

#include "common/base/macros.h"

struct passwd *getpwnam(UNUSED const char *name) {
    return NULL;
}

struct group *getgrnam(UNUSED const char *name) {
    return NULL;
}
