# If every pod fails its readiness probe at once, those that are running keep the traffic.
apiVersion: v1
kind: Service
metadata:
  name: search
  annotations:
    endpointer.dev/selector: app=search
    endpointer.dev/fail-open: 'true'
spec:
  ports: [{ name: http, port: 80, targetPort: http }]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
spec:
  replicas: 3
  selector:
    matchLabels: { app: search }
  template:
    metadata:
      labels: { app: search }
    spec:
      containers:
        - name: app
          image: nginx
          ports: [{ name: http, containerPort: 80 }]
          readinessProbe:
            httpGet: { path: /, port: http }
