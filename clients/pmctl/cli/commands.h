#pragma once

#include "clients/pmctl/cli/command.h"

extern const Command command_top;
extern const Command command_status;
extern const Command command_stat;
extern const Command command_history;
extern const Command command_why;
extern const Command command_diff;
extern const Command command_report;
extern const Command command_save;
extern const Command command_hotspots;
extern const Command command_add;
extern const Command command_drop;
extern const Command command_pause;
extern const Command command_reload;
extern const Command command_resume;
extern const Command command_list;
extern const Command command_explain;
extern const Command command_import_events;
extern const Command command_doctor;
extern const Command command_selftest;
