#include "common/linux/cpu-model.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "common/base/quantity.h"
#include "common/base/text.h"
#include "common/linux/os.h"
#include "common/linux/topology.h"

static bool set_midr(CpuModel *model, const char *text) {
    uint64_t midr;
    if (parse_u64(text, &midr) < 0 || midr > UINT32_MAX)
        return false;
    text_format(model->id, sizeof(model->id), "0x%08" PRIx64, midr);
    text_format(model->name, sizeof(model->name), "Arm MIDR %s", model->id);
    return true;
}

/* Copies the value of the first "key : value" line, or nothing. */
static void cpuinfo_field(const char *cpuinfo, const char *key, char *value, size_t size) {
    value[0] = '\0';
    for (const char *line = cpuinfo; *line; line += strcspn(line, "\n"), line += *line == '\n') {
        const char *rest = text_after(line, key);
        if (!rest || rest[strspn(rest, " \t")] != ':')
            continue;
        rest += strspn(rest, " \t:");
        text_format(value, size, "%.*s", (int)strcspn(rest, "\n"), rest);
        return;
    }
}

static unsigned long cpuinfo_number(const char *cpuinfo, const char *key) {
    char value[16];
    cpuinfo_field(cpuinfo, key, value, sizeof(value));
    return strtoul(value, NULL, 10);
}

int cpu_model_read(int cpu, CpuModel *ret) {
    char path[96], text[8192], vendor[24];
    CpuModel model = {0};
    text_format(path, sizeof(path), CPU_DIRECTORY "/cpu%d/regs/identification/midr_el1", cpu);
    ssize_t length = os_read_file(path, text, sizeof(text));
    if (length >= 0 && set_midr(&model, text)) {
        *ret = model;
        return 0;
    }
    if (length >= 0 || length == -ENOENT)
        length = os_read_file("/proc/cpuinfo", text, sizeof(text));
    if (length < 0)
        return (int)length;

    cpuinfo_field(text, "vendor_id", vendor, sizeof(vendor));
    if (vendor[0])
        text_format(model.id, sizeof(model.id), "%s-%lu-%02lX-%lX", vendor, cpuinfo_number(text, "cpu family"),
                    cpuinfo_number(text, "model"), cpuinfo_number(text, "stepping"));
    cpuinfo_field(text, "model name", model.name, sizeof(model.name));
    model.guest = strstr(text, " hypervisor") != NULL;
    *ret = model;
    return 0;
}

/* Reads "-NUMBER". */
static bool take_part(const char **cursor, int base, unsigned long *ret) {
    char *end;
    if (**cursor != '-' || !isxdigit((unsigned char)(*cursor)[1]))
        return false;
    *ret = strtoul(*cursor + 1, &end, base);
    bool found = end > *cursor + 1 && *ret <= 0xff;
    *cursor = end;
    return found;
}

int cpu_model_parse(const char *id, CpuModel *ret, Error *error) {
    CpuModel model = {0};
    if (strncasecmp(id, "0x", 2) == 0 && set_midr(&model, id)) {
        *ret = model;
        return 0;
    }

    int vendor = (int)strcspn(id, "-");
    const char *at = id + vendor;
    unsigned long family = 0, number = 0, stepping = 0;
    bool valid = vendor > 0 && vendor < 24 && take_part(&at, 10, &family) && take_part(&at, 16, &number);
    bool has_stepping = valid && *at;
    if (!valid || (has_stepping && !take_part(&at, 16, &stepping)) || *at)
        return error_set(error, EINVAL,
                         "'%s' is not a CPU model: write it as in GenuineIntel-6-8F, AuthenticAMD-25-11 or 0x410fd0c0",
                         id);
    if (has_stepping)
        text_format(model.id, sizeof(model.id), "%.*s-%lu-%02lX-%lX", vendor, id, family, number, stepping);
    else
        text_format(model.id, sizeof(model.id), "%.*s-%lu-%02lX", vendor, id, family, number);
    *ret = model;
    return 0;
}

bool cpu_model_matches(const CpuModel *model, const char *pattern) {
    CpuModel shortened = *model;
    int dashes = 0;
    for (char *at = shortened.id; *at; at++)
        if (*at == '-' && ++dashes == 3)
            *at = '\0';
    return fnmatch(pattern, model->id, FNM_CASEFOLD) == 0 || fnmatch(pattern, shortened.id, FNM_CASEFOLD) == 0;
}
