# images.ts builds these stages one by one. The last needs the three before it, as an archive in kind/.

FROM localhost/debian:offline AS nodejs
COPY nodejs /usr/local
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm
# conda-forge's node looks for this file where it was installed, and dies if it may not look there.
ENV OPENSSL_CONF=/dev/null

FROM localhost/debian:offline AS pause
USER 65535
ENTRYPOINT ["sleep", "infinity"]

FROM localhost/debian:offline AS every-node
COPY bin/kube-proxy bin/coredns /usr/local/bin/
# This CoreDNS is too old for the Corefile that kubeadm passes. No other pod uses the entrypoint.
COPY Corefile /
ENTRYPOINT ["sh", "-c", "exec coredns -conf /Corefile"]

FROM localhost/debian:offline AS control-plane
COPY bin/kube-apiserver bin/kube-controller-manager bin/kube-scheduler etcd /usr/local/bin/

FROM localhost/debian:offline AS kind-node
COPY bin/kubeadm bin/kubelet bin/kubectl /usr/local/bin/
COPY entrypoint.sh shield-sysctls.sh kind /kind/
COPY default-cni.yaml /kind/manifests/
ENTRYPOINT ["bash", "/kind/entrypoint.sh"]
