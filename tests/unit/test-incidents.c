#include "common/protocol/varlink.h"
#include "daemon/incidents/incidents.h"
#include "tests/unit/refusal.h"

static const char WHOLE[] =
    "{\"id\": 7, \"kind\": \"step\", \"start_us\": -5, \"end_us\": 20, \"ongoing\": false, \"lasting\": true,"
    " \"routine\": false, \"repeats\": 1, \"part_of\": 3, \"event\": \"l3-misses\", \"unit\": \"\", \"is_rate\": true,"
    " \"estimated\": true, \"cgroup\": \"/a\", \"service\": \"a\", \"levels\": {\"before\": 1.0, \"after\": 2.0},"
    " \"machine\": {}, \"size\": 0.5, \"cpus\": \"0-3,8\", \"hottest_cpu\": 0, \"hottest\": {\"peak\": 4.0},"
    " \"extra\": 9.0, \"attributed\": true,"
    " \"causes\": [{\"cgroup\": \"/a\", \"service\": \"a\", \"process\": \"tar:1\", \"cpus\": \"1\", \"share\": 0.9,"
    "   \"pod\": \"n/a\", \"process_count\": 2, \"levels\": {\"before\": 0.0}, \"started\": true, \"ended\": false}],"
    " \"victims\": [{\"cgroup\": \"/b\", \"service\": \"b\", \"metric\": \"ipc\", \"unit\": \"\", \"before\": 2.0,"
    "   \"after\": 1.0, \"pod\": \"n/b\", \"shares\": \"l3\"}],"
    " \"changes\": [{\"event\": \"ipc\", \"unit\": \"\", \"is_rate\": false, \"before\": 2.0, \"after\": 1.5}],"
    " \"hotspots\": {\"event\": \"cycles\", \"cgroup\": \"/a\", \"service\": \"a\", \"delay_seconds\": 31.5,"
    "   \"seconds\": 5.0, \"samples\": 5, \"lost\": 1, \"margin\": 0.25, \"precise\": true, \"notes\": [\"Few.\"],"
    "   \"functions\": [{\"name\": \"main\", \"object\": \"/bin/tar\", \"process\": \"tar:1\", \"share\": 1.0}]}}";

static Incidents incidents;

/* Restores WHOLE with these fields in place of its own. Takes the reference to them. */
static int restore(json_t *changes, Error *error) {
    CLEANUP(json_decref) json_t *object = json_loads(WHOLE, 0, NULL);
    CLEANUP(json_decref) json_t *taken = changes;
    assert_int_equal(json_object_update(object, taken), 0);
    return incidents_restore(&incidents, object, error);
}

static int restore_with(const char *fields, Error *error) {
    return restore(json_loads(fields, 0, NULL), error);
}

static int forget_all(UNUSED void **state) {
    incidents_done(&incidents);
    return 0;
}

static void the_json_form_holds_all_of_it(UNUSED void **state) {
    assert_accepted(restore_with("{\"of_a_later_version\": 1}", &error));
    CLEANUP(json_decref) json_t *written = incident_to_json(incidents_find(&incidents, 7));
    CLEANUP(json_decref) json_t *expected = json_loads(WHOLE, 0, NULL);
    assert_true(json_equal(written, expected));
}

static void bad_contents_are_refused_by_name(UNUSED void **state) {
    assert_refused(restore_with("{\"id\": \"7\"}", &error), "'id'");
    assert_refused(restore_with("{\"id\": 0}", &error), "'id'");
    assert_refused(restore_with("{\"kind\": \"dip\"}", &error), "'kind'");
    assert_refused(restore_with("{\"end_us\": -6}", &error), "ends before");
    assert_refused(restore_with("{\"end_us\": 9223372036854775807}", &error), "'end_us'");
    assert_refused(restore_with("{\"event\": null}", &error), "'event'");
    assert_refused(restore_with("{\"service\": null}", &error), "come together");
    assert_refused(restore_with("{\"size\": null}", &error), "'size'");
    assert_refused(restore_with("{\"cpus\": \"0; reboot\"}", &error), "'cpus'");
    assert_refused(restore_with("{\"levels\": 1}", &error), "'levels'");
    assert_refused(restore_with("{\"causes\": [{}, {}, {}, {}]}", &error), "at most 3");
    assert_refused(restore_with("{\"victims\": [{\"cgroup\": 1}]}", &error), "victims: 'cgroup'");
    assert_refused(restore_with("{\"hotspots\": {}}", &error), "hotspots: 'event'");
    assert_refused(incidents_restore(&incidents, json_null(), &error), "an object");
    assert_int_equal(incidents.count, 0);
}

static void text_stays_text_and_nothing_goes_on(UNUSED void **state) {
    assert_accepted(restore_with("{}", &error));
    assert_accepted(restore_with("{\"service\": \"\\u001b[2J\\n\", \"ongoing\": true, \"lasting\": false}", &error));
    assert_int_equal(incidents.count, 1);
    assert_string_equal(incidents.items[0]->service, "\\x1b[2J\\x0a");
    assert_true(!incidents.items[0]->ongoing && incidents.items[0]->lasting);
}

static void restore_many(int first_id, int count, bool routine) {
    for (int id = first_id + count - 1; id >= first_id; id--)
        assert_accepted(restore(json_pack("{si si sb}", "id", id, "end_us", id, "routine", routine), &error));
}

static void routine_ones_make_room_first_and_a_loss_is_told(UNUSED void **state) {
    restore_many(1, 100, false);
    restore_many(1000, 2 * INCIDENTS_KEPT, true);
    assert_int_equal(incidents.count, INCIDENTS_KEPT);
    assert_true(incidents_find(&incidents, 1) && incidents_find(&incidents, 2999) && !incidents.has_forgotten);
    restore_many(5000, 700, false);
    assert_int_equal(incidents.count, INCIDENTS_KEPT);
    assert_true(incidents.has_forgotten && incidents.forgotten_until_us == 50 && incidents_find(&incidents, 51));
}

static void replies_come_in_pages_and_old_ones_expire(UNUSED void **state) {
    restore_many(1, 130, false);
    size_t count = 0;
    for (json_int_t after_id = 0; count == 0 || after_id > 0;) {
        CLEANUP(json_decref) json_t *reply = incidents_json(&incidents, 10, 1000, after_id);
        count += json_array_size(json_object_get(reply, "incidents"));
        after_id = json_integer_value(json_object_get(reply, "more_after_id"));
    }
    assert_int_equal(count, 120);
    incidents_expire(&incidents, INT64_C(14) * 86400 * 1000000 + 101);
    assert_int_equal(incidents.count, 30);
}

static void note_change(const Incident *incident, IncidentNews news, void *userdata) {
    if (news == INCIDENT_CHANGED)
        *(json_t **)userdata = incident_to_json(incident);
}

static void a_listener_hears_of_functions_that_come_after_the_end(UNUSED void **state) {
    CLEANUP(json_decref) json_t *whole = json_loads(WHOLE, 0, NULL);
    CLEANUP(json_decref) json_t *heard = NULL;
    IncidentHotspots *hotspots = NULL;
    incidents_listen(&incidents, note_change, &heard);
    assert_accepted(restore_with("{\"hotspots\": null}", &error));
    assert_accepted(incident_hotspots_from_json(json_object_get(whole, "hotspots"), &hotspots, &error));
    incidents_attach_hotspots(&incidents, incidents_find(&incidents, 7), hotspots);
    assert_true(json_equal(heard, whole));
}

static void note_news(const Incident *incident, IncidentNews news, void *userdata) {
    *(int64_t *)userdata = news == INCIDENT_BEGAN ? incident->id : -1;
}

static void an_id_is_new_also_after_the_clock_was_set_back(UNUSED void **state) {
    int64_t told = 0;
    incidents_listen(&incidents, note_news, &told);
    restore_many(5000, 1, false);
    assert_int_equal(told, 0);
    Incident *incident = incident_new(INCIDENT_BURST);
    assert_non_null(incident);
    incident->ongoing = true;
    assert_int_equal(incidents_add(&incidents, incident, 4000), 0);
    assert_int_equal(told, 5001);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(the_json_form_holds_all_of_it, forget_all),
        cmocka_unit_test_teardown(bad_contents_are_refused_by_name, forget_all),
        cmocka_unit_test_teardown(text_stays_text_and_nothing_goes_on, forget_all),
        cmocka_unit_test_teardown(routine_ones_make_room_first_and_a_loss_is_told, forget_all),
        cmocka_unit_test_teardown(replies_come_in_pages_and_old_ones_expire, forget_all),
        cmocka_unit_test_teardown(a_listener_hears_of_functions_that_come_after_the_end, forget_all),
        cmocka_unit_test_teardown(an_id_is_new_also_after_the_clock_was_set_back, forget_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
