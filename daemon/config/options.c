#include "daemon/config/options.h"

#include <getopt.h>

#include "common/base/suggest.h"
#include "common/base/text.h"
#include "common/protocol/varlink.h"
#include "daemon/config/config.h"

enum {
    OPTION_LISTEN = 256,
    OPTION_SOCKET,
    OPTION_HISTORY_DIR,
    OPTION_SERVE_FILE,
    OPTION_INTERVAL,
    OPTION_CPUS,
    OPTION_WATCH_CONFIG,
    OPTION_CHECK,
    OPTION_PRINT_CONFIG,
    OPTION_PRINT_RULES,
};

static const struct option LONG_OPTIONS[] = {
    {"config", required_argument, NULL, 'c'},
    {"events", required_argument, NULL, 'e'},
    {"listen", required_argument, NULL, OPTION_LISTEN},
    {"socket", required_argument, NULL, OPTION_SOCKET},
    {"history-dir", required_argument, NULL, OPTION_HISTORY_DIR},
    {"serve-file", required_argument, NULL, OPTION_SERVE_FILE},
    {"interval", required_argument, NULL, OPTION_INTERVAL},
    {"cpus", required_argument, NULL, OPTION_CPUS},
    {"watch-config", no_argument, NULL, OPTION_WATCH_CONFIG},
    {"check", no_argument, NULL, OPTION_CHECK},
    {"print-config", no_argument, NULL, OPTION_PRINT_CONFIG},
    {"print-rules", no_argument, NULL, OPTION_PRINT_RULES},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {0},
};

void options_print_help(void) {
    puts("Usage: pmud [OPTION]...\n"
         "Counts CPU performance events on every CPU, and serves them to Prometheus and pmctl.\n"
         "\n"
         "  -c, --config FILE       read FILE and FILE.d/*.conf (default " DEFAULT_CONFIG_PATH ")\n"
         "  -e, --events EVENTS     count these, not the profiles: a,b or {a,b} as in perf stat; may repeat\n"
         "      --listen HOST:PORT  serve HTTP here, or none (default " DEFAULT_LISTEN "); may repeat\n"
         "      --socket PATH       serve pmctl here (default " PMUD_DEFAULT_SOCKET ")\n"
         "      --history-dir DIR   keep history on disk here, or none (default $STATE_DIRECTORY, else none)\n"
         "      --interval DUR      sample every DUR, 10ms to 60s, or auto (default)\n"
         "      --cpus LIST         count on these CPUs, as in 0-3,8 (default all)\n"
         "      --watch-config      reload when the configuration's files change\n"
         "      --check             check the configuration, print the plan and exit\n"
         "      --print-config      print the settings in force, each with its origin, and exit\n"
         "      --print-rules       print Prometheus recording rules for the derived metrics and exit\n"
         "      --serve-file FILE   answer calls about a history file on standard input, as pmctl --file has it do\n"
         "  -h, --help              print this help\n"
         "  -V, --version           print the version\n"
         "\n"
         "Flags override the file. Exit status: 0 fine, 1 failed, 2 a mistake in usage or configuration.");
}

static int refuse_option(const char *argument, Error *error) {
    if (!text_after(argument, "--"))
        return error_set(error, EINVAL, "unknown option '-%c'; see 'pmud --help'", optopt);

    char typed[64], candidate[64];
    text_format(typed, sizeof(typed), "%.*s", (int)strcspn(argument, "="), argument);
    Suggestion suggestion = {.typed = typed};
    for (const struct option *option = LONG_OPTIONS; option->name; option++) {
        text_format(candidate, sizeof(candidate), "--%s", option->name);
        suggestion_offer(&suggestion, candidate);
    }
    const char *phrase = suggestion_phrase(&suggestion);
    return error_set(error, EINVAL, "unknown option '%s'%s", argument, phrase[0] ? phrase : "; see 'pmud --help'");
}

int options_parse(Arena *arena, int argc, char *argv[], Options *ret, Error *error) {
    Options options = {0};
    for (int option; (option = getopt_long(argc, argv, "+:c:e:hV", LONG_OPTIONS, NULL)) >= 0;) {
        switch (option) {
        case 'c':
            options.config_path = optarg;
            break;
        case 'e':
        case OPTION_LISTEN: {
            StringList *list = option == 'e' ? &options.events : &options.listen;
            if (!LIST_APPEND(arena, *list, optarg))
                return error_no_memory(error);
            break;
        }
        case OPTION_SOCKET:
            options.socket = optarg;
            break;
        case OPTION_HISTORY_DIR:
            options.history_dir = optarg;
            break;
        case OPTION_SERVE_FILE:
            options.action = ACTION_SERVE_FILE;
            options.file = optarg;
            break;
        case OPTION_INTERVAL:
            options.interval = optarg;
            break;
        case OPTION_CPUS:
            options.cpus = optarg;
            break;
        case OPTION_WATCH_CONFIG:
            options.watch_config = true;
            break;
        case OPTION_CHECK:
            options.action = ACTION_CHECK;
            break;
        case OPTION_PRINT_CONFIG:
            options.action = ACTION_PRINT_CONFIG;
            break;
        case OPTION_PRINT_RULES:
            options.action = ACTION_PRINT_RULES;
            break;
        case 'h':
        case 'V':
            *ret = (Options){.action = option == 'h' ? ACTION_HELP : ACTION_VERSION};
            return 0;
        case ':':
            return error_set(error, EINVAL, "the option '%s' needs a value", argv[optind - 1]);
        default:
            return refuse_option(argv[optind - 1], error);
        }
    }
    if (optind < argc)
        return error_set(error, EINVAL, "unexpected argument '%s'; see 'pmud --help'", argv[optind]);
    *ret = options;
    return 0;
}
