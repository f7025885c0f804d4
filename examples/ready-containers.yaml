# The log shipper never becomes ready, and the Service does not care.
apiVersion: v1
kind: Service
metadata:
  name: site
  annotations:
    endpointer.dev/selector: app=site
    endpointer.dev/ready-containers: app
spec:
  ports: [{ name: http, port: 80, targetPort: http }]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: site
spec:
  replicas: 2
  selector:
    matchLabels: { app: site }
  template:
    metadata:
      labels: { app: site }
    spec:
      containers:
        - name: app
          image: nginx
          ports: [{ name: http, containerPort: 80 }]
        - name: log-shipper
          image: busybox
          command: [sleep, infinity]
          readinessProbe:
            exec: { command: ['false'] }
