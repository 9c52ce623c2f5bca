#!/usr/bin/env bash
# A one-node Slurm cluster in the working folder, which runs one job. Run it in a namespace that has no other network.
set -euo pipefail
ip address add 127.0.0.2/8 dev lo # Slurm resolves no name on a host whose only address is 127.0.0.1
mkdir state spool
export SLURM_CONF=$PWD/slurm.conf
cat >slurm.conf <<CONF
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$PWD/munge.socket
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
ProctrackType=proctrack/linuxproc
MpiDefault=none
NodeName=localhost NodeAddr=127.0.0.1 CPUs=1
PartitionName=all Nodes=localhost Default=YES State=UP
CONF
trap 'kill $(jobs -p); wait' EXIT
head -c 64 /dev/urandom >munge.key
chmod 600 munge.key
munged --foreground --force --key-file=munge.key --socket="$PWD/munge.socket" --pid-file=munge.pid --seed-file=munge.seed &
until [ -S munge.socket ]; do sleep 0.1; done
slurmctld -D &
slurmd -D -N localhost &
timeout 60 sh -c 'until sinfo -h -o %t | grep -qx idle; do sleep 0.5; done'
timeout 200 sbatch --wait --output=job.log "$@" || { cat job.log; exit 1; }
