{% extends "header.sbatch" %}
{% block options %}
#SBATCH --no-requeue
{% endblock %}
{% block work %}
# The workers retire before the time limit, and the stage starts others in their place.
exec {{ command | words }}
{% endblock %}
