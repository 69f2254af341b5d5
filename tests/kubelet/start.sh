#!/bin/sh
# Runs inside the emulated machine, and nowhere else: a kubelet changes sysctls. Makes it a cluster of one node.
set -eu
[ -e /payload/start.sh ]
[ "$(cat /etc/hostname)" = node ]

# The kubelet wants an address that is not loopback. This one leads nowhere.
ip link add nowhere type bridge
ip address add 192.0.2.1/32 dev nowhere
ip link set nowhere up

mkdir -p /etc/cni/net.d /root/.kube
cat >/etc/cni/net.d/pods.conflist <<END
{"cniVersion": "1.0.0", "name": "pods",
 "plugins": [{"type": "ptp", "ipam": {"type": "host-local", "subnet": "10.88.0.0/24"}}]}
END

cat >/etc/containerd/config.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/busybox:1"
cni.bin_dir = "/usr/lib/cni"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options.SystemdCgroup = true
END

cat >/root/.kube/config <<END
{"apiVersion": "v1", "kind": "Config", "current-context": "here",
 "clusters": [{"name": "here", "cluster": {"server": "https://127.0.0.1:6443", "insecure-skip-tls-verify": true}}],
 "users": [{"name": "here", "user": {"token": "$(cut -d, -f1 /payload/tokens.csv)"}}],
 "contexts": [{"name": "here", "context": {"cluster": "here", "user": "here"}}]}
END

cat >/etc/kubelet.json <<END
{"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "cgroupDriver": "systemd",
 "address": "127.0.0.1", "authorization": {"mode": "AlwaysAllow"},
 "authentication": {"anonymous": {"enabled": true}, "webhook": {"enabled": false}},
 "runtimeRequestTimeout": "10m", "syncFrequency": "20s", "configMapAndSecretChangeDetectionStrategy": "Get",
 "imageGCHighThresholdPercent": 100, "evictionHard": {"memory.available": "1Mi"}}
END

xargs systemd-run --quiet --unit=etcd -p Restart=always /payload/etcd </payload/etcd.arguments
xargs systemd-run --quiet --unit=apiserver -p Restart=always /payload/kube-apiserver </payload/apiserver.arguments
systemctl start containerd
for archive in /payload/*-image.tar; do
    ctr --namespace k8s.io images import "$archive" >/dev/null
done
control() {
    program=$1
    shift
    systemd-run --quiet --unit="$program" -p Restart=always -p StartLimitIntervalSec=0 "/payload/$program" \
        --kubeconfig /root/.kube/config --leader-elect=false --secure-port=0 "$@"
}
control kube-scheduler
control kube-controller-manager --controllers=daemonset-controller,garbage-collector-controller
systemd-run --quiet --unit=kubelet -p Restart=always /payload/kubelet --config /etc/kubelet.json \
    --kubeconfig /root/.kube/config --node-ip 192.0.2.1
