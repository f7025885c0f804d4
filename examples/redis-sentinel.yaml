# Redis pods that each have a Sentinel beside them. Install the chart with allowSecrets={default/sentinel-probe}.
# If the Sentinels have pods of their own, name their Service: sentinel:SERVICE:26379/mymaster.
#   On each Sentinel: ACL SETUSER endpointer on >PASSWORD +sentinel|get-master-addr-by-name
#   kubectl create secret generic sentinel-probe --from-literal=password=PASSWORD
apiVersion: v1
kind: Service
metadata:
  name: sessions
  annotations:
    endpointer.dev/selector: app=sessions
    endpointer.dev/active: sentinel:26379/mymaster
    endpointer.dev/probe-options: user=endpointer, password=sentinel-probe/password
spec:
  ports: [{ name: redis, port: 6379 }]
