#pragma once

#include "clients/pmctl/commands/top/scene.h"

/* Applies a key, as getch() gives it, to the choices from which `scene` was built. */
void keys_apply(Choices *choices, const Scene *scene, int key);
