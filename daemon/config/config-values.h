#pragma once

/* IniKey parsers for the configuration's values. The comment gives the field's type. */

#include "common/base/string-list.h"
#include "daemon/config/config.h"

int config_listen(const IniValue *value, void *field);           /* StringList */
int config_socket(const IniValue *value, void *field);           /* const char * */
int config_interval(const IniValue *value, void *field);         /* uint64_t */
int config_overhead(const IniValue *value, void *field);         /* double */
int config_cpus(const IniValue *value, void *field);             /* CpuSelection */
int config_names(const IniValue *value, void *field);            /* NameList */
int config_memory(const IniValue *value, void *field);           /* uint64_t */
int config_retention(const IniValue *value, void *field);        /* uint64_t */
int config_history_dir(const IniValue *value, void *field);      /* const char * */
int config_history_days(const IniValue *value, void *field);     /* uint64_t */
int config_history_disk(const IniValue *value, void *field);     /* uint64_t */
int config_secret_path(const IniValue *value, void *field);      /* const char * */
int config_aggregate(const IniValue *value, void *field);        /* Aggregate */
int config_cgroup_globs(const IniValue *value, void *field);     /* StringList */
int config_cgroup_limit(const IniValue *value, void *field);     /* uint64_t */
int config_cgroup_root(const IniValue *value, void *field);      /* const char * */
int config_attribution_mode(const IniValue *value, void *field); /* AttributionMode */
int config_process_limit(const IniValue *value, void *field);    /* uint64_t */
