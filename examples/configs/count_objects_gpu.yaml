# This model's processor needs torchvision.
# rewardd run -- torchrun --nproc-per-node 8 examples/count_objects.py --config examples/configs/count_objects_gpu.yaml
model: Qwen/Qwen2-VL-2B-Instruct
dataset: leonardPKU/clevr_cogen_a_train
rewards: [accuracy, format]
output_dir: outputs/count_objects
deepspeed: examples/configs/zero3.json
use_vllm: true
vllm_mode: colocate
vllm_gpu_memory_utilization: 0.3  # The rest of each GPU is for training.
vllm_max_model_length: 4096
bf16: true
learning_rate: 1.0e-6
max_steps: 100
per_device_train_batch_size: 2
gradient_accumulation_steps: 4
num_generations: 8
max_completion_length: 512
logging_steps: 1
report_to: none
