#include "tests/sim/kernel/faults.h"

#include <unwind.h>

#include "tests/sim/kernel/heap.h"
#include "tests/sim/kernel/require.h"

enum {
    MAX_STACKS = 8192,
    STACK_DEPTH = 9,
};

typedef struct Fault {
    FaultKind kind;
    uint64_t nth;
    bool lasting;
    int errnum;
    uint64_t calls;
    uint64_t struck;
    size_t stack_count;
} Fault;

bool faults_suspended;
static Fault fault;
static struct {
    uint64_t hash;
    uint64_t first_call;
} stacks[MAX_STACKS];

void fault_arm(FaultKind kind, uint64_t nth, bool lasting, int errnum) {
    fault = (Fault){.kind = kind, .nth = nth, .lasting = lasting, .errnum = errnum};
}

typedef struct Trace {
    uint64_t hash;
    int depth;
} Trace;

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *userdata) {
    Trace *trace = userdata;
    trace->hash = trace->hash * 1000003 + _Unwind_GetIP(frame);
    return ++trace->depth < STACK_DEPTH ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* Not backtrace(), which loads a library and so changes the heap that is being watched. */
static void note_stack(void) {
    Trace trace = {0};
    _Unwind_Backtrace(add_frame, &trace);
    for (size_t i = 0; i < fault.stack_count; i++)
        if (stacks[i].hash == trace.hash)
            return;
    REQUIRE(fault.stack_count < MAX_STACKS, "too many call stacks");
    stacks[fault.stack_count].hash = trace.hash;
    stacks[fault.stack_count++].first_call = fault.calls;
}

int fault_strikes(FaultKind kind) {
    if (kind != fault.kind || simulator_at_work || faults_suspended)
        return 0;
    fault.calls++;
    if (fault.nth == 0) {
        note_stack();
        return 0;
    }
    if (fault.calls < fault.nth || (fault.calls > fault.nth && !fault.lasting))
        return 0;
    fault.struck++;
    return fault.errnum;
}

json_t *fault_report(void) {
    json_t *firsts = json_array();
    for (size_t i = 0; i < fault.stack_count; i++)
        json_array_append_new(firsts, json_integer((json_int_t)stacks[i].first_call));
    return json_pack("{sIsIso}", "calls", (json_int_t)fault.calls, "struck", (json_int_t)fault.struck, "firsts",
                     firsts);
}
