{{/* `helm upgrade --reuse-values` brings no new defaults, so a value that a release lacked may be absent. */}}

{{- define "endpointer.isEnabled" -}}
{{- if ne (toString .Values.enabled) "false" }}true{{ end -}}
{{- end }}

{{- define "endpointer.name" -}}
{{- $app := .Values.nameOverride | default "endpointer" -}}
{{- $name := contains $app .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $app) -}}
{{- .Values.fullnameOverride | default $name | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "endpointer.serviceAccountName" -}}
{{- dig "serviceAccount" "name" "" .Values.AsMap | default (include "endpointer.name" .) -}}
{{- end }}

{{- define "endpointer.subject" -}}
name: {{ include "endpointer.serviceAccountName" . | quote }}
namespace: {{ quote .Release.Namespace }}
{{- end }}

{{/* Takes a list of two maps, and lays the second over the first. Null removes a field. So does "", as Helm 4 loses
the nulls of a parent chart's values. */}}
{{- define "endpointer.overlay" -}}
{{- $result := first . }}
{{- range $field, $value := last . }}
{{- $_ := set $result $field $value }}
{{- if or (kindIs "invalid" $value) (eq (toString $value) "") }}{{ $_ = unset $result $field }}{{ end }}
{{- end }}
{{- toYaml $result }}
{{- end }}

{{/* For objects outside the release's namespace, where two releases of one name could meet. */}}
{{- define "endpointer.globalName" -}}
{{ include "endpointer.name" . }}.{{ .Release.Namespace }}
{{- end }}

{{- define "endpointer.selectorLabels" -}}
app.kubernetes.io/name: {{ .Values.nameOverride | default "endpointer" | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "endpointer.labels" -}}
{{ include "endpointer.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "endpointer.metadata" -}}
name: {{ include "endpointer.name" . | quote }}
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

{{/* Not empty when the release may have admission policies. A dry run changes nothing, and Roles cannot cover a policy. */}}
{{- define "endpointer.wantsPolicies" -}}
{{- $choice := hasKey .Values "admissionPolicies" | ternary (toString .Values.admissionPolicies) "auto" -}}
{{- $onlyRoles := and .Values.namespaces (not .Values.watchNodes) -}}
{{- if and (include "endpointer.isEnabled" .) (not .Values.dryRun) -}}
{{- if eq $choice "true" }}true{{ else if and (eq $choice "auto") (not $onlyRoles) }}auto{{ end -}}
{{- end -}}
{{- end }}

{{- define "endpointer.validatesServices" -}}
{{- $wants := include "endpointer.wantsPolicies" . -}}
{{- if or (eq $wants "true") (and $wants (semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version)) }}true{{ end -}}
{{- end }}

{{/* The API version of the mutating policy, or nothing if the release has none. `helm template` knows no kinds of the
cluster, so there admissionPolicies=true goes by the Kubernetes version. */}}
{{- define "endpointer.mutatingPolicyVersion" -}}
{{- $wants := include "endpointer.wantsPolicies" . -}}
{{- $served := .Capabilities.APIVersions -}}
{{- if not $wants -}}
{{- else if $served.Has "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy" }}v1
{{- else if $served.Has "admissionregistration.k8s.io/v1beta1/MutatingAdmissionPolicy" }}v1beta1
{{- else if and (eq $wants "true") (not ($served.Has "v1/Service")) -}}
{{- semverCompare ">=1.36.0-0" .Capabilities.KubeVersion.Version | ternary "v1" "v1beta1" -}}
{{- end -}}
{{- end }}

{{/* What the controller's pods have in common with that of the uninstall guard. */}}
{{- define "endpointer.podFields" -}}
serviceAccountName: {{ include "endpointer.serviceAccountName" . | quote }}
enableServiceLinks: false
securityContext:
  {{- $restricted := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
  {{- include "endpointer.overlay" (list $restricted .Values.podSecurityContext) | nindent 2 }}
{{- range $field := list "imagePullSecrets" "nodeSelector" }}
{{- with get $.Values $field }}
{{ $field }}:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{- define "endpointer.containerFields" -}}
image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}{{ with .Values.image.digest }}@{{ . }}{{ end }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
env:
  - name: POD_NAME
    valueFrom:
      fieldRef:
        fieldPath: metadata.name
  {{- if .Values.apiServer.host }}
  - name: KUBERNETES_SERVICE_HOST
    value: {{ quote .Values.apiServer.host }}
  - name: KUBERNETES_SERVICE_PORT
    value: {{ quote .Values.apiServer.port }}
  {{- end }}
  {{- with .Values.extraEnv }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
resources:
  {{- toYaml .Values.resources | nindent 2 }}
securityContext:
  {{- $restricted := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) }}
  {{- include "endpointer.overlay" (list $restricted .Values.securityContext) | nindent 2 }}
{{- end }}
