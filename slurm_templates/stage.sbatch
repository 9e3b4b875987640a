{% extends "header.sbatch" %}
{% block options %}
#SBATCH --requeue
#SBATCH --signal=B:USR2@{{ site.warning_seconds }}
{% endblock %}
{% block work %}
# A stage keeps checkpoints as it goes, so it can be stopped at any moment and started again.
requeue() {
    if (( ${SLURM_RESTART_COUNT:-0} < {{ site.max_requeues }} )); then
        echo "nsdist: the time limit is near, so {{ stage }} goes back into the queue, to carry on from its checkpoint"
        scontrol requeue "$SLURM_JOB_ID"
    else
        echo "nsdist: error: the time limit is near, and max_requeues is used up. Submit again to carry on"
    fi
    exit 75
}
trap requeue USR2

echo "nsdist: job $SLURM_JOB_ID starts {{ stage }} on $SLURM_JOB_NODELIST"
# In the background, because bash holds a trap back until a foreground command ends.
{{ command | words }} &
wait $!
{% endblock %}
