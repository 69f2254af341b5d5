#include <errno.h>

#include "common/base/text.h"
#include "common/cgroup/names.h"
#include "tests/unit/refusal.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define TASK "34dc0b5e626f2c5c4c5170e34b10e765"
#define UID "0f1e2d3c-4b5a-6978-8796-a5b4c3d2e1f0"
#define POD_SLICE "kubepods-burstable-pod0f1e2d3c_4b5a_6978_8796_a5b4c3d2e1f0.slice"
#define IN_POD "/kubepods.slice/kubepods-burstable.slice/" POD_SLICE

static Arena arena;

static CgroupNames names_of(const char *path) {
    CgroupNames names;
    assert_int_equal(cgroup_names_make(&arena, path, &names), 0);
    return names;
}

static void each_runtimes_containers_are_known(UNUSED void **state) {
    static const char *const paths[] = {
        "/system.slice/docker-" ID ".scope",
        "/docker/" ID,
        "/default/" ID,
        "/system.slice/nerdctl-" ID ".scope",
        IN_POD "/cri-containerd-" ID ".scope",
        "/system.slice/containerd.service/" POD_SLICE ":cri-containerd:" ID,
        "/kubepods/burstable/pod" UID "/" ID,
        IN_POD "/crio-" ID ".scope",
        "/kubepods/pod" UID "/crio-" ID,
        "/machine.slice/libpod-" ID ".scope",
        "/libpod_parent/libpod-" ID,
        "/system.slice/web.service/libpod-payload-" ID,
        "/ecs/" TASK "/" ID,
        "/ecstasks.slice/ecstasks-" TASK ".slice/docker-" ID ".scope",
    };
    for (size_t i = 0; i < ELEMENTS(paths); i++) {
        CgroupNames names = names_of(paths[i]);
        assert_int_equal(names.kind, CGROUP_CONTAINER);
        assert_string_equal(names.container, ID);
        assert_string_equal(names.title, "container 0123456789ab");
        assert_string_equal(names.pod, strstr(paths[i], "kubepods") ? UID : "");
    }
    CgroupNames fargate = names_of("/ecs/" TASK "/" TASK "-1234567890");
    assert_string_equal(fargate.container, TASK "-1234567890");
    assert_string_equal(fargate.title, "container 34dc0b5e626f-1234567890");
}

static void what_only_mentions_a_container_is_none(UNUSED void **state) {
    static const char *const paths[] = {
        "/machine.slice/libpod-conmon-" ID ".scope",
        IN_POD "/crio-conmon-" ID ".scope",
        "/kubepods/pod" UID "/crio-conmon-" ID,
        "/machine.slice/machine-libpod_pod_" ID ".slice",
        "/libpod_parent/" ID,
        "/system.slice/var-lib-docker-containers-" ID "-shm.mount",
        "/system.slice/" ID "-5f3a.service",
        "/ecs/" TASK,
    };
    for (size_t i = 0; i < ELEMENTS(paths); i++) {
        assert_int_not_equal(names_of(paths[i]).kind, CGROUP_CONTAINER);
        assert_string_equal(names_of(paths[i]).container, "");
    }
}

static void a_cgroup_inside_has_the_names_but_not_the_title(UNUSED void **state) {
    CgroupNames names = names_of("/machine.slice/libpod-" ID ".scope/container");
    assert_string_equal(names.container, ID);
    assert_string_equal(names.title, names.path);
    assert_int_equal(names.kind, CGROUP_PLAIN);
}

static void guests_go_by_their_names(UNUSED void **state) {
    assert_string_equal(names_of("/machine.slice/machine-qemu\\x2d12\\x2dweb\\x2d1.scope").title, "web-1");
    assert_string_equal(names_of("/machine.slice/machine-qemu\\x2dold.scope").title, "old");
    assert_string_equal(names_of("/machine/qemu-3-db-2.libvirt-qemu").title, "db-2");
    assert_string_equal(names_of("/qemu.slice/104.scope").title, "104");
    assert_string_equal(names_of("/machine.slice/machine-qemu\\x2d1\\x2dweb.scope/libvirt/vcpu0").guest, "web");
    assert_int_equal(names_of("/machine/.libvirt-qemu").kind, CGROUP_PLAIN);
}

static void escapes_are_undone_in_titles_but_give_no_control_characters(UNUSED void **state) {
    CgroupNames names = names_of("/system.slice/a\\x2db\\xc3\\xbc.service");
    assert_string_equal(names.unit, "a\\x2db\\xc3\\xbc.service");
    assert_string_equal(names.title, "a-b\xc3\xbc.service");
    assert_string_equal(names_of("/\\x1b[2J\\x00\\xff\n\\x2.service").title, "\\x1b[2J\\x00\\xff\\x0a\\x2.service");
    assert_string_equal(names_of("/machine-qemu\\x2d1\\x2d\\x0a.scope").guest, "\\x0a");
}

static void kubernetes_names_come_late_and_stay(UNUSED void **state) {
    PodLog pod = {UID, "payments", "api-7d9f", ""}, container = {"0123456789abcdef", "payments", "api-7d9f", "app"};
    PodLogs logs = {.pods = {&pod, 0}, .containers = {&container, 0}, .lists_containers = true};
    CgroupNames names = names_of(IN_POD "/cri-containerd-" ID ".scope"), slice = names_of(IN_POD);
    assert_int_equal(cgroup_names_complete(&arena, &logs, &names), 0);

    logs.pods.count = 1;
    assert_int_equal(cgroup_names_complete(&arena, &logs, &slice), 1);
    assert_string_equal(slice.title, "payments/api-7d9f");
    assert_false(cgroup_names_await_pod(&slice));
    assert_int_equal(cgroup_names_complete(&arena, &logs, &names), 1);
    assert_int_equal(names.kind, CGROUP_SANDBOX);
    assert_string_equal(names.container, "");
    assert_int_equal(cgroup_names_complete(&arena, &logs, &names), 0);

    logs.containers.count = 1;
    assert_int_equal(cgroup_names_complete(&arena, &logs, &names), 1);
    assert_int_equal(cgroup_names_complete(&arena, &(PodLogs){.lists_containers = true}, &names), 0);
    assert_int_equal(names.kind, CGROUP_CONTAINER);
    assert_string_equal(names.container, ID);
    assert_string_equal(names.title, "payments/api-7d9f/app");

    static const char *const meant[] = {
        "payments/api-7d9f/app", "payments/api-7d9f", "payments/*",        "api-*", "app", UID, "0123456789ab",
        "/kubepods.slice",       "/kubepods.slice/",  "/kube*/**/*.scope", "/"};
    for (size_t i = 0; i < ELEMENTS(meant); i++)
        assert_true(cgroup_names_match(&names, meant[i]));
    static const char *const not_meant[] = {"payments/api", "0123", "/kubepods", "/system.slice", ""};
    for (size_t i = 0; i < ELEMENTS(not_meant); i++)
        assert_false(cgroup_names_match(&names, not_meant[i]));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_runtimes_containers_are_known),
        cmocka_unit_test(what_only_mentions_a_container_is_none),
        cmocka_unit_test(a_cgroup_inside_has_the_names_but_not_the_title),
        cmocka_unit_test(guests_go_by_their_names),
        cmocka_unit_test(escapes_are_undone_in_titles_but_give_no_control_characters),
        cmocka_unit_test(kubernetes_names_come_late_and_stay),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_done(&arena);
    return failed;
}
