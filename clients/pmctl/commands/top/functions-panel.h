#pragma once

/* Runs `pmctl hotspots` beside the screen, which stays live, and keeps what it prints. */

#include <stdbool.h>
#include <sys/types.h>

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/message.h"

#define FUNCTIONS_DURATION "3s"

/* Zero is closed. */
typedef struct FunctionsPanel {
    bool is_open;
    pid_t pid;     /* 0 once it has ended. */
    int output_fd; /* Owned while `pid` is set. */
    bool failed;
    Message title;
    Buffer text;
    int scrolled;
} FunctionsPanel;

/* `row_id` is that of a cgroup's, a pod's or a process's row, or NULL for the machine. */
int functions_panel_open(FunctionsPanel *panel, const char *socket, const char *event, const char *row_id,
                         Error *error);
/* Takes what has been printed so far, without waiting. */
void functions_panel_update(FunctionsPanel *panel);
void functions_panel_close(FunctionsPanel *panel);
