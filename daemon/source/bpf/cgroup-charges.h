#pragma once

/* Charges the program's rows to cgroups.
 *
 * A cgroup gets a target when a task of its own first runs, or when [cgroups] asks for it. So slices and the root have
 * none as a rule, and targets seldom nest. Where they do, the outer one is charged too. */

#include "daemon/source/bpf/cgroup-tree.h"
#include "daemon/source/bpf/share.h"

#include "daemon/source/series-keys.h"
#include "daemon/source/source.h"

typedef struct CgroupAccount CgroupAccount;

/* Set the first three, and leave the rest zero. */
typedef struct CgroupCharges {
    SourceContext *context;
    const Setup *setup;
    const HeldSeries *series;

    CgroupTree tree;
    CgroupNode *open; /* The first of those whose account has something to hand on. */
    uint64_t exported;
    uint64_t left_out;
} CgroupCharges;

/* Finds the cgroup that is charged for work in the one with this id, and gives it a target. NULL when there is none. */
CgroupNode *cgroup_charges_payer(CgroupCharges *charges, uint64_t id);
/* `shares` has one for each series. */
void cgroup_charges_add(CgroupCharges *charges, CgroupNode *payer, const Share *shares, uint64_t time_ns);
void cgroup_charges_note_lane(const CgroupNode *payer, size_t lane, uint64_t ran_ns, uint64_t of_ns);
void cgroup_charges_add_times(const CgroupNode *payer, size_t group_slot, GroupTimes times);
/* Hands what was added to the store. */
void cgroup_charges_hand_on(CgroupCharges *charges, Span when, bool ends_row);

/* After the tree has changed: exports the new cgroups that [cgroups] asks for. */
void cgroup_charges_follow_tree(CgroupCharges *charges);
void cgroup_charges_each_second(CgroupCharges *charges);
/* Before the series or the settings change. */
void cgroup_charges_close_accounts(CgroupCharges *charges);
/* Ends every target, and empties the tree. */
void cgroup_charges_done(CgroupCharges *charges);
