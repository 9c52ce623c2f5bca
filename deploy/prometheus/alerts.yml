groups:
  - name: rewardd
    rules:
      - alert: RewarddDown
        expr: up{job="rewardd"} == 0
        for: 1m
        annotations:
          summary: rewardd does not answer. After three outages in a row, ranks raise.
      - alert: RewarddManyFaults
        expr: >
          sum by (reward) (rate(rewardd_scores_total{status=~"timeout|memory|crash|error"}[10m]))
          / sum by (reward) (rate(rewardd_scores_total[10m])) > 0.05
        for: 5m
        annotations:
          summary: Over 5% of items time out, crash or raise. Replay the failure records.
      - alert: RewarddManyUngraded
        expr: >
          sum by (reward) (rate(rewardd_scores_total{status=~"bad_input|unavailable"}[10m]))
          / sum by (reward) (rate(rewardd_scores_total[10m])) > 0.05
        for: 5m
        annotations:
          summary: Over 5% of items get no reward. Run rewardd check on the dataset, or add workers.
      - alert: RewarddRewardStuck
        expr: >
          sum by (reward) (increase(rewardd_reward_value_bucket{le=~"0(\\.0)?"}[15m]))
          / (sum by (reward) (increase(rewardd_reward_value_count[15m])) > 200) > 0.998
        for: 5m
        annotations:
          summary: A reward pays nothing above 0. The status page shows the answers read.
      - alert: RewarddQueueSlow
        expr: histogram_quantile(0.9, sum by (le) (rate(rewardd_queue_wait_seconds_bucket[10m]))) > 5
        for: 5m
        annotations:
          summary: Calls wait over 5 s for a worker while GPUs idle. Add workers.
