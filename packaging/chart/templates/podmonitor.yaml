{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "pmud.metadata" (dict "context" . "labels" .Values.podMonitor.labels) | nindent 2 }}
spec:
  # The alert PmudDown looks for the job pmud.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "pmud.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.podMonitor.interval | quote }}
      {{- with .Values.tokenSecret }}
      authorization:
        credentials: {name: {{ . | quote }}, key: token}
      {{- end }}
      relabelings:
        # The counts are the node's, and its name outlasts the pod's address.
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
      {{- with .Values.podMonitor.metricRelabelings }}
      metricRelabelings:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
