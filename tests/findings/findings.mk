# `make findings` tries the finder on simulated servers, and prints the figures of docs/findings.md. The thresholds were
# tuned on seeds below 1000, so those say too little.

FINDINGS_SEED ?= 1000
FINDINGS_INCIDENTS ?= 200
FINDINGS_SERVERS ?= 10
FINDINGS_STAGE := $(call objects,tests/findings/stage.c tests/findings/server.c)

FINDINGS_PROGRAMS := $(BUILD)/findings-trials $(BUILD)/findings-cost

$(FINDINGS_PROGRAMS): $(BUILD)/findings-%: $(BUILD)/obj/tests/findings/%.o $(FINDINGS_STAGE) $(BUILD)/libdaemon.a \
		$(BUILD)/libclient.a $(BUILD)/libcommon.a
	$(LINK) $^ $(DAEMON_LIBS) $(CLIENT_LIBS)

test-programs bench-programs: $(FINDINGS_PROGRAMS)

.PHONY: findings
findings: $(BUILD)/findings-trials
	$(PYTHON) tests/findings/accuracy.py $< $(FINDINGS_SEED) $(FINDINGS_INCIDENTS) $(FINDINGS_SERVERS)
