{{- if and (include "endpointer.isEnabled" .) .Values.podDisruptionBudget }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "endpointer.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "endpointer.selectorLabels" . | nindent 6 }}
{{- end }}
