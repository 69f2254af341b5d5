#include "clients/pmctl/commands/hotspots/functions.h"

#include <errno.h>

static int compare_rows(const Location *a, const ProcessLabel *a_process, const Location *b,
                        const ProcessLabel *b_process) {
    int order = strcmp(a->function, b->function);
    if (order == 0)
        order = strcmp(a->object, b->object);
    return order != 0 ? order : strcmp(a_process->name, b_process->name);
}

static int compare_by_row_and_pid(const void *a, const void *b) {
    const SampledStack *left = *(SampledStack *const *)a, *right = *(SampledStack *const *)b;
    int order = compare_rows(left->frames[0], left->process, right->frames[0], right->process);
    return order != 0 ? order : (left->process->pid > right->process->pid) - (left->process->pid < right->process->pid);
}

static int compare_largest_first(const void *a, const void *b) {
    const FunctionShare *left = a, *right = b;
    if (left->share != right->share)
        return left->share > right->share ? -1 : 1;
    return compare_rows(left->location, left->process, right->location, right->process);
}

/* Adds up the stacks from `*at` that belong to one row, and moves past them. */
static FunctionShare take_row(const Tally *tally, size_t *at) {
    const SampledStack *first = tally->stacks.items[*at], *previous = NULL;
    FunctionShare row = {.location = first->frames[0], .process = first->process};
    double process_weight = 0, largest_weight = 0, weight = 0;
    for (; *at < tally->stacks.count; (*at)++) {
        const SampledStack *stack = tally->stacks.items[*at];
        if (compare_rows(stack->frames[0], stack->process, first->frames[0], first->process) != 0)
            break;
        if (!previous || stack->process->pid != previous->process->pid) {
            row.process_count++;
            process_weight = 0;
        }
        process_weight += stack->weight;
        if (process_weight > largest_weight) {
            largest_weight = process_weight;
            row.process = stack->process;
        }
        row.samples += stack->samples;
        weight += stack->weight;
        previous = stack;
    }
    row.share = weight / tally->weight;
    return row;
}

void functions_charge_callers(Tally *tally) {
    LIST_EACH(stack, tally->stacks) {
        size_t level = 0;
        while (level < stack->depth && location_is_in_kernel(stack->frames[level]))
            level++;
        if (level < stack->depth)
            stack->frames[0] = stack->frames[level];
    }
}

int functions_rank(Tally *tally, Arena *arena, FunctionList *ret) {
    FunctionList rows = {0};
    if (tally->stacks.count > 1)
        qsort(tally->stacks.items, tally->stacks.count, sizeof(*tally->stacks.items), compare_by_row_and_pid);
    for (size_t at = 0; at < tally->stacks.count;)
        if (!LIST_APPEND(arena, rows, take_row(tally, &at)))
            return -ENOMEM;
    if (rows.count > 1)
        qsort(rows.items, rows.count, sizeof(*rows.items), compare_largest_first);
    *ret = rows;
    return 0;
}
