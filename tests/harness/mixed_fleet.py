"""One configuration for a fleet of Intel, AMD and Arm machines, which every emulated machine must start with."""

INTEL = ["inst_retired.any_p", "MEM_LOAD_RETIRED:L3_MISS", "topdown.bad_spec_slots", "slots", "unc_m_cas_count.rd",
         "cpu/event=0xb7,umask=0x1,offcore_rsp=0x10003c0001/", "cpu/event=0x3c,any=1/", "cpu_atom/event=0xc0/"]
AMD = ["ex_ret_instr", "ls_dmnd_fills_from_sys.all", "cpu/event=0x1a0,umask=0x1/", "l3_lookup_state.l3_miss",
       "amd_umc/umc_cas_cmd.rd/"]
ARM = ["SW_INCR", "l1d_cache_refill", "armv8_pmuv3/inst_retired/", "arm_cmn/hnf_cache_miss/"]
ANYWHERE = ["context-switches", "power/energy-ram/", "msr/aperf/", "smi", "kvm:no_such_tracepoint"]
EVENTS = INTEL + AMD + ARM + ANYWHERE
CONFIG = "[daemon]\nevents = " + ",\n".join(EVENTS) + "\n"


def counted_events(status):
    """Those of an answer to io.pmud.Status that are supported. Each of the others must have its reason."""
    events = {event["name"]: event for event in status["events"]}
    assert set(EVENTS) <= set(events)
    unsupported = {name for name in EVENTS if events[name]["state"] == "unsupported"}
    assert all(events[name]["reason"] for name in unsupported)
    return set(EVENTS) - unsupported
