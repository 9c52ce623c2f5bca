# python examples/count_objects.py --config examples/configs/count_objects_cpu.yaml
rewards: [accuracy, format]
output_dir: outputs/count_objects
max_steps: 20
per_device_train_batch_size: 2
num_generations: 2
generation_kwargs: {suppress_tokens: [8]}  # <image>, which a random model would write too
use_cpu: true
bf16: false
gradient_checkpointing: false
learning_rate: 1.0e-3
max_completion_length: 2
logging_steps: 10
save_strategy: "no"
report_to: none
