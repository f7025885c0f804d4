# A selector that spec.selector cannot express: two apps, without their canaries.
apiVersion: v1
kind: Service
metadata:
  name: shop
  annotations:
    endpointer.dev/selector: app in (web, api),!canary
spec:
  ports:
    - name: http
      port: 80
      targetPort: http
