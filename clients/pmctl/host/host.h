#pragma once

/* What the commands that need no daemon know about the machine, and how they try an event on it. */

#include "clients/pmctl/cli/command.h"
#include "common/events/event.h"
#include "common/events/known-model.h"
#include "common/linux/open-failure.h"

#define OPTION_TABLES \
    { .name = "tables", .argument = "DIR", .help = "more event tables (" PMUD_DEFAULT_TABLES ")" }

#define OPTION_CPU_MODEL \
    { .name = "cpu-model", .argument = "ID", .help = "another CPU: GenuineIntel-6-8F, AuthenticAMD-25-11, a MIDR" }

typedef struct Host {
    Arena *arena;
    Machine machine;
    Catalog catalog;
    Privilege privilege;
    CpuList online;
} Host;

/* Reads the machine and the event tables, with those of --tables. With --cpu-model the machine is one elsewhere, on
 * which nothing is tried. All of it lives in the call's arena. */
int host_load(const Invocation *call, Host *ret, Error *error);
Resolver host_resolver(const Host *host);
/* As event_resolve(), but a mistake is a usage error. */
int host_resolve(const Host *host, const char *spelling, Event *ret, Error *error);

/* From best to worst. */
typedef enum Support {
    SUPPORT_WORKS,
    SUPPORT_UNTRIED,
    SUPPORT_DENIED,
    SUPPORT_UNSUPPORTED,
} Support;

const char *support_name(Support support);

typedef struct SupportTrial {
    Support support;
    const char *reason; /* Or NULL. It lives in the host's arena. */
} SupportTrial;

/* Opens one code of the event for a whole CPU, as the daemon would, and closes it again. Returns 0 or -ENOMEM. */
int host_try_code(const Host *host, const Event *event, size_t index, SupportTrial *ret);
/* An event works when one of its codes does. Returns 0 or -ENOMEM. */
int host_try_event(const Host *host, const Event *event, SupportTrial *ret);

/* Adds a code to the request, with the `slots` event in front of all where the code needs it. Returns 1 when that
 * moved the others up by one, 0 when not, or -E2BIG. */
int request_add(GroupRequest *request, const EventCode *code);
/* Opens a group and closes it at once. Returns 0 or negative errno. */
int request_try(const GroupRequest *request);
