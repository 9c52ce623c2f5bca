# rewardd run --config examples/configs/mixed_rewards.yaml -- torchrun --nproc-per-node 8 examples/mixed.py --config examples/configs/mixed_gpu.yaml
model: Qwen/Qwen2.5-1.5B-Instruct
dataset: data/mixed  # A folder of your own .jsonl or .parquet files, with data_source, problem and solution.
rewards: [total]
output_dir: outputs/mixed
deepspeed: examples/configs/zero3.json
use_vllm: true
vllm_mode: colocate
vllm_gpu_memory_utilization: 0.3  # The rest of each GPU is for training.
vllm_max_model_length: 4096
bf16: true
learning_rate: 1.0e-6
num_train_epochs: 1
per_device_train_batch_size: 8
gradient_accumulation_steps: 4
num_generations: 16
max_completion_length: 2048
logging_steps: 1
report_to: none
