/* A block may come from anyone. Each number is checked as it is taken, and nothing is allocated that the remaining
 * bytes could not fill. After the first fault all numbers read as 0, so that loops end by themselves. */

#include "common/base/array.h"
#include "common/base/text.h"
#include "daemon/archive/block-codes.h"
#include "daemon/archive/block.h"

enum {
    MAX_SERIES = 4096,
    MAX_LABELS = 32,
    MAX_TEXT_BYTES = 64 * 1024,
    MAX_CHARGE_KEYS = 1 << 25,
};

typedef struct Bytes {
    const uint8_t *at, *end;
} Bytes;

typedef struct Decoder {
    Store *store;
    Tier tier;
    Span span;
    size_t row_count, slot_count;
    int value_bits, peak_bits;
    Bytes planes[PLANE_COUNT];
    const char *fault; /* The first. */
} Decoder;

static void refuse(Decoder *decoder, const char *fault) {
    if (!decoder->fault)
        decoder->fault = fault;
    for (Plane plane = 0; plane < PLANE_COUNT; plane++)
        decoder->planes[plane].at = decoder->planes[plane].end;
}

static size_t bytes_left(const Decoder *decoder, Plane plane) {
    return (size_t)(decoder->planes[plane].end - decoder->planes[plane].at);
}

static inline uint64_t take_count(Decoder *decoder, Plane plane, uint64_t most) {
    Bytes *bytes = &decoder->planes[plane];
    uint64_t number = 0;
    for (int shift = 0; shift < 63 && bytes->at < bytes->end; shift += 7) {
        uint8_t byte = *bytes->at++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80 && number <= most)
            return number;
        if (byte < 0x80)
            break;
    }
    refuse(decoder, "a number that is cut short or too large");
    return 0;
}

/* Adds a zigzag number to `base`. The result must fit 32 bits. */
static inline int32_t add_change(Decoder *decoder, int32_t base, uint64_t number) {
    int64_t sum = base + (number % 2 ? -(int64_t)(number / 2) - 1 : (int64_t)(number / 2));
    if (sum >= INT32_MIN && sum <= INT32_MAX)
        return (int32_t)sum;
    refuse(decoder, "a number that is out of range");
    return 0;
}

static inline int32_t take_change(Decoder *decoder, Plane plane, int32_t base) {
    return add_change(decoder, base, take_count(decoder, plane, UINT64_C(1) << 33));
}

static inline int32_t take_noisy_change(Decoder *decoder, Plane plane, int32_t base) {
    if (bytes_left(decoder, plane) == 0) {
        refuse(decoder, "too few values");
        return 0;
    }
    uint64_t number = *decoder->planes[plane].at++;
    if (number >= 0x80)
        number = (number & 0x7f) | take_count(decoder, PLANE_CARRIES, UINT64_C(1) << 26) << 7;
    return add_change(decoder, base, number);
}

/* Of things that each take a byte or more. */
static size_t take_length(Decoder *decoder, size_t most) {
    return take_count(decoder, PLANE_HEAD, MIN(most, bytes_left(decoder, PLANE_HEAD)));
}

static const char *take_text(Decoder *decoder) {
    Bytes *head = &decoder->planes[PLANE_HEAD];
    const char *text = (const char *)head->at;
    const uint8_t *end = memchr(text, '\0', MIN(bytes_left(decoder, PLANE_HEAD), MAX_TEXT_BYTES));
    if (!end || !text_is_printable(text)) {
        refuse(decoder, "a name that is not printable text");
        return "";
    }
    head->at = end + 1;
    return text;
}

static int take_spans(Decoder *decoder, Spans *spans) {
    Span rest = decoder->span;
    for (size_t count = take_length(decoder, SIZE_MAX); count > 0 && !decoder->fault; count--) {
        Span span = {rest.start_ns + take_count(decoder, PLANE_HEAD, span_ns(rest)), rest.end_ns};
        span.end_ns -= take_count(decoder, PLANE_HEAD, span_ns(span));
        if (spans_reserve(spans) < 0)
            return -ENOMEM;
        spans_add(spans, span);
        rest.start_ns = span.end_ns;
    }
    return 0;
}

static Gap gap_of(Decoder *decoder, uint64_t state) {
    size_t code = state % (1 << GAP_CODE_BITS);
    if (code < ELEMENTS(GAP_CODES))
        return GAP_CODES[code];
    refuse(decoder, "an unknown reason for a gap");
    return GAP_NONE;
}

static int take_rows(Decoder *decoder) {
    Timeline *timeline = &decoder->store->timeline;
    decoder->value_bits = (int)take_count(decoder, PLANE_HEAD, FLOAT_FRACTION_BITS);
    decoder->peak_bits = (int)take_count(decoder, PLANE_HEAD, (uint64_t)decoder->value_bits);
    decoder->row_count = take_length(decoder, MAX_BLOCK_ROWS);
    if (ring_resize(&timeline->spans[decoder->tier], decoder->row_count + 1, sizeof(Span)) < 0)
        return -ENOMEM;
    timeline->end_ns = decoder->span.start_ns;
    for (size_t row = 0; row < decoder->row_count; row++) {
        uint64_t length_ns = take_count(decoder, PLANE_HEAD, decoder->span.end_ns - timeline->end_ns);
        *(Span *)ring_push(&timeline->spans[decoder->tier]) = (Span){timeline->end_ns, timeline->end_ns + length_ns};
        timeline->end_ns += length_ns;
    }
    if (decoder->row_count == 0 || timeline->end_ns != decoder->span.end_ns)
        refuse(decoder, "rows that do not fill its time");
    return 0;
}

static int take_lanes(Decoder *decoder, Scope scope, Lanes *lanes) {
    size_t count = take_length(decoder, CPU_LIMIT);
    if (!ARRAY_GROW(lanes->items, 0, count))
        return -ENOMEM;
    lanes->count = count;
    CpuPlace place = {0};
    for (size_t i = 0; i < count; i++) {
        int *numbers[] = {&place.cpu, &place.socket, &place.die, &place.core, &place.node, &place.l3};
        for (size_t k = 0; k < ELEMENTS(numbers); k++)
            *numbers[k] = take_change(decoder, PLANE_HEAD, *numbers[k]);
        Lane *lane = &lanes->items[i];
        lane->place = place;
        bool fits = text_format(lane->pmu, sizeof(lane->pmu), "%s", take_text(decoder));
        lane->sibling = (int)take_count(decoder, PLANE_HEAD, CPU_LIMIT);
        lane->wanted = take_count(decoder, PLANE_HEAD, 1);
        if (scope == SCOPE_CPU ? place.cpu < 0 || place.cpu >= CPU_LIMIT : !fits || !lane->pmu[0])
            refuse(decoder, "an impossible CPU or PMU");
        if (take_spans(decoder, &lane->halted) < 0)
            return -ENOMEM;
    }
    return 0;
}

static inline float take_peak(Decoder *decoder, int32_t value_code) {
    int32_t coarse_value = value_code / (1 << (decoder->value_bits - decoder->peak_bits));
    return code_to_float(take_noisy_change(decoder, PLANE_PEAKS, coarse_value), decoder->peak_bits);
}

/* A Sample's `packed`. */
static uint32_t pack_state(Decoder *decoder, int32_t seconds_code, int32_t state) {
    float seconds = code_to_float(seconds_code, SECONDS_BITS);
    int coverage = state / (1 << GAP_CODE_BITS);
    if (!(seconds >= 0 && seconds < 1e10F) || state < 0 || coverage > FULL_COVERAGE) {
        refuse(decoder, "an impossible coverage");
        return 0;
    }
    uint32_t packed_seconds = sample_make(0, seconds, 1, GAP_NONE).packed & SAMPLE_SECONDS_MASK;
    return packed_seconds | (uint32_t)coverage * SAMPLE_COVERAGE_UNIT | gap_of(decoder, (uint64_t)state);
}

static int take_cells(Decoder *decoder, size_t lane_count, MachineCounts *counts) {
    const Tier tier = decoder->tier;
    const size_t width = row_width(lane_count);
    if (width * decoder->row_count > bytes_left(decoder, PLANE_VALUES)) {
        refuse(decoder, "too few values");
        return 0;
    }
    CLEANUP(free) int32_t *values = calloc(width, sizeof(*values));
    if (!values || ring_resize(&counts->rows[tier], decoder->row_count, width * tier_cell_size(tier)) < 0)
        return -ENOMEM;
    counts->lane_count = lane_count;
    int32_t seconds = 0, state = 0;
    uint32_t packed = 0;
    for (size_t index = 0; index < decoder->row_count; index++) {
        void *row = ring_push(&counts->rows[tier]);
        for (size_t i = 0; i < width; i++) {
            values[i] = take_noisy_change(decoder, PLANE_VALUES, index == 0 && i > 0 ? values[i - 1] : values[i]);
            int32_t own_seconds = take_change(decoder, PLANE_STATES, seconds);
            int32_t own_state = take_change(decoder, PLANE_STATES, state);
            if (own_seconds != seconds || own_state != state)
                packed = pack_state(decoder, own_seconds, own_state);
            seconds = own_seconds;
            state = own_state;
            const Sample sample = {code_to_float(values[i], decoder->value_bits), packed};
            if (tier == TIER_SAMPLES)
                ((Sample *)row)[i] = sample;
            else
                ((Summary *)row)[i] = (Summary){sample, take_peak(decoder, values[i])};
        }
    }
    return 0;
}

static int take_one_series(Decoder *decoder) {
    Store *store = decoder->store;
    SeriesKey key = {.event = take_text(decoder)};
    key.metric = take_text(decoder);
    key.meaning = take_text(decoder);
    key.scope = (Scope)take_count(decoder, PLANE_HEAD, SCOPE_CGROUP);
    if (series_new(&key, &store->series[store->series_count]) < 0)
        return -ENOMEM;
    Series *series = store->series[store->series_count++];
    if (take_spans(decoder, &series->lives) < 0)
        return -ENOMEM;
    if (key.scope == SCOPE_CGROUP) {
        series->target_slot = take_count(decoder, PLANE_HEAD, (1 << TARGET_SLOT_BITS) - 1);
        decoder->slot_count = MAX(decoder->slot_count, series->target_slot + 1);
        return 0;
    }
    size_t lane_count = take_count(decoder, PLANE_HEAD, store_lanes(store, key.scope)->count);
    return lane_count > 0 ? take_cells(decoder, lane_count, &series->machine) : 0;
}

static int take_series(Decoder *decoder) {
    size_t count = take_length(decoder, MAX_SERIES);
    int r = ARRAY_GROW(decoder->store->series, 0, count) ? 0 : -ENOMEM;
    for (size_t i = 0; r >= 0 && i < count && !decoder->fault; i++)
        r = take_one_series(decoder);
    return r;
}

static int take_outages(Decoder *decoder) {
    size_t count = take_length(decoder, ELEMENTS(GAP_CODES));
    for (size_t code = 0; code < count; code++)
        if (take_spans(decoder, &decoder->store->outages[GAP_CODES[code]]) < 0)
            return -ENOMEM;
    return 0;
}

/* Labels become fields of a Column, beside these. */
static bool is_label_name(const char *name) {
    return !text_equal(name, "id") && !text_equal(name, "parent") && !text_equal(name, "cpus");
}

static int take_target(Decoder *decoder, size_t index) {
    TargetKind kind = (TargetKind)take_count(decoder, PLANE_HEAD, TARGET_KIND_PROCESS);
    const char *id = take_text(decoder);
    TargetLabel labels[MAX_LABELS];
    size_t label_count = take_length(decoder, MAX_LABELS);
    for (size_t i = 0; i < label_count; i++) {
        labels[i].name = take_text(decoder);
        labels[i].value = take_text(decoder);
        if (!is_label_name(labels[i].name))
            refuse(decoder, "an impossible label");
    }
    CLEANUP(target_name_unref) TargetName *name = target_name_new(kind, id, labels, label_count);
    Target *target;
    if (!name || targets_get(&decoder->store->targets, name, &target) < 0)
        return -ENOMEM;
    if (target->number != index)
        refuse(decoder, "a cgroup or process twice");
    int r = take_spans(decoder, &target->lives);
    target->dropped_until_ns[decoder->tier] =
        decoder->span.start_ns + take_count(decoder, PLANE_HEAD, span_ns(decoder->span));
    return r;
}

static Charge take_charge(Decoder *decoder, size_t key, int32_t *value) {
    uint64_t state = take_count(decoder, PLANE_STATES, ((FULL_BLINDNESS + 1) << GAP_CODE_BITS) - 1);
    Charge charge = {.target = key / decoder->slot_count % (1 << TARGET_NUMBER_BITS),
                     .slot = key % decoder->slot_count % (1 << TARGET_SLOT_BITS),
                     .blind = (uint16_t)(state >> GAP_CODE_BITS),
                     .gap = gap_of(decoder, state) & SAMPLE_GAP_MASK};
    charge.coverage = (uint8_t)(FULL_COVERAGE - take_count(decoder, PLANE_STATES, FULL_COVERAGE));
    *value = take_noisy_change(decoder, PLANE_VALUES, *value);
    charge.count = code_to_float(*value, decoder->value_bits);
    if (decoder->tier != TIER_SAMPLES)
        charge.peak = take_peak(decoder, *value);
    return charge;
}

static int take_charges(Decoder *decoder) {
    Charges *charges = &decoder->store->charges[decoder->tier];
    size_t key_count = decoder->store->targets.count * decoder->slot_count;
    if (key_count > MAX_CHARGE_KEYS)
        refuse(decoder, "too many cgroups and events");
    if (decoder->fault)
        return 0;
    CLEANUP(free) int32_t *values = calloc(key_count + 1, sizeof(*values));
    if (!values || ring_resize(&charges->starts, decoder->row_count + 1, sizeof(uint32_t)) < 0 ||
        charges_set_capacity(charges, bytes_left(decoder, PLANE_STATES) / 3) < 0)
        return -ENOMEM;
    for (size_t row = 0; row < decoder->row_count; row++) {
        charges_begin_row(charges, row);
        size_t key = 0, count = take_count(decoder, PLANE_HEAD, charges->capacity - charges->count);
        for (size_t i = 0; i < count && !decoder->fault; i++, key++) {
            key += take_count(decoder, PLANE_STATES, key_count);
            if (key < key_count)
                charges_append(charges, take_charge(decoder, key, &values[key]));
            else
                refuse(decoder, "work of no cgroup or process");
        }
    }
    return 0;
}

static int take_targets(Decoder *decoder) {
    int r = take_outages(decoder);
    size_t count = take_length(decoder, MAX_BLOCK_TARGETS);
    for (size_t i = 0; r >= 0 && i < count && !decoder->fault; i++)
        r = take_target(decoder, i);
    decoder->store->targets.count_slots = decoder->slot_count;
    return r < 0 ? r : take_charges(decoder);
}

static void split_planes(Decoder *decoder, const uint8_t *raw, size_t size) {
    size_t sizes[PLANE_COUNT], all = 0;
    for (Plane plane = 0; plane < PLANE_COUNT; plane++)
        decoder->planes[plane] = (Bytes){raw, raw + size};
    for (Plane plane = 0; plane < PLANE_COUNT; plane++) {
        sizes[plane] = take_count(decoder, PLANE_HEAD, size);
        all += sizes[plane];
    }
    if (all != bytes_left(decoder, PLANE_HEAD))
        refuse(decoder, "parts that do not add up");
    const uint8_t *at = decoder->planes[PLANE_HEAD].at;
    for (Plane plane = 0; !decoder->fault && plane < PLANE_COUNT; at += sizes[plane++])
        decoder->planes[plane] = (Bytes){at, at + sizes[plane]};
}

int block_decode(const void *raw, size_t size, Tier tier, Span span, bool with_targets, Store *excerpt, Error *error) {
    Decoder decoder = {.store = excerpt, .tier = tier, .span = span};
    split_planes(&decoder, raw, size);
    int r = take_rows(&decoder);
    if (r >= 0)
        r = take_lanes(&decoder, SCOPE_CPU, &excerpt->cpus);
    if (r >= 0)
        r = take_lanes(&decoder, SCOPE_UNCORE, &excerpt->uncore);
    if (r >= 0)
        r = take_series(&decoder);
    if (r >= 0 && with_targets)
        r = take_targets(&decoder);
    if (r < 0)
        return error_no_memory(error);
    return decoder.fault ? error_set(error, EBADMSG, "it is damaged: a block has %s", decoder.fault) : 0;
}
