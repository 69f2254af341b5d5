# Written by `make manifest`, from the chart. Name your own image below, then: kubectl apply -f pmud.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: pmud
  labels:
    # The stricter levels forbid the pod's capabilities and its mounts from the host.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: pmud
  namespace: "pmud"
  labels:
    app.kubernetes.io/name: pmud
    app.kubernetes.io/instance: "pmud"
    app.kubernetes.io/version: "0.1.0"
data:
  pmud.conf: |
    [cgroups]
    root  = /host/sys/fs/cgroup
    match = services, containers
  own.conf: ""
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: pmud
  namespace: "pmud"
  labels:
    app.kubernetes.io/name: pmud
    app.kubernetes.io/instance: "pmud"
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: pmud
      app.kubernetes.io/instance: "pmud"
  updateStrategy:
    type: RollingUpdate
    # No surge: two pods on a node would share its counters and its history.
    rollingUpdate:
      maxUnavailable: 10%
      maxSurge: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: pmud
        app.kubernetes.io/instance: "pmud"
    spec:
      # It never calls the API server: pods are named from the node's own files.
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: pmud
          image: "localhost/pmud:0.1.0"
          imagePullPolicy: IfNotPresent
          args: ["--watch-config", "--listen", ":17680"]
          env:
            - name: PMUD_HOSTNAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          ports:
            - name: metrics
              containerPort: 17680
          securityContext:
            # Kubernetes gives added capabilities to root alone. Only the small opener process keeps them.
            runAsUser: 0
            capabilities:
              drop: [ALL]
              add: [PERFMON, BPF]
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile:
              type: RuntimeDefault
          # It answers only once its counters are open, which takes longer on a large machine.
          startupProbe:
            httpGet: {path: /-/ready, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /-/ready, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /-/healthy, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 5
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 20m
              memory: 64Mi
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: config, mountPath: /etc/pmud, readOnly: true}
            - {name: run, mountPath: /run/pmud}
            - {name: scratch, mountPath: /var/tmp}
            - {name: history, mountPath: /var/lib/pmud}
            - {name: cgroups, mountPath: /host/sys/fs/cgroup, readOnly: true}
            - {name: pod-names, mountPath: /var/log/containers, readOnly: true}
      volumes:
        - name: config
          projected:
            sources:
              - configMap:
                  name: pmud
                  items:
                    - {key: pmud.conf, path: pmud.conf}
                    - {key: own.conf, path: pmud.conf.d/own.conf}
        - name: run
          emptyDir: {medium: Memory, sizeLimit: 32Mi}
        # Where pmctl save drafts its file.
        - name: scratch
          emptyDir: {}
        - name: history
          hostPath: {path: "/var/lib/pmud", type: DirectoryOrCreate}
        - name: cgroups
          hostPath: {path: "/sys/fs/cgroup", type: Directory}
        # Links whose names tell each container's pod. The logs that they lead to are not mounted.
        - name: pod-names
          hostPath: {path: /var/log/containers, type: Directory}
