# The pod that holds the Lease "scheduler" gets the traffic. Install the chart with readLeases=true.
# The application takes the Lease itself, under its pod's name.
apiVersion: v1
kind: Service
metadata:
  name: scheduler
  annotations:
    endpointer.dev/selector: app=scheduler
    endpointer.dev/active: lease/scheduler
spec:
  ports: [{ name: http, port: 80, targetPort: http }]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: scheduler
spec:
  replicas: 2
  selector:
    matchLabels: { app: scheduler }
  template:
    metadata:
      labels: { app: scheduler }
    spec:
      containers:
        - name: app
          image: nginx
          ports: [{ name: http, containerPort: 80 }]
