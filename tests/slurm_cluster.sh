#!/bin/bash
# Usage: slurm_cluster.sh FOLDER COMMAND...
# Runs COMMAND beside a one-node SLURM, and leaves the record of its jobs in FOLDER/jobs.txt. Needs root.
# The cluster has its own network (loopback only), mounts, host name and process ids, so it ends with this script.
set -euo pipefail

if [ $$ != 1 ]; then
    exec unshare --net --mount --uts --pid --mount-proc --fork --kill-child bash "$0" "$@"
fi
folder=$1
shift

hostname localhost
ip link set lo up
ip addr add 127.0.0.2/8 dev lo # with only 127.0.0.1, getaddrinfo finds no address
mount -t tmpfs -o mode=755 tmpfs /run
mount -t tmpfs -o mode=755 tmpfs /etc/slurm # jobs are not given SLURM_CONF
mkdir -p /run/munge /run/slurm/{state,spool} "$folder"

cat >/etc/slurm/slurm.conf <<CONF
ClusterName=private
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
StateSaveLocation=/run/slurm/state
SlurmdSpoolDir=/run/slurm/spool
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MinJobAge=3600
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=other Nodes=localhost Default=YES State=INACTIVE
PartitionName=short Nodes=localhost MaxTime=8
PartitionName=tiny Nodes=localhost MaxTime=2
CONF

mungekey --create --keyfile /run/munge/key
munged --key-file /run/munge/key --log-file /run/munge/log --seed-file /run/munge/seed
slurmctld
slurmd
timeout 60 bash -c 'until sinfo --noheader --partition short --format %T | grep -qx idle; do sleep 0.2; done'

status=0
"$@" || status=$?
squeue --states all --noheader --format '%i|%T|%a|%P|%C|%m|%l|%k' >"$folder/jobs.txt"
exit $status
