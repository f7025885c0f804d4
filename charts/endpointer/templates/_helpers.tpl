{{- define "endpointer.name" -}}
{{- contains "endpointer" .Release.Name | ternary .Release.Name (printf "%s-endpointer" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{/* For objects outside the release's namespace, where two releases of one name could meet. */}}
{{- define "endpointer.globalName" -}}
{{ include "endpointer.name" . }}.{{ .Release.Namespace }}
{{- end }}

{{- define "endpointer.selectorLabels" -}}
app.kubernetes.io/name: endpointer
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "endpointer.labels" -}}
{{ include "endpointer.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "endpointer.metadata" -}}
name: {{ include "endpointer.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "endpointer.labels" . | nindent 2 }}
{{- end }}

{{- define "endpointer.monitoringMetadata" -}}
{{ include "endpointer.metadata" . }}
  {{- with .Values.monitoring.labels }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{/* Not empty when the cluster's Services depend on this release. */}}
{{- define "endpointer.replacesStock" -}}
{{- if and (eq .Values.scope "all") (not .Values.dryRun) }}true{{ end -}}
{{- end }}
