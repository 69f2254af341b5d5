#pragma once

#include "clients/pmctl/command.h"

extern const Command command_reload;
extern const Command command_resume;
