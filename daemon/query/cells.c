#include "daemon/query/cells.h"

#include <math.h>

/* An event is taken as a formula with one input. */
typedef struct Inputs {
    size_t count;
    const PlannedSeries *series[FORMULA_MAX_INPUTS];
    const Track *tracks[FORMULA_MAX_INPUTS];
    const Tally *tallies[FORMULA_MAX_INPUTS]; /* By lane. */
    double slice_seconds;
} Inputs;

/* Lanes added up. */
typedef struct Sum {
    double rates[FORMULA_MAX_INPUTS];
    size_t measured_lanes;
    double coverage;
    size_t expected_lanes;
    Gap gap;
} Sum;

static const Tally *tally_of(const Inputs *inputs, size_t input, size_t lane) {
    static const Tally absent = {.gap = GAP_ABSENT};
    return lane < inputs->tracks[input]->lane_count ? &inputs->tallies[input][lane] : &absent;
}

/* A CPU does no work while it is offline, so in a sum that time counts as zero. Other gaps are unknown, and the rate
 * is that of the measured part. */
static double lane_rate(const Inputs *inputs, size_t input, const Tally *tally, bool is_alone) {
    bool was_idle = tally->gap == GAP_OFFLINE && !is_alone && !inputs->series[input]->wanted->event.snapshot;
    return tally->count / (was_idle ? MAX(inputs->slice_seconds, tally->seconds) : tally->seconds);
}

/* Takes a lane only if inputs `first` to `end` - 1 were all measured there: a ratio's parts must cover the same CPUs.
 */
static void add_lane(Sum *sum, const Inputs *inputs, size_t first, size_t end, size_t lane, bool is_alone) {
    double coverage = 1;
    Gap gap = GAP_NONE;
    for (size_t input = first; input < end; input++) {
        const Tally *tally = tally_of(inputs, input, lane);
        bool is_whole = tally->gap == GAP_NONE || (tally->gap == GAP_OFFLINE && !is_alone);
        double seconds = is_whole ? tally->seconds : MAX(inputs->slice_seconds, tally->seconds);
        coverage = MIN(coverage, tally->seconds > 0 ? tally->running_seconds / seconds : 0);
        gap = MAX(gap, tally->gap);
    }
    sum->gap = MAX(sum->gap, gap);
    sum->expected_lanes += coverage > 0 || gap != GAP_OFFLINE;
    if (coverage <= 0)
        return;
    sum->coverage += coverage;
    sum->measured_lanes++;
    for (size_t input = first; input < end; input++)
        sum->rates[input] += lane_rate(inputs, input, tally_of(inputs, input, lane), is_alone);
}

static bool is_expected(const Sampler *sampler, const Inputs *inputs, size_t input, size_t lane) {
    const PlannedSeries *series = inputs->series[input];
    if (tally_of(inputs, input, lane)->seconds > 0)
        return true;
    if (series->wanted->scope == SCOPE_CPU)
        return sampler->sites.cpus.items[lane].wanted;
    LIST_EACH(code, series->wanted->event.codes)
        if (strcmp(code.pmu, sampler->sites.domains.items[lane].pmu) == 0)
            return true;
    return false;
}

static Sum sum_column(const Sampler *sampler, const Inputs *inputs, size_t first, size_t end, const Column *column) {
    Sum sum = {0};
    const Lanes *lanes = inputs->series[first]->wanted->scope == SCOPE_UNCORE ? &column->domains : &column->cpus;
    if (column->cgroup)
        add_lane(&sum, inputs, first, end, 0, true);
    LIST_EACH(lane, *lanes)
        if (is_expected(sampler, inputs, first, lane))
            add_lane(&sum, inputs, first, end, lane, lanes->count == 1);
    for (size_t input = first; input < end; input++) {
        if (sum.measured_lanes == 0)
            sum.rates[input] = NAN;
        else if (inputs->series[input]->wanted->event.snapshot)
            sum.rates[input] /= (double)sum.measured_lanes;
    }
    sum.coverage = sum.measured_lanes > 0 ? sum.coverage / (double)sum.expected_lanes : 0;
    sum.gap = sum.measured_lanes == 0 && sum.gap == GAP_NONE ? GAP_ABSENT : sum.gap;
    return sum;
}

static Cell event_cell(const Sampler *sampler, const Inputs *inputs, const Column *column) {
    Sum sum = sum_column(sampler, inputs, 0, 1, column);
    const WantedEvent *wanted = inputs->series[0]->wanted;
    const Tally *peaked = NULL;
    if (column->cgroup)
        peaked = inputs->tallies[0];
    else if (column->is_whole_machine)
        peaked = track_machine_tally(inputs->tracks[0]);
    else if (column->cpus.count == 1 && wanted->scope == SCOPE_CPU)
        peaked = tally_of(inputs, 0, column->cpus.items[0]);
    bool has_peak = peaked && peaked->seconds > 0 && sum.measured_lanes > 0 && !wanted->event.snapshot;
    return (Cell){sum.rates[0], has_peak ? MAX(tally_peak(peaked), sum.rates[0]) : NAN, sum.coverage, sum.gap};
}

static Cell metric_cell(const Sampler *sampler, const Inputs *inputs, const PlannedMetric *metric,
                        const Column *column) {
    if (metric->scope != SCOPE_UNCORE) {
        Sum sum = sum_column(sampler, inputs, 0, inputs->count, column);
        return (Cell){formula_evaluate(metric->formula, sum.rates), NAN, sum.coverage, sum.gap};
    }

    /* These inputs have different lanes, so one with a lane missing cannot be made up for in the others. */
    double rates[FORMULA_MAX_INPUTS];
    Cell cell = {.peak = NAN, .coverage = 1};
    for (size_t input = 0; input < inputs->count; input++) {
        Sum sum = sum_column(sampler, inputs, input, input + 1, column);
        bool is_short = column->is_narrowed && inputs->series[input]->wanted->scope == SCOPE_CPU;
        rates[input] = is_short || sum.measured_lanes < sum.expected_lanes ? NAN : sum.rates[input];
        cell.coverage = MIN(cell.coverage, sum.coverage);
        cell.gap = MAX(cell.gap, sum.gap);
    }
    cell.value = formula_evaluate(metric->formula, rates);
    return cell;
}

static size_t gather(Inputs *inputs, const Meter *meter, const Slice *slice) {
    size_t work = 0;
    for (size_t input = 0; input < inputs->count; input++) {
        inputs->tracks[input] = meter_track(meter, inputs->series[input]);
        inputs->tallies[input] = track_tally(inputs->tracks[input], slice->runs, slice->run_count);
        work += inputs->tracks[input]->lane_count * slice->row_count;
    }
    return work;
}

size_t cells_evaluate(const Sampler *sampler, const Subject *subject, const Columns *columns, const Slice *slice,
                      Cell *cells) {
    const PlannedMetric *metric = subject->metric && !subject->metric->unavailable ? subject->metric : NULL;
    Inputs inputs = {.slice_seconds = span_seconds(slice->span)};
    if (subject->event && subject->event->series)
        inputs.series[inputs.count++] = subject->event->series;
    for (; metric && inputs.count < metric->inputs.count; inputs.count++)
        inputs.series[inputs.count] = metric->series[inputs.count];

    size_t work = 0;
    for (size_t i = 0; i < columns->count; i++) {
        const Column *column = &columns->items[i];
        if (i == 0 || column->cgroup)
            work += gather(&inputs, column->cgroup ? column->cgroup->meter : sampler->machine, slice);
        cells[i] = inputs.count == 0 ? (Cell){NAN, NAN, 0, GAP_ABSENT}
                   : metric          ? metric_cell(sampler, &inputs, metric, column)
                                     : event_cell(sampler, &inputs, column);
    }
    return work;
}
