{{- if and (include "endpointer.isEnabled" .) (not .Values.dryRun) (ne (toString .Values.uninstallGuard) "false") }}
{{- $name := printf "%s-uninstall-guard" (include "endpointer.name" . | trunc 47 | trimSuffix "-") }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ quote $name }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "endpointer.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 120
  # A failed Job stays for an hour, so that its log can be read.
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      # The name differs from that of the controller's pods, so that nothing selects this pod as one of them.
      labels:
        {{- toYaml (merge (dict "app.kubernetes.io/name" $name) (include "endpointer.labels" . | fromYaml) .Values.podLabels) | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "endpointer.podFields" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: uninstall-check
          {{- include "endpointer.containerFields" . | nindent 10 }}
          args:
            - uninstall-check
            - --scope={{ .Values.scope }}
            - --helm-release={{ .Release.Namespace }}/{{ .Release.Name }}
            {{- range .Values.namespaces }}
            - --namespace={{ . }}
            {{- end }}
      {{- with .Values.tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with (.Values.affinity | default dict).nodeAffinity }}
      affinity:
        nodeAffinity:
          {{- toYaml . | nindent 10 }}
      {{- end }}
{{- end }}
