apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "pmud.metadata" (dict "context" .) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "pmud.selector" . | nindent 6 }}
  updateStrategy:
    type: RollingUpdate
    # No surge: two pods on a node would share its counters and its history.
    rollingUpdate:
      maxUnavailable: 10%
      maxSurge: 0
  template:
    metadata:
      labels:
        {{- include "pmud.selector" . | nindent 8 }}
        {{- with .Values.podLabels }}{{ include "pmud.strings" . | trim | nindent 8 }}{{ end }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- include "pmud.strings" . | trim | nindent 8 }}
      {{- end }}
    spec:
      # It never calls the API server: pods are named from the node's own files.
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ . | quote }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ . | quote }}
        {{- end }}
      {{- end }}
      {{- range $key := list "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $key }}
      {{ $key }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      containers:
        - name: pmud
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: ["--watch-config", "--listen", ":{{ .Values.port }}"]
          env:
            - name: PMUD_HOSTNAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          ports:
            - name: metrics
              containerPort: {{ .Values.port }}
          securityContext:
            # Kubernetes gives added capabilities to root alone. Only the small opener process keeps them.
            runAsUser: 0
            capabilities:
              drop: [ALL]
              add: [PERFMON, BPF{{ if .Values.sysAdmin }}, SYS_ADMIN{{ end }}]
            {{- /* The API server refuses this setting beside CAP_SYS_ADMIN. pmud sets no_new_privs itself. */}}
            {{- if not .Values.sysAdmin }}
            allowPrivilegeEscalation: false
            {{- end }}
            readOnlyRootFilesystem: true
            seccompProfile:
              type: {{ .Values.seccompProfile }}
            {{- with .Values.seLinuxType }}
            seLinuxOptions:
              type: {{ . | quote }}
            {{- end }}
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
            {{- toYaml .Values.resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: config, mountPath: /etc/pmud, readOnly: true}
            - {name: run, mountPath: /run/pmud}
            - {name: scratch, mountPath: /var/tmp}
            - {name: history, mountPath: /var/lib/pmud}
            - {name: cgroups, mountPath: /host/sys/fs/cgroup, readOnly: true}
            - {name: pod-names, mountPath: /var/log/containers, readOnly: true}
            {{- if .Values.tracepoints }}
            - {name: tracefs, mountPath: /sys/kernel/tracing, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          projected:
            sources:
              - configMap:
                  name: {{ include "pmud.name" . }}
                  items:
                    - {key: pmud.conf, path: pmud.conf}
                    - {key: own.conf, path: pmud.conf.d/own.conf}
                    {{- range $name, $_ := .Values.eventTables }}
                    - {key: table-{{ $name }}, path: events.d/{{ $name }}}
                    {{- end }}
              {{- with .Values.tokenSecret }}
              - secret:
                  name: {{ . | quote }}
                  items:
                    - {key: token, path: token}
              {{- end }}
        - name: run
          emptyDir: {medium: Memory, sizeLimit: 32Mi}
        # Where pmctl save drafts its file.
        - name: scratch
          emptyDir: {}
        - name: history
          {{- if .Values.history.onHost }}
          hostPath: {path: {{ .Values.history.hostPath | quote }}, type: DirectoryOrCreate}
          {{- else }}
          emptyDir: {}
          {{- end }}
        - name: cgroups
          hostPath: {path: {{ .Values.cgroupRoot | quote }}, type: Directory}
        # Links whose names tell each container's pod. The logs that they lead to are not mounted.
        - name: pod-names
          hostPath: {path: /var/log/containers, type: Directory}
        {{- if .Values.tracepoints }}
        - name: tracefs
          hostPath: {path: /sys/kernel/tracing, type: Directory}
        {{- end }}
