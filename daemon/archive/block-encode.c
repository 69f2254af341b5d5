#include "common/base/text.h"
#include "daemon/archive/block-codes.h"
#include "daemon/archive/block.h"

enum {
    LONGEST_NUMBER_BYTES = 10
};

/* Bits of fraction. With 10 a number is within 0.05%, and with 6 within 0.8%. Seconds are most of what is written. */
static const int VALUE_BITS[TIER_COUNT] = {11, 10, 13};
static const int PEAK_BITS[TIER_COUNT] = {0, 6, 10};

typedef struct Encoder {
    const Store *store;
    RowRun run;
    Span span;
    int value_bits, peak_bits;
    Buffer planes[PLANE_COUNT];
    Arena arena;

    size_t slot_count;
    bool *has_slot;
    size_t target_count;
    uint32_t *places; /* By a target's number: one more than its index in the block, or 0. */
} Encoder;

static void encoder_done_cleanup(Encoder *encoder) {
    for (Plane plane = 0; plane < PLANE_COUNT; plane++)
        buffer_done(&encoder->planes[plane]);
    arena_done(&encoder->arena);
}

static inline void put_count(Buffer *plane, uint64_t number) {
    if (plane->capacity - plane->length <= LONGEST_NUMBER_BYTES && !buffer_reserve(plane, LONGEST_NUMBER_BYTES))
        return;
    for (; number >= 0x80; number >>= 7)
        plane->data[plane->length++] = (char)(number | 0x80);
    plane->data[plane->length++] = (char)number;
}

static inline uint64_t zigzag(int64_t number) {
    return number < 0 ? 2 * (uint64_t)-number - 1 : 2 * (uint64_t)number;
}

static inline void put_change(Buffer *plane, int64_t *last, int64_t number) {
    put_count(plane, zigzag(number - *last));
    *last = number;
}

static inline void put_noisy_change(Encoder *encoder, Plane plane, int64_t change) {
    Buffer *firsts = &encoder->planes[plane];
    uint64_t number = zigzag(change);
    if (firsts->capacity - firsts->length > 1 || buffer_reserve(firsts, 1))
        firsts->data[firsts->length++] = (char)(number < 0x80 ? number : number | 0x80);
    if (number >= 0x80)
        put_count(&encoder->planes[PLANE_CARRIES], number >> 7);
}

/* Returns its code. */
static inline int64_t put_value(Encoder *encoder, int64_t last_code, float value) {
    int64_t code = float_to_code(value, encoder->value_bits);
    put_noisy_change(encoder, PLANE_VALUES, code - last_code);
    return code;
}

static void put_text(Buffer *plane, const char *text) {
    if (text_is_printable(text))
        buffer_puts(plane, text);
    else
        text_append_printable(plane, text);
    put_count(plane, 0);
}

static void put_spans(Encoder *encoder, const Spans *spans) {
    Buffer *head = &encoder->planes[PLANE_HEAD];
    size_t count = 0;
    SPANS_EACH_IN(part, spans, encoder->span)
        count += span_ns(part) > 0;
    put_count(head, count);
    uint64_t last_ns = encoder->span.start_ns;
    SPANS_EACH_IN(part, spans, encoder->span) {
        if (span_ns(part) == 0)
            continue;
        put_count(head, part.start_ns - last_ns);
        put_count(head, encoder->span.end_ns - part.end_ns);
        last_ns = part.end_ns;
    }
}

static unsigned gap_code(Gap gap) {
    unsigned code = 0;
    while (code + 1 < ELEMENTS(GAP_CODES) && GAP_CODES[code] != gap_once_final(gap))
        code++;
    return code;
}

static Span span_of_row(const Encoder *encoder, size_t index) {
    return timeline_run_span(&encoder->store->timeline, (RowRun){encoder->run.tier, encoder->run.first + index, 1});
}

static void put_lanes(Encoder *encoder, const Lanes *lanes) {
    Buffer *head = &encoder->planes[PLANE_HEAD];
    int64_t last[6] = {0};
    put_count(head, lanes->count);
    for (size_t index = 0; index < lanes->count; index++) {
        const Lane *lane = &lanes->items[index];
        const CpuPlace *place = &lane->place;
        const int numbers[ELEMENTS(last)] = {place->cpu,  place->socket, place->die,
                                             place->core, place->node,   place->l3};
        for (size_t i = 0; i < ELEMENTS(last); i++)
            put_change(head, &last[i], numbers[i]);
        put_text(head, lane->pmu);
        put_count(head, (uint64_t)lane->sibling);
        put_count(head, lane->wanted);
        put_spans(encoder, &lane->halted);
    }
}

static inline void put_peak(Encoder *encoder, int64_t value_code, float peak) {
    int64_t coarse_value = value_code / (1 << (encoder->value_bits - encoder->peak_bits));
    put_noisy_change(encoder, PLANE_PEAKS, float_to_code(peak, encoder->peak_bits) - coarse_value);
}

static int put_cells(Encoder *encoder, const MachineCounts *counts) {
    const Tier tier = encoder->run.tier;
    const size_t width = row_width(counts->lane_count);
    int64_t *values = arena_alloc(&encoder->arena, width, sizeof(*values));
    if (!values)
        return -ENOMEM;
    int64_t seconds = 0, state = 0;
    for (size_t index = 0; index < encoder->run.count; index++) {
        const void *row = ring_row(&counts->rows[tier], encoder->run.first + index);
        for (size_t i = 0; i < width; i++) {
            Summary cell = {0};
            if (row)
                cell = tier == TIER_SAMPLES ? (Summary){((const Sample *)row)[i], 0} : ((const Summary *)row)[i];
            if (index == 0 && i > 0)
                values[i] = values[i - 1];
            values[i] = put_value(encoder, values[i], cell.mean.rate);
            if (tier != TIER_SAMPLES)
                put_peak(encoder, values[i], cell.peak);
            uint32_t coverage = (cell.mean.packed & SAMPLE_COVERAGE_MASK) / SAMPLE_COVERAGE_UNIT;
            Buffer *states = &encoder->planes[PLANE_STATES];
            put_change(states, &seconds, float_to_code((float)sample_seconds(cell.mean), SECONDS_BITS));
            put_change(states, &state, coverage << GAP_CODE_BITS | gap_code(cell.mean.packed & SAMPLE_GAP_MASK));
        }
    }
    return 0;
}

static bool is_in_block(const Encoder *encoder, const Spans *lives) {
    return spans_overlap_ns(lives, encoder->span) > 0;
}

static int put_series(Encoder *encoder) {
    Buffer *head = &encoder->planes[PLANE_HEAD];
    size_t count = 0;
    SERIES_EACH(series, encoder->store)
        count += is_in_block(encoder, &series->lives);
    put_count(head, count);
    SERIES_EACH(series, encoder->store) {
        if (!is_in_block(encoder, &series->lives))
            continue;
        put_text(head, series->key.event);
        put_text(head, series->key.metric);
        put_text(head, series->key.meaning);
        put_count(head, series->key.scope);
        put_spans(encoder, &series->lives);
        if (series->key.scope == SCOPE_CGROUP) {
            put_count(head, series->target_slot);
            encoder->has_slot[series->target_slot] = true;
            encoder->slot_count = MAX(encoder->slot_count, series->target_slot + 1);
            continue;
        }
        bool has_cells = encoder->run.tier != TIER_SAMPLES || !series_is_range(series);
        put_count(head, has_cells ? series->machine.lane_count : 0);
        if (has_cells && series->machine.lane_count > 0 && put_cells(encoder, &series->machine) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* In the order of their numbers, which is that of the charges. */
static void put_targets(Encoder *encoder) {
    const Targets *targets = &encoder->store->targets;
    Buffer *head = &encoder->planes[PLANE_HEAD];
    for (size_t number = 0; number < targets->capacity && encoder->target_count < MAX_BLOCK_TARGETS; number++)
        if (targets->by_number[number] && is_in_block(encoder, &targets->by_number[number]->lives))
            encoder->places[number] = (uint32_t)++encoder->target_count;
    put_count(head, encoder->target_count);
    for (size_t number = 0; number < targets->capacity; number++) {
        const Target *target = targets->by_number[number];
        if (!target || encoder->places[number] == 0)
            continue;
        put_count(head, target->name->kind);
        put_text(head, target->name->id);
        put_count(head, target->name->label_count);
        for (size_t i = 0; i < target->name->label_count; i++) {
            put_text(head, target->name->labels[i].name);
            put_text(head, target->name->labels[i].value);
        }
        put_spans(encoder, &target->lives);
        const Span dropped = {0, target->dropped_until_ns[encoder->run.tier]};
        put_count(head, span_ns(span_intersect(dropped, encoder->span)));
    }
}

static bool has_charge(const Encoder *encoder, const Charge *charge) {
    return encoder->places[charge->target] > 0 && encoder->has_slot[charge->slot];
}

static int put_charges(Encoder *encoder) {
    const Tier tier = encoder->run.tier;
    Buffer *states = &encoder->planes[PLANE_STATES];
    CLEANUP(free) int32_t *values = calloc(encoder->target_count * encoder->slot_count + 1, sizeof(*values));
    if (!values)
        return -ENOMEM;
    for (size_t index = 0; index < encoder->run.count; index++) {
        ChargeRow row = charges_row(&encoder->store->charges[tier], encoder->run.first + index);
        size_t count = 0, next_key = 0;
        for (size_t i = 0; i < row.count; i++)
            count += has_charge(encoder, &row.items[i]);
        put_count(&encoder->planes[PLANE_HEAD], count);
        for (size_t i = 0; i < row.count; i++) {
            const Charge *charge = &row.items[i];
            if (!has_charge(encoder, charge))
                continue;
            size_t key = (encoder->places[charge->target] - 1) * encoder->slot_count + charge->slot;
            put_count(states, key - next_key);
            next_key = key + 1;
            put_count(states, (uint64_t)charge->blind << GAP_CODE_BITS | gap_code((Gap)charge->gap));
            put_count(states, FULL_COVERAGE - charge->coverage);
            values[key] = (int32_t)put_value(encoder, values[key], charge->count);
            if (tier != TIER_SAMPLES)
                put_peak(encoder, values[key], charge->peak);
        }
    }
    return 0;
}

static int join_planes(const Encoder *encoder, Buffer *raw) {
    bool failed = false;
    for (Plane plane = 0; plane < PLANE_COUNT; plane++)
        put_count(raw, encoder->planes[plane].length);
    for (Plane plane = 0; plane < PLANE_COUNT; plane++) {
        buffer_append(raw, buffer_text(&encoder->planes[plane]), encoder->planes[plane].length);
        failed |= encoder->planes[plane].failed;
    }
    return failed || raw->failed || raw->length > MAX_BLOCK_BYTES ? -ENOMEM : 0;
}

int block_encode(const Store *store, RowRun run, Buffer *raw) {
    CLEANUP(encoder_done)
    Encoder encoder = {store,
                       run,
                       timeline_run_span(&store->timeline, run),
                       VALUE_BITS[run.tier],
                       PEAK_BITS[run.tier],
                       .target_count = 0};
    encoder.has_slot = arena_alloc(&encoder.arena, 1 << TARGET_SLOT_BITS, sizeof(bool));
    encoder.places = arena_alloc(&encoder.arena, store->targets.capacity + 1, sizeof(uint32_t));
    if (!encoder.has_slot || !encoder.places)
        return -ENOMEM;

    Buffer *head = &encoder.planes[PLANE_HEAD];
    put_count(head, (uint64_t)encoder.value_bits);
    put_count(head, (uint64_t)encoder.peak_bits);
    put_count(head, run.count);
    for (size_t index = 0; index < run.count; index++)
        put_count(head, span_ns(span_of_row(&encoder, index)));
    put_lanes(&encoder, &store->cpus);
    put_lanes(&encoder, &store->uncore);
    if (put_series(&encoder) < 0)
        return -ENOMEM;
    put_count(head, ELEMENTS(GAP_CODES));
    for (size_t code = 0; code < ELEMENTS(GAP_CODES); code++)
        put_spans(&encoder, &store->outages[GAP_CODES[code]]);
    put_targets(&encoder);
    return put_charges(&encoder) < 0 ? -ENOMEM : join_planes(&encoder, raw);
}
