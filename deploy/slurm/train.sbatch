#!/bin/bash
# Runs a training script under torchrun, with one rewardd on each node:
#   sbatch --nodes=2 --gpus-per-node=8 --cpus-per-task=64 deploy/slurm/train.sbatch train.py --config run.yaml
#SBATCH --job-name=grpo
#SBATCH --ntasks-per-node=1
set -euo pipefail

head=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
export REWARDD_WORKERS=${REWARDD_WORKERS:-4}

srun --ntasks-per-node=1 --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" --kill-on-bad-exit rewardd run -- \
    torchrun --nnodes="$SLURM_JOB_NUM_NODES" --nproc-per-node="${RANKS_PER_NODE:-gpu}" \
    --rdzv-backend=c10d --rdzv-id="$SLURM_JOB_ID" --rdzv-endpoint="$head:$((20000 + SLURM_JOB_ID % 10000))" "$@"
