{{- if include "endpointer.isEnabled" . }}
{{- if .Values.monitoring.serviceMonitor }}
apiVersion: v1
kind: Service
metadata:
  {{- include "endpointer.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "endpointer.selectorLabels" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.port }}, targetPort: http}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "endpointer.monitoringMetadata" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "endpointer.selectorLabels" . | nindent 6 }}
  endpoints:
    - port: http
      # Otherwise the labels namespace and service would name endpointer, and not the Service that a series is about.
      honorLabels: true
{{- end }}
{{- if .Values.monitoring.prometheusRule }}
{{- $ours := printf "{job=%q,namespace=%q}" (include "endpointer.name" .) .Release.Namespace }}
{{- $job := printf "job=%q" (include "endpointer.name" .) }}
{{- $runbooks := .Values.monitoring.runbookUrl | default "docs/runbooks.md" }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "endpointer.monitoringMetadata" . | nindent 2 }}
spec:
  groups:
    - name: endpointer
      rules:
        {{- if .Values.dryRun }}
        - alert: EndpointerDrift
          expr: max(endpointer_drift_services{{ $ours }}) > 0
          for: 5m
          labels: {severity: info}
          annotations:
            summary: "What is published differs from what endpointer would write. Run endpointer diff."
            runbook_url: {{ printf "%s#endpointerdrift" $runbooks | quote }}
        {{- else }}
        - alert: EndpointerNoLeader
          expr: absent(endpointer_leader{{ $ours }} == 1)
          for: 1m
          labels: {severity: critical}
          annotations:
            summary: "No replica is writing, so endpoints are going stale."
            runbook_url: {{ printf "%s#endpointernoleader" $runbooks | quote }}
        - alert: EndpointerBehind
          expr: max(endpointer_oldest_unsynced_seconds{{ $ours }}) > 60
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: "A change has waited for over a minute."
            runbook_url: {{ printf "%s#endpointerbehind" $runbooks | quote }}
        - alert: EndpointerWritesFailing
          expr: sum(endpointer_failing_services{{ $ours }}) > 0
          for: 2m
          labels: {severity: warning}
          annotations:
            summary: "Writes keep failing. The Service's Events have the cause."
            runbook_url: {{ printf "%s#endpointerwritesfailing" $runbooks | quote }}
        - alert: EndpointerOtherWriter
          expr: sum(endpointer_contended_services{{ $ours }}) > 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "Another controller writes the same objects."
            runbook_url: {{ printf "%s#endpointerotherwriter" $runbooks | quote }}
        - alert: EndpointerNoReadyBackend
          expr: max by (namespace, service) (endpointer_service_degraded{ {{- $job }},reason="NoReadyBackend"}) > 0
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: "The Service has no ready backend. Run endpointer explain on it."
            runbook_url: {{ printf "%s#endpointernoreadybackend" $runbooks | quote }}
        {{- end }}
        - alert: EndpointerServiceDegraded
          # The second part covers the Services that have not opted in, which have no series of their own.
          expr: >-
            max by (namespace, service, reason) (endpointer_service_degraded{ {{- $job }},reason!="NoReadyBackend"}) > 0
            or on (reason) max by (reason) (endpointer_degraded_services{{ $ours }}) > 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "A Service has a lasting problem. Run endpointer explain on it, or read the Warning Events with this reason."
            runbook_url: {{ printf "%s#endpointerservicedegraded" $runbooks | quote }}
        - alert: EndpointerNamespaceFailing
          expr: max(endpointer_failing_namespaces{{ $ours }}) > 0
          for: 2m
          labels: {severity: warning}
          annotations:
            summary: "A namespace cannot be watched, so its endpoints go stale. The log names it."
            runbook_url: {{ printf "%s#endpointernamespacefailing" $runbooks | quote }}
        - alert: EndpointerWatchFailing
          expr: max(endpointer_watch_failing_seconds{{ $ours }}) > 60
          labels: {severity: warning}
          annotations:
            summary: "A replica cannot watch the API server."
            runbook_url: {{ printf "%s#endpointerwatchfailing" $runbooks | quote }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "endpointer.monitoringMetadata" . | nindent 2 }}
    {{- if not (hasKey .Values.monitoring.labels "grafana_dashboard") }}
    grafana_dashboard: "1"
    {{- end }}
data:
  endpointer.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
{{- end }}
