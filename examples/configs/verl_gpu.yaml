# Two nodes of eight GPUs. The data files and the checkpoints must be in a folder that both nodes see.
dataset: openai/gsm8k
overrides:
  - algorithm.adv_estimator=grpo
  - data.train_files=${oc.env:HOME}/data/gsm8k/train.parquet
  - data.val_files=${oc.env:HOME}/data/gsm8k/test.parquet
  - data.train_batch_size=1024
  - data.max_prompt_length=512
  - data.max_response_length=1024
  - actor_rollout_ref.model.path=Qwen/Qwen2.5-7B-Instruct
  - actor_rollout_ref.actor.optim.lr=1e-6
  - actor_rollout_ref.actor.ppo_mini_batch_size=256
  - actor_rollout_ref.actor.ppo_micro_batch_size_per_gpu=16
  - actor_rollout_ref.rollout.name=vllm
  - actor_rollout_ref.rollout.n=5
  - actor_rollout_ref.rollout.log_prob_micro_batch_size_per_gpu=16
  - +reward.custom_reward_function.reward_kwargs.reward='accuracy:require=boxed'
  - trainer.nnodes=2
  - trainer.n_gpus_per_node=8
  - trainer.total_epochs=15
  # verl saves nothing unless it is told how often. An epoch is 7 steps, and the last step is saved too.
  - trainer.save_freq=7
  - trainer.max_actor_ckpt_to_keep=2
  - trainer.default_local_dir=${oc.env:HOME}/checkpoints/gsm8k
  - trainer.logger=[console]
