#pragma once

/* A line that the user types: a time to go to, or a filter. */

#include "clients/pmctl/commands/top/scene.h"

enum {
    KEY_ESCAPE = 0x1b
};

void prompt_open(Choices *choices, Prompt prompt);
void prompt_apply(Choices *choices, const Scene *scene, int key);
const char *prompt_question(Prompt prompt);

/* Freezes at a time as the user wrote it. */
int go_to_time(TimeView *time, const Scene *scene, const char *text, Error *error);
