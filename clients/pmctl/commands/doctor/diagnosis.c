#include "clients/pmctl/commands/doctor/diagnosis.h"

#include <stdarg.h>

static PRINTF_LIKE(2, 0) const char *keep_text(Diagnosis *diagnosis, const char *format, va_list arguments) {
    CLEANUP(free) char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0)
        text = NULL;
    const char *kept = text ? arena_strdup(diagnosis->host.arena, text) : NULL;
    diagnosis->out_of_memory |= !kept;
    return kept;
}

void diagnosis_add(Diagnosis *diagnosis, const char *check, Severity severity, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    Finding finding = {check, severity, keep_text(diagnosis, format, arguments), NULL};
    va_end(arguments);
    diagnosis->out_of_memory |= !LIST_APPEND(diagnosis->host.arena, diagnosis->findings, finding);
}

void diagnosis_fix(Diagnosis *diagnosis, const char *format, ...) {
    if (diagnosis->out_of_memory)
        return;
    va_list arguments;
    va_start(arguments, format);
    diagnosis->findings.items[diagnosis->findings.count - 1].fix = keep_text(diagnosis, format, arguments);
    va_end(arguments);
}
