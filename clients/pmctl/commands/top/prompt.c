#include "clients/pmctl/commands/top/prompt.h"

#include <assert.h>
#include <curses.h>

#include "clients/pmctl/text/time-parse.h"
#include "common/base/text.h"

const char *prompt_question(Prompt prompt) {
    static const char *const questions[] = {
        [PROMPT_TIME] = "Go to (10m, or 14:05:30): ",
        [PROMPT_CPUS] = "Only CPUs (0-3,8; empty for all): ",
        [PROMPT_SERVICES] = "Only names with: ",
    };
    assert(prompt != PROMPT_NONE);
    return questions[prompt];
}

void prompt_open(Choices *choices, Prompt prompt) {
    choices->prompt = prompt;
    choices->typed[0] = '\0';
}

int go_to_time(TimeView *time, const Scene *scene, const char *text, Error *error) {
    Horizon horizon = feed_horizon(scene->feed);
    int64_t time_us;
    int r = parse_time(text, horizon.now_us, &time_us, error);
    if (r < 0)
        return r;
    if (!time_view_go_to(time, &scene->axis, &horizon, time_us))
        return error_set(error, ENODATA, "%s is outside the history, which begins at %s", format_moment(time_us).text,
                         format_moment(horizon.oldest_us).text);
    return 0;
}

static void submit(Choices *choices, const Scene *scene) {
    if (choices->prompt == PROMPT_SERVICES)
        text_format(scene->is_opened ? choices->opened.filter : choices->services, NAME_SIZE, "%s", choices->typed);
    else if (choices->prompt == PROMPT_CPUS)
        parse_counted_cpus(&scene->feed->status, choices->typed, &choices->cpus, &choices->complaint);
    else if (choices->typed[0])
        go_to_time(&choices->time, scene, choices->typed, &choices->complaint);
}

static void erase_character(char *text) {
    size_t length = strlen(text);
    /* In UTF-8, each byte of a character but its first is 10xxxxxx. */
    while (length > 0) {
        length--;
        if ((text[length] & 0xc0) != 0x80)
            break;
    }
    text[length] = '\0';
}

void prompt_apply(Choices *choices, const Scene *scene, int key) {
    size_t length = strlen(choices->typed);
    if (key == '\n' || key == KEY_ENTER) {
        submit(choices, scene);
        choices->prompt = PROMPT_NONE;
    } else if (key == KEY_ESCAPE) {
        choices->prompt = PROMPT_NONE;
    } else if (key == KEY_BACKSPACE) {
        erase_character(choices->typed);
    } else if (key >= ' ' && key <= UINT8_MAX && length + 1 < sizeof(choices->typed)) {
        choices->typed[length] = (char)key;
        choices->typed[length + 1] = '\0';
    }
}
