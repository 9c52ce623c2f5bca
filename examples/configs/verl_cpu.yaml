dataset: tiny
overrides:
  - actor_rollout_ref.model.path=outputs/verl/tokenizer
  - reward.num_workers=2
  - +reward.custom_reward_function.reward_kwargs.reward=[accuracy,'format:weight=0.5']
