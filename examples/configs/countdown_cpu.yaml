# DS_ACCELERATOR=cpu rewardd run -- torchrun --nproc-per-node 2 examples/countdown.py --config examples/configs/countdown_cpu.yaml
rewards: [countdown, format]
output_dir: outputs/countdown
deepspeed: examples/configs/zero3.json
accelerator_config: {use_configured_state: true}
max_steps: 40
per_device_train_batch_size: 8
num_generations: 8
bf16: false
gradient_checkpointing: false
learning_rate: 2.0e-3
max_completion_length: 2
logging_steps: 10
save_strategy: "no"
report_to: none
