#include "daemon/query/cells.h"

#include <math.h>

/* Some of an item's inputs, which must all be measured in the same place to be of use. */
typedef struct Operands {
    const Slice *slice;
    const Inputs *inputs;
    const size_t *indices;
    size_t count;
} Operands;

/* Lanes added up. */
typedef struct Sum {
    double rates[FORMULA_MAX_INPUTS];
    size_t measured_lanes;
    double coverage;
    size_t expected_lanes;
    Gap gap;
} Sum;

static const QueryInput *input_of(const Operands *operands, size_t operand) {
    return &operands->inputs->list.items[operands->indices[operand]];
}

static const Tally *tally_of(const Operands *operands, size_t operand, size_t lane) {
    return lane_sums_tally(&operands->slice->lanes, lane, operands->indices[operand]);
}

/* The share of the slice in which a lane did no work, as it was offline or suspended. */
static double halted_share(const Operands *operands, size_t operand, size_t lane) {
    const Tally *tally = tally_of(operands, operand, lane);
    const LaneSums *sums = &operands->slice->lanes;
    double slice_seconds = span_seconds(operands->slice->span);
    if (!gap_is_halt(tally->gap))
        return MIN(sums->lanes[lane].halted_seconds / slice_seconds, MAX(1 - tally->seconds / slice_seconds, 0));
    /* With no worse reason, that is all the time that the counter lacks, and the kernel has measured it. */
    double fed_seconds = MAX(sums->inputs[operands->indices[operand]].fed_seconds, tally->seconds);
    return 1 - tally->seconds / fed_seconds;
}

/* In a sum, a halt counts as zero. Other gaps are unknown, and the rate is that of the measured part. */
static double lane_rate(const Operands *operands, size_t operand, size_t lane, bool is_alone) {
    double rate = tally_rate(tally_of(operands, operand, lane));
    if (is_alone || input_of(operands, operand)->is_gauge)
        return rate;
    return rate * (1 - halted_share(operands, operand, lane));
}

static double lane_coverage(const Operands *operands, size_t operand, size_t lane, bool is_alone) {
    const Tally *tally = tally_of(operands, operand, lane);
    if (tally->seconds <= 0)
        return 0;
    double due_seconds = span_seconds(operands->slice->span);
    if (!is_alone)
        due_seconds *= 1 - halted_share(operands, operand, lane);
    /* A lane's own time differs a little from the rows' even when nothing is missing. */
    if (tally->gap == GAP_NONE || due_seconds < tally->seconds * (1 + 1e-6))
        due_seconds = tally->seconds;
    return tally->running_seconds / due_seconds;
}

/* Takes a lane only if all operands were measured there: a ratio's parts must cover the same CPUs. */
static void add_lane(Sum *sum, const Operands *operands, size_t lane, bool is_alone) {
    double coverage = 1;
    Gap gap = GAP_NONE;
    for (size_t i = 0; i < operands->count; i++) {
        coverage = MIN(coverage, lane_coverage(operands, i, lane, is_alone));
        gap = gap_worse(gap, tally_of(operands, i, lane)->gap);
    }
    sum->gap = gap_worse(sum->gap, gap);
    if (coverage > 0 || !gap_is_halt(gap))
        sum->expected_lanes++;
    if (coverage <= 0)
        return;
    sum->coverage += coverage;
    sum->measured_lanes++;
    for (size_t i = 0; i < operands->count; i++)
        sum->rates[i] += lane_rate(operands, i, lane, is_alone);
}

static bool is_expected(const Operands *operands, size_t lane) {
    const SliceLane *summed = &operands->slice->lanes.lanes[lane];
    if (tally_of(operands, 0, lane)->seconds > 0)
        return true;
    return summed->is_expected &&
           (!lane_is_uncore(summed) || meaning_has_pmu(input_of(operands, 0)->key.meaning, summed->key.pmu));
}

static Sum sum_column(const Operands *operands, const Column *column) {
    Sum sum = {0};
    const LaneIndices *lanes = input_of(operands, 0)->key.scope == SCOPE_UNCORE ? &column->uncore : &column->cpus;
    LIST_EACH(lane, *lanes)
        if (is_expected(operands, lane))
            add_lane(&sum, operands, lane, lanes->count == 1);
    for (size_t i = 0; i < operands->count; i++) {
        if (sum.measured_lanes == 0)
            sum.rates[i] = NAN;
        else if (input_of(operands, i)->is_gauge)
            sum.rates[i] /= (double)sum.measured_lanes;
    }
    if (sum.measured_lanes > 0)
        sum.coverage /= (double)sum.expected_lanes;
    else
        sum.gap = gap_worse(sum.gap, GAP_ABSENT);
    return sum;
}

static Cell event_cell(const Operands *operands, const Column *column) {
    Sum sum = sum_column(operands, column);
    const QueryInput *input = input_of(operands, 0);
    const Tally *peaked = NULL;
    if (column->is_whole_machine)
        peaked = &operands->slice->lanes.inputs[operands->indices[0]].of_all_lanes;
    else if (column->cpus.count == 1 && input->key.scope == SCOPE_CPU)
        peaked = tally_of(operands, 0, column->cpus.items[0]);
    bool has_peak = peaked && peaked->seconds > 0 && sum.measured_lanes > 0 && !input->is_gauge;
    return (Cell){sum.rates[0], has_peak ? MAX(tally_peak(peaked), sum.rates[0]) : NAN, sum.coverage, 1,
                  .gap = sum.gap};
}

static Cell cpu_metric_cell(const Operands *operands, const Formula *formula, const Column *column) {
    Sum sum = sum_column(operands, column);
    return (Cell){formula_evaluate(formula, sum.rates), NAN, sum.coverage, 1, .gap = sum.gap};
}

/* Its inputs have different lanes, so one with a lane missing cannot be made up for in the others. */
static Cell uncore_metric_cell(const Operands *operands, const Formula *formula, const Column *column) {
    double rates[FORMULA_MAX_INPUTS];
    Cell cell = {.peak = NAN, .coverage = 1, .lifetime = 1};
    for (size_t i = 0; i < operands->count; i++) {
        Sum sum = sum_column(&(Operands){operands->slice, operands->inputs, &operands->indices[i], 1}, column);
        bool lacks_cpus = column->is_narrowed && input_of(operands, i)->key.scope == SCOPE_CPU;
        rates[i] = lacks_cpus || sum.measured_lanes < sum.expected_lanes ? NAN : sum.rates[0];
        cell.coverage = MIN(cell.coverage, sum.coverage);
        cell.gap = gap_worse(cell.gap, sum.gap);
    }
    cell.value = formula_evaluate(formula, rates);
    return cell;
}

static Cell target_cell(const Operands *operands, const Formula *formula, const SliceTarget *target) {
    Cell cell = {.value = NAN, .peak = NAN, .gap = gap_worse(GAP_ABSENT, operands->slice->hole)};
    if (!target->inputs)
        return cell;
    /* Sums of seconds are a little off. */
    const double nearly_all = 1 - 1e-9;
    double lifetime = target->lived_seconds / span_seconds(operands->slice->span);
    cell.lifetime = lifetime < nearly_all ? lifetime : 1;
    cell.gap = cell.lifetime < 1 ? GAP_ABSENT : GAP_NONE;
    cell.coverage = 1;

    double rates[FORMULA_MAX_INPUTS] = {0};
    bool is_all_noise = true;
    for (size_t i = 0; i < operands->count; i++) {
        const TargetInputSum *sum = &target->inputs[operands->indices[i]];
        is_all_noise &= sum->is_noise;
        Tally tally = charge_sum_tally(&sum->charges, sum->watched_seconds);
        double coverage = tally.running_seconds / target->lived_seconds;
        rates[i] = tally.seconds > 0 ? tally_rate(&tally) : NAN;
        cell.coverage = MIN(cell.coverage, coverage < nearly_all ? coverage : 1);
        cell.gap = gap_worse(cell.gap, tally.gap);
        if (!formula && tally.seconds > 0 && !target->is_sum)
            cell.peak = tally_peak(&tally);
    }
    cell.value = formula ? formula_evaluate(formula, rates) : rates[0];
    if (formula && is_all_noise)
        cell.value = NAN;
    if (cell.coverage <= 0)
        cell.gap = gap_worse(cell.gap, GAP_ABSENT);
    return cell;
}

/* It is kept where peaks are. */
static Range range_in(const Slice *slice, size_t input, const Column *column) {
    if (column->target) {
        const TargetInputSum *sum = &column->target->inputs[input];
        return sum->is_short ? (Range){0} : sum->range;
    }
    const LaneSums *sums = &slice->lanes;
    if (sums->inputs[input].is_short)
        return (Range){0};
    if (column->is_whole_machine)
        return sums->inputs[input].range;
    return column->cpus.count == 1 ? sums->ranges[column->cpus.items[0] * sums->input_count + input] : (Range){0};
}

static Cell value_cell(const Slice *slice, const Inputs *inputs, const QueryItem *item, const Column *column) {
    const Operands operands = {slice, inputs, item->inputs, item->input_count};
    if (item->input_count == 0 || slice->span.start_ns >= item->until_ns)
        return (Cell){.value = NAN, .peak = NAN, .lifetime = 1, .gap = GAP_ABSENT};
    if (column->target)
        return target_cell(&operands, item->formula, column->target);
    if (!item->formula)
        return event_cell(&operands, column);
    if (item->scope == SCOPE_UNCORE)
        return uncore_metric_cell(&operands, item->formula, column);
    return cpu_metric_cell(&operands, item->formula, column);
}

Cell cell_evaluate(const Slice *slice, const Inputs *inputs, const QueryItem *item, const Column *column) {
    Cell cell = value_cell(slice, inputs, item, column);
    if (item->has_range && !isnan(cell.value))
        cell.range = range_in(slice, item->range_input, column);
    /* Rounding, or a late estimate, can leave the mean just outside. */
    if (cell.range.is_known)
        range_add(&cell.range, cell.value, cell.value);
    return cell;
}
