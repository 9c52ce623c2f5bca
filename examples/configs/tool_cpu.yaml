# python examples/solve_with_python.py --config examples/configs/tool_cpu.yaml
rewards: ["accuracy:solution=answer,name=accuracy_reward"]
output_dir: outputs/tool
use_cpu: true
max_steps: 30
per_device_train_batch_size: 16
num_generations: 8
bf16: false
gradient_checkpointing: false
learning_rate: 5.0e-5  # With three problems, a higher one teaches the answers by heart, and the tool is dropped.
max_completion_length: 24
max_tool_calling_iterations: 2
logging_steps: 5
save_strategy: "no"
report_to: none
