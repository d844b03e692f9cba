# The flags of weir serve, for the systemd service: see weir-serve(1).
# Name your brokers, and then: systemctl enable --now weir

# With no brokers, it starts the embedded broker, which is only for trying and developing.
#brokers: [kafka-1:9092, kafka-2:9092]
#cluster: weir

# Keep files that hold secrets beside this one, with owner root:weir and mode 640.
#command-config: client.properties
#schema-registry: https://registry.example.com

state-dir: /var/lib/weir/state
#memory: 4GB

# SQL may read and write files only here. Outside /var/lib/weir, writing needs ReadWritePaths= in the unit.
#files-dir: /var/lib/weir/files

# SQL may look rows up only in these databases.
#database: ["postgres://weir@db.example/crm?password_file=/etc/weir/crm.password"]

# Any address but loopback needs a token.
listen: 127.0.0.1:7470
#token-file: token
#tls-cert: cert.pem
#tls-key: key.pem
