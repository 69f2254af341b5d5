/* An incident comes from a saved file, and its functions from the socket. What is taken must come back the same. */

#include "common/protocol/incident.h"
#include "common/protocol/varlink.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    CLEANUP(json_decref) json_t *given = json_loadb((const char *)data, size, 0, NULL);
    CLEANUP(incident_free) Incident *taken = NULL, *again = NULL;
    Error error = {""};
    if (incident_from_json(given, &taken, &error) < 0) {
        REQUIRE(error.message[0], "a refusal without words");
        return 0;
    }
    const IncidentHotspots *hotspots = taken->hotspots;
    for (size_t i = 0; hotspots && i < hotspots->functions.count; i++)
        REQUIRE(text_is_printable(hotspots->functions.items[i].name), "a name that is no plain text");

    CLEANUP(json_decref) json_t *written = incident_to_json(taken);
    REQUIRE(incident_from_json(written, &again, &error) >= 0, "what was written is refused: %s", error.message);
    CLEANUP(json_decref) json_t *rewritten = incident_to_json(again);
    REQUIRE(json_equal(written, rewritten), "it changed on its way back");
    return 0;
}
