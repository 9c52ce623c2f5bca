# promtool test rules deploy/prometheus/alerts_test.yml
rule_files: [alerts.yml]
tests:
  - name: a broken service raises every alert
    interval: 1m
    input_series:
      - {series: 'up{job="rewardd"}', values: 0x30}
      - {series: 'rewardd_scores_total{reward="accuracy",status="ok"}', values: 0+80x30}
      - {series: 'rewardd_scores_total{reward="accuracy",status="timeout"}', values: 0+10x30}
      - {series: 'rewardd_scores_total{reward="accuracy",status="bad_input"}', values: 0+10x30}
      - {series: 'rewardd_reward_value_bucket{reward="format",le="0.0"}', values: 0+100x30}
      - {series: 'rewardd_reward_value_count{reward="format"}', values: 0+100x30}
      - {series: 'rewardd_queue_wait_seconds_bucket{le="10.0"}', values: 0x30}
      - {series: 'rewardd_queue_wait_seconds_bucket{le="+Inf"}', values: 0+10x30}
    alert_rule_test:
      - alertname: RewarddDown
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: rewardd}
            exp_annotations:
              summary: rewardd does not answer. After three outages in a row, ranks raise.
      - alertname: RewarddManyFaults
        eval_time: 25m
        exp_alerts:
          - exp_labels: {reward: accuracy}
            exp_annotations:
              summary: Over 5% of items time out, crash or raise. Replay the failure records.
      - alertname: RewarddManyUngraded
        eval_time: 25m
        exp_alerts:
          - exp_labels: {reward: accuracy}
            exp_annotations:
              summary: Over 5% of items get no reward. Run rewardd check on the dataset, or add workers.
      - alertname: RewarddRewardStuck
        eval_time: 25m
        exp_alerts:
          - exp_labels: {reward: format}
            exp_annotations:
              summary: A reward pays nothing above 0. The status page shows the answers read.
      - alertname: RewarddQueueSlow
        eval_time: 25m
        exp_alerts:
          - exp_labels: {}
            exp_annotations:
              summary: Calls wait over 5 s for a worker while GPUs idle. Add workers.
  - name: a healthy one, with a reward that nobody uses, raises none
    interval: 1m
    input_series:
      - {series: 'up{job="rewardd"}', values: 1x30}
      - {series: 'rewardd_scores_total{reward="accuracy",status="ok"}', values: 0+98x30}
      - {series: 'rewardd_scores_total{reward="accuracy",status="timeout"}', values: 0+1x30}
      - {series: 'rewardd_scores_total{reward="accuracy",status="bad_input"}', values: 0+1x30}
      - {series: 'rewardd_reward_value_bucket{reward="accuracy",le="0.0"}', values: 0+90x30}
      - {series: 'rewardd_reward_value_count{reward="accuracy"}', values: 0+100x30}
      - {series: 'rewardd_reward_value_bucket{reward="cosine",le="0.0"}', values: 0x30}
      - {series: 'rewardd_reward_value_count{reward="cosine"}', values: 0x30}
      - {series: 'rewardd_queue_wait_seconds_bucket{le="0.1"}', values: 0+10x30}
      - {series: 'rewardd_queue_wait_seconds_bucket{le="+Inf"}', values: 0+10x30}
    alert_rule_test:
      - {alertname: RewarddDown, eval_time: 25m, exp_alerts: []}
      - {alertname: RewarddManyFaults, eval_time: 25m, exp_alerts: []}
      - {alertname: RewarddManyUngraded, eval_time: 25m, exp_alerts: []}
      - {alertname: RewarddRewardStuck, eval_time: 25m, exp_alerts: []}
      - {alertname: RewarddQueueSlow, eval_time: 25m, exp_alerts: []}
  - name: a rewardd that is down is found whatever its job is called, and other targets are left alone
    interval: 1m
    input_series:
      - {series: 'up{job="pods",pod="sidecar"}', values: 1x5 0x25}
      - {series: 'rewardd_workers{job="pods",pod="sidecar"}', values: 4x5 stale}
      - {series: 'up{job="pods",pod="never-started",app="rewardd"}', values: 0x30}
      - {series: 'up{job="pods",pod="healthy",app="rewardd"}', values: 1x30}
      - {series: 'rewardd_workers{job="pods",pod="healthy",app="rewardd"}', values: 4x30}
      - {series: 'up{job="pods",pod="database"}', values: 0x30}
    alert_rule_test:
      - alertname: RewarddDown
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: pods, pod: sidecar}
            exp_annotations: &down
              summary: rewardd does not answer. After three outages in a row, ranks raise.
          - exp_labels: {job: pods, pod: never-started, app: rewardd}
            exp_annotations: *down
  - name: of the rewards that pay nothing above 0, penalties are not stuck
    interval: 1m
    input_series:
      - {series: 'rewardd_reward_role{reward="overlong",role="shaping"}', values: 1x30}
      - {series: 'rewardd_reward_value_bucket{reward="overlong",le="0.0"}', values: 0+100x30}
      - {series: 'rewardd_reward_value_count{reward="overlong"}', values: 0+100x30}
      - {series: 'rewardd_reward_summed{reward="overlong"}', values: 0x30}
      - {series: 'rewardd_reward_role{reward="own_penalty",role="unstated"}', values: 1x30}
      - {series: 'rewardd_reward_value_bucket{reward="own_penalty",le="0.0"}', values: 0+100x30}
      - {series: 'rewardd_reward_value_count{reward="own_penalty"}', values: 0+100x30}
      - {series: 'rewardd_reward_summed{reward="own_penalty"}', values: 0-3x30}
      - {series: 'rewardd_reward_role{reward="own_zeros",role="unstated"}', values: 1x30}
      - {series: 'rewardd_reward_value_bucket{reward="own_zeros",le="0.0"}', values: 0+100x30}
      - {series: 'rewardd_reward_value_count{reward="own_zeros"}', values: 0+100x30}
      - {series: 'rewardd_reward_summed{reward="own_zeros"}', values: 0x30}
      - {series: 'rewardd_reward_role{reward="accuracy",role="correctness"}', values: 1x30}
      - {series: 'rewardd_reward_value_bucket{reward="accuracy",le="0.0"}', values: 0+100x30}
      - {series: 'rewardd_reward_value_count{reward="accuracy"}', values: 0+100x30}
      - {series: 'rewardd_reward_summed{reward="accuracy"}', values: 0-100x30}
    alert_rule_test:
      - alertname: RewarddRewardStuck
        eval_time: 25m
        exp_alerts:
          - exp_labels: {reward: own_zeros}
            exp_annotations: &stuck
              summary: A reward pays nothing above 0. The status page shows the answers read.
          - exp_labels: {reward: accuracy}
            exp_annotations: *stuck
