# rewardd run -- torchrun --nproc-per-node 4 examples/countdown.py --config examples/configs/countdown_gpu.yaml
model: Qwen/Qwen2.5-3B-Instruct
dataset: Jiayi-Pan/Countdown-Tasks-3to4
rewards: [countdown, format]
output_dir: outputs/countdown
deepspeed: examples/configs/zero3.json
use_vllm: true
vllm_mode: colocate
vllm_gpu_memory_utilization: 0.3  # The rest of each GPU is for training.
vllm_max_model_length: 2048
bf16: true
learning_rate: 5.0e-7
beta: 0.001
max_steps: 450
per_device_train_batch_size: 2
gradient_accumulation_steps: 8
num_generations: 8
max_completion_length: 1024
logging_steps: 2
report_to: none
