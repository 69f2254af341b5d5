#include "common/linux/cpu-list.h"

#include <ctype.h>
#include <string.h>

#include "common/linux/os.h"

static bool take_number(const char **cursor, unsigned long *ret) {
    char *end;
    *cursor += strspn(*cursor, " \t");
    if (!isdigit((unsigned char)**cursor))
        return false;
    *ret = strtoul(*cursor, &end, 10);
    *cursor = end + strspn(end, " \t");
    return true;
}

/* Reads `mark` and a number when `mark` is next. Returns false only when the number is missing. */
static bool take_marked_number(const char **cursor, char mark, unsigned long *ret) {
    if (**cursor != mark)
        return true;
    (*cursor)++;
    return take_number(cursor, ret);
}

int cpu_list_parse(const char *text, CpuList *ret, Error *error) {
    static const char separators[] = ", \t";
    CpuList list = {0};
    for (const char *at = text + strspn(text, separators); *at; at += strspn(at, separators)) {
        unsigned long first = 0, stride = 1;
        bool well_formed = take_number(&at, &first);
        unsigned long last = first;
        if (!well_formed || !take_marked_number(&at, '-', &last) || !take_marked_number(&at, ':', &stride) ||
            stride == 0 || stride >= CPU_LIMIT)
            return error_set(error, EINVAL, "'%s' is not a CPU list: write it as in 0-3,8", text);
        if (last < first)
            return error_set(error, EINVAL, "the CPU range %lu-%lu runs backwards", first, last);
        if (last >= CPU_LIMIT)
            return error_set(error, ERANGE, "CPU %lu is above the highest CPU number, %d", last, CPU_LIMIT - 1);
        for (unsigned long cpu = first; cpu <= last; cpu += stride)
            cpu_list_add(&list, (int)cpu);
    }
    *ret = list;
    return 0;
}

int cpu_list_read(const char *path, CpuList *ret) {
    char text[CPU_LIMIT * 4];
    Error unused;
    ssize_t length = os_read_file(path, text, sizeof(text));
    return length < 0 ? (int)length : cpu_list_parse(text, ret, &unused);
}

void cpu_list_format(const CpuList *list, Buffer *buffer) {
    const char *separator = "";
    CPU_LIST_FOREACH(cpu, list) {
        int first = cpu;
        while (cpu_list_has(list, cpu + 1))
            cpu++;
        buffer_printf(buffer, "%s%d", separator, first);
        if (cpu > first)
            buffer_printf(buffer, "-%d", cpu);
        separator = ",";
    }
}

size_t cpu_list_count(const CpuList *list) {
    size_t count = 0;
    for (size_t i = 0; i < ELEMENTS(list->bits); i++)
        count += (size_t)__builtin_popcountll(list->bits[i]);
    return count;
}

int cpu_list_next(const CpuList *list, int cpu) {
    for (cpu++; cpu < CPU_LIMIT; cpu = (cpu / 64 + 1) * 64) {
        uint64_t rest = list->bits[cpu / 64] >> (cpu % 64);
        if (rest)
            return cpu + __builtin_ctzll(rest);
    }
    return -1;
}
