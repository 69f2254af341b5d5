/* Each turn of top's loop goes one way:
 *
 *   keys -> Choices -> Scene -> the screen
 *                       | ^
 *                 aims  v |  cells
 *                     LiveFeed <- the daemon
 *
 * Choices holds what the user chose. A Scene is built anew from that and the feed for each drawing, and points into the
 * feed's status and windows: so after every call that updates the feed, the scene must be built again. */

#include "clients/pmctl/cli/commands.h"
#include "clients/pmctl/commands/top/draw.h"
#include "clients/pmctl/commands/top/keys.h"
#include "clients/pmctl/commands/top/prompt.h"
#include "clients/pmctl/commands/top/terminal.h"
#include "clients/pmctl/text/time-parse.h"
#include "clients/pmctl/view/request.h"
#include "common/base/text.h"
#include "common/linux/os.h"

/* A little under the quarter hour that is kept by the second, so that 80 columns take 20 s each. */
static const int64_t OPENING_SPAN_US = 14 * US_PER_MINUTE;
static const int64_t TICK_SLACK_US = 20 * US_PER_MS;
static const uint64_t FUNCTIONS_POLL_NS = 200 * NS_PER_MS;
static const char *const VIEW_NAMES[] = {"cpus", "heatmap", "services", "findings", "machine", NULL};

typedef struct Top {
    Choices choices;
    LiveFeed feed;
    Scene scene;
    Terminal terminal;
    uint64_t next_status_ns;
} Top;

static void top_done_cleanup(Top *top) {
    terminal_close(&top->terminal);
    functions_panel_close(&top->choices.functions);
    scene_done(&top->scene);
    feed_done(&top->feed);
}

static int build_scene(Top *top) {
    int width, height;
    terminal_size(&width, &height);
    return scene_build(&top->scene, &top->choices, &top->feed, width, height);
}

/* The next status is due just after the daemon has sampled the next refresh period, and within a second. */
static void schedule_status(Top *top) {
    const DaemonStatus *status = &top->feed.status;
    int64_t period_us = MIN(top->choices.time.refresh_us, US_PER_SECOND), wait_us = period_us;
    if (!top->feed.lost)
        wait_us -= (status->now_us - status->interval_us) % period_us;
    top->next_status_ns = os_now_ns() + (uint64_t)(wait_us + TICK_SLACK_US) * NS_PER_US;
}

static int update_screen(Top *top) {
    LiveFeed *feed = &top->feed;
    functions_panel_update(&top->choices.functions);
    int r = build_scene(top);
    /* What follows can take long, and the last key's effect should not wait for it. */
    bool searches = feed->bursts.query.series.count > 0 && feed->bursts.done_at_us == 0;
    if (r >= 0 && (feed->lost || feed->slow || searches))
        draw_screen(&top->scene);
    if (r >= 0 && (feed->slow || os_now_ns() >= top->next_status_ns)) {
        r = feed_update_status(feed);
        schedule_status(top);
        if (r >= 0)
            r = build_scene(top);
    }
    if (r >= 0)
        r = feed_fill(feed);
    if (r >= 0)
        r = build_scene(top);
    if (r >= 0)
        draw_screen(&top->scene);
    return r;
}

static int take_keys(Top *top) {
    uint64_t now_ns = os_now_ns(), wait_ns = top->next_status_ns > now_ns ? top->next_status_ns - now_ns : 0;
    if (top->choices.functions.pid != 0)
        wait_ns = MIN(wait_ns, FUNCTIONS_POLL_NS);
    int key = terminal_read_key(&top->terminal, (int)((wait_ns + NS_PER_MS - 1) / NS_PER_MS));
    if (key == NO_KEY)
        return 0;
    /* A held key is applied as fast as it repeats, and the daemon is asked once. */
    int r;
    do {
        keys_apply(&top->choices, &top->scene, key);
        r = build_scene(top);
        top->choices.help_scrolled = MIN(top->choices.help_scrolled, help_overflow(&top->scene));
    } while (r >= 0 && terminal_take_repeat(&top->terminal, key));
    return r;
}

static int run_screens(Top *top, Error *error) {
    int ending = 0;
    while (!top->choices.quitting && ending == 0) {
        if (update_screen(top) < 0 || take_keys(top) < 0)
            return error_no_memory(error);
        ending = terminal_ending_signal(&top->terminal);
    }
    /* Ctrl-C is a way to quit, as in top and htop. */
    return ending == 0 || ending == SIGINT ? 0 : 128 + ending;
}

static int read_choices(Choices *choices, const Invocation *call, Error *error) {
    uint64_t refresh_ns = NS_PER_SECOND;
    int view = VIEW_CPUS, by = ROLLUP_CPU;
    int r = option_duration(call, "interval", &refresh_ns, error);
    if (r >= 0 && (refresh_ns < 100 * NS_PER_MS || refresh_ns > NS_PER_MINUTE))
        return usage_error(error, "--interval must be from 100ms to 1m");
    if (r >= 0)
        r = option_choice(call, "by", ROLLUP_NAMES, &by, error);
    FrameQuery rows = {0};
    if (r >= 0)
        r = read_row_options(call, &rows, error);
    bool picks_rows = rows.cgroup || rows.top > 0;
    if (picks_rows && !option_given(call, "by"))
        by = ROLLUP_CGROUP;
    if (rollup_is_attributed((Rollup)by))
        view = VIEW_SERVICES;
    else if (by == ROLLUP_MACHINE)
        view = VIEW_MACHINE;
    /* The view's earlier name. */
    if (text_equal(option_text(call, "view") ?: "", "bursts"))
        view = VIEW_BURSTS;
    else if (r >= 0)
        r = option_choice(call, "view", VIEW_NAMES, &view, error);
    *choices = (Choices){
        .view = (View)view,
        .table_by = by <= ROLLUP_NODE ? (Rollup)by : ROLLUP_CPU,
        .heatmap_by = by != ROLLUP_MACHINE ? (Rollup)by : ROLLUP_CPU,
        .services_by = rollup_is_attributed((Rollup)by) ? (Rollup)by : ROLLUP_CGROUP,
        .cgroup = rows.cgroup,
        .top = rows.top,
        .events = option_text(call, "events"),
        .peaks = true,
        .time = {.refresh_us = (int64_t)(refresh_ns / NS_PER_US), .span_us = OPENING_SPAN_US},
    };
    return r;
}

static int check_choices(Choices *choices, const DaemonStatus *status, const Invocation *call, Error *error) {
    const char *cpus = option_text(call, "cpus"), *since = option_text(call, "since"),
               *sort = option_text(call, "sort");
    if (cpus && parse_counted_cpus(status, cpus, &choices->cpus, error) < 0)
        return error_context(error, ERROR_USAGE, "--cpus");
    int64_t start_us = status->now_us - choices->time.span_us;
    if (since && parse_time(since, status->now_us, &start_us, error) < 0)
        return error_context(error, ERROR_USAGE, "--since");
    if (start_us >= status->now_us)
        return usage_error(error, "--since (%s) is not before now", format_moment(start_us).text);
    choices->time.span_us = status->now_us - start_us;
    SeriesList sorted = {0};
    int r = sort ? select_or_refuse(status, ROLLUP_ANY, sort, call->arena, &sorted, error) : 0;
    if (sorted.count > 0)
        text_format(choices->series, sizeof(choices->series), "%s", sorted.items[0].name);
    return r < 0 ? r : check_event_names(status, call, error);
}

static int open_at(Top *top, const char *time, Error *error) {
    if (build_scene(top) < 0)
        return error_no_memory(error);
    int r = go_to_time(&top->choices.time, &top->scene, time, error);
    return r < 0 ? error_context(error, r == -EINVAL ? -ERROR_USAGE : r, "--at") : 0;
}

static int run_top(const Invocation *call, Error *error) {
    CLEANUP(top_done)
    Top top = {.feed = {.path = call->socket, .connection = CONNECTION_CLOSED}, .terminal = TERMINAL_CLOSED};
    int r = read_choices(&top.choices, call, error);
    if (r >= 0 && (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)))
        return error_set(error, ENOTTY, "top needs a terminal: use 'ssh -t', or 'pmctl stat' for plain lines");
    if (r >= 0)
        r = daemon_status_fetch(&top.feed.status, &top.feed.connection, call->socket, error);
    if (r >= 0)
        r = check_choices(&top.choices, &top.feed.status, call, error);
    if (r >= 0)
        r = terminal_open(&top.terminal, error);
    if (r >= 0 && option_given(call, "at"))
        r = open_at(&top, option_text(call, "at"), error);
    if (r < 0)
        return r;
    paint_setup(option_given(call, "ascii"));
    top.feed.notices_changed_us = top.feed.status.now_us;
    top.feed.cancel_fd = top.terminal.wake_fd;
    schedule_status(&top);
    return run_screens(&top, error);
}

const Command command_top = {
    .name = "top",
    .summary = "Watch the counters full-screen, and scroll back in time",
    .usage = "[--view VIEW] [--at WHEN] [-e LIST] [--by WHAT]",
    .description = "Shows the machine's last quarter of an hour, above a table of CPUs, a heatmap,\n"
                   "a ranking of services, pods or processes, or the findings. The arrow keys\n"
                   "move through time. Press ? for all keys. NO_COLOR turns colour off.",
    .options =
        (const Option[]){
            {.name = "view", .argument = "VIEW", .help = "cpus, heatmap, services, findings or machine"},
            {.name = "at", .argument = "WHEN", .help = "open frozen 10m ago, or at 14:05"},
            {.name = "since", .argument = "WHEN", .help = "make the charts reach back that far"},
            {.name = "interval", .letter = 'I', .argument = "DUR", .help = "time between live numbers (1s)"},
            OPTION_EVENTS,
            OPTION_BY,
            OPTION_CPUS,
            OPTION_CGROUP,
            OPTION_TOP,
            OPTION_SORT,
            {.name = "ascii", .help = "draw with ASCII only"},
            {0},
        },
    .reads_files = true,
    .run = run_top,
};
