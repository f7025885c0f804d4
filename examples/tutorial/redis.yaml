# Three Redis pods, each with a Sentinel beside it. Nothing here knows about endpointer.
# This is for the tutorial only: it has no password, and a pod that restarts forgets its data and its role.
apiVersion: v1
kind: Service
metadata:
  name: redis
spec:
  clusterIP: None
  selector: { app: redis }
  ports: [{ name: redis, port: 6379 }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redis
spec:
  serviceName: redis
  replicas: 3
  selector:
    matchLabels: { app: redis }
  template:
    metadata:
      labels: { app: redis }
    spec:
      containers:
        - name: redis
          image: redis:8.0
          ports: [{ name: redis, containerPort: 6379 }]
          # redis-0 starts as the master. Of the replicas, the Sentinels prefer the one with the lower priority.
          command:
            - bash
            - -c
            - |
              [ "$HOSTNAME" = redis-0 ] || role='--replicaof redis-0.redis 6379'
              exec redis-server --dir /tmp --protected-mode no --repl-diskless-sync-delay 0 \
                --replica-announce-ip "$HOSTNAME.redis" --replica-priority "1${HOSTNAME#redis-}" $role
        - name: sentinel
          image: redis:8.0
          ports: [{ name: sentinel, containerPort: 26379 }]
          command:
            - bash
            - -c
            - |
              until getent hosts redis-0.redis; do sleep 1; done
              cat >/tmp/sentinel.conf <<END
              sentinel resolve-hostnames yes
              sentinel announce-hostnames yes
              sentinel monitor main redis-0.redis 6379 2
              sentinel down-after-milliseconds main 3000
              sentinel failover-timeout main 5000
              END
              exec redis-server /tmp/sentinel.conf --sentinel --dir /tmp
