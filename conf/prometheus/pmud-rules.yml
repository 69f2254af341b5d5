# Written by `pmud --print-rules`. Each rule is a derived metric over a whole machine.
groups:
  - name: pmud-metrics
    rules:
      - record: instance:pmu_ipc:rate5m
        expr: |
          (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="instructions"}[5m]) and ignoring (event) pmu_events_total{event="cycles"}) / (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="instructions"}) != 0))
          and ignoring (metric, formula) pmu_metric_info{metric="ipc", formula="instructions / cycles"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="instructions"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="cycles"}[5m]) > 0.01
      - record: instance:pmu_l3_miss_ratio:rate5m
        expr: |
          (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="l3-misses"}[5m]) and ignoring (event) pmu_events_total{event="l3-accesses"}) / (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="l3-accesses"}[5m]) and ignoring (event) pmu_events_total{event="l3-misses"}) != 0))
          and ignoring (metric, formula) pmu_metric_info{metric="l3-miss-ratio", formula="l3-misses / l3-accesses"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="l3-misses"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="l3-accesses"}[5m]) > 0.01
      - record: instance:pmu_l3_mpki:rate5m
        expr: |
          ((1000 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="l3-misses"}[5m]) and ignoring (event) pmu_events_total{event="instructions"})) / (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="instructions"}[5m]) and ignoring (event) pmu_events_total{event="l3-misses"}) != 0))
          and ignoring (metric, formula) pmu_metric_info{metric="l3-mpki", formula="1000 * l3-misses / instructions"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="l3-misses"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="instructions"}[5m]) > 0.01
      - record: instance:pmu_l2_mpki:rate5m
        expr: |
          ((1000 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="l2-misses"}[5m]) and ignoring (event) pmu_events_total{event="instructions"})) / (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="instructions"}[5m]) and ignoring (event) pmu_events_total{event="l2-misses"}) != 0))
          and ignoring (metric, formula) pmu_metric_info{metric="l2-mpki", formula="1000 * l2-misses / instructions"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="l2-misses"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="instructions"}[5m]) > 0.01
      - record: instance:pmu_l3_uncore_miss_ratio:rate5m
        expr: |
          (sum without (cpu, socket, pmu, event) (rate(pmu_uncore_events_total{event="l3-uncore-misses"}[5m])) / (sum without (cpu, socket, pmu, event) (rate(pmu_uncore_events_total{event="l3-uncore-accesses"}[5m])) != 0))
          and ignoring (metric, formula) pmu_metric_info{metric="l3-uncore-miss-ratio", formula="l3-uncore-misses / l3-uncore-accesses"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="l3-uncore-misses"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="l3-uncore-accesses"}[5m]) > 0.01
      - record: instance:pmu_remote_dram_share:rate5m
        expr: |
          (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="remote-dram-accesses"}[5m]) and ignoring (event) pmu_events_total{event="l3-misses"}) / (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="l3-misses"}[5m]) and ignoring (event) pmu_events_total{event="remote-dram-accesses"}) != 0))
          and ignoring (metric, formula) pmu_metric_info{metric="remote-dram-share", formula="remote-dram-accesses / l3-misses"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="remote-dram-accesses"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="l3-misses"}[5m]) > 0.01
      - record: instance:pmu_dtlb_walks_pki:rate5m
        expr: |
          ((1000 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="dtlb-walks"}[5m]) and ignoring (event) pmu_events_total{event="instructions"})) / (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="instructions"}[5m]) and ignoring (event) pmu_events_total{event="dtlb-walks"}) != 0))
          and ignoring (metric, formula) pmu_metric_info{metric="dtlb-walks-pki", formula="1000 * dtlb-walks / instructions"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="dtlb-walks"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="instructions"}[5m]) > 0.01
      - record: instance:pmu_itlb_walks_pki:rate5m
        expr: |
          ((1000 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="itlb-walks"}[5m]) and ignoring (event) pmu_events_total{event="instructions"})) / (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="instructions"}[5m]) and ignoring (event) pmu_events_total{event="itlb-walks"}) != 0))
          and ignoring (metric, formula) pmu_metric_info{metric="itlb-walks-pki", formula="1000 * itlb-walks / instructions"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="itlb-walks"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="instructions"}[5m]) > 0.01
      - record: instance:pmu_branch_miss_ratio:rate5m
        expr: |
          (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="branch-misses"}[5m]) and ignoring (event) pmu_events_total{event="branches"}) / (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="branches"}[5m]) and ignoring (event) pmu_events_total{event="branch-misses"}) != 0))
          and ignoring (metric, formula) pmu_metric_info{metric="branch-miss-ratio", formula="branch-misses / branches"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="branch-misses"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="branches"}[5m]) > 0.01
          or
          (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="retired-branch-misses"}[5m]) and ignoring (event) pmu_events_total{event="retired-branches"}) / (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="retired-branches"}[5m]) and ignoring (event) pmu_events_total{event="retired-branch-misses"}) != 0))
          and ignoring (metric, formula) pmu_metric_info{metric="branch-miss-ratio", formula="retired-branch-misses / retired-branches"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="retired-branch-misses"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="retired-branches"}[5m]) > 0.01
      - record: instance:pmu_branch_mpki:rate5m
        expr: |
          ((1000 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="branch-misses"}[5m]) and ignoring (event) pmu_events_total{event="instructions"})) / (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="instructions"}[5m]) and ignoring (event) pmu_events_total{event="branch-misses"}) != 0))
          and ignoring (metric, formula) pmu_metric_info{metric="branch-mpki", formula="1000 * branch-misses / instructions"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="branch-misses"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="instructions"}[5m]) > 0.01
          or
          ((1000 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="retired-branch-misses"}[5m]) and ignoring (event) pmu_events_total{event="instructions"})) / (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="instructions"}[5m]) and ignoring (event) pmu_events_total{event="retired-branch-misses"}) != 0))
          and ignoring (metric, formula) pmu_metric_info{metric="branch-mpki", formula="1000 * retired-branch-misses / instructions"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="retired-branch-misses"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="instructions"}[5m]) > 0.01
      - record: instance:pmu_dram_bytes_per_second:rate5m
        expr: |
          (sum without (cpu, socket, pmu, event) (rate(pmu_uncore_events_total{event="dram-read-bytes"}[5m])) + sum without (cpu, socket, pmu, event) (rate(pmu_uncore_events_total{event="dram-write-bytes"}[5m])))
          and ignoring (metric, formula) pmu_metric_info{metric="dram-bytes-per-second", formula="dram-read-bytes + dram-write-bytes"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="dram-read-bytes"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="dram-write-bytes"}[5m]) > 0.01
          or
          (((sum without (cpu, socket, pmu, event) (rate(pmu_uncore_events_total{event="dram-read-bytes-sub0"}[5m])) + sum without (cpu, socket, pmu, event) (rate(pmu_uncore_events_total{event="dram-read-bytes-sub1"}[5m]))) + sum without (cpu, socket, pmu, event) (rate(pmu_uncore_events_total{event="dram-write-bytes-sub0"}[5m]))) + sum without (cpu, socket, pmu, event) (rate(pmu_uncore_events_total{event="dram-write-bytes-sub1"}[5m])))
          and ignoring (metric, formula) pmu_metric_info{metric="dram-bytes-per-second", formula="dram-read-bytes-sub0 + dram-read-bytes-sub1 + dram-write-bytes-sub0 + dram-write-bytes-sub1"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="dram-read-bytes-sub0"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="dram-read-bytes-sub1"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="dram-write-bytes-sub0"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="dram-write-bytes-sub1"}[5m]) > 0.01
      - record: instance:pmu_package_watts:rate5m
        expr: |
          sum without (cpu, socket, pmu, event) (rate(pmu_uncore_events_total{event="package-energy"}[5m]))
          and ignoring (metric, formula) pmu_metric_info{metric="package-watts", formula="package-energy"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="package-energy"}[5m]) > 0.01
      - record: instance:pmu_dram_watts:rate5m
        expr: |
          sum without (cpu, socket, pmu, event) (rate(pmu_uncore_events_total{event="dram-energy"}[5m]))
          and ignoring (metric, formula) pmu_metric_info{metric="dram-watts", formula="dram-energy"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="dram-energy"}[5m]) > 0.01
      - record: instance:pmu_topdown_retiring_share:rate5m
        expr: |
          (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-retiring"}[5m]) and ignoring (event) pmu_events_total{event="topdown-total-slots"}) / (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-total-slots"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"}) != 0))
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-retiring-share", formula="topdown-retiring / topdown-total-slots"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-retiring"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-total-slots"}[5m]) > 0.01
          or
          (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-retiring"}[5m]) and ignoring (event) pmu_events_total{event="topdown-bad-spec"} and ignoring (event) pmu_events_total{event="topdown-fe-bound"} and ignoring (event) pmu_events_total{event="topdown-be-bound"}) / ((((sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-retiring"}[5m]) and ignoring (event) pmu_events_total{event="topdown-bad-spec"} and ignoring (event) pmu_events_total{event="topdown-fe-bound"} and ignoring (event) pmu_events_total{event="topdown-be-bound"}) + sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-bad-spec"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-fe-bound"} and ignoring (event) pmu_events_total{event="topdown-be-bound"})) + sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-fe-bound"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-bad-spec"} and ignoring (event) pmu_events_total{event="topdown-be-bound"})) + sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-be-bound"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-bad-spec"} and ignoring (event) pmu_events_total{event="topdown-fe-bound"})) != 0))
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-retiring-share", formula="topdown-retiring / (topdown-retiring + topdown-bad-spec + topdown-fe-bound + topdown-be-bound)"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-retiring"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-bad-spec"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-fe-bound"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-be-bound"}[5m]) > 0.01
          or
          (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-retiring"}[5m]) and ignoring (event) pmu_events_total{event="cycles"}) / ((6 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"})) != 0))
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-retiring-share", formula="topdown-retiring / (6 * cycles)"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-retiring"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="cycles"}[5m]) > 0.01
          or
          (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-retiring"}[5m]) and ignoring (event) pmu_events_total{event="cycles"}) / ((8 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"})) != 0))
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-retiring-share", formula="topdown-retiring / (8 * cycles)"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-retiring"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="cycles"}[5m]) > 0.01
          or
          ((sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-retiring"}[5m]) and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="topdown-stalled"} and ignoring (event) pmu_events_total{event="cycles"}) / (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-issued"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-stalled"} and ignoring (event) pmu_events_total{event="cycles"}) != 0)) * (1 - (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-stalled"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="cycles"}) / ((8 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="topdown-stalled"})) != 0))))
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-retiring-share", formula="topdown-retiring / topdown-issued * (1 - topdown-stalled / (8 * cycles))"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-retiring"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-issued"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-stalled"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="cycles"}[5m]) > 0.01
          or
          ((sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-retiring"}[5m]) and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="topdown-stalled"} and ignoring (event) pmu_events_total{event="cycles"}) / (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-issued"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-stalled"} and ignoring (event) pmu_events_total{event="cycles"}) != 0)) * (1 - (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-stalled"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="cycles"}) / ((5 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="topdown-stalled"})) != 0))))
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-retiring-share", formula="topdown-retiring / topdown-issued * (1 - topdown-stalled / (5 * cycles))"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-retiring"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-issued"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-stalled"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="cycles"}[5m]) > 0.01
          or
          ((sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-retiring"}[5m]) and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="topdown-stalled"} and ignoring (event) pmu_events_total{event="cycles"}) / (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-issued"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-stalled"} and ignoring (event) pmu_events_total{event="cycles"}) != 0)) * (1 - ((sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-stalled"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="cycles"}) - sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="topdown-stalled"})) / ((5 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="topdown-stalled"})) != 0))))
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-retiring-share", formula="topdown-retiring / topdown-issued * (1 - (topdown-stalled - cycles) / (5 * cycles))"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-retiring"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-issued"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-stalled"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="cycles"}[5m]) > 0.01
      - record: instance:pmu_topdown_bad_speculation_share:rate5m
        expr: |
          clamp_min((((sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-issued"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-recovery-bubbles"} and ignoring (event) pmu_events_total{event="topdown-total-slots"}) - sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-retiring"}[5m]) and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="topdown-recovery-bubbles"} and ignoring (event) pmu_events_total{event="topdown-total-slots"})) + sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-recovery-bubbles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-total-slots"})) / (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-total-slots"}[5m]) and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-recovery-bubbles"}) != 0)), 0)
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-bad-speculation-share", formula="max(0, (topdown-issued - topdown-retiring + topdown-recovery-bubbles) / topdown-total-slots)"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-issued"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-retiring"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-recovery-bubbles"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-total-slots"}[5m]) > 0.01
          or
          (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-bad-spec"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-fe-bound"} and ignoring (event) pmu_events_total{event="topdown-be-bound"}) / ((((sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-retiring"}[5m]) and ignoring (event) pmu_events_total{event="topdown-bad-spec"} and ignoring (event) pmu_events_total{event="topdown-fe-bound"} and ignoring (event) pmu_events_total{event="topdown-be-bound"}) + sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-bad-spec"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-fe-bound"} and ignoring (event) pmu_events_total{event="topdown-be-bound"})) + sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-fe-bound"}[5m]) and ignoring (event) pmu_events_total{event="topdown-bad-spec"} and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-be-bound"})) + sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-be-bound"}[5m]) and ignoring (event) pmu_events_total{event="topdown-bad-spec"} and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-fe-bound"})) != 0))
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-bad-speculation-share", formula="topdown-bad-spec / (topdown-retiring + topdown-bad-spec + topdown-fe-bound + topdown-be-bound)"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-bad-spec"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-retiring"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-fe-bound"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-be-bound"}[5m]) > 0.01
          or
          (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-bad-spec"}[5m]) and ignoring (event) pmu_events_total{event="cycles"}) / ((6 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-bad-spec"})) != 0))
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-bad-speculation-share", formula="topdown-bad-spec / (6 * cycles)"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-bad-spec"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="cycles"}[5m]) > 0.01
          or
          clamp_min(((sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-issued"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="cycles"}) - sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-retiring"}[5m]) and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="cycles"})) / ((6 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="topdown-retiring"})) != 0)), 0)
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-bad-speculation-share", formula="max(0, (topdown-issued - topdown-retiring) / (6 * cycles))"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-issued"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-retiring"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="cycles"}[5m]) > 0.01
          or
          clamp_min(((sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-issued"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="cycles"}) - sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-retiring"}[5m]) and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="cycles"})) / ((8 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="topdown-retiring"})) != 0)), 0)
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-bad-speculation-share", formula="max(0, (topdown-issued - topdown-retiring) / (8 * cycles))"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-issued"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-retiring"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="cycles"}[5m]) > 0.01
          or
          clamp_min((((1 - (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-retiring"}[5m]) and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="topdown-stalled"} and ignoring (event) pmu_events_total{event="cycles"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"}) / (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-issued"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-stalled"} and ignoring (event) pmu_events_total{event="cycles"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"}) != 0))) * (1 - (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-stalled"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="cycles"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"}) / ((8 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="topdown-stalled"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"})) != 0)))) + ((4 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-mispredicts"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="topdown-stalled"} and ignoring (event) pmu_events_total{event="cycles"})) / (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="topdown-stalled"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"}) != 0))), 0)
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-bad-speculation-share", formula="max(0, (1 - topdown-retiring / topdown-issued) * (1 - topdown-stalled / (8 * cycles)) + 4 * topdown-mispredicts / cycles)"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-retiring"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-issued"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-stalled"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="cycles"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-mispredicts"}[5m]) > 0.01
          or
          clamp_min((((1 - (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-retiring"}[5m]) and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="topdown-stalled"} and ignoring (event) pmu_events_total{event="cycles"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"}) / (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-issued"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-stalled"} and ignoring (event) pmu_events_total{event="cycles"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"}) != 0))) * (1 - (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-stalled"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="cycles"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"}) / ((5 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="topdown-stalled"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"})) != 0)))) + ((4 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-mispredicts"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="topdown-stalled"} and ignoring (event) pmu_events_total{event="cycles"})) / (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="topdown-stalled"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"}) != 0))), 0)
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-bad-speculation-share", formula="max(0, (1 - topdown-retiring / topdown-issued) * (1 - topdown-stalled / (5 * cycles)) + 4 * topdown-mispredicts / cycles)"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-retiring"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-issued"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-stalled"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="cycles"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-mispredicts"}[5m]) > 0.01
          or
          clamp_min((((1 - (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-retiring"}[5m]) and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="topdown-stalled"} and ignoring (event) pmu_events_total{event="cycles"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"}) / (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-issued"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-stalled"} and ignoring (event) pmu_events_total{event="cycles"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"}) != 0))) * (1 - ((sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-stalled"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="cycles"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"}) - sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="topdown-stalled"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"})) / ((5 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="topdown-stalled"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"})) != 0)))) + ((4 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-mispredicts"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="topdown-stalled"} and ignoring (event) pmu_events_total{event="cycles"})) / (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="topdown-stalled"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"}) != 0))), 0)
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-bad-speculation-share", formula="max(0, (1 - topdown-retiring / topdown-issued) * (1 - (topdown-stalled - cycles) / (5 * cycles)) + 4 * topdown-mispredicts / cycles)"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-retiring"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-issued"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-stalled"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="cycles"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-mispredicts"}[5m]) > 0.01
      - record: instance:pmu_topdown_frontend_share:rate5m
        expr: |
          (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-fe-bound"}[5m]) and ignoring (event) pmu_events_total{event="topdown-total-slots"}) / (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-total-slots"}[5m]) and ignoring (event) pmu_events_total{event="topdown-fe-bound"}) != 0))
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-frontend-share", formula="topdown-fe-bound / topdown-total-slots"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-fe-bound"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-total-slots"}[5m]) > 0.01
          or
          (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-fe-bound"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-bad-spec"} and ignoring (event) pmu_events_total{event="topdown-be-bound"}) / ((((sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-retiring"}[5m]) and ignoring (event) pmu_events_total{event="topdown-fe-bound"} and ignoring (event) pmu_events_total{event="topdown-bad-spec"} and ignoring (event) pmu_events_total{event="topdown-be-bound"}) + sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-bad-spec"}[5m]) and ignoring (event) pmu_events_total{event="topdown-fe-bound"} and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-be-bound"})) + sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-fe-bound"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-bad-spec"} and ignoring (event) pmu_events_total{event="topdown-be-bound"})) + sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-be-bound"}[5m]) and ignoring (event) pmu_events_total{event="topdown-fe-bound"} and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-bad-spec"})) != 0))
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-frontend-share", formula="topdown-fe-bound / (topdown-retiring + topdown-bad-spec + topdown-fe-bound + topdown-be-bound)"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-fe-bound"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-retiring"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-bad-spec"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-be-bound"}[5m]) > 0.01
          or
          (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-fe-bound"}[5m]) and ignoring (event) pmu_events_total{event="cycles"}) / ((6 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-fe-bound"})) != 0))
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-frontend-share", formula="topdown-fe-bound / (6 * cycles)"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-fe-bound"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="cycles"}[5m]) > 0.01
          or
          (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-fe-bound"}[5m]) and ignoring (event) pmu_events_total{event="cycles"}) / ((8 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-fe-bound"})) != 0))
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-frontend-share", formula="topdown-fe-bound / (8 * cycles)"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-fe-bound"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="cycles"}[5m]) > 0.01
          or
          clamp_min(((sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-fe-bound"}[5m]) and ignoring (event) pmu_events_total{event="cycles"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"}) / ((8 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-fe-bound"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"})) != 0)) - ((4 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-mispredicts"}[5m]) and ignoring (event) pmu_events_total{event="topdown-fe-bound"} and ignoring (event) pmu_events_total{event="cycles"})) / (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-fe-bound"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"}) != 0))), 0)
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-frontend-share", formula="max(0, topdown-fe-bound / (8 * cycles) - 4 * topdown-mispredicts / cycles)"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-fe-bound"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="cycles"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-mispredicts"}[5m]) > 0.01
          or
          clamp_min(((sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-fe-bound"}[5m]) and ignoring (event) pmu_events_total{event="cycles"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"}) / ((8 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-fe-bound"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"})) != 0)) - (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-mispredicts"}[5m]) and ignoring (event) pmu_events_total{event="topdown-fe-bound"} and ignoring (event) pmu_events_total{event="cycles"}) / (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-fe-bound"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"}) != 0))), 0)
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-frontend-share", formula="max(0, topdown-fe-bound / (8 * cycles) - topdown-mispredicts / cycles)"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-fe-bound"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="cycles"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-mispredicts"}[5m]) > 0.01
          or
          clamp_min(((sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-fe-bound"}[5m]) and ignoring (event) pmu_events_total{event="cycles"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"}) / ((5 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-fe-bound"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"})) != 0)) - (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-mispredicts"}[5m]) and ignoring (event) pmu_events_total{event="topdown-fe-bound"} and ignoring (event) pmu_events_total{event="cycles"}) / (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-fe-bound"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"}) != 0))), 0)
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-frontend-share", formula="max(0, topdown-fe-bound / (5 * cycles) - topdown-mispredicts / cycles)"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-fe-bound"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="cycles"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-mispredicts"}[5m]) > 0.01
          or
          clamp_min((((sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-fe-bound"}[5m]) and ignoring (event) pmu_events_total{event="cycles"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"}) - sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-fe-bound"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"})) / ((5 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-fe-bound"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"})) != 0)) - (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-mispredicts"}[5m]) and ignoring (event) pmu_events_total{event="topdown-fe-bound"} and ignoring (event) pmu_events_total{event="cycles"}) / (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-fe-bound"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"}) != 0))), 0)
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-frontend-share", formula="max(0, (topdown-fe-bound - cycles) / (5 * cycles) - topdown-mispredicts / cycles)"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-fe-bound"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="cycles"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-mispredicts"}[5m]) > 0.01
      - record: instance:pmu_topdown_backend_share:rate5m
        expr: |
          clamp_min((1 - (((sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-fe-bound"}[5m]) and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="topdown-recovery-bubbles"} and ignoring (event) pmu_events_total{event="topdown-total-slots"}) + sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-issued"}[5m]) and ignoring (event) pmu_events_total{event="topdown-fe-bound"} and ignoring (event) pmu_events_total{event="topdown-recovery-bubbles"} and ignoring (event) pmu_events_total{event="topdown-total-slots"})) + sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-recovery-bubbles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-fe-bound"} and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="topdown-total-slots"})) / (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-total-slots"}[5m]) and ignoring (event) pmu_events_total{event="topdown-fe-bound"} and ignoring (event) pmu_events_total{event="topdown-issued"} and ignoring (event) pmu_events_total{event="topdown-recovery-bubbles"}) != 0))), 0)
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-backend-share", formula="max(0, 1 - (topdown-fe-bound + topdown-issued + topdown-recovery-bubbles) / topdown-total-slots)"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-fe-bound"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-issued"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-recovery-bubbles"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-total-slots"}[5m]) > 0.01
          or
          (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-be-bound"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-bad-spec"} and ignoring (event) pmu_events_total{event="topdown-fe-bound"}) / ((((sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-retiring"}[5m]) and ignoring (event) pmu_events_total{event="topdown-be-bound"} and ignoring (event) pmu_events_total{event="topdown-bad-spec"} and ignoring (event) pmu_events_total{event="topdown-fe-bound"}) + sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-bad-spec"}[5m]) and ignoring (event) pmu_events_total{event="topdown-be-bound"} and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-fe-bound"})) + sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-fe-bound"}[5m]) and ignoring (event) pmu_events_total{event="topdown-be-bound"} and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-bad-spec"})) + sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-be-bound"}[5m]) and ignoring (event) pmu_events_total{event="topdown-retiring"} and ignoring (event) pmu_events_total{event="topdown-bad-spec"} and ignoring (event) pmu_events_total{event="topdown-fe-bound"})) != 0))
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-backend-share", formula="topdown-be-bound / (topdown-retiring + topdown-bad-spec + topdown-fe-bound + topdown-be-bound)"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-be-bound"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-retiring"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-bad-spec"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-fe-bound"}[5m]) > 0.01
          or
          (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-be-bound"}[5m]) and ignoring (event) pmu_events_total{event="cycles"}) / ((6 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-be-bound"})) != 0))
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-backend-share", formula="topdown-be-bound / (6 * cycles)"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-be-bound"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="cycles"}[5m]) > 0.01
          or
          (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-be-bound"}[5m]) and ignoring (event) pmu_events_total{event="cycles"}) / ((8 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-be-bound"})) != 0))
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-backend-share", formula="topdown-be-bound / (8 * cycles)"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-be-bound"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="cycles"}[5m]) > 0.01
          or
          clamp_min(((sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-be-bound"}[5m]) and ignoring (event) pmu_events_total{event="cycles"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"}) / ((8 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-be-bound"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"})) != 0)) - ((3 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-mispredicts"}[5m]) and ignoring (event) pmu_events_total{event="topdown-be-bound"} and ignoring (event) pmu_events_total{event="cycles"})) / (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-be-bound"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"}) != 0))), 0)
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-backend-share", formula="max(0, topdown-be-bound / (8 * cycles) - 3 * topdown-mispredicts / cycles)"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-be-bound"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="cycles"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-mispredicts"}[5m]) > 0.01
          or
          clamp_min(((sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-be-bound"}[5m]) and ignoring (event) pmu_events_total{event="cycles"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"}) / ((5 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-be-bound"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"})) != 0)) - ((3 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-mispredicts"}[5m]) and ignoring (event) pmu_events_total{event="topdown-be-bound"} and ignoring (event) pmu_events_total{event="cycles"})) / (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-be-bound"} and ignoring (event) pmu_events_total{event="topdown-mispredicts"}) != 0))), 0)
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-backend-share", formula="max(0, topdown-be-bound / (5 * cycles) - 3 * topdown-mispredicts / cycles)"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-be-bound"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="cycles"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-mispredicts"}[5m]) > 0.01
      - record: instance:pmu_topdown_smt_share:rate5m
        expr: |
          (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-smt-contention"}[5m]) and ignoring (event) pmu_events_total{event="cycles"}) / ((6 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-smt-contention"})) != 0))
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-smt-share", formula="topdown-smt-contention / (6 * cycles)"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-smt-contention"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="cycles"}[5m]) > 0.01
          or
          (sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="topdown-smt-contention"}[5m]) and ignoring (event) pmu_events_total{event="cycles"}) / ((8 * sum without (cpu, socket, pmu, event) (rate(pmu_events_total{event="cycles"}[5m]) and ignoring (event) pmu_events_total{event="topdown-smt-contention"})) != 0))
          and ignoring (metric, formula) pmu_metric_info{metric="topdown-smt-share", formula="topdown-smt-contention / (8 * cycles)"}
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="topdown-smt-contention"}[5m]) > 0.01
          unless ignoring (event) rate(pmu_event_gap_seconds_total{event="cycles"}[5m]) > 0.01
