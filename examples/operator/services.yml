---
# Each keeps the type of the service that it replaces. The operator mounts files by it, and `cleanup` goes by it.
apiVersion: dataplane.openstack.org/v1beta1
kind: OpenStackDataPlaneService
metadata:
  name: compute-ceph-client
spec:
  edpmServiceType: ceph-client
  playbook: edpm.compute.ceph_client
  openStackAnsibleEERunnerImage: registry.example.com/edpm-compute:0.1.0
---
apiVersion: dataplane.openstack.org/v1beta1
kind: OpenStackDataPlaneService
metadata:
  name: compute-libvirt
spec:
  edpmServiceType: libvirt
  playbook: edpm.compute.libvirt
  openStackAnsibleEERunnerImage: registry.example.com/edpm-compute:0.1.0
  dataSources:
    - secretRef: {name: libvirt-secret}
  # With the certificates in the pod, the job can tell whether they changed, and skip the host.
  addCertMounts: true
  tlsCerts:
    default:
      issuer: osp-rootca-issuer-libvirt
      networks: [ctlplane]
      contents: [dnsnames, ips]
      keyUsages: [digital signature, key encipherment, server auth, client auth]
---
# iSCSI, multipath and NVMe-oF, which edpm-ansible sets up as a part of its service nova.
apiVersion: dataplane.openstack.org/v1beta1
kind: OpenStackDataPlaneService
metadata:
  name: compute-volumes
spec:
  edpmServiceType: volumes
  playbook: edpm.compute.volumes
  openStackAnsibleEERunnerImage: registry.example.com/edpm-compute:0.1.0
---
apiVersion: dataplane.openstack.org/v1beta1
kind: OpenStackDataPlaneService
metadata:
  name: compute-nova
spec:
  edpmServiceType: nova
  playbook: edpm.compute.nova
  openStackAnsibleEERunnerImage: registry.example.com/edpm-compute:0.1.0
  containerImageFields: [NovaComputeImage]
  dataSources:
    - secretRef: {name: nova-cell1-compute-config}
    - secretRef: {name: nova-migration-ssh-key}
    - configMapRef: {name: nova-extra-config, optional: true}
