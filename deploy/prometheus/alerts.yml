groups:
  - name: rewardd
    rules:
      - alert: RewarddDown
        # Under Kubernetes the job's name is the cluster's choice. So a target also counts if it has the label that the
        # manifests give, or if it has served rewardd's metrics.
        expr: >
          up == 0 and (up{job="rewardd"} or up{app="rewardd"} or last_over_time(rewardd_workers[1d]))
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
        # A healthy penalty pays nothing above 0 either. A function that states no role is taken for a penalty while its
        # sum falls.
        expr: >
          sum by (reward) (increase(rewardd_reward_value_bucket{le=~"0(\\.0)?"}[15m]))
          / (sum by (reward) (increase(rewardd_reward_value_count[15m])) > 200) > 0.998
          unless on (reward) rewardd_reward_role{role="shaping"}
          unless on (reward) (
            rewardd_reward_role{role="unstated"} and on (reward) delta(rewardd_reward_summed[15m]) < 0
          )
        for: 5m
        annotations:
          summary: A reward pays nothing above 0. The status page shows the answers read.
      - alert: RewarddQueueSlow
        expr: histogram_quantile(0.9, sum by (le) (rate(rewardd_queue_wait_seconds_bucket[10m]))) > 5
        for: 5m
        annotations:
          summary: Calls wait over 5 s for a worker while GPUs idle. Add workers.
