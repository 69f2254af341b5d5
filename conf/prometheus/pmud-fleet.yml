# Services and pods across hosts, for the fleet dashboard and one alert. pmud needs `[cgroups] match = services, containers`.
# Each join names its labels, so that those which Kubernetes adds to a target (pod, namespace, container, node) do no harm.
groups:
  - name: pmud-fleet
    rules:
      # One for each service and container. What lies inside them has their names too, and must not be added again.
      # A container's service is NAMESPACE/WORKLOAD/CONTAINER: its pod's name without the end that a controller gave it.
      # Outside Kubernetes it is the start of its id.
      - record: cgroup:pmu_service:info
        expr: |
          group by (job, instance, cgroup, service, pod_namespace, pod_name) (
            label_replace(pmu_cgroup_info{cgroup=~".+\\.service", container_name=""}, "service", "$1", "unit", "(.+)")
            or
            label_replace(pmu_cgroup_info{cgroup=~".+[0-9a-f]{64}(\\.scope)?", container_id!="", pod_uid=""}, "service", "container $1", "container_id", "(.{12}).*")
            or
            label_join(
              label_replace(pmu_cgroup_info{cgroup=~".+[0-9a-f]{64}(\\.scope)?", container_name!=""}, "workload", "$1", "pod_name",
                "(.+?)(?:(?:-[bcdfghjklmnpqrstvwxz0-9]{6,10})?-[bcdfghjklmnpqrstvwxz2456789]{5}|-[0-9]+)?"),
              "service", "/", "pod_namespace", "workload", "container_name"))

      # A total stands still through a gap, so a cgroup with one is left out whole.
      - record: service:pmu_events:rate5m
        expr: |
          sum by (job, instance, service, event) (
            (rate(pmu_cgroup_events_total{event=~"cycles|instructions|l3-misses|dtlb-walks"}[5m])
             unless on (job, instance, cgroup) rate(pmu_cgroup_gap_seconds_total{event=~"cycles|instructions|l3-misses|dtlb-walks"}[5m]) > 0.01)
            * on (job, instance, cgroup) group_left (service) cgroup:pmu_service:info)
          * on (job, instance) group_left (uarch) group by (job, instance, uarch) (pmu_machine_info)

      - record: pod:pmu_events:rate5m
        expr: |
          sum by (job, instance, pod_namespace, pod_name, event) (
            (rate(pmu_cgroup_events_total{event=~"cycles|instructions|l3-misses|dtlb-walks"}[5m])
             unless on (job, instance, cgroup) rate(pmu_cgroup_gap_seconds_total{event=~"cycles|instructions|l3-misses|dtlb-walks"}[5m]) > 0.01)
            * on (job, instance, cgroup) group_left (pod_namespace, pod_name) cgroup:pmu_service:info{pod_name!=""})

      # For each host. What is idle has no ratio.
      - record: service:pmu_ipc:rate5m
        expr: service:pmu_events:rate5m{event="instructions"} / ignoring (event) (service:pmu_events:rate5m{event="cycles"} > 0)
      - record: service:pmu_l3_mpki:rate5m
        expr: 1000 * service:pmu_events:rate5m{event="l3-misses"} / ignoring (event) (service:pmu_events:rate5m{event="instructions"} > 0)
      - record: service:pmu_dtlb_walks_pki:rate5m
        expr: 1000 * service:pmu_events:rate5m{event="dtlb-walks"} / ignoring (event) (service:pmu_events:rate5m{event="instructions"} > 0)
      - record: pod:pmu_ipc:rate5m
        expr: pod:pmu_events:rate5m{event="instructions"} / ignoring (event) (pod:pmu_events:rate5m{event="cycles"} > 0)
      - record: pod:pmu_l3_mpki:rate5m
        expr: 1000 * pod:pmu_events:rate5m{event="l3-misses"} / ignoring (event) (pod:pmu_events:rate5m{event="instructions"} > 0)
      - record: pod:pmu_dtlb_walks_pki:rate5m
        expr: 1000 * pod:pmu_events:rate5m{event="dtlb-walks"} / ignoring (event) (pod:pmu_events:rate5m{event="instructions"} > 0)

      # By CPU generation, so that a move to older hosts is no fall. An idle service's IPC says nothing: 2e8 cycles a
      # second are about a tenth of a CPU.
      - record: service_uarch:pmu_ipc:rate5m
        expr: |
          sum by (job, service, uarch) (service:pmu_events:rate5m{event="instructions"} and ignoring (event) service:pmu_events:rate5m{event="cycles"})
          / (sum by (job, service, uarch) (service:pmu_events:rate5m{event="cycles"} and ignoring (event) service:pmu_events:rate5m{event="instructions"}) > 2e8)

      # A service must have been at work three hours ago or earlier, or it has no usual IPC yet.
      - alert: PmudServiceIpcFell
        expr: |
          service_uarch:pmu_ipc:rate5m / quantile_over_time(0.5, service_uarch:pmu_ipc:rate5m[1d] offset 1h) < 0.75
          and count_over_time(service_uarch:pmu_ipc:rate5m[1d] offset 3h)
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service }} runs at {{ $value | humanizePercentage }} of its usual IPC on {{ $labels.uarch }}"
          description: "The fleet dashboard shows on which hosts. `pmctl why --since 2h` there names what changed."
