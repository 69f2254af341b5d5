#include "common/linux/cpu-list.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    CLEANUP(free) char *text = input_as_text(data, size);
    CpuList list;
    Error error = {""};
    if (cpu_list_parse(text, &list, &error) < 0) {
        check_refusal(&error);
        return 0;
    }

    CLEANUP(buffer_done) Buffer written = {0};
    CpuList again;
    cpu_list_format(&list, &written);
    REQUIRE(cpu_list_parse(buffer_text(&written), &again, &error) == 0 && memcmp(&list, &again, sizeof(list)) == 0,
            "%s does not read back the same", buffer_text(&written));
    return 0;
}
