/* Spellings, resolved on machines that exist only as the lists of files below. */

#include "common/base/text.h"
#include "common/events/event-generic.h"
#include "common/events/event.h"
#include "common/linux/os.h"
#include "tests/unit/refusal.h"

#define PMU(name) PMU_DIRECTORY "/" name
#define ONLINE "/sys/devices/system/cpu/online", "0-1"
#define INTEL(model) ONLINE, "/proc/cpuinfo", "vendor_id : GenuineIntel\ncpu family : 6\nmodel : " #model "\n"
#define MIDR(cpu, midr) "/sys/devices/system/cpu/cpu" #cpu "/regs/identification/midr_el1", #midr
#define X86_PMU(name, type) \
    PMU(name "/type"), #type, PMU(name "/format/event"), "config:0-7", PMU(name "/format/umask"), "config:8-15"
#define ARM_PMU(name, type, cpus) \
    PMU(name "/type"), #type, PMU(name "/cpus"), cpus, PMU(name "/format/event"), "config:0-15", \
        PMU(name "/events/dtlb_walk"), "event=0x0034"

/* NOLINTBEGIN(bugprone-suspicious-missing-comma): the macros join strings. */
/* clang-format off */
static const char *const SKYLAKE[] = {
    INTEL(85), X86_PMU("cpu", 4),
    PMU("cpu/format/any"), "config:21", PMU("cpu/format/offcore_rsp"), "config1:0-63",
    PMU("cpu/events/topdown-total-slots"), "event=0x3c,umask=0x0,any=1", PMU("cpu/events/topdown-total-slots.scale"), "2",
    PMU("cpu/events/needy"), "event=0xb7,umask=?",
    PMU("software/type"), "1",
    PMU("msr/type"), "11", PMU("msr/format/event"), "config:0-63", PMU("msr/events/tsc"), "event=0x00",
    PMU("msr/events/margin"), "event=0x07", PMU("msr/events/margin.snapshot"), "1", PMU("msr/events/margin.unit"), "C",
    X86_PMU("uncore_imc_0", 20), PMU("uncore_imc_0/cpumask"), "0",
    X86_PMU("uncore_imc_1", 21), PMU("uncore_imc_1/cpumask"), "0",
    X86_PMU("uncore_imc_free_running_0", 22), PMU("uncore_imc_free_running_0/cpumask"), "0",
    X86_PMU("power", 12), PMU("power/cpumask"), "0", PMU("power/events/energy-pkg"), "event=0x02",
    PMU("power/events/energy-pkg.scale"), "2.5e-10", PMU("power/events/energy-pkg.unit"), "Joules",
    "/sys/kernel/tracing/events/sched/sched_switch/id", "316", NULL,
};
static const char *const ALDER_LAKE[] = {
    INTEL(151), X86_PMU("cpu_atom", 10), PMU("cpu_atom/cpus"), "1",
    X86_PMU("cpu_core", 4), PMU("cpu_core/cpus"), "0", PMU("cpu_core/events/slots"), "event=0x00,umask=0x4", NULL,
};
static const char *const SAPPHIRE_RAPIDS_GUEST[] = {INTEL(143), X86_PMU("cpu", 4), NULL};
static const char *const NO_PMU[] = {INTEL(143), NULL};
static const char *const NEOVERSE_N1[] = {ONLINE, MIDR(0, 0x410fd0c1), ARM_PMU("armv8_pmuv3_0", 8, "0-1"), NULL};
static const char *const BIG_LITTLE[] = {
    ONLINE, MIDR(0, 0x410fd050), MIDR(1, 0x410fd0b0), ARM_PMU("armv8_cortex_a55", 8, "0"),
    ARM_PMU("armv8_cortex_a76", 9, "1"), PMU("armv8_cortex_a76/events/itlb_walk"), "event=0x0035", NULL,
};
/* clang-format on */
/* NOLINTEND(bugprone-suspicious-missing-comma) */

/* Paths and contents in turn. */
static const char *const *files;
static Arena arena;
static Machine machine;
static Catalog catalog;

ssize_t os_read_file(const char *path, char *buffer, size_t size) {
    for (const char *const *file = files; *file; file += 2) {
        if (text_equal(*file, path)) {
            text_format(buffer, size, "%s", file[1]);
            return (ssize_t)strlen(buffer);
        }
    }
    return -ENOENT;
}

int os_list_directory(const char *path, int (*visit)(const OsEntry *entry, void *userdata), void *userdata) {
    StringList seen = {0};
    int r = -ENOENT;
    for (const char *const *file = files; *file && (r >= 0 || r == -ENOENT); file += 2) {
        const char *rest = text_after(*file, path);
        const char *name = rest && rest[0] == '/' ? arena_strndup(&arena, rest + 1, strcspn(rest + 1, "/")) : NULL;
        if (name && !string_list_contains(&seen, name) && LIST_APPEND(&arena, seen, name))
            r = visit(&(OsEntry){.name = name}, userdata);
    }
    return r;
}

/* Resolving opens no counter. These only keep the real os seam out of the program. */
int os_perf_open(UNUSED struct perf_event_attr *attr, UNUSED pid_t pid, UNUSED int cpu, UNUSED int group_fd,
                 UNUSED unsigned long flags) {
    abort();
}

ssize_t os_perf_read(UNUSED int fd, UNUSED void *buffer, UNUSED size_t size) {
    abort();
}

int os_perf_ioctl(UNUSED int fd, UNUSED unsigned long request) {
    abort();
}

void os_close(UNUSED int fd) {
    abort();
}

static void boot(const char *const *its_files) {
    files = its_files;
    assert_accepted(machine_read(&arena, &machine, &error));
    assert_accepted(catalog_load(&arena, &access_direct, NULL, &catalog, &error));
}

static int resolve(const char *spelling, Event *ret, Error *error) {
    return event_resolve(&(Resolver){&arena, &machine, &catalog, &access_direct}, spelling, ret ? ret : &(Event){0},
                         error);
}

static Event event_of(const char *spelling) {
    Event event = {0};
    assert_accepted(resolve(spelling, &event, &error));
    return event;
}

/* "PMU ENCODING" or "PMU missing" for each code, with "*SCALE" where that is not 1. */
static const char *codes_of(const char *spelling) {
    CLEANUP(buffer_done) Buffer shown = {0};
    Event event = event_of(spelling);
    LIST_EACH(code, event.codes) {
        buffer_printf(&shown, "%s%s %s", shown.length > 0 ? "; " : "", code.pmu,
                      code.missing ? "missing" : encoding_format(&code.encoding).text);
        if (!code.missing && code.scale != 1)
            buffer_printf(&shown, "*%g", code.scale);
    }
    return arena_strdup(&arena, buffer_text(&shown));
}

#define assert_codes(spelling, expected) assert_string_equal(codes_of(spelling), expected)
#define assert_missing(spelling, words) assert_non_null(strstr(event_of(spelling).codes.items[0].missing, words))

static void perfs_names_have_the_kernels_numbers(UNUSED void **state) {
    boot(SKYLAKE);
    assert_codes("cpu-cycles", "cpu type=0,config=0x0");
    assert_codes("REF-CYCLES", "cpu type=0,config=0x9");
    assert_codes("faults", "software type=1,config=0x2");
    assert_codes("LLC-loads", "cpu type=3,config=0x2");
    assert_codes("dTLB-store-misses", "cpu type=3,config=0x10103");
    assert_codes("l1d-prefetch-miss", "cpu type=3,config=0x10200");
    assert_codes("branch-misses", "cpu type=0,config=0x5");
    assert_codes("branch-load-misses", "cpu type=3,config=0x10005");
    assert_codes("r1000001a0", "cpu type=4,config=0x1000001a0");
    assert_codes("sched:sched_switch", "tracepoint type=2,config=0x13c");
}

static void every_listed_generic_name_resolves_to_itself(UNUSED void **state) {
    GenericEvent listed;
    size_t by_type[PERF_TYPE_MAX] = {0};
    boot(SKYLAKE);
    for (size_t i = 0; generic_event_at(i, &listed); i++) {
        assert_memory_equal(&event_of(listed.name).codes.items[0].encoding, &listed.encoding, sizeof(Encoding));
        by_type[listed.encoding.type]++;
    }
    assert_int_equal(by_type[PERF_TYPE_HARDWARE], 10);
    assert_int_equal(by_type[PERF_TYPE_HW_CACHE], 7 * 3 * 2);
}

static void a_modifier_leaves_out_the_other_levels_or_the_other_side(UNUSED void **state) {
    boot(SKYLAKE);
    assert_codes("l3-misses:u", "cpu type=4,config=0x20d1,exclude_kernel,exclude_hv");
    assert_codes("cycles:k", "cpu type=0,config=0x0,exclude_user,exclude_hv");
    assert_codes("cycles:u:k", "cpu type=0,config=0x0,exclude_hv");
    assert_codes("r1:G", "cpu type=4,config=0x1,exclude_host");
    assert_codes("cpu/event=1/uH", "cpu type=4,config=0x1,exclude_kernel,exclude_hv,exclude_guest");
    assert_codes("cpu/event=1/:GH", "cpu type=4,config=0x1");
}

static void terms_fill_fields_and_add_to_an_alias(UNUSED void **state) {
    boot(SKYLAKE);
    assert_codes("cpu/event=0xd1, umask=32,any/", "cpu type=4,config=0x2020d1");
    assert_codes("cpu/needy,umask=1,offcore_rsp=0x10001,config2=7/",
                 "cpu type=4,config=0x1b7,config1=0x10001,config2=0x7");
    assert_codes("cpu/topdown-total-slots,umask=1,period=100003/", "cpu type=4,config=0x20013c*2");
    assert_missing("cpu/topdown-total-slots,any=0/", "the bits of 'any' are given twice");
    assert_string_equal(event_of("cpu/event=0xd1,name=l3/u").name, "l3");
}

static void scale_unit_and_snapshot_come_from_sysfs_and_the_table(UNUSED void **state) {
    boot(SKYLAKE);
    assert_codes("topdown-total-slots", "cpu type=4,config=0x20003c*2");
    assert_codes("package-energy", "power type=12,config=0x2*2.5e-10");
    assert_string_equal(event_of("power/energy-pkg/").unit, "Joules");
    assert_true(event_of("msr/margin/").snapshot);
    assert_false(event_of("msr/tsc/").snapshot);
    assert_int_equal(event_of("msr/tsc/").kind, PMU_PER_CPU);
}

static void an_uncore_name_covers_each_instance(UNUSED void **state) {
    boot(SKYLAKE);
    assert_codes("dram-read-bytes", "uncore_imc_0 type=20,config=0x304*64; uncore_imc_1 type=21,config=0x304*64");
    assert_codes("uncore_imc_1/event=1/", "uncore_imc_1 type=21,config=0x1");
    assert_int_equal(event_of("imc/event=1/").kind, PMU_UNCORE);
}

static void a_hybrid_resolves_for_each_core_type(UNUSED void **state) {
    boot(ALDER_LAKE);
    assert_codes("dtlb-walks", "cpu_core type=4,config=0xe12; cpu_atom type=10,config=0xe08");
    assert_codes("instructions", "cpu_core type=0,config=0x400000001; cpu_atom type=0,config=0xa00000001");
    assert_codes("cpu_atom/event=1/", "cpu_core missing; cpu_atom type=10,config=0x1");
    assert_codes("slots", "cpu_core type=4,config=0x400; cpu_atom missing");
    Event retiring = event_of("topdown-retiring");
    assert_true(retiring.codes.items[0].needs_slots && !retiring.codes.items[1].needs_slots);
}

static void a_top_down_share_is_missing_without_its_register(UNUSED void **state) {
    boot(SAPPHIRE_RAPIDS_GUEST);
    assert_missing("topdown-retiring", "no top-down register");
    assert_codes("l3-misses", "cpu type=4,config=0x20d1");
}

static void a_named_arm_event_that_sysfs_does_not_list_is_missing(UNUSED void **state) {
    boot(NEOVERSE_N1);
    assert_codes("dtlb-walks", "armv8_pmuv3_0 type=4,config=0x34");
    assert_missing("l3-misses", "0x37 is not among those that the PMU armv8_pmuv3_0 implements");
    assert_codes("r37", "armv8_pmuv3_0 type=4,config=0x37");
}

static void armv8_pmuv3_names_every_arm_core_pmu(UNUSED void **state) {
    boot(NEOVERSE_N1);
    assert_codes("armv8_pmuv3/dtlb_walk/", "armv8_pmuv3_0 type=8,config=0x34");
    boot(BIG_LITTLE);
    assert_codes("dtlb-walks", "armv8_cortex_a55 type=8,config=0x34; armv8_cortex_a76 type=9,config=0x34");
    assert_codes("armv8_pmuv3/itlb_walk/", "armv8_cortex_a55 missing; armv8_cortex_a76 type=9,config=0x35");
    assert_true(event_of("dtlb-walks").fallback);
}

static void what_only_this_machine_lacks_is_missing_and_no_mistake(UNUSED void **state) {
    boot(NO_PMU);
    assert_missing("cpu/slots/", "no hardware PMU");
    assert_missing("dram-read-bytes", "no PMU 'uncore_imc'");
    assert_missing("sched:sched_switch", "tracefs is not mounted");
    boot(SKYLAKE);
    assert_missing("dram-energy", "no event or field 'energy-ram'");
    assert_missing("mrs/tsc/", "did you mean 'msr'?");
    assert_missing("armv8_pmuv3/dtlb_walk/", "armv8_pmuv3 only");
    assert_missing("msr/tcs/", "did you mean 'tsc'?");
    assert_missing("msr/margin.unit/", "no event or field");
    assert_missing("cpu/event=0x1a0/", "does not fit");
    assert_missing("cpu/event=0xcd,ldlat=3/", "no event or field 'ldlat'");
    assert_missing("kvm:kvm_exit", "no such tracepoint");
    assert_missing("slots", "on other machines");
    assert_missing("aperf", "on other machines");
    assert_missing("99:1", "no PMU of the type 99");
    assert_missing("ex_ret_instr", "an event of other CPUs");
    assert_missing("L1D_CACHE_REFILL/cmask=1/", "an event of other CPUs");
    assert_missing("frontend_retired.l2_miss", "needs the field 'frontend'");
    assert_missing("unc_cha_clockticks", "no PMU 'uncore_cha'");
    assert_int_equal(event_of("umc_cas_cmd.rd").kind, PMU_UNCORE);
    boot(NEOVERSE_N1);
    assert_missing("MEM_LOAD_RETIRED:L3_MISS", "an event of other CPUs");
    assert_missing("cpu/event=0xd1,umask=0x20/", "no event or field 'umask'");
    assert_int_equal(event_of("cpu_atom/event=1/").kind, PMU_CORE);
    assert_int_equal(event_of("msr/tsc/").kind, PMU_PER_CPU);
}

static void a_vendors_name_has_the_code_of_this_cpus_list(UNUSED void **state) {
    boot(SKYLAKE);
    assert_codes("inst_retired.any", "cpu type=4,config=0xc0");
    assert_codes("MEM_LOAD_RETIRED:L3_MISS:k", "cpu type=4,config=0x20d1,exclude_user,exclude_hv");
    assert_codes("cpu/l2_rqsts.miss,any/", "cpu type=4,config=0x203f24");
    assert_codes("offcore_response.demand_data_rd.any_response", "cpu type=4,config=0x1b7,config1=0x10001");
    assert_codes("unc_m_cas_count.rd", "uncore_imc_0 type=20,config=0x304; uncore_imc_1 type=21,config=0x304");
    assert_codes("imc_1/llc_misses.mem_read/", "uncore_imc_1 type=21,config=0x304*64");
    assert_string_equal(event_of("llc_misses.mem_read").unit, "Bytes");
    boot(ALDER_LAKE);
    assert_codes("dtlb_load_misses.walk_completed", "cpu_core type=4,config=0xe12; cpu_atom type=10,config=0xe08");
    assert_codes("mem_load_uops_retired.dram_hit", "cpu_core missing; cpu_atom type=10,config=0x80d1");
    assert_codes("10:0x3c", "cpu_core missing; cpu_atom type=10,config=0x3c");
    boot(NEOVERSE_N1);
    assert_codes("DTLB_WALK", "armv8_pmuv3_0 type=8,config=0x34");
    assert_codes("l1d_cache_rd", "armv8_pmuv3_0 type=8,config=0x40");
    assert_missing("ll_cache_miss_rd", "0x37 is not among those");
}

static void a_portable_name_is_uncore_if_any_cpus_entry_is(UNUSED void **state) {
    boot(NO_PMU);
    Resolver resolver = {&arena, &machine, &catalog, &access_direct};
    TableEvent own = {.name = "own", .spelling = "software/config=2/", .origin = "here", .scale = 1};
    Error error;
    assert_true(LIST_APPEND(&arena, catalog.events, &own));
    assert_int_equal(event_is_uncore_anywhere(&resolver, "dram-read-bytes", &error), 1);
    assert_int_equal(event_is_uncore_anywhere(&resolver, "dtlb-walks", &error), 0);
    assert_int_equal(event_is_uncore_anywhere(&resolver, "own", &error), 0);
}

static void what_does_more_than_count_is_missing(UNUSED void **state) {
    boot(NO_PMU);
    assert_missing("kprobe/retprobe=1/", "pmud only counts");
    boot(SKYLAKE);
    assert_missing("software/config=10/", "pmud only counts");
    assert_codes("software/faults/", "software type=1,config=0x2");
    assert_codes("software/config=9/", "software type=1,config=0x9");
}

static void mistakes_are_named(UNUSED void **state) {
    boot(SKYLAKE);
    assert_refused(resolve("l3-mises", NULL, &error), "did you mean 'l3-misses'?");
    assert_refused(resolve("mem_load_retired.l3_mis", NULL, &error), "did you mean 'MEM_LOAD_RETIRED.L3_MISS'?");
    assert_refused(resolve("cycels:pp", NULL, &error), "did you mean 'cycles'?");
    assert_refused(resolve("cycles:R", NULL, &error), "unknown modifier ':R'");
    assert_refused(resolve("ex_ret_instr:x", NULL, &error), "unknown modifier ':x'");
    assert_refused(resolve("LLC", NULL, &error), "it names a cache");
    assert_refused(resolve("duration_time", NULL, &error), "a clock of perf's own");
    assert_refused(resolve("cpu/event=1,freq=99/", NULL, &error), "is for sampling");
    assert_refused(resolve("cpu/event=1,cpu=0/", NULL, &error), "no CPUs of its own");
    assert_refused(resolve("absent/event=1,umask=x/", NULL, &error), "needs a number");
    assert_refused(resolve("msr/tsc,margin/", NULL, &error), "a second event");
    assert_refused(resolve("r12345678901234567", NULL, &error), "unknown event");
    assert_refused(resolve("cpu/event=d1/", NULL, &error), "needs a number");
    assert_refused(resolve("cpu/needy/", NULL, &error), "needs a value for 'umask'");
    assert_refused(resolve("cpu//", NULL, &error), "is not of the form");
    assert_refused(resolve("cpu/event=1/x", NULL, &error), "is not of the form");
    assert_refused(resolve("*/event=1/", NULL, &error), "matches both");
    assert_refused(resolve("cpu/event=1,name=\x1b/", NULL, &error), "control characters");
    assert_refused(resolve(arena_printf(&arena, "%0256d", 0), NULL, &error), "longer than 255 bytes");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(perfs_names_have_the_kernels_numbers),
        cmocka_unit_test(every_listed_generic_name_resolves_to_itself),
        cmocka_unit_test(a_modifier_leaves_out_the_other_levels_or_the_other_side),
        cmocka_unit_test(terms_fill_fields_and_add_to_an_alias),
        cmocka_unit_test(scale_unit_and_snapshot_come_from_sysfs_and_the_table),
        cmocka_unit_test(an_uncore_name_covers_each_instance),
        cmocka_unit_test(a_hybrid_resolves_for_each_core_type),
        cmocka_unit_test(a_top_down_share_is_missing_without_its_register),
        cmocka_unit_test(a_named_arm_event_that_sysfs_does_not_list_is_missing),
        cmocka_unit_test(armv8_pmuv3_names_every_arm_core_pmu),
        cmocka_unit_test(what_only_this_machine_lacks_is_missing_and_no_mistake),
        cmocka_unit_test(what_does_more_than_count_is_missing),
        cmocka_unit_test(a_vendors_name_has_the_code_of_this_cpus_list),
        cmocka_unit_test(a_portable_name_is_uncore_if_any_cpus_entry_is),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
