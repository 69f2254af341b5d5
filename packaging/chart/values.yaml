image:
  # `make image IMAGE=...` builds it. Push it to a registry of yours, and name that here.
  repository: localhost/pmud
  # The chart's appVersion when empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Adds CAP_SYS_ADMIN. Nodes need it where kernel.perf_event_paranoid is above 2, as Debian and Ubuntu set it.
sysAdmin: false
# RuntimeDefault or Unconfined. An old runtime's profile refuses perf_event_open and bpf without CAP_SYS_ADMIN.
seccompProfile: RuntimeDefault
# Where SELinux enforces, a confined container may neither count nor use the host's folders: set spc_t.
seLinuxType: ""

# pmud.conf(5), read after the chart's own settings. The running pods take up a change, and keep their history.
config: ""
# Your own event tables, as FILE.conf: TEXT.
eventTables: {}

# The nodes' cgroup v2 tree. Where they also have cgroup v1, it is /sys/fs/cgroup/unified.
cgroupRoot: /sys/fs/cgroup

# Mounts the kernel's tracefs, for events such as sched:sched_switch.
tracepoints: false

# Prometheus series for each service and container. pmctl names them all whatever this says.
cgroupSeries: true

history:
  # On the node, so that it outlives the pod. When false, it lasts as long as the pod.
  onHost: true
  hostPath: /var/lib/pmud

port: 17680
# A Secret in the release's namespace whose key `token` scrapers must send as a bearer token.
tokenSecret: ""

resources:
  requests:
    cpu: 20m
    memory: 64Mi
  # No limit on CPU: a throttled daemon would miss samples. It bounds its own use by max_overhead.
  limits:
    memory: 256Mi

nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - operator: Exists
affinity: {}
priorityClassName: ""
podAnnotations: {}
podLabels: {}

# These two need the Prometheus Operator. `labels` are what your Prometheus selects by.
podMonitor:
  enabled: false
  interval: 30s
  labels: {}
  metricRelabelings: []
rules:
  enabled: false
  labels: {}

# A ConfigMap for Grafana's sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
