replicas: 2
labels:
  app.kubernetes.io/name: shop
  tier: front
podSpec:
  containers: [{ name: app, image: app, ports: [{ name: http, containerPort: 8080 }] }]
service:
  annotations: {}
  clusterIP: ''
