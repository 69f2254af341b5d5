#include "daemon/incidents/incidents.h"

#include <assert.h>

#include "common/base/array.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/protocol/varlink.h"

enum {
    /* So that a reply takes about a millisecond. */
    INCIDENTS_PER_REPLY = 50
};

void incidents_done(Incidents *incidents) {
    INCIDENTS_EACH(incident, incidents)
        incident_free(incident);
    free(incidents->items);
    arena_done(&incidents->arena);
    *incidents = (Incidents){0};
}

void incidents_listen(Incidents *incidents, IncidentHook hook, void *userdata) {
    size_t free_place = 0;
    while (free_place < INCIDENTS_MOST_LISTENERS && incidents->listeners[free_place].hook)
        free_place++;
    assert(free_place < INCIDENTS_MOST_LISTENERS);
    incidents->listeners[free_place] = (IncidentListener){hook, userdata};
}

static IncidentCount *find_count(const Incidents *incidents, const char *event) {
    LIST_EACH(count, incidents->counts)
        if (text_equal(count->event, event))
            return count;
    return NULL;
}

int incidents_begin_counting(Incidents *incidents, const char *event, bool can_burst) {
    if (find_count(incidents, event))
        return 0;
    IncidentCount *count = ARENA_NEW(&incidents->arena, IncidentCount);
    if (count)
        *count = (IncidentCount){.event = arena_strdup(&incidents->arena, event), .can_burst = can_burst};
    return count && count->event && LIST_APPEND(&incidents->arena, incidents->counts, count) ? 0 : -ENOMEM;
}

void incidents_tell(Incidents *incidents, const Incident *incident, IncidentNews news) {
    IncidentCount *count = news_is_final_word(incident, news) ? find_count(incidents, incident->event) : NULL;
    if (count)
        count->by_kind[incident->kind]++;
    for (size_t i = 0; i < INCIDENTS_MOST_LISTENERS; i++)
        if (incidents->listeners[i].hook)
            incidents->listeners[i].hook(incident, news, incidents->listeners[i].userdata);
}

/* Of the first whose id is not lower. */
static size_t index_of(const Incidents *incidents, int64_t id) {
    size_t low = 0, high = incidents->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (incidents->items[middle]->id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

Incident *incidents_find(const Incidents *incidents, int64_t id) {
    size_t index = index_of(incidents, id);
    return index < incidents->count && incidents->items[index]->id == id ? incidents->items[index] : NULL;
}

static void remove_one(Incidents *incidents, Incident *incident) {
    size_t index = index_of(incidents, incident->id);
    incidents->count--;
    memmove(incidents->items + index, incidents->items + index + 1, (incidents->count - index) * sizeof(Incident *));
    incident_free(incident);
}

void incidents_supersede(Incidents *incidents, Incident *incident) {
    assert(!incident->ongoing);
    incidents_tell(incidents, incident, INCIDENT_SUPERSEDED);
    remove_one(incidents, incident);
}

/* Routine ones go first, the oldest first, while they are over a quarter of all: the rest show what is routine. */
static Incident *least_needed(const Incidents *incidents) {
    Incident *oldest = NULL, *oldest_routine = NULL;
    size_t routine_count = 0;
    INCIDENTS_EACH(incident, incidents) {
        if (incident->ongoing)
            continue;
        oldest = oldest ? oldest : incident;
        if (incident->routine && routine_count++ == 0)
            oldest_routine = incident;
    }
    return routine_count > INCIDENTS_KEPT / 4 ? oldest_routine : oldest;
}

static void push_one_out(Incidents *incidents, bool tells) {
    Incident *incident = least_needed(incidents);
    if (!incident)
        return;
    if (!incident->routine) {
        if (!incidents->has_forgotten || incident->end_us > incidents->forgotten_until_us)
            incidents->forgotten_until_us = incident->end_us;
        incidents->has_forgotten = true;
    } else if (tells) {
        incidents_tell(incidents, incident, INCIDENT_SUPERSEDED);
    }
    remove_one(incidents, incident);
}

static int insert(Incidents *incidents, Incident *incident) {
    if (incidents->count == incidents->capacity) {
        size_t capacity = MAX(2 * incidents->capacity, 16);
        if (!ARRAY_GROW(incidents->items, incidents->capacity, capacity))
            return -ENOMEM;
        incidents->capacity = capacity;
    }
    size_t index = index_of(incidents, incident->id);
    memmove(incidents->items + index + 1, incidents->items + index, (incidents->count - index) * sizeof(Incident *));
    incidents->items[index] = incident;
    incidents->count++;
    incidents->highest_id = MAX(incidents->highest_id, incident->id);
    return 0;
}

int incidents_add(Incidents *incidents, Incident *incident, int64_t now_us) {
    assert(incident->ongoing);
    incident->id = MAX(now_us, incidents->highest_id + 1);
    int r = insert(incidents, incident);
    if (r < 0)
        return r;
    if (incidents->count > INCIDENTS_KEPT)
        push_one_out(incidents, true);
    incidents_tell(incidents, incident, INCIDENT_BEGAN);
    return 0;
}

void incidents_revise(Incident *kept, Incident *newer) {
    Incident older = *kept;
    *kept = *newer;
    kept->id = older.id;
    kept->hotspots = TAKE(older.hotspots);
    older.hotspots = newer->hotspots;
    *newer = older;
    incident_free(newer);
}

void incidents_attach_hotspots(Incidents *incidents, Incident *incident, IncidentHotspots *hotspots) {
    incident_hotspots_free(incident->hotspots);
    incident->hotspots = hotspots;
    incidents_tell(incidents, incident, INCIDENT_CHANGED);
}

int incidents_restore(Incidents *incidents, const json_t *object, Error *error) {
    CLEANUP(incident_free) Incident *incident = NULL;
    int r = incident_from_json(object, &incident, error);
    if (r < 0)
        return r;
    incident->lasting |= incident->ongoing;
    incident->ongoing = false;

    Incident *earlier = incidents_find(incidents, incident->id);
    if (earlier && earlier->ongoing)
        return 0;
    if (earlier)
        remove_one(incidents, earlier);
    if (insert(incidents, incident) < 0)
        return error_no_memory(error);
    incidents->restored_until_id = MAX(incidents->restored_until_id, incident->id);
    incident = NULL;
    if (incidents->count > INCIDENTS_KEPT)
        push_one_out(incidents, false);
    return 0;
}

void incidents_expire(Incidents *incidents, int64_t now_us) {
    const uint64_t kept_ns = incidents->kept_ns > 0 ? incidents->kept_ns : 24 * NS_PER_HOUR * INCIDENTS_KEPT_DAYS;
    size_t kept = 0;
    INCIDENTS_EACH(incident, incidents) {
        if (incident->ongoing || incident->end_us >= now_us - (int64_t)(kept_ns / NS_PER_US))
            incidents->items[kept++] = incident;
        else
            incident_free(incident);
    }
    incidents->count = kept;
}

void incidents_move(Incidents *incidents, int64_t by_us) {
    INCIDENTS_EACH(incident, incidents) {
        if (incident->id <= incidents->restored_until_id)
            continue;
        incident->start_us += by_us;
        incident->end_us += by_us;
    }
    incidents->examined_until_us += by_us;
    incidents->forgotten_until_us += by_us;
}

static bool overlaps(const Incident *incident, int64_t start_us, int64_t end_us) {
    return incident->start_us < end_us && (incident->ongoing || incident->end_us > start_us);
}

static json_t *optional_integer(bool is_there, int64_t value) {
    return is_there ? json_integer(value) : json_null();
}

json_t *incidents_json(const Incidents *incidents, int64_t start_us, int64_t end_us, int64_t after_id) {
    json_t *listed = json_array();
    size_t count = 0;
    int64_t last_id = 0;
    bool has_more = false;
    INCIDENTS_EACH(incident, incidents) {
        if (incident->id <= after_id || !overlaps(incident, start_us, end_us))
            continue;
        has_more = count == INCIDENTS_PER_REPLY;
        if (has_more)
            break;
        listed = json_push(listed, incident_to_json(incident));
        last_id = incident->id;
        count++;
    }
    return json_pack("{so so so so}", "incidents", listed, "more_after_id", optional_integer(has_more, last_id),
                     "examined_until_us",
                     optional_integer(incidents->examined_until_us != 0, incidents->examined_until_us),
                     "forgotten_until_us", optional_integer(incidents->has_forgotten, incidents->forgotten_until_us));
}
