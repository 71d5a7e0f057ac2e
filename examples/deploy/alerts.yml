groups:
  - name: rayscope
    rules:
      - alert: RayClusterFault
        expr: rayscope_findings{severity="error"} > 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "The doctor finds {{ $labels.code }}. Run `rayscope doctor`."

      - alert: RayClusterWarning
        expr: rayscope_findings{severity="warning"} > 0
        for: 15m
        labels: { severity: ticket }
        annotations:
          summary: "The doctor warns of {{ $labels.code }}. Run `rayscope doctor`."

      - alert: RayscopeCannotCheck
        expr: rayscope_rule_unchecked > 0
        for: 15m
        labels: { severity: ticket }
        annotations:
          summary: "The doctor lacks the data to look for {{ $labels.code }}."

      - alert: RayscopeLosesData
        # Retention is loss by design.
        expr: increase(rayscope_lost_total{kind!~".*_retired|tasks_evicted_by_gcs"}[10m]) > 0
        labels: { severity: ticket }
        annotations:
          summary: "{{ $labels.instance }} drops {{ $labels.kind }}."

      - alert: RayTargetDown
        expr: up{job="ray"} == 0
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."
