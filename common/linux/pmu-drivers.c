#include "common/linux/pmu-drivers.h"

#include "common/base/text.h"
#include "common/linux/machine.h"
#include "common/linux/os.h"

typedef struct PmuModule {
    const char *models;
    const char *pmu_prefix;
    const char *hint;
} PmuModule;

/* amd-uncore has no device table, so where it is a module, nothing loads it. udev loads the others, but takes its
 * time. */
static const PmuModule MODULES[] = {
    {"AuthenticAMD-*", "amd_umc", "try 'modprobe amd-uncore', which has it from Zen 4 and Linux 6.7 on"},
    {"AuthenticAMD-*", "amd_l3", "try 'modprobe amd-uncore'"},
    {"AuthenticAMD-*", "amd_df", "try 'modprobe amd-uncore'"},
    {"AuthenticAMD-*", "power", "try 'modprobe rapl'"},
    {"GenuineIntel-*", "power", "try 'modprobe rapl'"},
    {"GenuineIntel-*", "uncore_", "try 'modprobe intel-uncore'"},
    {"GenuineIntel-*", "cstate_", "try 'modprobe intel-cstate'"},
};

const char *pmu_module_hint(const CpuModel *model, const char *pmu) {
    /* A hypervisor hides the hardware of all these. */
    if (model->guest)
        return NULL;
    for (size_t i = 0; i < ELEMENTS(MODULES); i++)
        if (text_after(pmu, MODULES[i].pmu_prefix) && cpu_model_matches(model, MODULES[i].models))
            return MODULES[i].hint;
    return NULL;
}

int kvm_has_mediated_pmu(void) {
    static const char *const paths[] = {"/sys/module/kvm_intel/parameters/enable_mediated_pmu",
                                        "/sys/module/kvm_amd/parameters/enable_mediated_pmu"};
    for (size_t i = 0; i < ELEMENTS(paths); i++) {
        char text[8];
        ssize_t length = os_read_file(paths[i], text, sizeof(text));
        if (length >= 0 && text_equal(text, "Y"))
            return 1;
        if (length < 0 && length != -ENOENT && length != -EACCES)
            return (int)length;
    }
    return 0;
}

/* Adds the name's FNV-1a hash: a sum does not depend on the order of the listing. */
static int add_name(const OsEntry *entry, void *sum) {
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (const char *at = entry->name; *at; at++)
        hash = (hash ^ (unsigned char)*at) * UINT64_C(0x100000001b3);
    *(uint64_t *)sum += hash;
    return 0;
}

int pmu_drivers_fingerprint(uint64_t *ret) {
    int is_mediated = kvm_has_mediated_pmu();
    if (is_mediated < 0)
        return is_mediated;
    uint64_t sum = (uint64_t)is_mediated;
    int r = os_list_directory(PMU_DIRECTORY, add_name, &sum);
    if (r < 0 && r != -ENOENT)
        return r;
    *ret = sum;
    return 0;
}
