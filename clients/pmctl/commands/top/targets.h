#pragma once

/* The views whose rows are services, pods or processes, and the way from a service down to its processes. */

#include "clients/pmctl/commands/top/scene.h"

/* The selected service, pod or process. NULL in a view that has none. */
const FrameColumn *selected_target(const Scene *scene);
/* Whether Enter would show the selected row's processes. */
bool can_open_target(const Scene *scene);
void open_target(Choices *choices, const Scene *scene);
void close_target(Choices *choices);

/* Limits a query of the scene's own rows to what is opened, and to --cgroup and --top. Returns 0 or -ENOMEM. */
int narrow_targets(Scene *scene, FrameQuery *query);
/* The heading of the column of names. */
const char *rows_heading(const Scene *scene);
/* Appends what keeps rows out of the view, if anything does. */
void describe_narrowing(const Scene *scene, Buffer *buffer);
