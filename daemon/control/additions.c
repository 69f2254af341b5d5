#include "daemon/control/additions.h"

#include "common/base/json.h"
#include "common/linux/os.h"
#include "common/protocol/rules.h"

static const Setup *current_setup(const Service *service) {
    return sampler_status(service->sampler)->setup;
}

/* Each of the functions that take a call and return a negative errno has then failed the call. */
static int refuse(Call *call, int r, const Error *error) {
    bool is_mistake = r == -EINVAL || r == -E2BIG;
    call_fail(call, is_mistake ? "io.pmud.BadRequest" : "io.pmud.PlanFailed", "%s", error->message);
    return r;
}

static int read_texts(Call *call, Arena *arena, StringList *ret) {
    const char *list = "";
    Error error;
    if (call_string(call, "events", &list) < 0)
        return -EINVAL;
    int r = additions_split(arena, list, ret, &error);
    return r < 0 ? refuse(call, r, &error) : 0;
}

static json_t *texts_json(const StringList *texts) {
    json_t *array = json_array();
    LIST_EACH(text, *texts)
        array = json_push(array, json_text(text));
    return array;
}

static double least_coverage(const Setup *setup) {
    double least = 1;
    LIST_EACH(group, setup->whole_machine.groups)
        least = MIN(least, group->expected_coverage);
    return least;
}

static bool plan_is_awaited(const Session *session, const Service *service) {
    return service->info->replans < session->awaited;
}

/* Leaves the session as it is while another plan is being made, so that it comes back to try again. */
static void ask_for_plan(Session *session, const Service *service, const Amendments *amendments,
                         bool (*finish)(Session *, const Service *, Call *)) {
    session->coverage_before = least_coverage(current_setup(service));
    session->awaited = service->info->replans + 1;
    if (service->replan(service->userdata, amendments))
        session->finish = finish;
}

static bool finish_add(Session *session, const Service *service, Call *call) {
    CLEANUP(arena_done) Arena arena = {0};
    StringList texts;
    if (plan_is_awaited(session, service))
        return false;
    if (read_texts(call, &arena, &texts) < 0)
        return true;

    /* Later plans may have been made since ours, so the setup is what tells whether ours came about. */
    const Setup *setup = current_setup(service);
    AdditionReport report = {0};
    LIST_EACH(text, texts) {
        const Addition *addition = additions_find(&setup->amendments, text);
        if (!addition || addition->until_ns != session->addition_until_ns) {
            refuse(call, service->info->replan_failure, &service->info->replan_error);
            return true;
        }
        if (addition_report(text, &setup->catalog, &setup->whole_machine, &arena, &report) < 0)
            return true;
    }
    call->reply = json_pack("{sI so so sf sf}", "until_us",
                            (json_int_t)timeline_wall_us(&service->store->timeline, session->addition_until_ns),
                            "counted", texts_json(&report.counted), "problems", texts_json(&report.problems),
                            "coverage_before", session->coverage_before, "coverage", least_coverage(setup));
    return true;
}

static bool begin_add(Session *session, const Service *service, Call *call) {
    CLEANUP(arena_done) Arena arena = {0};
    StringList texts;
    uint64_t duration_ns = DEFAULT_ADDITION_NS;
    if (read_texts(call, &arena, &texts) < 0 || call_microseconds(call, "duration_us", &duration_ns) < 0)
        return true;
    if (duration_ns < SHORTEST_ADDITION_NS || duration_ns > LONGEST_ADDITION_NS) {
        call_fail(call, "io.pmud.BadRequest", "an addition lasts from 1s to 24h");
        return true;
    }

    Amendments amendments = current_setup(service)->amendments;
    session->addition_until_ns = os_now_ns() + duration_ns;
    LIST_EACH(text, texts) {
        Error error;
        int r = additions_put(&amendments, text, session->addition_until_ns, &error);
        if (r < 0) {
            refuse(call, r, &error);
            return true;
        }
    }
    ask_for_plan(session, service, &amendments, finish_add);
    return false;
}

static bool finish_drop(Session *session, const Service *service, Call *call) {
    CLEANUP(arena_done) Arena arena = {0};
    StringList texts;
    if (plan_is_awaited(session, service))
        return false;
    if (read_texts(call, &arena, &texts) < 0)
        return true;
    if (additions_find(&current_setup(service)->amendments, texts.items[0]))
        refuse(call, service->info->replan_failure, &service->info->replan_error);
    else
        call->reply = json_pack("{so}", "dropped", texts_json(&texts));
    return true;
}

static void refuse_unknown_addition(Call *call, const Amendments *amendments, const char *text) {
    CLEANUP(buffer_done) Buffer added = {0};
    for (size_t i = 0; i < amendments->addition_count; i++)
        buffer_printf(&added, "%s%s", i > 0 ? ", " : "the additions are ", amendments->additions[i].text);
    call_fail(call, "io.pmud.BadRequest", "'%s' was not added with 'pmctl add', or its time is up; %s", text,
              added.length > 0 ? buffer_text(&added) : "there are no additions");
}

static bool begin_drop(Session *session, const Service *service, Call *call) {
    CLEANUP(arena_done) Arena arena = {0};
    StringList texts;
    if (read_texts(call, &arena, &texts) < 0)
        return true;

    const Amendments *current = &current_setup(service)->amendments;
    Amendments amendments = *current;
    LIST_EACH(text, texts) {
        if (!additions_find(current, text)) {
            refuse_unknown_addition(call, current, text);
            return true;
        }
        additions_remove(&amendments, text);
    }
    ask_for_plan(session, service, &amendments, finish_drop);
    return false;
}

void additions_add(Session *session, const Service *service, Call *call) {
    session->finish = begin_add;
    if (begin_add(session, service, call))
        session->finish = NULL;
}

void additions_drop(Session *session, const Service *service, Call *call) {
    session->finish = begin_drop;
    if (begin_drop(session, service, call))
        session->finish = NULL;
}
