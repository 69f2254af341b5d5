# For `promtool test rules`.
rule_files:
  - ../../conf/prometheus/pmud-alerts.yml
evaluation_interval: 1m

tests:
  - name: healthy, without a PMU, paused, and briefly in trouble
    interval: 1m
    input_series:
      - {series: 'up{job="pmud", instance="healthy"}', values: 1x60}
      - {series: 'pmud_config_last_reload_successful{instance="healthy"}', values: 1x60}
      - {series: 'pmu_event_up{instance="healthy", group="g", event="cycles"}', values: 1x60}
      - {series: 'pmu_event_info{instance="healthy", group="g", event="cycles", pmu="cpu", encoding="0", state="multiplexed"}', values: 1x60}
      - {series: 'pmu_group_enabled_seconds_total{instance="healthy", cpu="0", group="g"}', values: 0+60x60}
      - {series: 'pmu_group_running_seconds_total{instance="healthy", cpu="0", group="g"}', values: 0+30x60}

      - {series: 'pmu_event_up{instance="no-pmu", group="g", event="cycles"}', values: 0x60}
      - {series: 'pmu_event_info{instance="no-pmu", group="g", event="cycles", pmu="cpu", encoding="0", state="unsupported"}', values: 1x60}

      - {series: 'pmu_event_up{instance="paused", group="g", event="cycles"}', values: 0x60}
      - {series: 'pmu_event_info{instance="paused", group="g", event="cycles", pmu="cpu", encoding="0", state="paused"}', values: 1x60}
      - {series: 'pmu_group_enabled_seconds_total{instance="paused", cpu="0", group="g"}', values: 100+60x60}
      - {series: 'pmu_group_running_seconds_total{instance="paused", cpu="0", group="g"}', values: 100x60}

      - {series: 'pmu_event_up{instance="brief", group="g", event="cycles"}', values: 1x20 0x9 1x30}
      - {series: 'pmud_config_last_reload_successful{instance="brief"}', values: 1x27 0x2 1x30}
    promql_expr_test:
      - {expr: 'max_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 60m, exp_samples: []}
      - {expr: 'max_over_time(ALERTS{instance!="brief"}[1h])', eval_time: 60m, exp_samples: []}

  - name: low coverage, per CPU and per socket
    interval: 1m
    input_series:
      - {series: 'pmu_group_enabled_seconds_total{instance="a", cpu="0", group="g"}', values: 0+60x30}
      - {series: 'pmu_group_enabled_seconds_total{instance="a", cpu="1", group="g"}', values: 0+60x30}
      - {series: 'pmu_group_running_seconds_total{instance="a", cpu="0", group="g"}', values: 0+18x30}
      - {series: 'pmu_group_running_seconds_total{instance="a", cpu="1", group="g"}', values: 0+6x30}
      - {series: 'pmu_group_enabled_seconds_total{instance="b", socket="0", group="g"}', values: 0+60x30}
      - {series: 'pmu_group_running_seconds_total{instance="b", socket="0", group="g"}', values: 0+6x30}
    alert_rule_test:
      - {alertname: PmudLowCoverage, eval_time: 10m, exp_alerts: []}
      - alertname: PmudLowCoverage
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: a, group: g, severity: warning}
            exp_annotations:
              summary: Group g on a counts 20% of the time
              description: &coverage Its totals are mostly estimates. Count fewer events, or let `pmctl doctor` find who else uses the counters.
          - exp_labels: {instance: b, group: g, severity: warning}
            exp_annotations:
              summary: Group g on b counts 10% of the time
              description: *coverage

  - name: a starved event beside an unsupported one
    interval: 1m
    input_series:
      - {series: 'pmu_event_up{instance="a", group="g", event="cycles"}', values: 0x30}
      - {series: 'pmu_event_info{instance="a", group="g", event="cycles", pmu="cpu", encoding="0", state="starved"}', values: 1x30}
      - {series: 'pmu_event_up{instance="a", group="g", event="l3-misses"}', values: 0x30}
      - {series: 'pmu_event_info{instance="a", group="g", event="l3-misses", pmu="cpu", encoding="1", state="unsupported"}', values: 1x30}
    alert_rule_test:
      - alertname: PmudEventDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: a, group: g, event: cycles, severity: warning}
            exp_annotations:
              summary: cycles is not counted on a
              description: The machine has this event, but it is starved of counters or denied. `pmctl status` gives the reason.

  - name: a failed reload, until it is mended
    interval: 1m
    input_series:
      - {series: 'pmud_config_last_reload_successful{instance="a"}', values: 1x4 0x14 1x10}
    alert_rule_test:
      - alertname: PmudReloadFailed
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: pmud on a refused its new configuration
              description: The old one is still running, but the next start will fail. `pmud --check` names the mistake.
      - {alertname: PmudReloadFailed, eval_time: 25m, exp_alerts: []}

  - name: down
    interval: 1m
    input_series:
      - {series: 'up{job="pmud", instance="a"}', values: 0x20}
      - {series: 'up{job="other", instance="b"}', values: 0x20}
    alert_rule_test:
      - alertname: PmudDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: pmud, instance: a, severity: warning}
            exp_annotations:
              summary: pmud on a cannot be scraped
              description: See `systemctl status pmud` there.
