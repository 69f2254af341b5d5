#pragma once

/* Attributes the machine's own counts to the cgroups and processes that ran, by the BPF program. */

#include "daemon/source/source.h"

/* `machine` is the machine's source, whose counters it reads. It must come before this one. */
int bpf_source_new(SourceContext *context, const Source *machine, Source **ret);
