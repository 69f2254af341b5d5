# An OpenTelemetry Collector on the same host scrapes pmud, and sends its series on by OTLP.
receivers:
  prometheus:
    config:
      scrape_configs:
        - job_name: pmud
          scrape_interval: 30s
          static_configs:
            # Or every host's instance would be 127.0.0.1:17680.
            - targets: ["127.0.0.1:17680"]
              labels: {instance: "${env:NODE_NAME}"}

processors:
  batch: {}

exporters:
  otlphttp:
    endpoint: ${env:OTLP_ENDPOINT}

service:
  pipelines:
    metrics: {receivers: [prometheus], processors: [batch], exporters: [otlphttp]}
