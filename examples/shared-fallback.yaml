# One maintenance page in namespace infra serves a chart's Service in namespace shop. Both keep their selectors.
apiVersion: v1
kind: Service
metadata:
  name: sorry
  namespace: infra
  annotations:
    endpointer.dev/share-with: shop
spec:
  selector: { app: sorry }
  ports: [{ name: http, port: 80, targetPort: 8080 }]
---
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: shop
  annotations:
    endpointer.dev/fallback: service:infra/sorry
spec:
  selector: { app: web }
  ports: [{ name: http, port: 80, targetPort: http }]
