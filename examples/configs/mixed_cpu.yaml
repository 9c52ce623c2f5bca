# rewardd run --config examples/configs/mixed_rewards.yaml -- python examples/mixed.py --config examples/configs/mixed_cpu.yaml
rewards: [total]
output_dir: outputs/mixed
use_cpu: true
max_steps: 50
per_device_train_batch_size: 64
num_generations: 8
bf16: false
gradient_checkpointing: false
learning_rate: 3.0e-3
max_completion_length: 1
logging_steps: 10
save_strategy: "no"
report_to: none
