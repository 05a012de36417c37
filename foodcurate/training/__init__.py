"""Fine-tuning and evaluation. `loop` and `packed_job` need no project, and run on a bare GPU host."""
