#pragma once

/* A group in the making, which can be tried and thrown away.
 *
 * Its members are the events, and its slots are the counters that the kernel is asked for, leader first. The two
 * differ: a missing event has no slot, two members can read one slot, and Intel's top-down events need `slots` as the
 * leader whether or not that is a member. There is never more than one slot without a member. */

#include "daemon/plan/planner.h"

typedef struct Draft {
    Member members[GROUP_MAX_EVENTS];
    size_t member_count;
    Encoding slots[GROUP_MAX_EVENTS];
    size_t slot_count;
} Draft;

typedef enum SlotUse {
    SLOT_OWN,    /* As the user wrote it: each event gets a counter. */
    SLOT_SHARED, /* A portable name reads a counter that has its encoding already, if there is one. */
} SlotUse;

/* Returns false when the event cannot be in a group of this PMU, or the draft is full. */
bool draft_add(Draft *draft, const Domain *domain, WantedEvent *wanted, SlotUse use);

/* Drafts `group`, or a new one if that is NULL, with those of `events` that it lacks. Then asks whether that runs. */
int draft_try(const Planner *planner, const Domain *domain, const PlannedGroup *group, const WantedEvents *events,
              Draft *ret_draft, Outcome *ret_outcome);
/* Whether the events cannot have a group to themselves, though smaller groups would run. Returns 1, 0 or an error. */
int events_need_splitting(const Planner *planner, const Domain *domain, const WantedEvents *events, Outcome together);

/* Gives the group the draft's members and slots. The draft must have begun with the members that the group has. */
int draft_store(const Draft *draft, const Planner *planner, PlannedGroup *group);
