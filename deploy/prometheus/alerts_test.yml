# promtool test rules deploy/prometheus/alerts_test.yml
rule_files: [alerts.yml]
tests:
  - name: a broken service raises every alert
    input_series:
      - {series: 'up{job="rewardd"}', values: 0x30}
      - {series: 'rewardd_scores_total{reward="accuracy",status="ok"}', values: 0+80x30}
      - {series: 'rewardd_scores_total{reward="accuracy",status="timeout"}', values: 0+10x30}
      - {series: 'rewardd_scores_total{reward="accuracy",status="bad_input"}', values: 0+10x30}
      - {series: 'rewardd_reward_value_bucket{reward="format",le="0.0"}', values: 0+100x30}
      - {series: 'rewardd_reward_value_count{reward="format"}', values: 0+100x30}
      - {series: 'rewardd_queue_wait_seconds_bucket{le="10.0"}', values: 0x30}
      - {series: 'rewardd_queue_wait_seconds_bucket{le="+Inf"}', values: 0+10x30}
    promql_expr_test:
      - expr: count by (alertname, reward) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="RewarddDown"}', value: 1}
          - {labels: '{alertname="RewarddManyFaults",reward="accuracy"}', value: 1}
          - {labels: '{alertname="RewarddManyUngraded",reward="accuracy"}', value: 1}
          - {labels: '{alertname="RewarddRewardStuck",reward="format"}', value: 1}
          - {labels: '{alertname="RewarddQueueSlow"}', value: 1}
  - name: a healthy one, with a reward that nobody uses, raises none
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
    promql_expr_test:
      - {expr: ALERTS, eval_time: 25m, exp_samples: []}
