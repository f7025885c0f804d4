# A maintenance page gets the traffic while no pod of the shop is ready.
apiVersion: v1
kind: Service
metadata:
  name: shop
  annotations:
    endpointer.dev/fallback: app=maintenance
spec:
  selector: { app: shop }
  ports: [{ name: http, port: 80, targetPort: http }]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 2
  selector:
    matchLabels: { app: shop }
  template:
    metadata:
      labels: { app: shop }
    spec:
      containers:
        - name: app
          image: nginx
          ports: [{ name: http, containerPort: 80 }]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: maintenance
spec:
  replicas: 1
  selector:
    matchLabels: { app: maintenance }
  template:
    metadata:
      labels: { app: maintenance }
    spec:
      containers:
        - name: app
          image: nginx
          ports: [{ name: http, containerPort: 80 }]
