#include "clients/pmctl/cli/commands.h"
#include "clients/pmctl/text/time-parse.h"
#include "clients/pmctl/view/blind-spots.h"
#include "clients/pmctl/view/finding-text.h"
#include "common/base/text.h"

enum {
    MOST_TOLD = 5,
    INDENT = 2,
};

static const int64_t DEFAULT_RANGE_US = US_PER_HOUR;
/* The daemon looks at a row once it has settled, and at a step once it has lasted. */
static const int64_t FRESH_US = 10 * US_PER_SECOND;

typedef struct Answer {
    const Invocation *call;
    const Request *request;
    const Findings *findings;
    /* How many of them are told. Who asks about one moment is told of its routine ones too. */
    size_t count;
    BlindSpots blind_spots;
    ClockStyle clock;
} Answer;

static void put_word(Buffer *command, const char *word) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:@";
    bool needs_quotes = !word[0] || word[strspn(word, plain)];
    buffer_puts(command, needs_quotes ? " '" : " ");
    for (; *word; word++) {
        if (*word == '\'')
            buffer_puts(command, "'\\''");
        else
            buffer_append(command, word, 1);
    }
    buffer_puts(command, needs_quotes ? "'" : "");
}

/* What says where the data comes from must be said again. */
static void put_pmctl(Buffer *command, const Invocation *call) {
    buffer_puts(command, "pmctl");
    LIST_EACH(given, call->given) {
        if (text_equal(given.option->name, "socket") || text_equal(given.option->name, "file")) {
            buffer_printf(command, " --%s", given.option->name);
            put_word(command, given.value);
        }
    }
}

static void put_next_command(const Answer *answer, Buffer *command) {
    const Incident *first = answer->count > 0 ? answer->findings->list.items[0].lead : NULL;
    const Cause *culprit = first ? incident_culprit(first) : NULL;
    if (culprit && first->ongoing && first->is_rate && first->levels.after > first->levels.before &&
        !finding_hotspots(&answer->findings->list.items[0]) && !option_given(answer->call, "file")) {
        buffer_puts(command, "sudo ");
        put_pmctl(command, answer->call);
        buffer_puts(command, " hotspots -e");
        put_word(command, first->event);
        if (!cause_is_in_no_service(culprit)) {
            buffer_puts(command, " --cgroup");
            put_word(command, culprit->cgroup);
        } else if (cause_only_pid(culprit) > 0) {
            buffer_printf(command, " -p %d", cause_only_pid(culprit));
        }
        return;
    }

    const FrameQuery *query = &answer->request->query;
    put_pmctl(command, answer->call);
    if (first) {
        int64_t at_us = first->start_us + (first->kind == INCIDENT_BURST ? (first->end_us - first->start_us) / 2 : 0);
        ClockStyle clock = answer->clock;
        clock.with_milliseconds = first->kind == INCIDENT_BURST;
        buffer_puts(command, first->kind == INCIDENT_STEP ? " diff --at" : " top --at");
        put_word(command, format_clock(at_us, clock).text);
    } else if (answer->blind_spots.saw_nothing) {
        buffer_puts(command, " status");
    } else if (option_given(answer->call, "at")) {
        buffer_puts(command, " diff --at");
        put_word(command, option_text(answer->call, "at"));
    } else {
        buffer_puts(command, " top --since");
        put_word(command, format_clock(query->start_us, answer->clock).text);
    }
}

static void put_time(Buffer *text, const Incident *incident, ClockStyle clock) {
    clock.with_milliseconds = incident->end_us - incident->start_us < US_PER_SECOND;
    Quantity start = format_clock(incident->start_us, clock), length = format_incident_length(incident);
    if (incident->ongoing)
        buffer_printf(text, "Since %s, for %s so far: ", start.text, length.text);
    else if (incident->lasting)
        buffer_printf(text, "From %s on, for at least %s: ", start.text, length.text);
    else
        buffer_printf(text, "At %s, for %s: ", start.text, length.text);
}

static int print_finding(const Answer *answer, const Finding *finding, Error *error) {
    StringList sentences;
    CLEANUP(buffer_done) Buffer headline = {0};
    if (finding_tell(finding, answer->call->arena, &sentences) < 0)
        return error_no_memory(error);
    put_time(&headline, finding->lead, answer->clock);
    buffer_puts(&headline, sentences.items[0]);
    if (headline.failed)
        return error_no_memory(error);
    print_wrapped(stdout, 0, buffer_text(&headline));
    for (size_t i = 1; i < sentences.count; i++) {
        printf("%*s", INDENT, "");
        print_wrapped(stdout, INDENT, sentences.items[i]);
    }
    putchar('\n');
    return 0;
}

static void print_verdict(const Answer *answer) {
    const FrameQuery *query = &answer->request->query;
    const Findings *findings = answer->findings;
    int64_t end_us = query->end_us;
    if (findings->examined_until_us > query->start_us && findings->examined_until_us < end_us &&
        end_us - findings->examined_until_us < FRESH_US)
        end_us = findings->examined_until_us;
    const char *verdict = blind_spots_verdict(&answer->blind_spots, findings);
    print_line(stdout, "%s from %s to %s.", verdict, format_moment(query->start_us).text, format_moment(end_us).text);
}

static void print_untold(const Answer *answer) {
    const Findings *findings = answer->findings;
    size_t smaller = answer->count - MIN(answer->count, MOST_TOLD), routine = findings->list.count - answer->count;
    if (smaller > 0)
        printf("%zu smaller %s left out; --json lists all.\n", smaller, smaller == 1 ? "finding is" : "findings are");
    if (routine > 0)
        printf("%zu routine %s left out, being small or frequent here; --at tells of those at one time.\n", routine,
               routine == 1 ? "finding is" : "findings are");
}

static int print_text(const Answer *answer, const char *next, Error *error) {
    if (answer->findings->unusual_count == 0) {
        print_verdict(answer);
        if (answer->count > 0)
            putchar('\n');
    }
    for (size_t i = 0; i < MIN(answer->count, MOST_TOLD); i++) {
        int r = print_finding(answer, &answer->findings->list.items[i], error);
        if (r < 0)
            return r;
    }
    print_untold(answer);
    LIST_EACH(sentence, answer->blind_spots.sentences)
        print_wrapped(stdout, 0, sentence);
    print_line(stdout, "Next: %s", next);
    return 0;
}

static json_t *answer_json(const Answer *answer, const char *next) {
    json_t *findings = json_array(), *unseen = json_array();
    for (size_t i = 0; i < answer->count; i++)
        findings = json_push(findings, finding_json(&answer->findings->list.items[i]));
    LIST_EACH(sentence, answer->blind_spots.sentences)
        unseen = json_push(unseen, json_text(sentence));
    return json_pack("{s:s, s:s, s:o, s:I, s:o, s:o}", "since", format_rfc3339(answer->request->query.start_us).text,
                     "until", format_rfc3339(answer->request->query.end_us).text, "findings", findings,
                     "routine_left_out", (json_int_t)(answer->findings->list.count - answer->count), "unseen", unseen,
                     "next", json_text(next));
}

/* Sets the query's range. `*ret_asked_from_us` is where the user wanted it to begin. */
static int choose_range(Request *request, const Invocation *call, int64_t *ret_asked_from_us, Error *error) {
    FrameQuery *query = &request->query;
    int r = request_range(request, call, error);
    if (r < 0)
        return r;
    if (!option_given(call, "since") && !option_given(call, "at"))
        query->start_us = MAX(query->start_us, query->end_us - (request->status.file ? US_PER_DAY : DEFAULT_RANGE_US));
    *ret_asked_from_us = query->start_us;
    if (option_given(call, "since"))
        return parse_time(option_text(call, "since"), request->status.now_us, ret_asked_from_us, error);
    return 0;
}

static int answer_why(const Invocation *call, Error *error) {
    CLEANUP(request_done) Request request = REQUEST_EMPTY;
    CLEANUP(findings_done) Findings findings = {0};
    Answer answer = {.call = call, .request = &request, .findings = &findings};
    const FrameQuery *query = &request.query;
    int64_t asked_from_us = 0;
    int r = request_open_for_all(&request, call, error);
    if (r >= 0)
        r = choose_range(&request, call, &asked_from_us, error);
    if (r >= 0)
        r = findings_fetch(&findings, &request.connection, query->start_us, query->end_us, error);
    if (r >= 0)
        r = blind_spots_find(&request, &findings, asked_from_us, call->arena, &answer.blind_spots, error);
    if (r < 0)
        return r;
    int64_t at_us = 0;
    if (option_given(call, "at") && parse_time(option_text(call, "at"), request.status.now_us, &at_us, error) >= 0)
        findings_favour_moment(&findings, at_us);
    if (findings_gather(&findings, NULL, NULL) < 0)
        return error_no_memory(error);

    answer.count = option_given(call, "at") ? findings.list.count : findings.unusual_count;
    int64_t earliest_us = query->start_us;
    LIST_EACH(finding, findings.list)
        earliest_us = MIN(earliest_us, finding.lead->start_us);
    answer.clock = clock_style_for(earliest_us, query->end_us, request.status.now_us);
    CLEANUP(buffer_done) Buffer next = {0};
    put_next_command(&answer, &next);
    if (next.failed)
        return error_no_memory(error);
    if (option_given(call, "json"))
        return print_json(stdout, answer_json(&answer, buffer_text(&next)), error);
    return print_text(&answer, buffer_text(&next), error);
}

static int run_why(const Invocation *call, Error *error) {
    return retry_across_reloads(answer_why, call, error);
}

const Command command_why = {
    .name = "why",
    .summary = "Say what happened, who caused it and who suffered",
    .usage = "[--at WHEN]\n"
             "[--since WHEN] [--until WHEN]",
    .description = "Tells of the bursts and the lasting changes that the daemon has found, the\n"
                   "largest first, over the last hour unless told otherwise. It also says what the\n"
                   "daemon could not see, and which command to run next.",
    .options = (const Option[]){OPTION_AT, OPTION_SINCE, OPTION_UNTIL, OPTION_JSON, {0}},
    .reads_files = true,
    .run = run_why,
};
