/* The host's name and kernel, so that whatever shows them says that its numbers are simulated. */

#include <sys/utsname.h>

int uname(struct utsname *name) {
    *name = (struct utsname){.sysname = "Linux", .nodename = "simulated", .release = "6.12.0-simulated"};
    return 0;
}
