# rewardd run -- torchrun --nproc-per-node 8 examples/solve_code.py --config examples/configs/code_gpu.yaml
# Half of these rows ask for Python and half for C++, which needs g++. Each row's `language` and limits count.
model: Qwen/Qwen2.5-Coder-1.5B-Instruct
dataset: open-r1/codeforces
subset: verifiable-prompts
rewards: [code, format]
output_dir: outputs/code
deepspeed: examples/configs/zero3.json
use_vllm: true
vllm_mode: colocate
vllm_gpu_memory_utilization: 0.3  # The rest of each GPU is for training.
vllm_max_model_length: 8192
bf16: true
learning_rate: 1.0e-6
num_train_epochs: 1
per_device_train_batch_size: 8
gradient_accumulation_steps: 4
num_generations: 16
max_completion_length: 2048
logging_steps: 1
report_to: none
