# rewardd run -- torchrun --nproc-per-node 8 examples/solve_code.py --config examples/configs/code_gpu.yaml
model: Qwen/Qwen2.5-Coder-1.5B-Instruct
dataset: open-r1/verifiable-coding-problems-python
rewards: [code, format]
output_dir: outputs/code
deepspeed: examples/configs/zero3.json
bf16: true
learning_rate: 1.0e-6
num_train_epochs: 1
per_device_train_batch_size: 8
gradient_accumulation_steps: 4
num_generations: 16
max_completion_length: 2048
logging_steps: 1
report_to: none
