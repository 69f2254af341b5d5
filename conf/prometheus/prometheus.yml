# What to add to a Prometheus configuration for pmud. It also works as it stands, beside the rule files.
rule_files:
  - pmud-rules.yml
  - pmud-alerts.yml
  - pmud-fleet.yml

scrape_configs:
  - job_name: pmud
    # pmu_event_peak_rate covers the last minute, so a longer interval would miss bursts.
    scrape_interval: 30s
    static_configs:
      - targets: ["127.0.0.1:17680"]

    # For a pmud with TLS and a token in its [http] section:
    #scheme: https
    #tls_config:
    #  ca_file: /etc/prometheus/pmud-ca.pem
    #  cert_file: /etc/prometheus/client.pem
    #  key_file: /etc/prometheus/client.key
    #authorization:
    #  credentials_file: /etc/prometheus/pmud-token
