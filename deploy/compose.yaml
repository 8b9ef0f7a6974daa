# Three controllers and a three-member etcd, on one machine. docs/guides/monitoring.md says how to start them.
x-controller: &controller
  image: twinroute
  restart: unless-stopped
  # A rollout that has begun is finished first.
  stop_grace_period: 5m
  depends_on: [etcd1, etcd2, etcd3]
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks: [default, store]
  volumes:
    - ${CONFIG_DIR:?name the folder that has twinroute.yaml}:/etc/twinroute:ro
  healthcheck:
    test: [CMD, twinroute, status, --ready, --config, /etc/twinroute/twinroute.yaml]
    interval: 15s

x-settings: &settings
  TWINROUTE_API_LISTEN: ":9340"
  TWINROUTE_API_TOKEN: ${API_TOKEN:?give the API a token}
  TWINROUTE_STORE_ETCD_ENDPOINTS: http://etcd1:2379,http://etcd2:2379,http://etcd3:2379

x-etcd: &etcd
  image: ${ETCD_IMAGE:-quay.io/coreos/etcd:v3.5.21}
  restart: unless-stopped
  networks: [store]

x-cluster: &cluster
  ETCD_DATA_DIR: /data
  ETCD_LISTEN_CLIENT_URLS: http://0.0.0.0:2379
  ETCD_LISTEN_PEER_URLS: http://0.0.0.0:2380
  ETCD_INITIAL_CLUSTER: etcd1=http://etcd1:2380,etcd2=http://etcd2:2380,etcd3=http://etcd3:2380
  # twinroute does not compact.
  ETCD_AUTO_COMPACTION_RETENTION: 1h

services:
  controller1:
    <<: *controller
    environment: {<<: *settings, TWINROUTE_STORE_REPLICA: controller1}
    ports: ["127.0.0.1:9341:9340"]
  controller2:
    <<: *controller
    environment: {<<: *settings, TWINROUTE_STORE_REPLICA: controller2}
    ports: ["127.0.0.1:9342:9340"]
  controller3:
    <<: *controller
    environment: {<<: *settings, TWINROUTE_STORE_REPLICA: controller3}
    ports: ["127.0.0.1:9343:9340"]

  etcd1:
    <<: *etcd
    command: etcd --name etcd1 --advertise-client-urls http://etcd1:2379 --initial-advertise-peer-urls http://etcd1:2380
    environment: *cluster
    volumes: ["etcd1:/data"]
  etcd2:
    <<: *etcd
    command: etcd --name etcd2 --advertise-client-urls http://etcd2:2379 --initial-advertise-peer-urls http://etcd2:2380
    environment: *cluster
    volumes: ["etcd2:/data"]
  etcd3:
    <<: *etcd
    command: etcd --name etcd3 --advertise-client-urls http://etcd3:2379 --initial-advertise-peer-urls http://etcd3:2380
    environment: *cluster
    volumes: ["etcd3:/data"]

networks:
  # etcd has no TLS and no login, so only this machine and the controllers may reach it.
  store: {internal: true}

volumes:
  etcd1:
  etcd2:
  etcd3:
