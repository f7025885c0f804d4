# MySQL or MariaDB on two VMs, of which the replica has read_only set.
# Install the chart with allowAddresses={default=192.168.5.0/24} and allowSecrets={default/shop-db-probe}.
#   CREATE USER endpointer IDENTIFIED BY 'PASSWORD';
#   kubectl create secret generic shop-db-probe --from-literal=password=PASSWORD
apiVersion: v1
kind: Service
metadata:
  name: shop-db
  annotations:
    endpointer.dev/addresses: 192.168.5.31, 192.168.5.32
    endpointer.dev/active: mysql:3306
    endpointer.dev/probe-options: user=endpointer, password=shop-db-probe/password, tls=true
spec:
  ports: [{ name: mysql, port: 3306 }]
