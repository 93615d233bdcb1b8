groups:
  - name: kafkatui
    rules:
      - alert: KafkaGroupLostRecords
        expr: kafkatui_group_lost_offsets > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.group }} lost {{ $value }} offsets of {{ $labels.topic }}. Run kafkatui report."

      - alert: KafkaGroupAtRisk
        expr: kafkatui_group_at_risk_partitions > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.group }} is about to lose records of {{ $labels.topic }}. Run kafkatui check."

      # A short retention alone is no alarm: the group must have used up half of its time.
      - alert: KafkaGroupHeadroomLow
        expr: (kafkatui_group_headroom_seconds < 86400) < kafkatui_group_behind_seconds
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.group }} has {{ $value | humanizeDuration }} of headroom on {{ $labels.topic }}."

      - alert: KafkaGroupStuck
        expr: kafkatui_group_stuck_partitions > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.group }} is running, but its commit on {{ $labels.topic }} does not move."

      - alert: KafkaGroupPastLoss
        expr: sum without (kind, certainty) (kafkatui_group_past_loss_offsets) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.group }} has a loss on record on {{ $labels.topic }}. Run kafkatui losses."

      # Offline partitions count as under their minimum too.
      - alert: KafkaPartitionsRefuseWrites
        expr: kafkatui_under_min_isr_partitions > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value }} partitions are offline or under min ISR. Run kafkatui brokers."

      # Long enough for a broker to restart and catch up.
      - alert: KafkaPartitionsUnderReplicated
        expr: kafkatui_under_replicated_partitions > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} partitions are under-replicated. Run kafkatui brokers."

      - alert: KafkatuiCannotSee
        expr: >-
          kafkatui_up == 0 or kafkatui_groups_complete == 0 or kafkatui_data_age_seconds > 300
          or sum without (metric) (kafkatui_unknown_series{metric="kafkatui_group_at_risk_partitions"}) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "kafkatui cannot judge every group, so other alerts may be missing. Run kafkatui check."

      - alert: KafkatuiAbsent
        expr: absent(kafkatui_up)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "No kafkatui serve is being scraped."
