# rewardd run -- torchrun --nproc-per-node 8 examples/solve_with_python.py --config examples/configs/tool_gpu.yaml
model: Qwen/Qwen3-4B-Instruct-2507
dataset: open-r1/OpenR1-Math-220k
rewards: ["accuracy:solution=answer,name=accuracy_reward"]
output_dir: outputs/tool
deepspeed: examples/configs/zero3.json
use_vllm: true
vllm_mode: colocate
vllm_gpu_memory_utilization: 0.3  # The rest of each GPU is for training.
vllm_max_model_length: 10240
bf16: true
learning_rate: 1.0e-6
num_train_epochs: 1
per_device_train_batch_size: 2
gradient_accumulation_steps: 16
num_generations: 16
max_completion_length: 8192  # The tool's results count towards it.
max_tool_calling_iterations: 8
logging_steps: 1
report_to: none
