# Alerts about the counting itself. None fires because a machine has no PMU, or during `pmctl pause`.
groups:
  - name: pmud-alerts
    rules:
      - alert: PmudDown
        expr: up{job="pmud"} == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "pmud on {{ $labels.instance }} cannot be scraped"
          description: "See `systemctl status pmud` there."

      # A coverage of 0 is a pause, or a case for PmudEventDown.
      - alert: PmudLowCoverage
        expr: |
          sum without (cpu, socket) (rate(pmu_group_running_seconds_total[5m]))
          / sum without (cpu, socket) (rate(pmu_group_enabled_seconds_total[5m]))
          > 0 < 0.25
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Group {{ $labels.group }} on {{ $labels.instance }} counts {{ $value | humanizePercentage }} of the time"
          description: "Its totals are mostly estimates. Count fewer events, or let `pmctl doctor` find who else uses the counters."

      - alert: PmudEventDown
        expr: |
          pmu_event_up == 0
          unless ignoring (pmu, encoding, state) pmu_event_info{state=~"unsupported|paused"}
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.event }} is not counted on {{ $labels.instance }}"
          description: "The machine has this event, but it is starved of counters or denied. `pmctl status` gives the reason."

      - alert: PmudReloadFailed
        expr: pmud_config_last_reload_successful == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "pmud on {{ $labels.instance }} refused its new configuration"
          description: "The old one is still running, but the next start will fail. `pmud --check` names the mistake."
