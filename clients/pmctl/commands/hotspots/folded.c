#include "clients/pmctl/commands/hotspots/folded.h"

#include <errno.h>

#include "common/base/text.h"

static const Location *frame_from_outside(const SampledStack *stack, size_t level) {
    return stack->frames[stack->depth - 1 - level];
}

static const char *frame_name(const Location *frame) {
    bool has_place = frame->place.file->kind == CODE_PROGRAM || frame->place.file->kind == CODE_VDSO;
    return frame->is_named || has_place ? frame->function : frame->object;
}

static int compare_by_names(const void *a, const void *b) {
    const SampledStack *left = *(SampledStack *const *)a, *right = *(SampledStack *const *)b;
    int order = strcmp(left->process->name, right->process->name);
    for (size_t level = 0; order == 0 && level < MIN(left->depth, right->depth); level++) {
        const Location *left_frame = frame_from_outside(left, level), *right_frame = frame_from_outside(right, level);
        order = strcmp(frame_name(left_frame), frame_name(right_frame));
        if (order == 0)
            order = location_is_in_kernel(left_frame) - location_is_in_kernel(right_frame);
    }
    return order != 0 ? order : (left->depth > right->depth) - (left->depth < right->depth);
}

/* The format has no escape for its separator, which Java's and Rust's names contain. */
static void append_name(Buffer *line, const char *name) {
    size_t start = line->length;
    text_append_printable(line, name);
    for (size_t i = start; i < line->length; i++)
        if (line->data[i] == ';')
            line->data[i] = ':';
}

static void format_stack(const SampledStack *stack, Buffer *line) {
    buffer_clear(line);
    append_name(line, stack->process->name);
    for (size_t level = 0; level < stack->depth; level++) {
        const Location *frame = frame_from_outside(stack, level);
        buffer_puts(line, ";");
        append_name(line, frame_name(frame));
        if (location_is_in_kernel(frame))
            buffer_puts(line, "_[k]");
    }
}

int fold_stacks(const Tally *tally, StackVisitor visit, void *userdata) {
    size_t count = tally->stacks.count;
    CLEANUP(buffer_done) Buffer line = {0};
    CLEANUP(free) SampledStack **stacks = calloc(count, sizeof(*stacks));
    if (!stacks)
        return -ENOMEM;
    memcpy(stacks, tally->stacks.items, count * sizeof(*stacks));
    qsort(stacks, count, sizeof(*stacks), compare_by_names);

    double events = 0;
    for (size_t i = 0; i < count; i++) {
        events += stacks[i]->weight;
        if (i + 1 < count && compare_by_names(&stacks[i], &stacks[i + 1]) == 0)
            continue;
        format_stack(stacks[i], &line);
        int r = line.failed ? -ENOMEM : visit(buffer_text(&line), events, userdata);
        if (r < 0)
            return r;
        events = 0;
    }
    return 0;
}
