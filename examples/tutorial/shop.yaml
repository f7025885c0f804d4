# A shop and a maintenance page, each with an ordinary Service, and a pod to send requests from.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  selector:
    matchLabels: { app: shop }
  template:
    metadata:
      labels: { app: shop }
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: web
          image: busybox:1.37
          command: [sh, -c, 'mkdir /www; echo Welcome to the shop >/www/index.html; httpd -f -p 8080 -h /www']
          ports: [{ name: http, containerPort: 8080 }]
---
apiVersion: v1
kind: Service
metadata:
  name: shop
spec:
  selector: { app: shop }
  ports: [{ name: http, port: 80, targetPort: http }]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: maintenance
spec:
  selector:
    matchLabels: { app: maintenance }
  template:
    metadata:
      labels: { app: maintenance }
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: web
          image: busybox:1.37
          command: [sh, -c, 'mkdir /www; echo We are back soon >/www/index.html; httpd -f -p 8080 -h /www']
          ports: [{ name: http, containerPort: 8080 }]
---
apiVersion: v1
kind: Service
metadata:
  name: maintenance
spec:
  selector: { app: maintenance }
  ports: [{ name: http, port: 80, targetPort: http }]
---
apiVersion: v1
kind: Pod
metadata:
  name: visitor
spec:
  terminationGracePeriodSeconds: 1
  containers:
    - name: idle
      image: busybox:1.37
      command: [sleep, infinity]
