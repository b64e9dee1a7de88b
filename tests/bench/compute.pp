# A compute node as tests/lab/variables.py and our defaults describe it, less the cell.
$lab = loadjson('/root/settings.json')
$login = { password => $lab['password'], auth_url => $lab['auth_url'], username => 'nova', project_name => 'service' }
$fsid = $lab['ceph']['ceph.conf'].match(/fsid = (\S+)/)[1]
$keys = ['openstack', 'cinder'].map |$user| { $lab['ceph']["ceph.client.${user}.keyring"].match(/key = (\S+)/)[1] }

$lab['ceph'].each |$name, $content| {
  file { "/etc/ceph/${name}": content => $content, group => 'nova', mode => '0640', before => Service['nova-compute'] }
}
class { 'nova': default_transport_url => $lab['transport_url'], host => $lab['host'], my_ip => $lab['address'] }
class { 'nova::logging': }
class { 'nova::placement': region_name => 'lab', * => $login }
class { 'nova::network::neutron': region_name => 'lab', * => $login }
class { 'nova::cinder': os_region_name => 'lab', * => $login }
class { 'nova::keystone::service_user': send_service_user_token => true, * => $login }
class { 'nova::glance': valid_interfaces => 'internal,public' }
class { 'nova::compute': vncserver_proxyclient_address => $lab['address'] }
class { 'nova::compute::libvirt':
  virt_type               => 'qemu',
  vncserver_listen        => $lab['address'],
  images_type             => 'rbd',
  disk_cachemodes         => ['network=writeback'],
  hw_disk_discard         => 'unmap',
  manage_libvirt_services => false,
}
class { 'nova::compute::libvirt::services': modular_libvirt => false }
class { 'nova::compute::libvirt_guests': enabled => true }
class { 'nova::compute::rbd':
  libvirt_rbd_user        => 'openstack',
  libvirt_rbd_secret_uuid => $fsid,
  libvirt_rbd_secret_key  => $keys[0],
  libvirt_images_rbd_pool => 'vms',
}
nova::compute::libvirt::secret_ceph { 'cinder': uuid => '7d1e9b52-0a6c-4e83-b4f7-25c8d3a6e019', value => $keys[1] }
