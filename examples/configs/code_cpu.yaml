# python examples/solve_code.py --config examples/configs/code_cpu.yaml
rewards: [code, format]
output_dir: outputs/code
use_cpu: true
max_steps: 60
per_device_train_batch_size: 64
num_generations: 8
bf16: false
gradient_checkpointing: false
learning_rate: 2.0e-3
max_completion_length: 2
logging_steps: 10
save_strategy: "no"
report_to: none
