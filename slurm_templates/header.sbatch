#!/bin/bash -l
{% for option in options %}
#SBATCH {{ option | directive }}
{% endfor %}
{% block options %}{% endblock %}

{% for module in site.modules %}
module load {{ module | quote }} || exit
{% endfor %}
export SLURM_EXPORT_ENV=ALL
{% for name, value in environment.items() %}
export {{ name }}={{ value | quote }}
{% endfor %}
{% if site.scratch %}
mkdir -p "$TMPDIR" || exit
{% endif %}
{% if site.kernels_in_scratch %}
export NSDIST_CACHE_DIR="$TMPDIR/nsdist-kernels-$UID"
{% endif %}

{% block work %}{% endblock %}
